from dataclasses import replace

import pytest
from browsing import HOSTILE, assert_accessible
from lexicon.test_files import EXAMPLE, THIEF
from playwright.sync_api import expect

from comity import Detector
from comity.errors import InputError
from comity.lexicon.entries import Entry, Example, Sense
from comity.lexicon.files import read_lexicon
from comity.review import lexicons
from comity.review.moderation.erasing import erase
from comity.review.moderation.intake import NewItem, add_items
from comity.review.stale import ConflictError

ODD = Entry("a\0b", "en", forms=("x|y",), senses=(Sense("two\nlines "),), status="proposed")


def test_the_store_keeps_entries_and_decisions(store):
    made = lexicons.create(store, "Ours", [THIEF, ODD])
    assert [row.entry for row in lexicons.find(store, made)] == [THIEF, ODD]
    assert [row.number for row in lexicons.find(store, made, search="ЛОПОВУ")] == [1]
    seen = {row.number: row.version for row in lexicons.find(store, made)}
    lexicons.decide(store, made, {2: seen[2]}, "rejected", "ana")
    with pytest.raises(ConflictError):
        lexicons.decide(store, made, seen, "accepted", "bo")
    assert lexicons.summaries(store)[0].counts == {"proposed": 1, "accepted": 0, "rejected": 1}
    with pytest.raises(InputError, match="Someone has changed"):
        lexicons.edit(store, made, 2, seen[2], THIEF, "bo")
    assert lexicons.add(store, made, Entry("new"), "bo") == 3
    with pytest.raises(InputError, match="an entry already"):
        lexicons.add(store, made, Entry("New", "en"), "bo")
    assert lexicons.only_language(store, made) == ""
    lexicons.delete(store, made)
    assert not lexicons.summaries(store) and not lexicons.find(store, made)
    assert lexicons.create(store, "Next", [THIEF]) != made


def test_only_an_admin_adds_and_deletes(site, tmp_path):
    admin, annotator = site.client("admin"), site.client("annotator")
    upload = {"file": ("ours.csv", EXAMPLE.read_bytes())}
    assert annotator.post("/lexicons", files=upload).status_code == 403
    page = admin.post("/lexicons", files=upload).json()["location"]
    assert annotator.post(f"{page}/delete").status_code == 403
    for kind in ("csv", "xml", "ttl"):
        data = annotator.get(f"{page}/download", params={"format": kind}).content
        (path := tmp_path / f"ours.{kind}").write_bytes(data)
        assert read_lexicon(path) == read_lexicon(EXAMPLE)
    refused = admin.post("/lexicons", files={"file": ("bad.xml", b"<!DOCTYPE a><a/>")})
    assert refused.json()["error"].startswith("bad.xml: a DOCTYPE")
    admin.post(f"{page}/delete")
    assert [admin.get(path).status_code for path in (page, f"{page}/entries/1")] == [404, 404]


def test_accepting_editing_and_rejecting(site, browse):
    hostile = Entry(HOSTILE, senses=(Sense(examples=(Example(HOSTILE, 0, 4),)),), status="proposed")
    made = lexicons.create(site.store, HOSTILE[:40], [ODD, THIEF, hostile])
    page = browse("annotator", f"/lexicons/{made}")
    assert_accessible(page)
    page.get_by_role("link", name="Review one by one").click()
    page.wait_for_url("**/entries/1")
    page.keyboard.press("a")
    page.wait_for_url("**/entries/2")
    assert_accessible(page)
    page.locator("[name='0-links']").fill("Q42")
    page.get_by_role("button", name="Accept").click()
    expect(page.get_by_role("alert")).to_contain_text("write it in full")
    page.locator("[name='0-links']").fill("")
    page.locator("[name='0-severity']").fill("5")
    page.locator("[name='0-examples']").fill("Drž'te lopova!")
    page.locator("label:has([name='1-remove'])").click()
    page.get_by_role("button", name="Accept").click()
    page.wait_for_url("**/entries/3")
    page.goto(f"/lexicons/{made}?status=proposed")
    page.get_by_role("checkbox").check()
    page.get_by_role("button", name="Reject the ticked").click()
    expect(page.get_by_text("No such entries")).to_be_visible()

    old = THIEF.senses[0]
    sense = replace(
        old, severity=5, links=(), examples=(*old.examples, Example("Drž'te lopova!", 7, 13))
    )
    assert [row.entry for row in lexicons.find(site.store, made)] == [
        replace(ODD, status="accepted"),
        replace(THIEF, status="accepted", senses=(sense,)),
        replace(hostile, status="rejected"),
    ]
    assert page.evaluate("window.hacked") is None


