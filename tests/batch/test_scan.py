import io
import subprocess
import sys
from contextlib import nullcontext

import polars as pl
import pytest
from commands import comity

from comity import Detector
from comity.batch import run, scan
from comity.errors import InputError
from comity.tables import read_table
from comity.text import decoding
from comity.types import MAX_TEXT_BYTES

TEXTS = ["Thanks, that helped a lot", "you are a fucking idiot", "NA", ""]
COMMAND = [sys.executable, "-c", "from comity.cli import main; main()", "scan"]


@pytest.fixture(scope="module")
def detector():
    return Detector()


@pytest.fixture
def comments(tmp_path):
    path = tmp_path / "comments.csv"
    pl.DataFrame({"id": ["007", "2", "3", "4"], "Comment": TEXTS}).write_csv(path)
    return path


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl.gz", ".parquet", ".XLSX"])
def test_rows_come_back_with_the_detectors_scores(detector, comments, suffix):
    output = comments.with_name(f"out{suffix}")
    summary = scan(comments, output, detector=detector)
    frame, expected = read_table(output).frame, detector.score(TEXTS)
    assert frame.columns == ["id", "Comment", "flagged", "language", *detector.labels]
    assert frame["id"].to_list() == ["007", "2", "3", "4"]
    scores = frame["abusive"].cast(pl.String)
    assert scores.cast(float).to_list() == pytest.approx(expected["abusive"].to_list(), abs=1e-4)
    assert scores.str.len_chars().max() <= 6
    assert (summary.rows, summary.flagged) == (4, expected["flagged"].sum())
    assert summary.notes == [f"{comments}: 1 row had no text"]


def test_files_with_differing_columns(detector, comments, tmp_path):
    (more := tmp_path / "more.jsonl").write_text('{"id": 5, "text": "hi", "language": "x"}')
    reports = []
    progress = nullcontext(lambda done, total: reports.append(done / total))
    scan([comments, more], tmp_path / "out.parquet", detector=detector, progress=progress)
    frame = pl.read_parquet(tmp_path / "out.parquet")
    added = [f"comity_{name}" for name in ("flagged", "language", *detector.labels)]
    assert frame.columns == ["id", "Comment", "text", "language", *added]
    assert frame.row(4)[:4] == ("5", None, "hi", "x")
    assert reports == sorted(reports) and reports[-1] == 1


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx"])
def test_a_header_alone_gives_a_header(detector, tmp_path, suffix):
    (source := tmp_path / "in.csv").write_text("id,text\n")
    assert scan(source, tmp_path / f"out{suffix}", detector=detector).rows == 0
    assert read_table(tmp_path / f"out{suffix}").frame.shape == (0, 4 + len(detector.labels))


def test_a_late_fault_leaves_no_output(detector, comments, tmp_path, capsys):
    (long := tmp_path / "long.csv").write_text(f"id,text\n1,a\n2,{'a' * (MAX_TEXT_BYTES + 1)}")
    (old := tmp_path / "old.csv").write_text("old")
    for output in (old, tmp_path / "new.csv", None):
        with pytest.raises(InputError, match=r"long\.csv: the text in row 2 is over"):
            scan([comments, long], output, detector=detector)
    assert (old.read_text(), capsys.readouterr().out) == ("old", "")
    assert set(tmp_path.iterdir()) == {comments, long, old}


def test_bad_paths_fail_before_scoring(detector, comments, tmp_path):
    (tmp_path / "soft.csv").symlink_to(comments)
    (tmp_path / "hard.csv").hardlink_to(comments)
    unscored = nullcontext(lambda done, total: pytest.fail("scored"))
    for extra, output, message in [
        ([], "comments.csv", "would overwrite"),
        ([], "soft.csv", "would overwrite"),
        ([], "hard.csv", "would overwrite"),
        ([], "missing/out.csv", "cannot write"),
        ([], "out.pdf", "unknown file type"),
        ([], ".", "is a folder"),
        ([tmp_path / "missing.csv"], "out.csv", "cannot read"),
    ]:
        with pytest.raises(InputError, match=message):
            scan([comments, *extra], tmp_path / output, detector=detector, progress=unscored)


def test_command_reads_and_writes_pipes(comments):
    done = subprocess.run([*COMMAND, "-"], input=comments.read_bytes(), capture_output=True)
    assert done.returncode == 0
    assert pl.read_csv(io.BytesIO(done.stdout))["Comment"].fill_null("").to_list() == TEXTS
    assert b"Scanned 4 rows" in done.stderr


def test_command_is_quiet_on_a_closed_pipe(detector, comments):
    detector.score(TEXTS)  # Compiles the kernels, which would say so on standard error.
    with subprocess.Popen(
        [*COMMAND, comments], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_command_reports_a_fault_in_one_line(comments):
    status, output, errors = comity("scan", comments, "--text-column", "x")
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert "'id', 'Comment'" in errors and "printed" not in errors


def test_a_fault_after_rows_were_printed_says_so(comments, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(run, "HELD_BYTES", 1000)
    comments.write_text("id,text\n" + "1,hello there\n" * 1000 + "2,one,too many\n")
    status, output, errors = comity("scan", comments)
    assert (status, output[-1], errors.count("\n")) == (2, "\n", 1)
    assert "line 1002" in errors and "only part of the table" in errors
