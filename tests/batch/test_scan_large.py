"""Folders, choosing rows, resuming, full disks and clusters."""

import gc
import gzip
import os
import pickle
import resource
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, nullcontext
from itertools import count

import polars as pl
import pytest

from comity import Detector, Policy
from comity.batch import run, scan, workers
from comity.errors import InputError
from comity.tables import TableReader, read_table, writing
from comity.tables.readers import parquet
from comity.text import decoding
from comity.types import MAX_TEXT_BYTES

ROWS = 1200
KILLED = """
import contextlib, os, signal, sys
from comity import Detector
from comity.batch import scan
from comity.text import decoding

decoding.BLOCK_BYTES = 4000
kill = lambda done, total: done > total / 2 and os.kill(os.getpid(), signal.SIGKILL)
scan(*sys.argv[1:], detector=Detector(effort="fast"), progress=contextlib.nullcontext(kill))
"""


@pytest.fixture(scope="module")
def detector():
    return Detector(effort="fast")


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 4000)
    monkeypatch.setattr(parquet, "BATCH_ROWS", 100)


@pytest.fixture
def rows():
    texts = [f"thanks for part {n}" if n % 3 else f"you fucking idiot {n}" for n in range(ROWS)]
    return pl.DataFrame({"id": range(ROWS), "text": texts})


@pytest.fixture
def source(rows, tmp_path):
    rows.write_csv(tmp_path / "in.csv")
    return tmp_path / "in.csv"


