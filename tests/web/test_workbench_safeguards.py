"""Two people at once, a second tab, a double click: nothing is lost, and no figure misleads."""

import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa
from browsing import Site, open_site, seen_in
from playwright.sync_api import expect
from servers import serving, wait_for

from comity import Detector
from comity.lexicon.entries import Entry
from comity.review import accounts, community, jobs, lexicons
from comity.review.moderation import decisions
from comity.review.moderation.decisions import Decision
from comity.review.moderation.intake import NewItem, add_items
from comity.review.schema import items
from comity.review.stale import version
from comity.review.store import Store, last_id
from comity.review.transfer.withdrawing import withdraw


def states(site, author):
    query = sa.select(items.c.post_id, items.c.state).where(items.c.author == author)
    with site.store.read() as db:
        return dict(db.execute(query).all())


def add_insults(site, author):
    site.add(
        *({"post_id": f"{author}{n}", "text": f"you idiot {n}", "author": author} for n in "123")
    )


def act(page, key):
    before = page.locator("#card > div").element_handle()
    page.keyboard.press(key)
    before.wait_for_element_state("hidden")


def test_a_double_click_decides_one_comment(site, browse):
    add_insults(site, "double")
    page = browse("moderator", "/queue?author=double")
    page.get_by_role("button", name="Fine").click()
    expect(page.locator("#toast")).to_have_text("Marked fine")
    box = page.get_by_role("button", name="Fine").bounding_box()
    page.mouse.move(box["x"] + 9, box["y"] + 9)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    # A second tap, which browsers do not count, on the card that the first one brings up.
    page.evaluate("""() => {
      const tap = () => document.querySelector("button[value=abusive]").click(), now = Date.now();
      Date.now = () => now;
      document.addEventListener("answer", tap, { once: true });
      tap();
    }""")
    expect(page.locator("#toast")).to_have_text("Marked abusive")
    expect(page.locator("form[aria-busy]")).to_have_count(0)
    assert sorted(states(site, "double").values()) == ["abusive", "fine", "flagged"]


def test_undo_takes_back_this_tabs_last_step_and_keeps_the_ticks(site, browse):
    add_insults(site, "undo")
    page = browse("moderator", "/queue?author=undo")
    comment, threat = page.locator(".comment"), page.get_by_label("Threat")
    act(page, "f")
    skipped = comment.inner_text()
    threat.check()
    page.keyboard.press("b")
    page.keyboard.type("zorblat")
    act(page, "Enter")
    expect(threat).to_be_checked()
    act(page, "s")
    act(page, "u")
    expect(comment).to_have_text(skipped)
    expect(threat).to_be_checked()
    act(page, "a")
    (overruled,) = (name for name, state in states(site, "undo").items() if state == "abusive")
    decisions.record(site.store, [Decision(overruled, "fine", "admin")])
    page.reload()
    act(page, "u")
    expect(page.get_by_role("alert")).to_contain_text("no longer stands")
    assert sorted(states(site, "undo").values()) == ["fine", "fine", "flagged"]


def test_trying_a_text_gives_the_reason_and_no_stale_verdict(site, browse):
    site.client("moderator").post("/terms", data={"term": "moron", "action": "allow"})
    page = browse("annotator", "/try")
    page.get_by_label("Text to check").fill("moron")
    expect(page.locator("#reason")).to_contain_text(re.compile("Without its allowed.*is under"))
    page.evaluate("() => { window.fetch = () => Promise.reject(); }")
    page.keyboard.type(" hello")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    expect(page.locator("#result .badge")).to_have_count(0)


def test_few_decisions_give_no_rate(site, browse):
    expect(browse("moderator", "/thresholds").locator("#recall")).to_have_text("Too few to say")


def test_a_term_that_would_do_nothing_names_its_rival(site):
    def send(action, term):
        return site.client("moderator").post("/terms", data={"term": term, "action": action})

    assert send("allow", "bastard").is_success and send("block", "tw4t").is_success
    assert "'bastard' is allowed" in send("block", "b4stard").json()["error"]
    assert "'tw4t' would do nothing" in send("allow", "twat").json()["error"]
    assert send("block", "bastard*").is_success and send("block", "bastard").is_success


def test_a_threshold_from_a_stale_page_is_refused(site):
    admin = site.client("admin")
    form = {"label": "threat", "cut": 90, "seen": seen_in(admin, "/thresholds?label=threat")}
    assert [admin.post("/thresholds", data=form).status_code for _ in "12"] == [200, 409]


def test_erasing_says_whom_and_how_many_first(site, browse):
    add_insults(site, "leaver")
    decisions.record(site.store, [Decision("leaver1", "abusive", "key:a")])
    admin = site.client("admin")
    files = {"file": ("a.csv", "text,decision\nhi,leaver said so\nho,x")}
    admin.post("/data/upload", files=files, data=admin.post("/data/upload", files=files).json())
    (job,) = wait_for(
        lambda: [j for j in jobs.list_jobs(site.store, "import") if j.state == "failed"]
    )
    assert "leaver" in job.message
    page, asked = browse("admin", "/data"), []
    decided = page.locator(".stat", has_text="Decided").inner_text()
    page.on("dialog", lambda dialog: asked.append(dialog.message) or dialog.accept())
    page.get_by_label("Author", exact=True).fill("leaver")
    page.get_by_role("button", name="Erase for good").click()
    expect(page.get_by_text("Erased 3 items")).to_be_visible()
    assert asked == ["Erase 3 items by 'leaver' for good? This cannot be undone."]
    assert page.locator(".stat", has_text="Decided").inner_text() == decided
    assert "leaver" not in admin.get(f"/jobs/{job.id}").text


