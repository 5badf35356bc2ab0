"""What counts as an attack, what the report says of it, and how a finding is reviewed."""

import json
import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from browsing import HOSTILE, assert_accessible, seen_in
from playwright.sync_api import expect

from comity import Detector
from comity.analytics.attacks import pile_ons
from comity.analytics.common.significance import fewest_attacks
from comity.analytics.links import links
from comity.analytics.posts import PostOptions, prepare
from comity.analytics.preparing import error_rates
from comity.analytics.report.basis import basis
from comity.analytics.report.community import write_analysis
from comity.analytics.run import analyse
from comity.models.manifest import Calibration, Manifest
from comity.models.model import Model, Prediction
from comity.report.folder import ResultFolder
from comity.review import community, findings
from comity.review.jobs import Job
from comity.review.moderation import decisions
from comity.review.moderation.erasing import erase
from comity.review.moderation.intake import NewItem, add_items
from comity.review.schema import items, jobs, revisions

CALM = ["Lovely morning", "Any news on the trip?", "I cooked rice", "See you at six", "Who won?"]


class Keywords(Model):
    """A word gives each label. It has `personal` for every text but one in Cyrillic."""

    def __init__(self):
        labels, calibration = ["abusive", "insult", "personal"], Calibration([1] * 3, [0] * 3)
        manifest = Manifest("keywords", "multi-label", labels, "abusive", labels[:2], calibration)
        super().__init__(replace(manifest, languages=["und", "ru"], measured={"und": labels}))

    def with_manifest(self, manifest):
        return self

    def predict(self, texts, words, explain=False, languages=None):
        cues = "damn|fool|oaf", "fool|oaf", "oaf"
        logits = [
            [3 + text.count("!") if re.search(c, text) else -5 for c in cues] for text in texts
        ]
        russian = [bool(re.search("[а-я]", text)) for text in texts]
        return Prediction(np.array(logits, np.float32), np.array(russian, np.int32))

    def weigh_words(self, prediction, flagged):
        return 0


def judged(rows, **options):
    table = pl.DataFrame(rows, ["author", "text"], orient="row")
    return prepare(table, PostOptions(detector=Detector(Keywords()), **options))


def test_personal_decides_and_no_english_word_does():
    texts = {
        "@bo oaf, like those people": True,
        "@bo du oaf": True,
        "@bo you know, my boss is a fool": False,
        "@bo damn you're good": False,
        "@bo «oaf» est une insulte": False,
        "> oaf\n@bo please stop": False,
    }
    posts = judged([("al", text) for text in texts])
    assert links(posts.frame)["attack"].to_list() == list(texts.values())
    assert "aimed at the person spoken to" in basis(posts)[1]
    assert "no score" not in basis(posts)[1]


def test_the_report_says_what_counts_without_personal():
    mixed = judged([("al", "он fool"), ("al", "он damn"), ("al", "a fool")])
    assert mixed.frame["attack"].to_list() == [True, False, False]
    assert "For 1 attack, there was no score" in basis(mixed)[1]
    scanned = pl.DataFrame({"text": ["a"], "flagged": [True], "abusive": [0.9]})
    judge, rule, errors = basis(prepare(scanned))
    assert "does not name their model" in judge and rule.startswith("The posts have no score")
    assert "not been measured" in errors


def test_an_own_label_personal_narrows_the_attacks():
    table = pl.DataFrame({"text": [*"abc"], "hate": [1, 0, 0], "personal": [0, 1, 0]})
    frame = prepare(table, PostOptions(label_columns=["hate", "personal"])).frame
    assert frame["flagged", "attack"].rows() == [(True, False), (True, True), (False, False)]


@pytest.mark.parametrize("personal", [["no", "yes"], ["0", "0"]])
def test_personal_counts_in_any_spelling_and_where_no_post_has_it(personal):
    table = pl.DataFrame({"text": [*"ab"], "personal": personal, "hate": [1, 0]})
    frame = prepare(table, PostOptions(label_columns=["personal", "hate"])).frame
    assert frame["attack"].to_list() == [cell == "yes" for cell in personal]


def test_a_decision_makes_no_attack_of_what_the_model_knows_to_be_impersonal():
    table = pl.DataFrame({"text": ["damn", "sly dig", "oaf"], "said": [True, True, False]})
    frame = prepare(table, PostOptions(detector=Detector(Keywords()), decisions="said")).frame
    assert frame["flagged", "attack"].rows() == [(True, False), (True, True), (False, False)]


def test_an_error_rate_is_stated_only_for_the_weights_that_were_measured(monkeypatch, tmp_path):
    rate = {"effort": "thorough", "replies": 5000, "marked": 60, "counted": 40, "confirmed": 30}
    monkeypatch.setattr(error_rates, "RECORD", record := tmp_path / "rates.json")
    record.write_text(json.dumps({"keywords": {"fingerprint": "measured", **rate}}))
    posts, detector = judged([("al", "oaf")]), Detector(Keywords())
    said = {}
    for fingerprint in ("measured", "changed"):
        detector.model.folder = SimpleNamespace(fingerprint=fingerprint, path=tmp_path)
        said[fingerprint] = basis(posts.judged_by(detector))[2]
    assert "not confirm 25% of the 40" in said["measured"]
    assert "missed 50% of the 60" in said["measured"]
    assert "not been measured" in said["changed"]


