import io
import json
import time
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import polars as pl
import pytest
import sqlalchemy as sa
from browsing import HOSTILE, assert_accessible, seen_in

from comity import Detector
from comity.errors import InputError
from comity.review import accounts
from comity.review.annotation import figures, label_studio, projects, tables, work
from comity.review.annotation.items import Item, Rating, merged_spans
from comity.review.annotation.schema import annotations
from comity.review.annotation.scheme import SHIPPED, Answer, Span, read_scheme
from comity.review.moderation.erasing import erase
from comity.review.moderation.intake import NewItem, add_items
from comity.review.stale import ConflictError
from comity.tables import write_table

SCHEME = read_scheme(SHIPPED["abcoser"])
FINE, FOREIGN = Answer(label="not abusive"), Answer(label="foreign")
TEXT = "@USER 😀 ti si\r\nlopov"
THIEF = {"start": 15, "end": 20, "form": "lopov", "lemma": "lopov", "class": "hate", "severity": 4}


def abusive(*categories, spans=()):
    return Answer(label="abusive", choices={"categories": categories}, spans=spans)


def start(store, count=3):
    items = [Item(f"p{number}", f"{TEXT} {number}", {"author": "u1"}) for number in range(count)]
    return projects.create(store, "Thieves", SCHEME, 2, items)


def version_for(store, project, number, name, senior=False):
    with store.read() as db:
        return work.version_of(projects.load(db, project)[number], name, senior)


def give(store, project, number, rating):
    seen = version_for(store, project, number, rating.annotator, rating.senior)
    work.answer(store, project, number, rating, seen)


def label(store, project, name, answer, senior=False):
    number = work.next_item(store, project, name, senior)
    give(store, project, number, Rating(name, answer, senior))
    return number


def loaded(store, project):
    with store.read() as db:
        return list(projects.load(db, project).values())


def test_each_item_goes_to_two_annotators_and_disputes_to_a_senior(store):
    project = start(store)
    first, again, second, third = (work.next_item(store, project, who, False) for who in "aabc")
    assert first == again == second != third
    with pytest.raises(InputError, match="not yours"):
        give(store, project, first, Rating("c", FINE))
    label(store, project, "a", abusive("hate", spans=[THIEF]))
    assert work.next_item(store, project, "s", True) is None
    label(store, project, "b", abusive("hate", "other"))
    assert label(store, project, "c", FINE) == label(store, project, "a", FINE) == third
    assert [item.state(2) for item in loaded(store, project)] == ["disputed", "agreed", "open"]
    assert label(store, project, "s", abusive("other"), senior=True) == first
    give(store, project, first, Rating("t", abusive("hate"), senior=True))
    final = tables.labels(project, loaded(store, project))
    assert final["item", "abusive", "categories"].rows() == [("p0", 1, '["hate"]'), ("p1", 0, "[]")]

    projects.change(store, project, 3, False, {}, project.version)
    with store.read() as db:
        assert projects.progress(db, project) == {
            "open": 2,
            "disputed": 0,
            "agreed": 0,
            "settled": 1,
        }
    projects.delete(store, project)
    with store.read() as db:
        assert not db.execute(sa.select(annotations)).all()


def test_erasing_a_person_reaches_their_copies_and_nobody_elses(store):
    written = "@bo zanzibar &amp; co, call +381 64 123 4567 or a@example.com"
    stored = [("1", written, "ana"), ("2", "thanks", "ana"), ("3", "thanks", "bo")]
    add_items(store, Detector(), [NewItem(n, text, author=who) for n, text, who in stored])
    reply = {"parent_id": "1", "parent_text": written}
    copies = [
        Item("x", written, {}, [Rating("a", abusive("hate", spans=[Span(start=4, end=12)]))]),
        Item("p_1f", "@USER zanzibar & co, call [PHONE] or [EMAIL]"),
        *(Item(n, "thanks") for n in "23"),
        Item("y", "thanks", {"author": "ana"}),
        Item("1", "another table's first post", reply),
    ]
    project = projects.create(store, "Copies", SCHEME, 2, copies)
    assert erase(store, author="ana") == 2
    left = [(item.name, item.extra) for item in loaded(store, project)]
    assert left == [("3", {}), ("1", reply | {"parent_text": None})]
    assert not any(b"zanzibar" in path.read_bytes() for path in store.folder.glob("*.sqlite*"))


