"""Each flow, in Chromium."""

import random
import re
import tomllib

import polars as pl
import pytest
from browsing import HOSTILE, PASSWORD, assert_accessible, open_site
from playwright.sync_api import expect

from comity import Policy
from comity.lexicon.entries import Entry
from comity.review import accounts, lexicons
from comity.review.annotation import projects
from comity.review.annotation.items import Item
from comity.review.annotation.scheme import SHIPPED, read_scheme
from comity.review.jobs import amend_result, list_jobs
from comity.review.moderation import decisions
from comity.review.transfer.frames import items_frame
from comity.review.tuning.learning import FEWEST_FOR_A_RATE

PHONE = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    (folder / "words.txt").write_text("florp\n")
    (folder / "own.toml").write_text('lexicons = ["words.txt"]\n[languages.hi]\nabusive = 0.4\n')
    with open_site(folder, policy=folder / "own.toml") as opened:
        yield opened


def is_flagged(site, text):
    return site.server.client.post("/v1/check", json={"text": text}).json()["flagged"]


def press(page, key, said):
    with page.expect_response("**/queue*"):
        page.keyboard.press(key)
    expect(page.locator("#toast")).to_have_text(said)


def join(page, name):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")


def test_joining_inviting_and_signing_in(site, browse):
    page = browse(None, f"/join?token={accounts.invite(site.store, 'admin')}")
    join(page, "Ana")
    expect(page.get_by_text("No comments yet")).to_be_visible()
    page.get_by_role("link", name="People").click()
    page.get_by_label("Role of the new account").select_option("annotator")
    page.get_by_role("button", name="Make a link").click()
    link = page.locator("#link").input_value()
    assert_accessible(page)
    page.get_by_role("button", name="Sign out").click()
    page.wait_for_url("**/login")
    assert_accessible(page)
    join(page, "bo")
    expect(page.get_by_role("alert")).to_have_text("The name or the password is wrong")
    page.goto(link)
    join(page, "bo")
    expect(page.get_by_role("link", name="Try it")).to_be_visible()
    expect(page.get_by_role("link", name="Queue")).to_have_count(0)


def test_trying_a_text(browse):
    page = browse("annotator", "/try")
    page.keyboard.type("thanks")
    expect(page.locator("#result .badge")).to_have_text("Not flagged")
    page.get_by_label("Text to check").fill(f"😀 {HOSTILE} you idi0t")
    expect(page.locator("#result .badge")).to_have_text("Flagged")
    expect(page.locator("mark").last).to_contain_text("idi0t")
    expect(page.locator(".comment")).to_contain_text(HOSTILE.replace("\u202e", "U+202E"))
    assert_accessible(page)


def test_the_queue_by_keyboard_alone(site, browse):
    site.add(
        {"post_id": "p", "text": "A fair point", "author": "cy"},
        {"post_id": "k1", "text": "you stupid fucking moron", "author": "kim", "parent_id": "p"},
        {"post_id": "k2", "text": "what an idi0t", "author": "kim"},
        {"post_id": "k3", "text": "visit zorblat today", "author": "kim"},
    )
    page = browse("moderator", "/queue?author=kim")
    comment, clear = page.locator(".comment"), "rgba(0, 0, 0, 0)"
    expect(page.locator("blockquote")).to_contain_text("A fair point")
    expect(comment.locator("mark").first).to_have_css("color", clear)
    assert_accessible(page)
    other = site.client("moderator", "other")
    assert "idi0t" in other.get("/queue?author=kim").text
    held = re.search(r'data-item="(\d+)"', other.get("/queue?author=kim").text)[1]
    other.post("/queue?author=nobody", data={"action": "skip", "item": held})

    page.keyboard.press("r")
    expect(comment.locator("mark").first).not_to_have_css("color", clear)
    page.keyboard.press("4")
    press(page, "a", "Marked abusive")
    expect(comment.locator("mark").first).to_have_css("color", clear)
    press(page, "f", "Marked fine")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    press(page, "u", "Undone")
    expect(comment).to_have_text("what an idi0t")
    entries = decisions.feed(site.store, 0, 9)
    assert [entry.verdict for entry in entries] == ["abusive", "fine", "undecided"]
    assert entries[0].labels["threat"] and entries[0].labels["insult"] and not entries[1].labels

    page.keyboard.press("b")
    page.keyboard.type("zorblat")
    press(page, "Enter", "The term is now blocked")
    page.keyboard.press("l")
    press(page, "Enter", "The term is now allowed")
    assert is_flagged(site, "zorblat") and not is_flagged(site, "what an idiot")
    press(page, "s", "Skipped")
    expect(comment).to_have_text("visit zorblat today")

    page.goto("/terms")
    page.get_by_role("button", name="Remove").first.click()
    expect(page.get_by_text("Saved.")).to_be_visible()
    assert is_flagged(site, "what an idiot")