def test_an_invitation_is_listed_and_can_be_withdrawn(site):
    admin, token = site.client("admin"), accounts.invite(site.store, "moderator")
    *_, link = re.findall(r'name="link" value="(\w+)"', admin.get("/people").text)
    assert admin.post("/people/withdraw", data={"link": link}).is_success
    assert site.client().get(f"/join?token={token}").status_code == 400


@pytest.mark.parametrize("pseudonymise", [False, True])
def test_a_period_knows_whom_its_replies_answer(store, pseudonymise):
    now = time.time()
    posts = [NewItem(f"p{n}", "my new drawing", "vera", now - 30 * 86400) for n in range(8)]
    posts += [
        NewItem(f"r{n}", "you are a stupid idiot", "bruno", now - n * 40_000, f"p{n}")
        for n in range(8)
    ]
    add_items(store, Detector(), posts)
    job = jobs.Job(store, 1)
    assert community.build(job, "general", None, 7, pseudonymise, "thorough")["items"] == 8
    assert len((job.folder / "attacks.csv").read_text().splitlines()) == 2
    written = "".join(path.read_text("utf-8") for path in job.folder.glob("*.*"))
    assert ("vera," in written, "bruno" in written) == (not pseudonymise,) * 2


def test_the_saved_policy_follows_its_source_and_survives_a_move(tmp_path):
    def blocked(site):
        return site.server.service.live.detector.grounds(["aa", "bb", "cc", "dd"]).blocked.tolist()

    (own := tmp_path / "own.toml").write_text('block = ["aa"]')
    with open_site(tmp_path / "here", policy=own) as site, closing(site.client("admin")) as admin:
        admin.post("/terms", data={"term": "bb", "action": "block"})
        made = lexicons.create(site.store, "Ours", [Entry("cc")])
        admin.post(f"/lexicons/{made}/block", data={"on": True})
        own.write_text('block = ["dd"]\n')
        wait_for(lambda: blocked(site) == [False, True, True, True])
    saved = tmp_path / "here/data/workbench-policy.toml"
    assert str(tmp_path) not in saved.read_text()
    saved.write_text(
        saved.read_text().replace('"lexicon-', f'"{saved.parent}/lexicon-')
    )  # As of old.
    shutil.move(tmp_path / "here", tmp_path / "there")
    own.write_text("")
    with open_site(tmp_path / "there", policy=own) as site:
        wait_for(lambda: blocked(site) == [False, True, True, False])


def test_an_upload_is_shown_first_and_can_be_taken_back(site, browse):
    page, asked = browse("admin", "/data"), []
    page.on("dialog", lambda dialog: asked.append(dialog.message) or dialog.accept())
    rows = b"id,Writer name,Comment\nw1,wanda,a zebrafish"
    page.get_by_label("File").set_input_files({"name": "w.csv", "mimeType": "", "buffer": rows})
    page.get_by_role("button", name="Upload").click()
    expect(page.get_by_text("Stored 1 item")).to_be_visible()
    assert "Authors: none" in asked[0] and "no part: 'Writer name'" in asked[0]
    page.get_by_text("Take an upload back").click()
    page.get_by_role("button", name="Take it back").first.click()
    expect(page.get_by_text("Deleted 1 item")).to_be_visible()
    assert "Nothing matches" in site.client("admin").get("/items?q=zebrafish").text


def test_a_term_blocked_during_an_upload_flags_all_of_it(site):
    admin, files = site.client("admin"), {"file": ("q.csv", "text,author\na quokka,q\nquokka,q")}
    admin.post("/data/upload", files=files, data=admin.post("/data/upload", files=files).json())
    admin.post("/terms", data={"term": "quokka", "action": "block"})
    wait_for(lambda: list(states(site, "q").values()) == ["flagged"] * 2)


def test_two_workers_refuse_all_but_one_of_the_same_write(postgresql, tmp_path):
    url = postgresql()
    with (
        serving(tmp_path, "--workers", "2", "--database", url) as server,
        closing(Store(server.data, url)) as store,
        ThreadPoolExecutor(6) as pool,
    ):
        site, made = Site(server, store), lexicons.create(store, "Ours", [Entry("one")])
        add_items(store, Detector(effort="fast"), [NewItem("a", "you idiot")])
        clients, (entry,) = [site.client("admin") for _ in range(6)], lexicons.find(store, made)

        def everyone(path, form):
            return list(pool.map(lambda client: client.post(path, data=form), clients))

        for path, form in {
            f"/lexicons/{made}/decide": {
                "status": "rejected",
                "number": 1,
                "seen-1": entry.version,
            },
            "/thresholds": {"label": "threat", "cut": 9, "seen": version(None)},
        }.items():
            assert sorted(each.status_code for each in everyone(path, form)) == [200] + [409] * 5
        everyone("/queue", {"action": "fine", "item": 1, "seen": seen_in(clients[0], "/queue")})
        assert len(decisions.feed(store, 0, 9)) == 1


def test_a_page_left_open_does_not_erase_the_comment_that_took_its_number(site):
    admin, detector = site.client("admin"), site.server.service.live.detector
    add_items(site.store, detector, [NewItem("withdrawn", "by mistake")], upload=777)
    with site.store.read() as db:
        number = last_id(db, items)
    form = admin.get(f"/queue?item={number}").text.partition(f"/queue/{number}/erase")[2]
    fields = dict(re.findall(r'name="(seen)" value="(\w+)"', form.partition("</form>")[0]))
    withdraw(jobs.Job(site.store, 778), 777, "admin")
    site.add("an innocent comment")
    assert admin.post(f"/queue/{number}/erase", data=fields).status_code == 409
