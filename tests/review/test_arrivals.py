"""Edits, reports and deletions, on SQLite and on PostgreSQL."""

import time
from itertools import permutations

import pytest
import sqlalchemy as sa

from comity import Detector, Policy
from comity.review import accounts, findings, schema
from comity.review.moderation import decisions, queue
from comity.review.moderation.arrivals import Arrivals, Report, set_deleted
from comity.review.moderation.decisions import Decision
from comity.review.moderation.erasing import erase
from comity.review.moderation.intake import NewItem, add_items, score
from comity.review.stale import ConflictError
from comity.review.tuning import rescoring

RUDE = "fuck you, you stupid fucking moron"


@pytest.fixture(scope="module")
def detector():
    return Detector(effort="fast")


@pytest.fixture
def send(store, detector):
    def send(text, edited=None, report=None, post_id="a"):
        new = [NewItem(post_id, text, "ana", edited=edited)]
        with store.write() as db:
            arrivals = Arrivals(db, detector)
            (outcome,) = arrivals.add(new, score(detector, new))
            if report is not None:
                arrivals.report(Report(post_id, report, report))
        return outcome

    return send


def item(store, post_id="a"):
    with store.read() as db:
        return db.execute(sa.select(schema.items).where(schema.items.c.post_id == post_id)).one()


def found(store, words):
    with store.read() as db:
        return len(queue.find(db, queue.Filters(q=words), 0, 9))


def test_an_edit_is_scored_found_and_decided_anew(store, send):
    send("hello zanzibar")
    fine = [Decision("a", "fine", "key:forum")]
    decisions.record(store, fine)
    seen = decisions.version_of(item(store))
    assert [send(RUDE), send(RUDE), send("hello zanzibar")] == ["edited", "exists", "stale"]
    assert (item(store).state, found(store, "zanzibar"), found(store, "moron")) == ("flagged", 0, 1)
    assert [(e.verdict, e.who) for e in decisions.feed(store, 1, 9)] == [
        ("undecided", "item:edited")
    ]
    for _ in range(2):  # Neither the reopening nor a further edit may pass unseen.
        with pytest.raises(ConflictError):
            decisions.decide(store, Decision("a", "fine", "bo"), 1, seen)
        seen = decisions.version_of(item(store))
        send(RUDE + seen)
    assert decisions.record(store, fine) == 1


def test_a_decision_on_an_edit_is_no_retry_though_a_report_had_reopened_the_item(store, send):
    fine = [Decision("a", "fine", "key:forum")]
    send("thanks a lot")
    decisions.record(store, fine)
    send("thanks a lot", report="spam")
    send("thanks again")
    assert decisions.record(store, fine) == 1 and item(store).state == "fine"


def test_the_latest_edit_wins_in_any_order(store, send):
    versions = [("one", None), ("two", 1.0), ("one", 2.0)]
    for number, order in enumerate(permutations(versions)):
        for text, edited in order * 2:
            send(text, edited, post_id=str(number))
        assert item(store, str(number)).text == "one"


def test_an_edit_ends_a_review_by_when_it_arrives_and_not_by_its_date(store, send):
    def dismiss(kind):
        where = {"report": 0, "as_of": time.time(), "seen": findings.version_of(0, None)}
        findings.add_review(store, kind, ["a"], False, "mo", **where)

    send("hello")
    dismiss("bully")
    send(RUDE, edited=1.0)
    assert findings.verdicts(store)["attack"] == {}
    send(RUDE + "!", edited=time.time() + 3600)
    dismiss("aggressor")
    assert findings.verdicts(store)["attack"] == {"a": False}


def test_editing_abuse_away_does_not_leave_the_queue(store, send):
    send(RUDE)
    send("thanks a lot")
    assert (item(store).state, item(store).flagged) == ("flagged", False)
    decisions.record(store, [Decision("a", "fine", "bo")])
    send("thanks a lot!")
    assert item(store).state != "flagged"


def test_only_the_first_report_of_a_text_reopens_it(store, send, detector):
    send("thanks a lot", report="spam")
    stricter = Detector(detector.model, Policy({"abusive": False}), "fast")
    rescoring.keep_current(store, stricter, "general", None)
    assert item(store).state == "flagged"
    decisions.record(store, [Decision("a", "fine", "bo")])
    for reason in ("spam", "rude"):
        send("thanks a lot", report=reason)
    assert item(store).state == "fine"
    send("thanks again")
    decisions.record(store, [Decision("a", "fine", "bo")])
    send("thanks again", report="sarcastic")
    assert item(store).state == "flagged"


def test_a_reported_item_is_handed_out_before_worse_ones(store, send):
    accounts.accept(store, accounts.invite(store, "moderator"), "bo", "a long password")
    send(RUDE)
    send("thanks a lot", report="spam", post_id="b")
    assert queue.hand_out(store, 1, queue.Filters()) == item(store, "b").id
    assert queue.hand_out(store, 1, queue.Filters(q="moron")) == item(store).id


def test_an_item_keeps_its_policy_and_language_when_it_is_scored_again(store, detector):
    def judged(policies):
        served = Detector(detector.model, Policy(policies=policies), "fast")
        rescoring.keep_current(store, served, "general", None)
        return [(item(store, name).flagged, item(store, name).language) for name in "ab"]

    text = "Thank you very much for the tea"
    new = [NewItem("a", text, policy="children", given_language="fr"), NewItem("b", text)]
    add_items(store, detector, new)
    assert judged({"children": {"block": ["tea"]}}) == [(True, "fr"), (False, "en")]
    assert judged({}) == [(False, "fr"), (False, "en")]


def test_a_deletion_closes_an_item_until_it_is_restored(store, send):
    def delete(deleted):
        with store.write() as db:
            set_deleted(db, ["a"], deleted)
        return item(store).state

    send(RUDE)
    assert delete(True) == "deleted"
    send(RUDE + "!", report="late")
    assert item(store).state == "deleted"
    decisions.record(store, [Decision("a", "abusive", "bo")])
    decisions.undo(store, "bo", 1)
    assert (item(store).state, delete(False)) == ("deleted", "flagged")


def test_erasing_takes_earlier_texts_and_reports_too(store, send):
    send("I live in zanzibar", report="it names zanzibar")
    send("I live somewhere")
    assert erase(store, author="ana") == 1
    assert send("I live in zanzibar again", report="zanzibar") == "exists"
    with store.read() as db:
        assert not [*db.execute(schema.revisions.select()), *db.execute(schema.reports.select())]
    assert not any(b"zanzibar" in path.read_bytes() for path in store.folder.glob("*.sqlite*"))
