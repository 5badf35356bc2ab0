"""Moderators go on working while a slow model imports or scores again."""

import json
import pkgutil
import re
import threading
import time
from contextlib import closing
from dataclasses import replace

import polars as pl
import pytest
from browsing import open_site
from scripted_model import Scripted
from servers import wait_for

from comity import Detector, Policy
from comity.models.folder import Folder
from comity.review import jobs, schema
from comity.review.moderation import decisions, queue
from comity.review.moderation.decisions import Decision
from comity.review.moderation.intake import NewItem, add_items
from comity.review.store import Store
from comity.review.transfer import importing
from comity.review.transfer.frames import items_frame
from comity.review.transfer.import_table import Layout
from comity.review.tuning import rescoring, scored_with, tradeoffs

ITEMS = [NewItem(f"p{n}", f"comment 0.{n + 1}5") for n in range(9)]


class Slow(Scripted):
    """It counts as a transformer, and calls `meanwhile` in the middle of each reading."""

    def __init__(self, meanwhile=lambda: None):
        super().__init__()
        self.manifest = replace(self.manifest, kind="transformer")
        self.folder, self.meanwhile, self.read = Folder("open"), meanwhile, []

    def predict(self, texts, *rest):
        self.read += texts
        self.meanwhile()
        return super().predict(texts, *rest)


def import_items(store, detector, items):
    path = store.folder / "comments.csv"
    pl.DataFrame([item[:2] for item in items], ["id", "text"], orient="row").write_csv(path)
    return importing.import_file(store, detector, path, Layout())


def rescore(store, detector, items=None):
    rescoring._bring_up_to_date(store, detector, lambda fraction, message: None)


@pytest.mark.parametrize("work", [import_items, rescore])
def test_the_store_is_free_while_the_model_reads(store, monkeypatch, work):
    def moderate():
        for _ in range(25):
            assert store.engine.pool.checkedout() == 0
            time.sleep(0.002)
        assert queue.hand_out(other, 1, queue.Filters())
        decided.append(decisions.record(other, [Decision(f"old{len(decided)}", "fine", "ana")]))

    for module in (importing, rescoring):
        monkeypatch.setattr(module, "BATCH", 3)
    old = [NewItem(f"old{n}", "kill") for n in range(9)]
    add_items(store, Detector(Scripted(), effort="fast"), old)
    with store.write() as db:
        db.execute(schema.users.insert().values((1, "ana", "moderator", "", True)))
    with closing(Store(store.folder, store.url)) as other:
        decided = []
        work(store, Detector(Slow(moderate)), ITEMS)
    assert decided == [1, 1, 1]
    assert items_frame(store)["decision"].to_list()[:4] == ["fine"] * 3 + [None]


def test_an_interrupted_import_goes_on_where_it_stopped(store):
    import_items(store, Detector(Slow()), ITEMS[:6])
    notes = import_items(store, Detector(model := Slow()), ITEMS)
    assert model.read == [item.text for item in ITEMS[6:]] and "Already stored: 6 rows" in notes
    assert items_frame(store)["abusive"].to_list() == pytest.approx(
        [n / 10 + 0.15 for n in range(9)]
    )


@pytest.mark.parametrize("disturbed", [False, True])
def test_an_interrupted_rescoring_goes_on_unless_another_model_wrote(store, monkeypatch, disturbed):
    def stop(fraction, message):
        if fraction > 0.5:
            raise InterruptedError

    monkeypatch.setattr(rescoring, "BATCH", 3)
    add_items(store, old := Detector(Scripted(), effort="fast"), ITEMS)
    new, late = Detector(model := Slow()), [NewItem("late", "comment 0.99")]
    with pytest.raises(InterruptedError):
        rescoring._bring_up_to_date(store, new, stop)
    add_items(store, old if disturbed else new, late)
    model.read.clear()
    rescore(store, new)
    assert sorted(model.read) == [item.text for item in (ITEMS + late if disturbed else ITEMS[:3])]
    with store.read() as db:
        assert scored_with.is_current(db, new)


def test_a_new_policy_is_applied_to_the_stored_scores(tmp_path):
    items = [*ITEMS, NewItem("french", "kill it", policy="kids", given_language="fr")]
    rules = {"allow": ["it"], "policies": {"kids": {"thresholds": {"abusive": 0.95}}}}
    detector = Detector(model := Slow(), Policy({"abusive": 0.25}, **rules))
    with closing(Store(tmp_path / "old")) as old, closing(Store(tmp_path / "new")) as new:
        add_items(old, Detector(Slow()), items)
        rescore(old, detector)
        assert {text.strip() for text in model.read} == {"comment 0.25", "kill it", "kill"}
        add_items(new, detector, items)
        columns = schema.items.c["state", "score", "doubt", "language", "labels", "scores"]
        with old.read() as one, new.read() as other:
            query = schema.items.select().with_only_columns(*columns).order_by("id")
            assert one.execute(query).all() == other.execute(query).all()


def test_the_slider_does_not_wait_for_a_new_model_to_read_thousands(tmp_path):
    many = [NewItem(str(n), "a long and calm comment " * 8, time=n * 864) for n in range(2000)]
    with closing(Store(tmp_path)) as store:
        add_items(store, Detector(Scripted(), effort="fast"), many)
        found = tradeoffs.tradeoff(store, Detector(model := Slow()), "abusive")
    assert 100 < len(model.read) == found.sampled < 300
    assert found.per_day == pytest.approx(100, abs=1)


def test_the_pages_answer_while_a_job_waits_for_the_model(tmp_path, monkeypatch):
    def on_a_thread(store, job_id, order, then):
        function, arguments = json.loads(order)[3:5]
        pkgutil.resolve_name(function)(jobs.Job(store, job_id), **arguments)
        jobs._finish(store, job_id, "done", "")

    def waiting(detector, *rest):
        reading.set()
        assert go_on.wait(120)
        return score(detector, *rest)

    reading, go_on, score = threading.Event(), threading.Event(), Detector.score
    with open_site(tmp_path, effort="fast") as site, closing(site.client("admin")) as client:
        add_items(site.store, Detector(Scripted()), ITEMS)
        monkeypatch.setattr(rescoring, "BATCH", 3)
        monkeypatch.setattr(jobs, "_supervise", on_a_thread)
        monkeypatch.setattr(Detector, "score", waiting)
        card = client.get("/queue").text
        assert reading.wait(120)
        for path in ("/queue", "/items?q=comment", "/thresholds", "/terms", "/learning", "/data"):
            assert client.get(path).is_success
        item, seen = re.search(r'data-item="(\d+)" data-seen="(\w+)', card).groups()
        form = {"item": item, "seen": seen, "action": "abusive"}
        assert "Marked abusive" in client.post("/queue", data=form).text
        (job,) = jobs.list_jobs(site.store, rescoring.KIND)
        assert job.state == "running"
        go_on.set()
        wait_for(lambda: jobs.get_job(site.store, job.id).state == "done")
        assert items_frame(site.store)["decision"][int(item) - 1] == "abusive"