def test_the_strongest_attacks_stand_beside_each_name(tmp_path):
    rows = [(name, text) for name in ("al", "diarist", "once") for text in CALM]
    rows += [("al", f"@bo oaf{'!' * marks}") for marks in (0, 2, 1)] + [("al", "damn!!!!")]
    rows += [("diarist", f"damn, {text} with that fool") for text in CALM] + [("once", "@cy oaf")]
    analysis = analyse(judged(rows))
    said = write_analysis(analysis, ResultFolder(tmp_path, "report"), "test")
    users = analysis.tables["users"]
    assert users["author", "role", "strongest_attack"].rows() == [
        ("al", "bully", "@bo oaf!!"),
        ("once", "normal", "@cy oaf"),
        ("diarist", "normal", None),
    ]
    assert said[0].startswith("The model keywords judged")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.index("error rate") < page.index("may be bullying")
    beside = re.search(r'class="case">\s*<p><b><bdi>al<.*?<details', page, re.S)[0]
    assert re.findall(r'dir="auto">(.*?)<', beside) == ["@bo oaf!!", "@bo oaf!"]
    assert "an aggressor needs 2 among 10 posts, 5 among 100" in page
    assert "clearly posted" not in page and "Others with many flagged posts" in page


def test_the_more_that_is_written_the_more_attacks_it_takes():
    assert [fewest_attacks(posts, 0.01) for posts in (10, 100, 1000)] == [2, 5, 19]
    rows = [(f"fan{n}", "@star hello" if n % 150 else "@star oaf") for n in range(301)]
    said = links(judged(rows).frame.with_columns(thread_id=pl.lit("one")))
    assert (pile_ons(said).height, pile_ons(said, 0.01).height) == (1, 0)


def add(store, author, *texts):
    new = [NewItem(post_id=f"{author} {text}"[:100], text=text, author=author) for text in texts]
    add_items(store, Detector(Keywords()), new)


@pytest.fixture
def report(monkeypatch):
    """Make a store's report in this process, and give its cases by kind and person."""
    monkeypatch.setattr("comity.Detector", lambda *_: Detector(Keywords()))

    def make(store, pseudonymise=False):
        job = {"kind": community.KIND, "title": "", "who": "", "message": "", "state": "done"}
        with store.write() as db:
            new = jobs.insert().values(**job, started=0, heartbeat=0).returning(jobs.c.id)
            number = db.execute(new).scalar_one()
        result = community.build(Job(store, number), "", None, 0, pseudonymise, "fast")
        with store.write() as db:
            db.execute(jobs.update().where(jobs.c.id == number).values(result=result))
        cases = community.cases_of(store, community.latest(store))
        return {(case["kind"], case["person"]): case for case in cases}

    return make


def dismiss(store, case):
    seen = findings.version_of(0, None)
    where = {"report": 0, "as_of": 100, "seen": seen}
    findings.add_review(store, case["kind"], case["post_ids"], False, "mo", **where)


def test_a_dismissal_holds_until_there_is_new_evidence(store, report):
    add(store, "al", *CALM, "@bo oaf", "@bo big oaf")
    add(store, "bot", *(f"Read the rules, number {n}" for n in range(5)))
    hidden = report(store, pseudonymise=True)
    assert [kind for kind, _ in hidden] == ["bully", "spammer", "victim"]
    for case in list(hidden.values())[:2]:
        dismiss(store, case)
    add(store, "bot", "Read the rules, number 9")
    add(store, "al", "@bo oaf again")
    assert report(store)["aggressor", "al"]["post_ids"] == ["al @bo oaf again"]
    assert len(community.cases_of(store, community.latest(store))) == 1

    with store.write() as db:
        number = db.execute(items.select().where(items.c.text == "@bo oaf")).one().id
        db.execute(
            revisions.insert().values(item_id=number, number=0, text="", score=0, replaced=200)
        )
    assert findings.verdicts(store)["attack"] == {"al @bo big oaf": False}


def test_a_moderators_label_says_whether_it_is_an_attack(site, report):
    add(site.store, "cy", *CALM, "@di oaf", "@di fool", "@di big fool")
    said = {"oaf": False, "fool": True, "big fool": True}
    made = [decisions.Decision(f"cy @di {t}", "abusive", "mo", {"personal": said[t]}) for t in said]
    decisions.record(site.store, made)
    assert set(report(site.store)["bully", "cy"]["post_ids"]) == {"cy @di fool", "cy @di big fool"}
    erase(site.store, author="cy")


def test_confirming_and_dismissing_in_the_browser(site, browse, report):
    add(site.store, "al", *CALM, "@bo oaf", f"@bo oaf {HOSTILE}")
    add(site.store, "ed", *CALM, "@fi oaf", "@fi big oaf")
    report(site.store)
    page, other = browse("moderator", "/community"), site.client("moderator", "other")
    stale = {"confirmed": True, "seen": seen_in(other, "/community", "/community/findings/0")}
    for number, button in enumerate(("Dismiss", "Confirm")):
        card = page.locator(f"#finding-{number}")
        card.get_by_role("button", name=button).click()
        expect(card).to_contain_text(f"{button}ed by moderator")
    expect(page.locator("#finding-0")).to_contain_text("onerror")
    expect(page.get_by_text("Make a new one before you pass it on")).to_be_visible()
    assert_accessible(page)
    assert other.post("/community/findings/0", data=stale).status_code == 409
    assert other.post("/community/findings/99", data=stale).status_code == 409
    assert site.client("annotator").post("/community/findings/2", data=stale).status_code == 403
    assert other.get("/community/cases").status_code == 404

    assert list(report(site.store)) == [("bully", "ed"), ("victim", "fi")]
    assert "A reviewer confirmed 2 of the 2 posts" in other.get("/community/report.html").text
    page.reload()
    page.get_by_text("Earlier reviews").click()
    page.locator("details").get_by_role("button", name="Undo").click()
    expect(page.get_by_text("The review is taken back")).to_be_visible()
    assert ("bully", "al") in report(site.store)
