import re
import shlex
import shutil
from importlib import import_module
from pathlib import Path

import polars as pl
import typer
from typer.testing import CliRunner

ROOT = Path(__file__).parent.parent


def comity(name, *arguments):
    app = command = import_module(f"comity.cli.{name}").command
    if not isinstance(command, typer.Typer):
        (app := typer.Typer()).command()(command)
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def annotate(admin):
    corpus, ratings = (
        {"file": (name, Path(name).read_bytes())} for name in ("corpus.csv", "examples/ratings.csv")
    )
    home = admin.post("/annotation", data={"name": "Forum"}, files=corpus).json()["location"]
    assert admin.post(f"{home}/import", files=ratings).is_success
    for what in ("labels", "ratings"):
        Path(f"{what}.csv").write_bytes(admin.get(f"{home}/export?what={what}").content)


def test_the_tutorial_runs_as_written(site, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    printed = ""
    tutorial = (ROOT / "docs/tutorial.md").read_text("utf-8")
    for language, block in re.findall(r"```(\w*)\n(.*?)```", tutorial, re.DOTALL):
        if not language:
            assert block in printed
        elif block == "comity serve\n":
            annotate(site.client("admin"))
        else:
            printed += "".join(comity(*shlex.split(line)[1:]) for line in block.splitlines())

    assert pl.read_csv("labels.csv").height == 96 and pl.read_csv("parts/train.csv").height == 77
    assert '"flagged": true' in comity("check", "--model", "forum-model", "--json", "you moron")
    assert {"idiot", "moron", "waste of space"} <= set(pl.read_csv("lexicon.csv")["lemma"])
    assert pl.read_csv("matches.csv").height