def test_agreement_is_kept_until_a_rating_changes(store):
    project = start(store)
    assert figures.by_question(store, project) == {}
    for name in "ab":
        first = label(store, project, name, abusive("hate"))
        label(store, project, name, FINE)
    unanswered = [Rating("a", abusive("hate")), Rating("b", abusive())]
    projects.add(store, project, [Item("new", "hello", {}, unanswered)])
    measured = figures.by_question(store, project)
    assert [each.items_compared for each in measured.values()] == [3, 2]
    assert measured["categories"].overall["cohen_kappa"].value == 1
    assert figures.by_question(store, project) is measured
    give(store, project, first, Rating("b", FINE))
    assert figures.by_question(store, project)["label"].pairs[0].raw_agreement == 2 / 3


def test_a_scheme_without_questions_has_agreement(site):
    items = [Item("1", "hi", {}, [Rating(name, FINE) for name in "ab"])]
    project = projects.create(
        site.store, "Bare", SCHEME.model_copy(update={"questions": {}}), 2, items
    )
    assert "100.0%" in site.client("admin").get(f"/annotation/{project.id}").text


def test_an_abandoned_item_goes_to_someone_else(site, monkeypatch):
    project = start(site.store, 1)
    held = [work.next_item(site.store, project, who, False) for who in "abc"]
    assert held[0] == held[1] and held[2] is None
    later = time.time() + work.HOLD_SECONDS + 1
    monkeypatch.setattr(work.time, "time", lambda: later)
    assert work.next_item(site.store, project, "c", False) == held[0]
    projects.delete(site.store, project)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl", "json"])
def test_a_round_trip_loses_nothing(store, tmp_path, suffix):
    project = start(store, 4)
    for name, answers in (("a", [abusive("hate", spans=[THIEF]), FOREIGN]), ("b", [FINE, FOREIGN])):
        for answer in answers:
            label(store, project, name, answer)
    label(store, project, "s", abusive("hate", "other", spans=[THIEF]), senior=True)
    items, path = loaded(store, project), tmp_path / f"all.{suffix}"
    if suffix == "json":
        path.write_text(label_studio.write_tasks(items), "utf-8")
    else:
        write_table(tables.ratings(project, items), path)
    read = (label_studio.read_tasks if suffix == "json" else tables.read_items)(path, SCHEME)
    assert loaded(store, projects.create(store, "Copy", SCHEME, 2, read)) == items
    assert projects.add(store, project, read) == 0 and loaded(store, project) == items
    assert tables.spans(project, items).drop("text").to_dicts() == [
        {"item": "p0", "annotator": "s", "label": "abusive", "abusive": 1, **THIEF}
    ]
    with pytest.raises(InputError, match="two texts"):
        projects.add(store, project, [Item("new", "hello"), replace(items[0], text="other")])
    assert loaded(store, project) == items


def test_the_id_of_a_shared_post_names_no_item(tmp_path):
    (path := tmp_path / "comments.csv").write_text("post_id,comment_id,text\n7,1,hi\n7,2,bye\n")
    assert tables.read_items(path, SCHEME)[1] == Item("2", "bye", {"post_id": "7"})


def test_a_text_over_the_limit_is_refused_with_its_row(tmp_path):
    rows = [{"id": 1, "text": " "}, {"id": 2, "text": "é" * 600_000}]
    (path := tmp_path / "items.json").write_text(json.dumps(rows))
    for read in (tables.read_items, label_studio.read_tasks):
        with pytest.raises(InputError, match="row 2 is over 1 MB"):
            read(path, SCHEME)


