"""The effort reaches the model from every interface."""

import json
import re
import threading
import time
from concurrent.futures import CancelledError
from contextlib import closing, nullcontext

import polars as pl
import pytest
from commands import comity
from servers import serving_here, wait_for

from comity import Detector
from comity.batch import scan
from comity.detect.batches import in_shares
from comity.detect.cost import steps
from comity.models.onnx import Session
from comity.models.stopping import checkpoint
from comity.review.moderation.intake import NewItem, add_items
from comity.review.store import Store
from comity.review.tuning import rescoring, scored_with

KIND = "Thank you for the helpful answer"


@pytest.fixture
def table(tmp_path):
    texts = [f"{KIND}, number {n}" for n in range(40)]
    frame = pl.DataFrame({"text": texts, "label": [0, 1] * 20, "author": ["ana", "bo"] * 20})
    frame.write_csv(tmp_path / "in.csv")
    return tmp_path / "in.csv"


@pytest.mark.parametrize(
    "words",
    [
        "check hello",
        "scan in.csv",
        "evaluate in.csv",
        "audit",
        "analyse in.csv",
        "review import in.csv",
        "corpus build in.csv -o out.csv --sample score=2",
    ],
)
def test_a_command_spares_the_encoder_when_fast(two_efforts, table, monkeypatch, words):
    class Read(BaseException):
        pass

    def read(session, batch):
        raise Read

    monkeypatch.chdir(table.parent)
    monkeypatch.setattr(Session, "_run", read)
    command = [*words.split(), "--model", two_efforts]
    with pytest.raises(Read):
        comity(*command)
    assert comity(*command, "--effort", "fast")[0] == 0
    assert comity(*command, "--effort", "high")[0] == 2


def test_steps_cover_the_texts_and_follow_the_cost(two_efforts):
    slow, fast = (Detector(two_efforts, effort=effort) for effort in ("thorough", "fast"))
    assert steps(slow, []) == [slice(0, 0)]
    assert steps(fast, [1000] * 100, 1) == [slice(0, 100)]
    parts = steps(slow, [1000] * 100, 1)
    assert [n for part in parts for n in range(100)[part]] == list(range(100))
    assert max(part.stop - part.start for part in parts) == 25


def test_a_long_scan_says_what_fast_would_save(two_efforts, table, monkeypatch):
    command = ("scan", table, "--model", two_efforts)
    assert "--effort" not in comity(*command)[2]
    monkeypatch.setattr("comity.batch.forecast.LONG_SECONDS", 1e-6)
    status, rows, notes = comity(*command)
    assert status == 0 and rows.count("\n") == 41
    assert re.match(r"This scan will take about \d+ \w+ on this machine. With --effort fast", notes)
    assert "--effort" not in comity(*command, "--effort", "fast")[2]


def test_a_slow_scan_is_kept_in_small_steps(two_efforts, table, monkeypatch):
    def report(done, total):
        seen.append(done / total)
        if len(seen) == 2:
            raise KeyboardInterrupt

    seen, detector, output = [], Detector(two_efforts), table.with_name("out.csv")
    monkeypatch.setattr("comity.detect.cost._STEP_SECONDS", 0.02)
    with pytest.raises(KeyboardInterrupt):
        scan(table, output, detector=detector, progress=nullcontext(report))
    assert 10 < scan(table, output, detector=detector, progress=nullcontext(report)).resumed < 20
    assert seen[:5] == pytest.approx([0.2, 0.4, 0.6, 0.8, 1], abs=0.05)
    assert pl.read_csv(output)["text"].equals(pl.read_csv(table)["text"])


def test_an_interrupted_scan_stops_the_encoder(two_efforts, table, monkeypatch):
    begun, stops, read = [], [], Session._run

    def endless(session, batch):
        deadline = time.monotonic() + 20
        try:
            while len(batch[0]) > 30 and time.monotonic() < deadline:
                begun.append(read(session, batch))
        except CancelledError:
            stops.append(batch)
            raise
        return read(session, batch)

    def interrupt(done, total):
        wait_for(lambda: begun, 30)
        raise KeyboardInterrupt

    short, long = table.with_name("short.parquet"), table.with_name("long.txt")
    pl.DataFrame({"text": [KIND]}).write_parquet(short)
    long.write_text(f"{'one two three four five six seven ' * 200}\n" * 2)
    monkeypatch.setattr(Session, "_run", endless)
    with pytest.raises(KeyboardInterrupt):
        scan([short, long], detector=Detector(two_efforts), progress=nullcontext(interrupt))
    assert stops


def test_items_scored_at_another_effort_are_scored_again(two_efforts, tmp_path):
    thorough = Detector(two_efforts)
    with closing(Store(tmp_path / "data", None)) as store:
        add_items(store, Detector(two_efforts, effort="fast"), [NewItem("1", KIND)])
        with store.read() as db:
            assert not scored_with.is_current(db, thorough)
        rescoring.keep_current(store, thorough, str(two_efforts), None)
        with store.read() as db:
            assert db.exec_driver_sql("SELECT flagged FROM items").scalar()


@pytest.mark.parametrize("effort", ["thorough", "fast"])
def test_a_servers_effort_is_the_default_of_every_route(two_efforts, tmp_path, effort):
    (policy := tmp_path / "policy.toml").write_text('block = ["turnip"]')
    with serving_here(tmp_path, model=str(two_efforts), effort=effort) as server:
        server.service.live.use_policy(policy)
        headers, expected = {"X-API-Key": server.key()}, effort == "thorough"

        def post(route, **body):
            return json.loads(server.client.post(route, json=body, headers=headers).text)

        assert server.client.get("/v1/model", headers=headers).json()["effort"] == effort
        assert post("/v1/check", text=KIND)["flagged"] == expected
        assert post("/v1/check", text=KIND, effort="thorough")["flagged"]
        assert not post("/v1/censor", text=KIND, effort="fast")["flagged"]
        assert post("/v1/items", id="1", text=KIND)["items"][0]["flagged"] == expected
        asked = {"comment": {"text": KIND}, "requestedAttributes": {"TOXICITY": {}}}
        scores = post("/v1alpha1/comments:analyze", **asked)["attributeScores"]
        assert (scores["TOXICITY"]["summaryScore"]["value"] > 0.5) == expected


def test_the_later_layers_read_only_what_the_first_do_not_clear(monkeypatch):
    def read(session, batch):
        depths.append("later" if batch.ndim == 3 else "first")
        return run(session, batch)

    depths, run, detector = [], Session._run, Detector()
    monkeypatch.setattr(Session, "_run", read)
    assert not detector.check("Merci beaucoup pour la recette, bonne journée").flagged
    assert depths == ["first"]
    assert detector.check("Ces gens-là ne méritent pas de vivre").flagged
    assert depths == ["first", "first", "later", "later"]


def test_a_batch_that_fails_stops_its_other_threads(monkeypatch):
    begun, stopped = threading.Event(), threading.Event()

    def work(texts):
        if texts[0] == "first":
            begun.wait(5)
            raise KeyboardInterrupt
        begun.set()
        with pytest.raises(CancelledError):
            for _ in range(500):
                time.sleep(0.01)
                checkpoint()
        stopped.set()

    monkeypatch.setattr("comity.detect.batches._CALLER", threading.local())
    monkeypatch.setattr("comity.detect.batches._THREADS", 2)
    with pytest.raises(KeyboardInterrupt):
        in_shares(work, ["first", *["a later text"] * 2000])
    assert stopped.wait(5)