@pytest.fixture
def output(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out" / "scored.parquet"


def after(batches, action):
    done = count(1)
    return nullcontext(lambda *_: next(done) == batches and action())


def stop(files, output, batches, **options):
    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        scan(files, output, progress=after(batches, interrupt), **options)


@contextmanager
def room_for(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_folders_and_patterns(detector, tmp_path, output):
    folder = tmp_path / "logs [old]"
    (folder / "deep").mkdir(parents=True)
    for name in ("part-10.csv", "part-2.csv", "deep/a.csv", ".hidden.csv", "notes.pdf"):
        (folder / name).write_text(f"text\n{name}\n")
    (folder / "web.json.gz").write_bytes(gzip.compress(b'{"text": "web.json.gz"}'))
    (folder / "empty.csv").touch()
    (folder / "circle").symlink_to(folder)
    summary = scan(folder, output, detector=detector, file_column="from")
    frame = pl.read_parquet(output)
    assert frame["text"].to_list() == ["deep/a.csv", "part-2.csv", "part-10.csv", "web.json.gz"]
    assert frame["from"].to_list() == [str(folder / name) for name in frame["text"]]
    assert "skipped 3 files" in summary.notes[0]
    (folder / "circle").unlink()
    assert scan(tmp_path / "logs*/**/*.csv", output, detector=detector).rows == 3
    assert scan(tmp_path / "logs*/**", output, detector=detector).rows == 4
    with pytest.raises(InputError, match="has no file to scan"):
        scan(tmp_path / "*.tsv", output, detector=detector)
    with pytest.raises(InputError, match="would overwrite"):
        scan(folder, folder / "part-2.csv", detector=detector)


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_keeping_and_dropping(detector, source, output, suffix):
    output = output.with_suffix(suffix)
    for choice, flagged in [({"keep": "flagged"}, True), ({"drop": "flagged"}, False)]:
        summary = scan(source, output, detector=detector, **choice)
        ids = [str(n) for n in range(ROWS) if (n % 3 == 0) == flagged]
        assert read_table(output).frame["id"].to_list() == ids
        assert (summary.rows, summary.flagged, summary.written) == (ROWS, ROWS // 3, len(ids))


def test_cleaning_keeps_the_lines_as_they_were(detector, tmp_path, output):
    lines = ['{"text":  "@ana hello", "n": 1.10}', '{"text": "you fucking idiot"}']
    (source := tmp_path / "in.jsonl").write_text("\n".join(lines))
    scan(source, output := output.with_suffix(".jsonl"), keep="clean", scores=False)
    assert output.read_text() == lines[0] + "\n"


@pytest.mark.parametrize(
    "options",
    [
        {"keep": "clean", "drop": "clean"},
        {"keep": "good"},
        {"scores": False},
        {"file_column": "flagged"},
        {"cluster": ""},
    ],
)
def test_senseless_options(detector, source, output, options):
    with pytest.raises(InputError):
        scan(source, output, detector=detector, **options)
    assert not list(output.parent.iterdir())


def test_a_long_text_can_be_skipped(detector, tmp_path, output, monkeypatch):
    monkeypatch.undo()
    (source := tmp_path / "in.txt").write_text(f"one\n{'ž' * MAX_TEXT_BYTES}\ntwo")
    summary = scan(source, output, detector=detector, skip_bad=True)
    assert pl.read_parquet(output)["text"].to_list() == ["one", "two"]
    assert summary.notes == [f"{source}: skipped 1 text of over 1 MB"]


def test_a_large_file_is_printed_as_it_is_scored(detector, source, capsys, monkeypatch):
    scan(source, detector=detector)
    whole, early = capsys.readouterr().out, []
    monkeypatch.setattr(run, "HELD_BYTES", 5000)
    scan(
        source, detector=detector, progress=after(5, lambda: early.append(capsys.readouterr().out))
    )
    assert early[0] and early[0] + capsys.readouterr().out == whole


def test_two_columns_are_scored_while_a_third_is_stored(detector, source, output, monkeypatch):
    given, score, all_busy = [], Detector.score, threading.Barrier(3, timeout=30)

    def held_up(detector, texts, language):
        given.append(type(texts))
        if texts.first() in firsts[1:3]:
            all_busy.wait()
        return score(detector, texts, language)

    firsts = [batch.texts.first() for batch in TableReader(source)]
    monkeypatch.setattr(Detector, "score", held_up)
    assert scan(source, output, detector=detector, progress=after(1, all_busy.wait)).rows == ROWS
    assert set(given) == {pl.Series}


@pytest.mark.parametrize("suffix", [".csv", ".jsonl.gz", ".parquet"])
def test_the_output_is_drafted_while_rows_are_scored(detector, source, output, suffix, monkeypatch):
    def look():
        deadline = time.monotonic() + 30
        while not list(output.parent.glob(".*/*.part")):
            assert time.monotonic() < deadline
        assert not output.exists()

    output = output.with_name(f"scored{suffix}")
    monkeypatch.delattr(writing.TableWriter, "_parts")
    scan(source, output, detector=detector, progress=after(3, look))
    assert read_table(output).frame["id"].cast(int).to_list() == list(range(ROWS))


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
@pytest.mark.parametrize("late", [{"id": "x"}, {"note": "new"}, {"flagged": "mine"}])
def test_a_late_row_unlike_the_first(detector, rows, tmp_path, output, suffix, late, capfd):
    source, output = tmp_path / "in.jsonl", output.with_suffix(suffix)
    source.write_text(rows.write_ndjson() + pl.DataFrame({"text": "last"} | late).write_ndjson())
    scan(source, output, detector=detector)
    frame = read_table(output).frame
    assert frame["text"].to_list() == [*rows["text"], "last"]
    assert late.items() <= frame.row(-1, named=True).items()
    assert frame["comity_flagged" if "flagged" in late else "flagged"].null_count() == 0
    assert (list(output.parent.iterdir()), capfd.readouterr().err) == ([output], "")


def test_late_long_rows_get_small_row_groups(detector, rows, tmp_path, output, monkeypatch):
    from pyarrow.parquet import read_metadata

    monkeypatch.setattr("comity.tables.writers.plain._ROW_GROUP_BYTES", 200_000)
    notes = pl.Series("note", ["short"] * (ROWS // 2) + ["long" * 500] * (ROWS // 2))
    rows.with_columns(notes).write_parquet(source := tmp_path / "in.parquet")
    scan(source, output, detector=detector)
    assert read_metadata(output).row_group(0).num_rows < 200


def test_a_killed_scan_goes_on(detector, source, output, tmp_path):
    done = subprocess.run([sys.executable, "-c", KILLED, source, output])
    assert done.returncode == -signal.SIGKILL
    (work,) = output.parent.iterdir()
    assert work.name.endswith(".unfinished") and work.stat().st_mode & 0o777 == 0o700
    (work / "draft.part").write_text("of a run that was killed as it wrote")
    summary = scan(source, output, detector=detector)
    scan(source, tmp_path / "unbroken.parquet", detector=detector)
    assert ROWS / 3 < summary.resumed < ROWS
    assert output.read_bytes() == (tmp_path / "unbroken.parquet").read_bytes()
    assert list(output.parent.iterdir()) == [output]


@pytest.mark.parametrize("batches", [2, 5, 9, 17])
def test_resuming_anywhere_among_several_files(detector, rows, tmp_path, output, batches):
    (folder := tmp_path / "in").mkdir()
    (folder / "a.csv").write_text("id,text,note,note\n")
    (folder / "b.csv").write_text("An export\n\n" + rows[:300].write_csv() + "300,\n")
    rows[:600].write_parquet(folder / "c.parquet")
    rows.with_columns(extra=1.5).write_ndjson(folder / "d.jsonl")
    output, options = output.with_suffix(".csv"), {"detector": detector, "drop": "flagged"}
    unbroken, expected = scan(folder, output, **options), output.read_bytes()
    output.unlink()
    stop(folder, output, batches, **options)
    stop(folder, output, 3, **options)
    summary = scan(folder, output, **options)
    assert output.read_bytes() == expected
    assert summary.resumed > 0
    summary.resumed, summary.seconds = 0, unbroken.seconds
    assert summary == unbroken


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-7], lambda b: b[:-500] + bytes(900), lambda b: b + b"\xff" * 30]
)
def test_a_torn_record_is_scored_again(detector, source, output, damage):
    stop(source, output, 4, detector=detector)
    (spool,) = output.parent.glob(".*/rows")
    spool.write_bytes(damage(spool.read_bytes()))
    assert scan(source, output, detector=detector).resumed > 0
    assert pl.read_parquet(output)["id"].cast(int).to_list() == list(range(ROWS))


@pytest.mark.parametrize("change", ["input", "model", "policy", "effort", "option"])
def test_a_change_starts_afresh(detector, source, output, change):
    stop(source, output, 3, detector=detector)
    if change == "input":
        before = source.stat()
        source.write_text(source.read_text().replace("thanks", "cheers"))
        os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    elif change == "effort":
        detector = Detector(effort="thorough")
    elif change != "option":
        model, policy = ("open", None) if change == "model" else ("general", Policy(block=["part"]))
        detector = Detector(model, policy, "fast")
    summary = scan(source, output, detector=detector, skip_bad=change == "option")
    assert (summary.resumed, pl.read_parquet(output).height) == (0, ROWS)


def test_the_working_folder_has_one_owner(detector, source, output, tmp_path):
    def second_scan():
        with pytest.raises(InputError, match="another scan is writing"):
            scan(source, output, detector=detector)
        folders.extend(output.parent.iterdir())

    folders = []
    assert scan(source, output, detector=detector, progress=after(2, second_scan)).rows == ROWS
    folders[0].symlink_to(tmp_path)
    with pytest.raises(InputError, match="not this user's folder"):
        scan(source, output, detector=detector)
    assert source.exists()


@pytest.mark.parametrize(
    ("stage", "suffix"),
    [("scoring", ".csv"), ("writing", ".jsonl.gz"), ("writing", ".parquet"), ("writing", ".xlsx")],
)
def test_a_full_disk(detector, source, output, suffix, stage):
    output = output.with_name(f"scored{suffix}")
    output.write_text("earlier")
    if stage == "writing":
        stop(source, output, len(list(TableReader(source))), detector=detector)
    with (
        pytest.raises(InputError, match=r"cannot write .*File too large") as raised,
        room_for(50_000 if stage == "scoring" else 1000),
    ):
        scan(source, output, detector=detector)
    assert "The same command goes on" in raised.value.__notes__[0]
    assert output.read_text() == "earlier"
    assert sorted(p.name for p in output.parent.rglob("*") if p.is_file()) == ["rows", output.name]
    assert scan(source, output, detector=detector).resumed > 0
    assert read_table(output).frame["id"].cast(int).to_list() == list(range(ROWS))


def test_a_cluster_survives_a_killed_worker(detector, source, output, tmp_path):
    from distributed import Client, LocalCluster

    assert len(pickle.dumps(detector)) < 1000
    scan(source, tmp_path / "local.parquet", detector=detector)
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            local_directory=tmp_path / "dask",
        ) as cluster,
        Client(cluster) as client,
    ):
        first, *_ = client.run(os.getpid).values()
        kill = after(1, lambda: os.kill(first, signal.SIGKILL))
        scan(source, output, detector=detector, cluster=cluster.scheduler_address, progress=kill)
        assert output.read_bytes() == (tmp_path / "local.parquet").read_bytes()
        assert first not in client.run(os.getpid).values()

        with pytest.raises(workers.ClusterError, match="the cluster failed"):
            scan(source, output, detector=detector, cluster=client, progress=after(1, client.close))
    assert scan(source, output, detector=detector).resumed > 0


def test_a_cluster_that_is_not_there(detector, source, output, monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(workers.ClusterError, match="cannot reach"):
            scan(source, output, detector=detector, cluster=f"127.0.0.1:{deaf.getsockname()[1]}")
    assert not list(output.parent.iterdir())


def test_no_batch_waits_for_the_garbage_collector(detector, source, output):
    def columns():
        return sum(type(each) is pl.Series for each in gc.get_objects())

    gc.collect()
    gc.disable()
    try:
        before = columns()
        scan(source, output, detector=detector)
        assert columns() <= before
    finally:
        gc.enable()
