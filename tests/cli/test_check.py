import json
import os
import pty
import subprocess
import sys

import pytest
from commands import comity

COMITY = [sys.executable, "-m", "comity"]


def test_a_line_for_each_text():
    status, output, _ = comity("check", "what an idi0t", "good\nmorning \x1b[2J")
    flagged, clean = output.splitlines()
    assert status == 0
    assert flagged.startswith("flagged") and "what an [idi0t]" in flagged
    assert clean.startswith("clean") and r"good\nmorning \x1b[2J" in clean


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_from_standard_input(encoding):
    _, output, _ = comity("check", "--json", given="ти си идиот\r\n\r\nhello".encode(encoding))
    results = [json.loads(line) for line in output.splitlines()]
    assert [(one["text"], one["flagged"]) for one in results] == [
        ("ти си идиот", True),
        ("", False),
        ("hello", False),
    ]
    assert results[0].keys() == set("text flagged scores spans language supported reasons".split())
    assert results[0]["spans"][0].keys() == {"start", "end", "text", "score"}


def test_each_line_is_answered_before_the_next_is_sent():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*COMITY, "check"], **pipes) as process:
        for line, verdict in [(b"hello\n", b"clean"), (b"you idiot\n", b"flagged")]:
            process.stdin.write(line)
            process.stdin.flush()
            assert process.stdout.readline().startswith(verdict)


def test_a_terminal_gets_colour():
    ours, theirs = pty.openpty()
    subprocess.run([*COMITY, "check", "what an idi0t"], stdout=theirs, check=True)
    assert b"\x1b[4midi0t\x1b[0m" in os.read(ours, 1000)


@pytest.mark.parametrize(
    ("arguments", "given", "message"),
    [
        (["check", "hello", "--model", "nowhere"], b"", "nowhere is not a model folder"),
        (["check", "hello", "--policy", "nowhere.toml"], b"", "nowhere.toml"),
        (["check", "--jsno"], b"", "--json"),
        (["chek"], b"", "check"),
        (["check"], "déjà vu\n".encode("cp1252"), "--encoding"),
        pytest.param(["check"], b"x" * 1_100_000, "1 MB", id="long"),
    ],
)
def test_a_mistake_gives_one_line_and_status_2(arguments, given, message):
    status, output, errors = comity(*arguments, given=given)
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert message in errors


@pytest.mark.parametrize(("effort", "spared"), [("thorough", []), ("fast", ["onnxruntime"])])
def test_a_plain_check_imports_nothing_heavy(effort, spared):
    command = [sys.executable, "-X", "importtime", "-m", "comity", "check", "hello"]
    command += ["--effort", effort]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "numba.core" in imported
    assert not imported & {"polars", "torch", "rich", "phonenumbers", "tomli_w", *spared}