def test_label_studios_own_export_is_read(tmp_path):
    region = {"start": 16, "end": 21, "text": "lopov", "labels": ["Hate"]}  # Counted in UTF-16.
    result = [
        {"from_name": "tone", "type": "choices", "value": {"choices": ["Abusive"]}},
        {"from_name": "kinds", "type": "choices", "value": {"choices": ["Hate", "Other"]}},
        {"id": "x", "from_name": "ner", "type": "labels", "value": region},
    ]
    given = [{"completed_by": 7, "result": result}, {"result": [], "was_cancelled": True}]
    path = tmp_path / "tasks.json"
    path.write_text(json.dumps([{"id": 1, "data": {"text": TEXT, "id": 9}, "annotations": given}]))
    span = {"start": 15, "end": 20, "form": "lopov", "class": "hate"}
    wanted = Rating("annotator 7", abusive("hate", "other", spans=[span]))
    assert label_studio.read_tasks(path, SCHEME) == [Item("9", TEXT, {}, [wanted])]
    for damaged in ("{", "[1]", '[{"data": {"text": "a"}, "annotations": [{"result": [{}]}]}]'):
        path.write_text(damaged)
        with pytest.raises(InputError, match="Label Studio"):
            label_studio.read_tasks(path, SCHEME)


@pytest.mark.parametrize("name", SHIPPED)
def test_the_shipped_schemes_load_and_make_an_interface(name):
    scheme = read_scheme(SHIPPED[name])
    offered = ElementTree.fromstring(label_studio.interface(scheme)).iter("Choice")
    assert scheme.guide and {choice.get("value") for choice in offered} > set(scheme.labels)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (Answer(label="rude"), "no label"),
        (abusive(), "at least one"),
        (abusive("spam"), "profanity, hate"),
        (abusive("hate", spans=[Span(start=3, end=99)]), "not in its text"),
    ],
)
def test_an_answer_must_fit_the_scheme(answer, message):
    with pytest.raises(InputError, match=message):
        SCHEME.checked(answer, TEXT)


def new_project(site, name, texts, scheme="abcoser"):
    """With the annotators ana and bo, and the senior sam."""
    admin = site.client("admin")
    table = {"file": ("posts.csv", pl.DataFrame({"text": texts}).write_csv())}
    made = admin.post("/annotation", data={"name": name, "scheme": scheme}, files=table)
    settings = {"per_item": 2}
    for who, part in (("ana", "annotator"), ("bo", "annotator"), ("sam", "senior")):
        user, _ = accounts.logged_in(site.store, site.token("annotator", who))
        settings[f"person-{user.id}"] = part
    home = made.json()["location"]
    saving = settings | {"seen": seen_in(admin, home)}
    assert [admin.post(f"{home}/settings", data=saving).status_code for _ in "12"] == [200, 409]
    return home, settings | {"seen": seen_in(admin, home)}


def test_annotators_see_neither_each_other_nor_the_model(site):
    home, settings = new_project(site, "Blind", ["you idiot", "second post"], "aggression")
    ana, bo, outsider = (site.client("annotator", who) for who in ("ana", "bo", "cy"))
    item = int(ana.get(f"{home}/work").text.split('name="item" value="')[1].split('"')[0])
    spans = json.dumps([{"start": 4, "end": 9, "lemma": "telltale"}])
    answer = {"item": item, "label": "overt", "choice-gendered": "not gendered", "spans": spans}
    assert ana.post(f"{home}/work", data=answer | {"seen": seen_in(ana, f"{home}/work")}).is_success
    assert "telltale" in ana.get(f"{home}/work?item={item}").text
    page = bo.get(f"{home}/work").text
    assert "you idiot" in page and not any(s in page for s in ("telltale", "checked", "scores"))
    assert bo.get(f"{home}/work?item={item + 1}").status_code == 404
    assert {bo.get(home + path).status_code for path in ("", "/export")} == {403}
    changes = ("/annotation", f"{home}/settings", f"{home}/import", f"{home}/delete")
    assert {bo.post(path).status_code for path in changes} == {403}
    assert outsider.get(f"{home}/work").status_code == 404
    assert "Blind" not in outsider.get("/annotation").text
    site.client("admin").post(f"{home}/settings", data=settings | {"show_scores": True})
    assert "scores" in bo.get(f"{home}/work").text