def test_uploading_searching_downloading_and_erasing(site, browse, tmp_path):
    rows = {"id": [HOSTILE, "u2"], "author": [HOSTILE, "di"], "said": [f"=idiot {HOSTILE}", "நன்றி"]}
    pl.DataFrame(rows).write_csv(tmp_path / "up.csv")
    page = browse("admin", "/data")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_label("File").set_input_files(tmp_path / "up.csv")
    page.get_by_text("If the columns have other names").click()
    page.get_by_label("Column of texts").fill("said")
    page.get_by_role("button", name="Upload").click()
    expect(page.get_by_text("Stored 2 items")).to_be_visible()
    assert_accessible(page)
    page.get_by_label("Rows").select_option("items")
    page.get_by_label("Format").select_option("csv")
    page.get_by_role("button", name="Prepare the file").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert f"'=idiot {HOSTILE}" in pl.read_csv(download.value.path())["text"]

    page.goto("/items")
    page.keyboard.press("/")
    page.keyboard.type("gnp\n")
    expect(page.locator("tbody tr")).to_have_count(1)
    for next_link in ("Open", None):
        shown = page.locator("main").inner_text()
        assert HOSTILE.replace("\u202e", "U+202E") in shown and "\u202e" not in shown
        assert page.locator("main img").count() == 0 and not page.evaluate("window.hacked")
        if next_link:
            assert_accessible(page)
            page.get_by_role("link", name=next_link).click()
            page.wait_for_url("**/queue*")
    page.get_by_role("button", name="Erase").click()
    expect(page.get_by_text("The text is erased.")).to_be_visible()
    assert HOSTILE not in items_frame(site.store)["author"]
    assert site.client("admin").get("/data/download").status_code == 404


def test_learning_promoting_and_rolling_back(site, browse):
    page = browse("admin", "/learning")
    expect(page.get_by_role("button", name="Train a new model")).to_be_disabled()
    words = "game team round map lane tower match river player carry ward push".split()
    draw = random.Random(0)
    texts = [" ".join([*draw.sample(words, 3), ("gleep", "nice")[n % 2]]) for n in range(160)]
    site.add(*({"post_id": f"l{n}", "text": text} for n, text in enumerate(texts)))
    made = [decisions.Decision(f"l{n}", ("abusive", "fine")[n % 2], "key:a") for n in range(160)]
    decisions.record(site.store, made)

    page.reload()
    page.get_by_role("button", name="Train a new model").click()
    expect(page.get_by_role("heading", name=re.compile("against.*Better"))).to_be_visible()
    expect(page.get_by_text("Now right").first).to_be_visible()
    assert not is_flagged(site, "such a gleep")
    assert_accessible(page)
    page.get_by_role("button", name="Promote").click()
    expect(page.get_by_text("Model 1 is now in service")).to_be_visible()
    assert is_flagged(site, "such a gleep") and is_flagged(site, "you moron")
    stale = browse("admin", "/learning")
    page.get_by_role("button", name="Roll back").click()
    expect(page.get_by_text("The starting model is back")).to_be_visible()
    stale.get_by_role("button", name="Roll back").click()
    expect(stale.get_by_role("alert")).to_contain_text("Someone has changed the model")
    trained = list_jobs(site.store, "learn")[0].id
    for faulty in ({"held": 0}, {"held": 99, "against": "open"}):
        amend_result(site.store, trained, faulty)
        page.reload()
        expect(page.get_by_role("button", name="Promote")).to_have_count(0)
    page.get_by_role("button", name="Compare with the model in service").click()
    expect(page.get_by_role("button", name="Promote")).to_be_visible()
    assert not is_flagged(site, "such a gleep")


def test_the_slider_saves_a_policy_that_keeps_the_rest(site, browse):
    names = [f"t{n}" for n in range(FEWEST_FOR_A_RATE)]
    site.add(*({"post_id": name, "text": "what an idiot", "time": 2e9} for name in names))
    decisions.record(site.store, [decisions.Decision(name, "abusive", "key:a") for name in names])
    page = browse("admin", "/thresholds")
    slider, recall = page.get_by_role("slider"), page.locator("#recall")
    slider.fill("1")
    low = recall.inner_text()
    slider.fill("99")
    assert int(recall.inner_text()[:-1]) < int(low[:-1])
    assert_accessible(page)
    page.get_by_role("button", name="Save the threshold").click()
    expect(page.get_by_text("from 99%.")).to_be_visible()
    assert not is_flagged(site, "what an idiot") and is_flagged(site, "florp")
    saved = tomllib.loads(site.client("admin").get("/thresholds/policy.toml").text)
    assert (saved["thresholds"], saved["languages"]) == (
        {"abusive": 0.99},
        {"hi": {"abusive": 0.4}},
    )
    assert not Policy.load(site.server.service.settings.policy).thresholds


def test_every_page_fits_a_phone_in_the_dark(site, browse):
    site.add({"text": "florp " + "बहुत" * 60, "author": "a" * 200})
    page = browse("admin", "/queue?q=florp", **PHONE)
    assert_accessible(page)
    page.get_by_role("button", name="Menu").click()
    expect(page.get_by_role("link", name="All items")).to_be_visible()
    links = page.locator("#pages a").evaluate_all("links => links.map(link => link.href)")
    long = "Donaudampfschiff" * 6
    lexicon = lexicons.create(site.store, long, [Entry(long)])
    project = projects.create(site.store, long, read_scheme(SHIPPED["macd"]), 2, [Item("1", long)])
    site.token("moderator", long[:60])
    links += [f"/lexicons/{lexicon}", f"/lexicons/{lexicon}/entries/1", f"/annotation/{project.id}"]
    for address in (page.url, *links):
        assert page.goto(address).ok
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, address