def test_accepted_entries_go_into_service(site):
    made = lexicons.create(
        site.store, "Roots", [Entry("turnip", "en"), Entry("radish", status="proposed")]
    )
    admin, live = site.client("admin"), site.server.service.live

    def flagged():
        return live.detector.score(["two turnips", "a radish"])["flagged"].to_list()

    admin.post(f"/lexicons/{made}/block", data={"on": True}).raise_for_status()
    assert flagged() == [True, False]
    assert "stop that first" in admin.post(f"/lexicons/{made}/delete").json()["error"]
    admin.post(f"/lexicons/{made}/block", data={"on": False}).raise_for_status()
    assert flagged() == [False, False]


def test_blocking_names_what_it_cannot_match_and_stops_for_a_rejected_entry(site, browse):
    words = [Entry(lemma, "en") for lemma in ("parsnip", "swede", "@handle", "((()))")]
    made, live = lexicons.create(site.store, "Signs", words), site.server.service.live
    page = browse("admin", f"/lexicons/{made}")
    page.get_by_role("button", name="Block the accepted").click()
    expect(page.locator(".notice")).to_contain_text("flag a text: 2.")
    expect(page.locator(".notice")).to_contain_text("'@handle', '((()))'")
    page.on("dialog", lambda dialog: dialog.accept())
    for lemma, button, told, flags in (
        ("parsnip", "Reject the ticked", "rejected: 1", [False, True]),
        ("swede", "Delete the ticked", "deleted: 1", [False, False]),
    ):
        page.get_by_label(f"Tick {lemma}").check()
        page.get_by_role("button", name=button).click()
        expect(page.locator(".notice")).to_contain_text(told)
        assert live.detector.grounds(["a parsnip", "a swede"]).blocked.tolist() == flags


def test_next_keeps_the_edits_of_an_entry(site, browse):
    made = lexicons.create(site.store, "Two", [Entry(each, status="proposed") for each in "ab"])
    page = browse("annotator", f"/lexicons/{made}/entries/1")
    page.get_by_label("Part of speech").fill("noun")
    page.get_by_role("button", name="Next").click()
    page.wait_for_url("**/entries/2")
    assert lexicons.find(site.store, made)[0].entry == Entry("a", pos="noun", status="proposed")


def test_erasing_reaches_examples(store):
    post = "Hello all. What a thief! Ask @zebedee, that thief of bicycles and of prams, about it"
    taken = ["What a thief!", "Ask @USER, that thief of bicycles and of prams, about it"]
    taken += ["that thief of bicycles and of prams", 'I say "thief!"']
    post = f"{taken[-1]} {post}"
    kept = ["thief", "The thief ran off."]
    examples = {text: Example(text, 0, 1) for text in taken + kept}
    entry = Entry("thief", senses=(Sense("robber", examples=tuple(examples.values())),))
    made = lexicons.create(store, "Ours", [entry, THIEF])
    before = lexicons.find(store, made)
    add_items(store, Detector(effort="fast"), [NewItem(post_id="1", text=post, author="al")])
    assert erase(store, author="al") == 1
    changed, other = lexicons.find(store, made)
    left = Sense("robber", examples=tuple(examples[text] for text in kept))
    assert (changed.entry, other) == (replace(entry, senses=(left,)), before[1])
    assert not any(b"bicycles" in path.read_bytes() for path in store.folder.glob("review.sqlite*"))
    with pytest.raises(ConflictError):
        lexicons.edit(store, made, 1, before[0].version, entry, "bo")