def test_a_faulty_upload_is_named_and_leaves_no_project(site):
    admin, posts = site.client("admin"), ("posts.csv", "text\nhello")
    for files, message in (
        ({"file": ("a.csv", "text,annotator,label\nhi,ana,rude")}, "a.csv, row 1: 'rude'"),
        ({"file": ("a.csv", "text\n")}, "no row with a text"),
        ({"file": posts, "scheme_file": ("own.toml", "format = 2")}, "own.toml, at format"),
    ):
        assert (
            message in admin.post("/annotation", data={"name": "Bad"}, files=files).json()["error"]
        )
    assert "Bad" not in admin.get("/annotation").text


def test_labelling_and_settling_in_a_browser(site, browse):
    from playwright.sync_api import expect

    text = f"😀 {HOSTILE} ti si\r\nlopov, stari moj"
    home, _ = new_project(site, HOSTILE, [text])
    page = browse("annotator", f"{home}/work", name="ana")
    page.locator("#post").get_by_text("lopov").click()
    page.get_by_label("Lemma").fill("lopov")
    page.get_by_label("Severity").select_option("4")
    first, last = (page.locator("#post").get_by_text(w).bounding_box() for w in ("stari", "moj"))
    page.mouse.move(first["x"] + 1, first["y"] + 10)
    page.mouse.down()
    page.mouse.move(last["x"] + last["width"] - 1, last["y"] + 10, steps=3)
    page.mouse.up()
    page.get_by_label("Or type those words").fill("TI SI")
    for key in ("Enter", "Escape", "2", "n"):
        page.keyboard.press(key)
    expect(page.get_by_role("alert")).to_contain_text("at least one")
    assert_accessible(page)
    for key in "5n":
        page.keyboard.press(key)
    expect(page.get_by_text("Nothing is left")).to_be_visible()

    page = browse("annotator", f"{home}/work", name="bo")
    for key in "1n":
        page.keyboard.press(key)
    expect(page.get_by_text("Nothing is left")).to_be_visible()

    page = browse("annotator", home, name="sam")
    expect(page.get_by_role("row", name="ana and bo")).to_contain_text("0.0%")
    assert_accessible(page)
    page.get_by_role("link", name="Settle disputes").click()
    page.get_by_role("group", name="ti si").get_by_role("button").click()
    for key in "25n":
        page.keyboard.press(key)
    expect(page.get_by_text("No disputes are waiting")).to_be_visible()
    assert page.evaluate("window.hacked") is None

    exported = site.client("admin").get(f"{home}/export?what=spans&suffix=parquet").content
    spans = pl.read_parquet(io.BytesIO(exported))
    assert spans["form", "severity"].rows() == [("lopov", 4), ("stari moj", None)]
    assert [text[row["start"] : row["end"]] for row in spans.to_dicts()] == list(spans["form"])


