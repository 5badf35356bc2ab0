"""The store, on SQLite and on PostgreSQL."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import polars as pl
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from scripted_model import Scripted
from servers import wait_for

from comity import Detector, Policy
from comity.errors import InputError
from comity.review import accounts, community, jobs, schema
from comity.review.lab import datasets
from comity.review.moderation import decisions, erasing, queue, search
from comity.review.moderation.decisions import Decision
from comity.review.moderation.erasing import erase
from comity.review.moderation.intake import NewItem, add_items
from comity.review.moderation.queue import Filters
from comity.review.stale import ConflictError, version
from comity.review.store import Store
from comity.review.transfer import exporting
from comity.review.transfer.frames import items_frame
from comity.review.transfer.withdrawing import withdraw
from comity.review.tuning import learning, rescoring, scored_with
from comity.review.tuning.tradeoffs import CUTS, sample_outcome, tradeoff

PASSWORD = "correct horse battery"
ITEMS = [
    NewItem("mild", "what an idi0t", "ana", 1e9),
    NewItem("grave", "fuck you, you stupid fucking moron", "bo", 2e9),
    NewItem("hindi", "तू एक नंबर का हरामी है", "bo", 2e9),
    NewItem("kind", "Thanks for the recipe, it's zanzibar good", "ana", 2e9),
    NewItem("reply", "I agree", "cy", 2e9, "kind", None, "Thanks for the zanzibar recipe"),
]


@pytest.fixture(scope="module")
def detector():
    return Detector(effort="fast")


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(search, "PART", 2)


@pytest.fixture
def filled(store, detector):
    add_items(store, detector, ITEMS)
    with store.write() as db:
        row = {"role": "moderator", "password": "", "active": True}
        db.execute(schema.users.insert(), [{"name": f"m{n}", **row} for n in range(1, 7)])
    return store


def item(store, key):
    column = schema.items.c["id" if isinstance(key, int) else "post_id"]
    with store.read() as db:
        return db.execute(sa.select(schema.items).where(column == key)).one()


def decide(store, post_id, verdict, user, labels=None, seen=None):
    seen = seen or decisions.version_of(item(store, post_id))
    return decisions.decide(store, Decision(post_id, verdict, f"m{user}", labels or {}), user, seen)


def found(store, **filters):
    with store.read() as db:
        return [row.post_id for row in queue.find(db, Filters(**filters), 0, 1000)]


def test_the_migrations_build_the_schema_and_a_newer_store_is_refused(store):
    with store.write() as db:
        differences = compare_metadata(MigrationContext.configure(db), schema.metadata)
        db.exec_driver_sql("UPDATE alembic_version SET version_num = 'later'")
    assert [each for each in differences if each[0] not in ("remove_table", "remove_index")] == []
    with pytest.raises(InputError, match="upgrade Comity"):
        Store(store.folder, store.url)


def test_a_store_that_cannot_open_names_the_cure_and_no_password(tmp_path):
    for url in ("mysql://a:secret@/b", f"postgresql://a:secret@/b?host={tmp_path}", "?"):
        with pytest.raises(InputError, match="`database`") as refused:
            Store(tmp_path, url)
        assert "secret" not in str(refused.value)
    (tmp_path / "review.sqlite").write_text("not a database, whatever its name may say")
    with pytest.raises(InputError, match="`data`"):
        Store(tmp_path)


def test_an_id_is_stored_once(filled, detector):
    again = [ITEMS[0], NewItem("kind", "other"), NewItem("new", "a\0b"), NewItem("new", "a\0b")]
    assert add_items(filled, detector, again) == ["exists", "conflict", "created", "exists"]
    assert items_frame(filled)["text"].to_list() == [*(each.text for each in ITEMS), "a\ufffdb"]


def test_undo_adds_entries_and_none_can_be_changed(filled):
    unseen = decisions.version_of(item(filled, "mild"))
    decide(filled, "grave", "abusive", 3)
    first = decide(filled, "mild", "abusive", 1, {"insult": True})
    with pytest.raises(ConflictError):
        decide(filled, "mild", "fine", 2, seen=unseen)
    second = decide(filled, "mild", "fine", 2)
    for entry in (first, second):  # One no longer stands, and the other is not theirs.
        with pytest.raises(ConflictError):
            decisions.undo(filled, "m1", entry)
    for who, entry, state in (("m2", second, "abusive"), ("m1", first, "flagged")):
        decisions.undo(filled, who, entry)
        assert item(filled, "mild").state == state
    assert [(e.verdict, e.labels, e.who, e.undo) for e in decisions.feed(filled, 1, 9)] == [
        ("abusive", {"insult": True}, "m1", False),
        ("fine", {}, "m2", False),
        ("abusive", {"insult": True}, "m2", True),
        ("undecided", {}, "m1", True),
    ]
    for change in (schema.decisions.delete(), schema.decisions.update().values(who="x")):
        with pytest.raises(sa.exc.DBAPIError, match="append-only"), filled.write() as db:
            db.execute(change)


@pytest.mark.parametrize(("most_listed", "few"), [(0, 0), (100, 0), (100, 100)])
def test_filters_and_search(small_parts, filled, monkeypatch, most_listed, few):
    monkeypatch.setitem(search.MOST_LISTED, filled.engine.name, most_listed)
    monkeypatch.setattr(queue, "_FEW_ROWS", few)
    monkeypatch.setattr(queue, "_FEW_ENTRIES", few)
    scores = [item(filled, name).score for name in found(filled)]
    assert len(scores) == 5 and scores == sorted(scores, reverse=True)
    assert found(filled, author="ana") == ["mild", "kind"]
    assert found(filled, language="hi") == found(filled, q="हराम") == ["hindi"]
    assert found(filled, label="profanity", language="en") == ["grave"]
    assert found(filled, q="IDIOT", state="flagged") == ["mild"]
    assert found(filled, q="recipe it's than") == ["kind"]
    for query in ("diot", "recipe moron", '" OR 1=1 --', "%", "\\", "x:* & (", "NEAR(a b)"):
        assert found(filled, q=query) == []


def test_no_item_goes_to_two_moderators(filled, detector):
    add_items(filled, detector, [NewItem(str(n), f"you idiot {n}") for n in range(30)])

    def work(user):
        own = []
        while handed := queue.hand_out(filled, user, Filters(state="flagged")):
            own.append(item(filled, handed).post_id)
            decide(filled, own[-1], "fine", user)
        return own

    with ThreadPoolExecutor(6) as pool:
        handed = [each for own in pool.map(work, range(1, 7)) for each in own]
    assert len(handed) == len(set(handed)) == 33


def test_a_claim_lapses_and_a_skip_is_one_persons(filled, monkeypatch):
    first = queue.hand_out(filled, 1, Filters())
    assert queue.hand_out(filled, 1, Filters()) == first != queue.hand_out(filled, 2, Filters())
    with pytest.raises(ConflictError, match="Another moderator"):
        decide(filled, item(filled, first).post_id, "fine", 2)
    queue.skip(filled, 1, first)
    assert queue.hand_out(filled, 1, Filters()) != first
    monkeypatch.setattr(queue, "CLAIM_SECONDS", -1)
    assert queue.hand_out(filled, 3, Filters()) == first == queue.hand_out(filled, 4, Filters())


def test_a_long_queue_still_reaches_the_random_sample(filled, detector):
    calm = [NewItem(f"calm{n}", "have a nice day") for n in range(1500)]
    add_items(filled, detector, calm + [NewItem(str(n), "you idiot") for n in range(30)])
    assert 15 < len(found(filled, state="sampled")) < 50
    states = []
    for _ in range(20):
        handed = item(filled, queue.hand_out(filled, 1, Filters()))
        states.append(handed.state)
        decide(filled, handed.post_id, "abusive", 1)
    assert states == (["flagged"] * 9 + ["sampled"]) * 2
    assert sample_outcome(filled).count == sample_outcome(filled).total == 2
    assert item(filled, queue.hand_out(filled, 1, Filters("teach"))).state == "passed"


def test_erasing_leaves_the_decision_and_no_trace_of_the_text(small_parts, filled, detector):
    decisions.record(filled, [Decision("kind", "fine", "key:a")])
    with pytest.raises(InputError):
        erase(filled)
    assert erase(filled, ["kind"], author="bo") == 0
    assert erase(filled, ["kind"]) == 1
    assert (
        found(filled, q="zanzibar", state="erased") == [] and item(filled, "reply").context is None
    )
    assert not any(b"zanzibar" in path.read_bytes() for path in filled.folder.glob("*.sqlite*"))
    assert add_items(filled, detector, [ITEMS[3]]) == ["exists"]
    assert erase(filled, days=(time.time() - 1.1e9) / 86400) == 1
    assert erase(filled, author="bo") == 2
    assert items_frame(filled)["post_id"].to_list() == ["reply"]
    assert [entry.post_id for entry in decisions.feed(filled, 0, 9)] == ["kind"]


def test_a_reply_that_arrives_during_an_erasure_loses_its_quote(filled, detector, monkeypatch):
    late = NewItem("late", "Me too", parent_id="kind", context=ITEMS[3].text)
    monkeypatch.setattr(erasing, "erase_copies", lambda *_: add_items(filled, detector, [late]))
    assert erase(filled, author="ana") == 2 and item(filled, "late").context is None


@pytest.mark.parametrize(
    ("remove", "failures"),
    [(lambda store: erase(store, ["a"]), 25), (lambda s: withdraw(jobs.Job(s, 99), 7, "ana"), 0)],
    ids=["erasing", "taking an upload back"],
)
def test_a_community_report_goes_with_its_items(tmp_path, detector, remove, failures):
    row = {"kind": community.KIND, "title": "", "who": "", "message": "", "result": {"erased": 0}}
    with closing(Store(tmp_path)) as store:
        add_items(store, detector, [NewItem("a", "hello")], upload=7)
        with store.write() as db:
            rows = [row | {"state": state} for state in ["done"] + ["failed"] * failures]
            db.execute(schema.jobs.insert().values(started=0, heartbeat=0), rows)
        (report := jobs.job_folder(store, 1)).mkdir(parents=True)
        remove(store)
    assert not report.exists()


def test_a_new_policy_moves_only_undecided_items(filled, detector):
    decisions.record(filled, [Decision("grave", "abusive", "key:a")])
    changed = Detector(detector.model, Policy({"abusive": False}, block=["recipe"]), "fast")
    assert rescoring.keep_current(filled, changed, "general", None) is None
    assert found(filled, state="flagged") == ["kind"] and found(filled, state="abusive") == [
        "grave"
    ]


def test_a_large_store_is_scored_again_in_batches(filled, tmp_path, monkeypatch):
    monkeypatch.setattr(rescoring, "BATCH", 2)
    (tmp_path / "policy.toml").write_text("[thresholds]\nabusive = 0.0001")
    rescoring.rescore_all(jobs.Job(filled, 1), "general", str(tmp_path / "policy.toml"), "thorough")
    assert len(found(filled, state="flagged")) == len(ITEMS)


def test_the_slider_foretells_the_saved_policy(filled, detector):
    verdicts = ["fine", "abusive", "abusive", "abusive", "fine"]
    decisions.record(
        filled, [Decision(i.post_id, v, "a") for i, v in zip(ITEMS, verdicts, strict=True)]
    )
    rules = {"block": ["recipe"], "languages": {"hi": {"abusive": False}}}
    rules["allow"] = ["idiot", "fuck", "stupid"]
    serving = Detector(detector.model, Policy(**rules), "fast")
    curve = tradeoff(filled, serving, "abusive")
    rescoring.keep_current(filled, serving, "general", None)
    assert tradeoff(filled, serving, "abusive") == curve  # Now from the stored scores.
    for at in (0, *range(9, 98, 10), 98):
        saved = Detector(detector.model, Policy({"abusive": CUTS[at]}, **rules), "fast")
        flags = saved.score([each.text for each in ITEMS])["flagged"]
        assert curve.caught[at] == flags[1:4].sum()
        assert curve.false_alarms[at] == flags[0] + flags[4]


def test_the_daily_size_follows_the_items_times(tmp_path, detector):
    with closing(Store(tmp_path)) as store:
        assert tradeoff(store, detector, "abusive").per_day is None
        new = [NewItem(str(n), "you idiot" if n % 4 else "hi", time=n * 864) for n in range(400)]
        add_items(store, detector, new)
        curve = tradeoff(store, detector, "abusive")
    assert curve.per_day * curve.queued[49] == pytest.approx(75.5, abs=1)


def test_links_work_once_and_guessing_is_slowed(store, monkeypatch):
    stale, link = accounts.invite_first_admin(store), accounts.invite_first_admin(store)
    for token, password in ((stale, PASSWORD), (link, "short")):
        with pytest.raises(InputError):
            accounts.accept(store, token, "Ana", password)
    login = accounts.accept(store, link, "Ana", PASSWORD)
    with pytest.raises(InputError, match="used"):
        accounts.accept(store, link, "eve", PASSWORD)
    assert accounts.invite_first_admin(store) is None
    with pytest.raises(InputError, match="no admin"):
        accounts.change_user(store, 1, "moderator", True, version("admin", True))
    with store.read() as db:
        kept = str([db.execute(sa.select(t)).all() for t in (schema.users, schema.logins)])
    assert "$argon2id$" in kept and PASSWORD not in kept and login not in kept

    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now)
    for _ in range(5):
        with pytest.raises(InputError, match="wrong"):
            accounts.log_in(store, "ana", "guess")
    with pytest.raises(accounts.TooManyGuessesError):
        accounts.log_in(store, " ANA", PASSWORD)
    now += 6
    assert accounts.logged_in(store, accounts.log_in(store, "ANA", PASSWORD))[0].role == "admin"
    accounts.accept(store, accounts.invite_back(store, "ana"), "", PASSWORD + "!")
    assert accounts.logged_in(store, login)[0] is None


def test_an_old_password_gives_no_login_after_a_reset_that_overtook_it(store, monkeypatch):
    accounts.accept(store, accounts.invite(store, "admin"), "ana", PASSWORD)

    def reset(*_):
        accounts.accept(store, accounts.invite_back(store, "ana"), "", PASSWORD + "!")

    monkeypatch.setattr(accounts.PasswordHasher, "verify", reset)
    with pytest.raises(InputError, match="wrong"):
        accounts.log_in(store, "ana", PASSWORD)


def test_a_job_reports_and_its_process_ends_on_cancel(tmp_path, monkeypatch):
    (tmp_path / "slow.py").write_text(
        "import os, time\ndef run(job):\n job.progress(0.5, 'Half', os.getpid())\n time.sleep(99)"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with closing(Store(tmp_path / "data")) as store:
        number = jobs.start_job(store, "test", "Waiting", "ana", "slow:run")
        with pytest.raises(InputError, match="already running"):
            jobs.start_job(store, "test", "Waiting", "ana", "slow:run")
        process = wait_for(lambda: jobs.get_job(store, number).result)
        os.utime(mark := jobs.job_folder(store, number) / jobs._MARK, (0, 0))
        wait_for(lambda: mark.stat().st_mtime)
        jobs.cancel_job(store, number)
        with pytest.raises(ProcessLookupError):
            wait_for(lambda: os.kill(process, 0), 30)
        assert jobs.get_job(store, number).state == "cancelled"
        assert not jobs.job_folder(store, number).exists()


def test_a_job_spares_the_folders_of_an_earlier_database(store, monkeypatch):
    monkeypatch.setattr(jobs, "_supervise", lambda *_: None)
    (trained := learning.model_folder(store, 1)).mkdir(parents=True)
    jobs.cancel_job(store, jobs.start_job(store, "test", "Waiting", "ana", "slow:run"))
    jobs.clear_leftovers(store)
    assert trained.exists()


def test_erasing_reaches_an_earlier_databases_files_and_spares_its_models(store, monkeypatch):
    monkeypatch.setattr(jobs, "_supervise", lambda *_: None)
    root, models = store.folder / "jobs", {"1/model/manifest.json", "2/linear/manifest.json"}
    for name in (*models, "2/scratch/rows.parquet", "3/report.html", "4/items.csv"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("zanzibar")
    own = jobs.start_job(store, "test", "Waiting", "ana", "slow:run")
    assert erase(store, author="ana") == 0 and (root / "3/report.html").exists()
    add_items(store, Detector(Scripted()), ITEMS[:1])
    assert erase(store, author="ana") == 1
    assert {path.relative_to(root).as_posix() for path in root.rglob("?*.*")} == models
    assert (jobs.job_folder(store, own) / "scratch").exists()
    (reused := learning.model_folder(store, own)).mkdir()
    (reused / "manifest.json").touch()
    jobs.discard_jobs(store, "test")
    assert list(reused.parent.iterdir()) == [reused]


@pytest.mark.parametrize("state", ["failed", "done", "running", None])
def test_another_databases_job_of_the_same_number_keeps_its_files(store, monkeypatch, state):
    def tidy():
        with store.write() as db:
            db.execute(schema.jobs.delete())
            if state:
                row = {"kind": exporting.KIND, "title": "", "who": "", "message": ""}
                db.execute(schema.jobs.insert().values(**row, **times, id=number, state=state))
        jobs.clear_leftovers(store)
        add_items(store, Detector(Scripted()), [NewItem(str(time.time()), "hi", "ana")])
        assert erase(store, author="ana") == 1

    monkeypatch.setattr(jobs, "_supervise", lambda *_: None)
    number, times = jobs.start_job(store, "test", "", "", "a:b"), {"started": 1, "heartbeat": 1}
    (model := learning.model_folder(store, number)).mkdir()
    for path in (files := [model / "weights", model.parent / "scratch/rows.csv"]):
        path.touch()
    tidy()
    assert all(path.exists() for path in files)
    (model / "manifest.json").touch()
    os.utime(model.parent / jobs._MARK, (0, 0))
    tidy()
    assert [path.exists() for path in files] == [True, False]


def test_a_deleted_model_is_not_taken_for_another_databases(store, monkeypatch):
    monkeypatch.setattr(jobs, "_supervise", lambda *_: None)
    number = jobs.start_job(store, "test", "", "", "a:b")
    (model := learning.model_folder(store, number)).mkdir()
    jobs._finish(store, number, "done", "", result={})
    assert jobs.keeps_models(store, jobs.get_job(store, number))
    jobs.delete_models(store, number, [model])
    assert not model.parent.exists()
    model.mkdir(parents=True)
    assert not jobs.keeps_models(store, jobs.get_job(store, number))


def test_a_killed_training_leaves_nothing(store, monkeypatch):
    monkeypatch.setattr(jobs, "_supervise", lambda *_: None)
    model = learning.model_folder(store, jobs.start_job(store, "test", "", "", "a:b"))
    model.mkdir()
    (model / "manifest.json").touch()
    monkeypatch.setattr(jobs, "_SILENT_SECONDS", -1)
    jobs.clear_leftovers(store)
    assert not model.parent.exists()


def test_a_retry_does_not_reverse_a_correction(filled):
    abusive, fine = (Decision("mild", verdict, "key:a") for verdict in ("abusive", "fine"))
    decisions.record(filled, [abusive])
    decisions.record(filled, [fine._replace(who="m1")])
    assert decisions.record(filled, [abusive]) == 0 and item(filled, "mild").state == "fine"
    sent = [each._replace(post_id="grave") for each in (abusive, fine, abusive, abusive)]
    assert [decisions.record(filled, [each]) for each in sent] == [1, 1, 1, 0]


def test_a_change_of_terms_scores_only_the_texts_that_hold_them(filled, detector, monkeypatch):
    scored, score = [], rescoring.score

    def noting(detector, rows, read):
        scored.extend(row.post_id for row in rows)
        return score(detector, rows, read)

    monkeypatch.setattr(rescoring, "score", noting)
    passing = Detector(detector.model, Policy(block=["zorblat"]), "fast")
    add_items(filled, passing, [NewItem("late", "visit z0rblat")])
    for rules, touched in (
        ({"allow": ["idiot"], "block": ["recipe"]}, {"mild", "kind", "late"}),
        ({"allow": ["idiot"]}, {"kind"}),
        ({"allow": ["idiot"]}, set()),
        ({"thresholds": {"abusive": 0.99}}, set(found(filled))),
    ):
        changed = Detector(detector.model, Policy(**rules), "fast")
        texts = items_frame(filled)["text"]
        rescoring.keep_current(filled, changed, "general", None)
        assert set(scored) == touched
        assert items_frame(filled)["flagged"].equals(changed.score(texts)["flagged"])
        scored.clear()


def test_a_writer_gets_its_turn_between_batches(tmp_path):
    def batches():
        while not stop:
            with store.write():
                done.append(time.sleep(0.05))

    with closing(Store(tmp_path)) as store, ThreadPoolExecutor(1) as pool:
        stop, done = False, []
        pool.submit(batches)
        wait_for(lambda: done)
        before = len(done)
        with store.write():
            stop = True
            assert len(done) - before < 10


def test_erasing_reaches_quotes_lab_data_downloads_and_leftovers(tmp_path, detector):
    calm = [
        NewItem(f"c{n}", f"thanks for {'abcde'[n % 5] * 2} {'xyzwvut'[n % 7]}o") for n in range(35)
    ]
    secret = NewItem("s", "I live in zanzibar", "ana")
    quote = NewItem("coral", "So do I", context=secret.text)
    with closing(Store(tmp_path / "data")) as store:
        add_items(store, detector, [secret, quote, *calm, NewItem("same", calm[0].text, "ana")])
        texts = [each.text for each in (secret, *calm)]
        pl.DataFrame({"text": texts, "label": [0, 1] * 18}).write_csv(tmp_path / "set.csv")
        datasets.add_data(store, tmp_path / "set.csv", None, None)
        order = (exporting.KIND, "", "", exporting.export_for_download)
        number = jobs.start_job(store, *order, what="items", name="all.csv")
        assert wait_for(lambda: jobs.get_job(store, number).result)["rows"] == 38
        (killed := store.folder / "upload-1").mkdir()
        (killed / "in.csv").write_text(secret.text)
        os.utime(killed, (0, 0))

        assert erase(store, author="ana") == 2
        add_items(store, detector, [NewItem("late", "Me too", parent_id="s", context=secret.text)])
        assert pl.read_parquet(store.folder / "lab/*/*.parquet")["text"].to_list() == texts[1:]
        assert datasets.list_data(store)[0]["rows"] == 35
    # The job's process may yet delete SQLite's log, which another test reads.
    files = [path for path in store.folder.rglob("*.*") if not path.match("review.sqlite-*")]
    assert not [path for path in files if path.is_file() and b"zanzibar" in path.read_bytes()]


def test_an_old_sqlite_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 34, 1))
    with pytest.raises(InputError, match=r"needs SQLite 3\.35"):
        Store(tmp_path)


def test_a_moderator_holds_an_item_in_each_tab(filled):
    first = queue.hand_out(filled, 1, Filters())
    assert queue.claim(filled, 1, item(filled, "kind").id)
    assert queue.hand_out(filled, 2, Filters()) != first
    decide(filled, item(filled, first).post_id, "fine", 1)
    assert not queue.claim(filled, 1, first)  # Looking at it keeps nobody from overruling.
    decide(filled, item(filled, first).post_id, "abusive", 3)


@pytest.mark.parametrize("most_listed", [0, 100])
def test_a_search_sees_through_what_blocking_does(store, detector, monkeypatch, most_listed):
    monkeypatch.setitem(search.MOST_LISTED, store.engine.name, most_listed)
    texts = [
        "you IDIOOOOT",
        "stupid idiot",
        "f*ck this",
        "f*** off",
        "f***** no",
        "hi @Name",
        "folk",
    ]
    add_items(store, detector, [NewItem(str(n), text) for n, text in enumerate(texts)])
    for query, wanted in {
        "idiot": "01",
        "idiot!": "01",
        "idio*": "01",
        '"stupid idiot"': "1",
        "fuck": "23",
        "f*ck": "23",
        "fuck this": "2",
        "@name": "5",
        "@other": "",
        "!": "",
    }.items():
        assert "".join(sorted(found(store, q=query))) == wanted, query


@pytest.mark.parametrize("order", ["severity", "teach"])
def test_a_common_word_is_found_far_down_the_queue(store, monkeypatch, order):
    def first_two():
        with store.read() as db:
            return [row.post_id for row in queue.find(db, Filters(order, q="zebra"), 0, 2)]

    texts = ["zebras 0.7", "z*bra 0.8", "a zebra 0.6", *["horse 0.9"] * 300]
    add_items(store, Detector(Scripted()), [NewItem(str(n), t) for n, t in enumerate(texts)])
    store.checkpoint()
    listed = first_two()
    monkeypatch.setitem(search.MOST_LISTED, store.engine.name, 0)
    monkeypatch.setattr(queue, "_FEW_ROWS", 0)
    assert first_two() == listed and len(listed) == 2
    assert order == "teach" or listed == ["1", "0"]


def test_new_words_do_not_wait_for_a_writer_to_merge_them(postgresql, tmp_path, detector):
    with closing(Store(tmp_path, postgresql())) as store:
        add_items(store, detector, ITEMS)
        store.checkpoint()
        with store.read() as db:
            assert db.exec_driver_sql("SELECT gin_clean_pending_list('search')").scalar() == 0


def test_rows_stored_with_the_old_policy_during_rescoring_are_caught_up(filled, detector):
    def upload(fraction, message):
        add_items(filled, detector, [NewItem("late", "a fine recipe")])

    blocking = Detector(detector.model, Policy(block=["recipe"]))
    rescoring._bring_up_to_date(filled, blocking, upload)
    rescoring.keep_current(filled, blocking, "general", None)
    assert item(filled, "late").flagged and item(filled, "kind").flagged
    with filled.read() as db:
        assert scored_with.is_current(db, blocking)


def test_figures_leave_out_what_the_model_was_taught_and_its_copies(filled, detector):
    texts = {"taught": "nice day", "copy": "NICE day!", "held": "good game", "later": "hello"}
    add_items(filled, detector, [NewItem(*each) for each in texts.items()])
    with filled.write() as db:
        for name in texts:
            own = schema.items.update().where(schema.items.c.post_id == name)
            db.execute(own.values(drawn=True, lot=int(name not in ("copy", "held"))))
    until = max(decide(filled, name, "fine", 1) for name in ("taught", "copy", "held"))
    for name in ("later", "taught"):
        decide(filled, name, "abusive", 1)
    sample, curve = sample_outcome(filled, until), tradeoff(filled, detector, "abusive", until)
    assert (sample.count, sample.total, curve.abusive, curve.fine) == (1, 2, 1, 1)
    assert not learning.is_telling(learning.compare([], detector, detector))
