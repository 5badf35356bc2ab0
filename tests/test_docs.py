"""The docs' `sh` and `python` blocks run as written. Those that need a server, the network or the
reader's own files are fenced as `bash` or `py`. Run this file to rewrite the command reference."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
import typer
from commands import comity

from comity.cli import application

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
REFERENCE = ROOT / "docs/reference/commands.md"


def blocks(page, kinds):
    return re.findall(rf"^```({kinds})\n(.*?)```", page.read_text("utf-8"), re.S | re.M)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page, "sh|python") and page.name != "first-corpus.md"],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, tmp_path, monkeypatch, require):
    if page.name == "images.md":
        require(shutil.which("tesseract"), "Tesseract")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    names = {}
    for kind, code in blocks(page, "sh|python"):
        if kind == "python":
            exec(code, names)
        elif re.search(r"[|$<>]", code):
            subprocess.run(["bash", "-ec", code], check=True)
        else:  # In this process, which spares each command its imports.
            for line in code.replace("\\\n", "").splitlines():
                program, *words = shlex.split(line, comments=True)
                assert program == "comity"
                status, _, complaint = comity(*words)
                assert status == 0, complaint


def test_the_readme_shows_real_output():
    command, _, output = blocks(ROOT / "README.md", "console")[0][1].partition("\n")
    words = [sys.executable, "-m", *shlex.split(command)[1:]]
    printed, score = subprocess.run(words, capture_output=True, text=True).stdout, r"\d\.\d\d"
    assert re.split(score, printed) == re.split(score, output)
    found, shown = ([*map(float, re.findall(score, each))] for each in (printed, output))
    assert found == pytest.approx(shown, abs=0.011)  # Processors round int8 in different ways.


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.S)
    for path, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            slugs = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
            assert heading in slugs, f"{path}#{heading}"


def leaves(name, command):
    if subcommands := getattr(command, "commands", None):
        for own, each in subcommands.items():
            yield from leaves(f"{name} {own}", each)
    else:
        yield name, command


def is_argument(parameter):
    return parameter.param_type_name == "argument"


def spelt(parameter):
    if is_argument(parameter):
        return [parameter.name.upper() + "..." * (parameter.nargs != 1)]
    return [*parameter.opts, *parameter.secondary_opts]


def row(parameter):
    names = ", ".join(f"`{each}`" for each in spelt(parameter))
    plain = parameter.default in (None, (), [], "") or parameter.default is False
    default = "required" if parameter.required else "" if plain else f"`{parameter.default}`"
    meaning = (parameter.help or "").replace("|", r"\|")
    return f"| {names} | {meaning} | {default} |\n"


def table(rows):
    return f"\n| Option | Meaning | Default |\n|---|---|---|\n{''.join(rows)}" if rows else ""


def describe(name, command, shared):
    usage = [name]
    for argument in filter(is_argument, command.params):
        (word,) = spelt(argument)
        usage.append(word if argument.required else f"[{word}]")
    own = [row(each) for each in command.params if row(each) not in shared]
    others = ", ".join(f"`{spelt(each)[0]}`" for each in command.params if row(each) in shared)
    section = f"\n## {name}\n\n`{' '.join(usage)}`: {command.help}\n{table(own)}"
    return section + (f"\n[Shared options](#shared-options): {others}.\n" if others else "")


def reference():
    found = dict(leaves("comity", typer.main.get_command(application([]))))
    options = [each for command in found.values() for each in command.params]
    uses = Counter(row(each) for each in options if not is_argument(each))
    shared = [line for line, count in uses.items() if count >= 3]
    shared.sort(key=lambda line: line.split("`")[1])
    assert len({line.split("|")[1] for line in shared}) == len(shared), "one name, two meanings"
    return (
        "# Commands\n\nEvery command exits with 0 on success, and with 2 on a mistake in the call "
        "or the input,\nafter one line that says what to change. `--help` shows the same as this "
        f"page.\n\n## Shared options\n\nEach command lists those that it takes.\n{table(shared)}"
    ) + "".join(describe(name, command, shared) for name, command in found.items())


def test_the_command_reference_is_current():
    assert REFERENCE.read_text("utf-8") == reference(), "run python tests/test_docs.py"


if __name__ == "__main__":
    REFERENCE.write_text(reference(), "utf-8")