def test_the_manuals_scheme_loads(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/how-to/annotation.md").read_text("utf-8")
    (tmp_path / "own.toml").write_text(manual.split("```toml")[1].split("```")[0], "utf-8")
    scheme, span = read_scheme(tmp_path / "own.toml"), Span(start=0, end=5)
    moot = Answer(label="None", choices={"target": ["group"]}, spans=[span])
    assert scheme.checked(moot, TEXT) == Answer(label="none")


def test_settling_overwrites_nothing_unseen_and_fixes_the_ratings(store):
    project = start(store)
    number = label(store, project, "a", abusive("hate"))
    label(store, project, "b", FINE)
    seen = version_for(store, project, number, "s", True)
    work.answer(store, project, number, Rating("s", FINE, True), seen)
    with pytest.raises(ConflictError, match="Someone has changed"):
        work.answer(store, project, number, Rating("t", FOREIGN, True), seen)
    with pytest.raises(ConflictError, match="has settled"):
        give(store, project, number, Rating("a", FINE))
    assert [each.answer.label for each in loaded(store, project)[0].ratings] == [
        "abusive",
        "not abusive",
        "not abusive",
    ]
    projects.delete(store, project)
    assert start(store).id != project.id


def test_an_upload_meets_the_project_as_it_is_after_the_file_was_read(store):
    project, rated = start(store, 0), [Item("1", "hi", {}, [Rating(who, FINE) for who in "ab"])]
    projects.change(store, project, 3, False, {}, project.version)
    projects.add(store, project, rated)
    with store.read() as db:
        assert projects.progress(db, project)["open"] == 1
    projects.delete(store, project)
    with pytest.raises(InputError, match="has been deleted"):
        projects.add(store, project, rated)


def test_a_correction_keeps_every_answer_within_reach(store):
    project = start(store)
    first, second, third = (label(store, project, "a", FINE) for _ in range(3))
    give(store, project, first, Rating("a", FOREIGN))
    with store.read() as db:
        around = [work.neighbours(db, project, each, "a") for each in (None, third, first)]
    assert around == [(third, None), (second, None), (None, second)]


def test_a_senior_starts_from_every_detail_of_a_span():
    given = [THIEF | {"severity": None}, {"start": 15, "end": 20, "form": "lopov", "severity": 4}]
    for spans in (given, given[::-1]):
        ratings = [Rating("a", abusive("hate", spans=[each])) for each in spans]
        assert merged_spans(ratings) == [Span(**THIEF)]


def test_equal_texts_stay_apart_and_a_name_has_one_spelling(store):
    accounts.accept(store, accounts.invite(store, "annotator"), "ana", "correct horse battery")
    rows = [Item("", "gg"), Item("", "gg"), Item("", "noob")]
    project = projects.create(store, "Chat", SCHEME, 2, rows)
    rated = [Item("", "gg", {}, [Rating(name, FINE)]) for name in ("Ana", "Bo", "ANA")]
    assert projects.add(store, project, rows) == projects.add(store, project, rated) == 0
    names = [[each.annotator for each in item.ratings] for item in loaded(store, project)]
    assert [sorted(own) for own in names] == [["Bo", "ana"], ["ana"], []]


@pytest.mark.parametrize(("start", "end"), [(2, 18), (3, 19)], ids=["code points", "UTF-16"])
def test_label_studios_offsets_are_trusted_over_its_text(tmp_path, start, end):
    text = "😀 you   are\nstupid, ok"
    region = {"start": start, "end": end, "text": "you are\\nstupid", "labels": ["hate"]}
    result = [
        {"from_name": "label", "type": "choices", "value": {"choices": ["abusive"]}},
        {"from_name": "class", "type": "labels", "value": region},
    ]
    path = tmp_path / "tasks.json"
    path.write_text(json.dumps([{"data": {"text": text}, "annotations": [{"result": result}]}]))
    (item,) = label_studio.read_tasks(path, SCHEME)
    assert [span.form for span in item.ratings[0].answer.spans] == ["you   are\nstupid"]


def test_label_studio_gets_a_source_column_called_text():
    (task,) = json.loads(label_studio.write_tasks([Item("1", "clean", {"text": "RAW"})]))
    assert task["data"] == {"item": "1", "text": "clean", "source_text": "RAW"}


def test_typing_and_keys_lose_no_detail_of_a_span(site, browse):
    from playwright.sync_api import expect

    home, _ = new_project(site, "Keys", ["The class assistant is an ass"])
    page = browse("annotator", f"{home}/work", name="ana", viewport={"width": 360, "height": 400})
    page.keyboard.press("2")
    page.keyboard.press("n")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    page.keyboard.press("5")
    page.get_by_label("Or type those words").fill("ass")
    page.keyboard.press("Enter")
    page.get_by_label("Lemma").fill("arse")
    page.keyboard.press("Enter")
    page.get_by_label("Severity").select_option("3")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_label("Severity").press("n")
    expect(page.get_by_text("Nothing is left")).to_be_visible()
    (task,) = site.client("admin").get(f"{home}/export?what=tasks").json()
    values = [each["value"] for each in task["annotations"][0]["result"] if "id" in each]
    assert [(each["start"], each.get("rating")) for each in values][-1] == (26, 3)
    assert values[1]["text"] == ["arse"]
