"""`comity review`."""

import io
import json
from contextlib import closing

import polars as pl
import pytest

from comity import Detector
from comity.cli import main
from comity.review import accounts
from comity.review.jobs import Job
from comity.review.moderation import decisions, queue
from comity.review.moderation.intake import NewItem, add_items
from comity.review.store import Store
from comity.review.transfer.frames import items_frame
from comity.review.transfer.import_table import Layout
from comity.review.transfer.importing import import_file
from comity.review.transfer.withdrawing import withdraw
from comity.web import workbench
from comity.web.settings import Settings

TABLE = """Comment ID;User;Created at;Reply to;Comment;Decision
007;ana;31.01.2024 10:00;;what an idi0t;Abusive
8;=bo;01.02.2024 11:30;007;=HYPERLINK(1) <b>hi</b>;fine
9;;;;Хвала, одличан текст;
10;cy;;;;
"""


@pytest.fixture
def review(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text(TABLE, encoding="utf-8-sig")

    def run(*words, status=0):
        monkeypatch.setattr("sys.argv", ["comity", "review", *words])
        with pytest.raises(SystemExit) as ended:
            main()
        output, errors = capfd.readouterr()
        assert (ended.value.code or 0) == status, errors
        return output or errors

    return run


def table(text):
    return pl.read_csv(io.StringIO(text), infer_schema=False)


def test_import_finds_the_columns_and_adds_nothing_twice(review, store):
    place = ["--database", store.url] if store.url else []
    told = review("import", "in.csv", *place)
    assert "Stored 3 items and 2 decisions" in told and "1 row with no text" in told
    assert "Stored 0 items and 0 decisions" in review("import", "in.csv", *place)
    rows = table(review("export", *place))
    assert rows.select("post_id", "author", "parent_id", "decision").rows() == [
        ("007", "ana", None, "abusive"),
        ("8", "'=bo", "007", "fine"),
        ("9", None, None, None),
    ]
    assert rows["time"][1].startswith("2024-02-01") and rows["text"][1].startswith("'=HYPER")
    assert table(review("export", "--what", "decided", *place)).height == 2


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl", "parquet"])
def test_an_export_moves_to_another_store(review, suffix):
    review("import", "in.csv")
    with closing(Store("comity-data")) as store:
        decisions.record(store, [decisions.Decision("007", "abusive", "bo", {"threat": False})])
    review("export", "-o", f"out.{suffix}")
    review("import", f"out.{suffix}", "--data", "other")
    before, after = table(review("export")), table(review("export", "--data", "other"))
    assert before.drop("decided_by", "decided_at").equals(after.drop("decided_by", "decided_at"))
    assert after.select("decided_by", "decided_threat").row(0) == ("file:bo", "false")


def test_only_web_addresses_become_links(review, tmp_path):
    rows = "id,text,Permalink\n1,one,https://example.org/1\n2,two,javascript:alert(1)\n3,three,\n"
    (tmp_path / "in.csv").write_text(rows)
    assert "Left out 1 link" in review("import", "in.csv")
    assert table(review("export"))["url"].to_list() == ["https://example.org/1", None, None]


def test_an_old_file_does_not_reverse_a_correction(review):
    review("import", "in.csv")
    with closing(Store("comity-data")) as store:
        decisions.record(store, [decisions.Decision("007", "fine", "bo")])
    review("import", "in.csv")
    log = table(review("export", "--what", "log"))
    assert log["decision"].to_list() == ["abusive", "fine", "fine"]


def test_rows_without_ids_and_ids_in_conflict(review, tmp_path):
    (tmp_path / "plain.txt").write_text("gg\ngg\nnoob\n")
    assert "Stored 3 items" in review("import", "plain.txt")
    assert "Stored 0 items" in review("import", "plain.txt")
    review("import", "in.csv")
    (tmp_path / "b.csv").write_text("id,text,kind\n9,another text,spam\n11,more,hate\n")
    options = ("--label-column", "kind", "--positive", "hate")
    assert "1 row whose id belongs to another text" in review("import", "b.csv", *options)
    assert "2 items and 2 decisions" in review("import", "b.csv", "--id-prefix", "b:", *options)


@pytest.mark.parametrize(
    ("content", "cure"),
    [
        ("text,decision\na,abusive\nb,maybe\n", "--positive"),
        ("text,time\na,01/02/2024\n", "--day-first"),
        ("words\na\n", "--text-column"),
        ("text\n", "no row has a text"),
        ("text\nfine\n" + "a" * 2**20 + "a\n", "row 2"),
    ],
    ids=range(5),
)
def test_a_faulty_file_stores_nothing(review, tmp_path, content, cure):
    (tmp_path / "bad.csv").write_text(content)
    assert cure in review("import", "bad.csv", status=2)
    assert table(review("export")).height == 0


def test_erase_and_invite(review):
    assert "no store" in review("erase", "--author", "ana", status=2)
    review("import", "in.csv")
    assert "Say what to erase" in review("erase", status=2)
    assert "Erased 0 items" in review("erase", "--author", "", "--older-than", "1")
    assert "No account" in review("invite", "--reset", "", status=2)
    assert "Erased 1 item" in review("erase", "--author", "ana")
    assert "idi0t" not in review("export")
    token = review("invite", "--role", "admin").strip().partition("token=")[2]
    with closing(Store("comity-data")) as store, store.read() as db:
        assert accounts.invitation(db, token)["role"] == "admin"


def test_a_file_in_many_batches_gives_the_same_as_in_one(review, tmp_path, monkeypatch):
    rows = [{"text": "gg", "date": "01/02/2024"}] * 5 + [
        {"text": " "},
        {"text": "'=1", "user": "bo"},
    ]
    rows += [{"text": "noob", "date": "31/01/2024", "decision": "abusive"}]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    review("import", "in.jsonl")
    whole = table(review("export")).drop("decided_at")
    for name in (
        "review.transfer.importing._LARGE_BATCH",
        "review.transfer.frames._ROWS",
        "text.decoding.BLOCK_BYTES",
    ):
        monkeypatch.setattr(f"comity.{name}", 4)
    assert "Stored 7 items and 1 decision" in review("import", "in.jsonl", "--data", "other")
    assert table(review("export", "--data", "other")).drop("decided_at").equals(whole)
    assert whole["time"][0].startswith("2024-02-01") and whole["author"][5] == "bo"


@pytest.mark.parametrize("first", ["id", "number"])
def test_a_second_import_fills_in_what_the_first_lacked(review, store, tmp_path, first):
    rows = "1,ana,gg,,2024-01-31\n2,bo,gg,1,2024-01-31\n3,ana,you idiot,2,2024-02-01\n"
    (tmp_path / "a.csv").write_text(f"{first},Typed by,Comment,Replying to,Sent on day\n{rows}")
    place = ["--database", store.url] if store.url else []
    review("import", "a.csv", *place)
    named = ["--author-column", "Typed by", "--parent-column", "Replying to", *place]
    for more in ([], ["--time-column", "Sent on day"]):
        told = review("import", "a.csv", *named, *more)
        assert "details of 3 items" in told and "Stored 0 items" in told
    stored = table(review("export", *place))["author", "parent_id"].rows()
    assert stored == [("ana", None), ("bo", "1"), ("ana", "2")]
    assert "Erased 2 items" in review("erase", "--author", "ana", *place)
    assert "details" not in review("import", "a.csv", *named)
    assert table(review("export", *place))["author"].to_list() == ["bo"]


def test_maybe_is_no_decision_and_an_erased_items_decision_is_exported(review, tmp_path):
    (tmp_path / "a.csv").write_text("id,text,decision\n1,a,bad\n2,b,Maybe\n3,c,pending\n4,d,ok\n")
    review("import", "a.csv", "--positive", "bad")
    review("erase", "--id", "1")
    decided = table(review("export", "--what", "decided"))["post_id", "text", "decision"]
    assert decided.rows() == [("1", None, "abusive"), ("4", "d", "fine")]


def test_an_import_scores_as_the_server_does(review, tmp_path):
    (tmp_path / "own.toml").write_text('block = ["tekst"]')
    (tmp_path / "none.toml").write_text("")
    workbench.prepare(Settings(policy=tmp_path / "own.toml", effort="fast"))
    review("import", "in.csv")
    review("import", "in.csv", "--id-prefix", "b", "--policy", "none.toml")
    flagged = dict(table(review("export"))["post_id", "flagged"].rows())
    assert (flagged["9"], flagged["b9"]) == ("true", "false")


def test_an_upload_is_taken_back_and_can_be_made_again(store, tmp_path):
    detector, path = Detector(effort="fast"), tmp_path / "a.csv"
    path.write_text("id,text,decision\n1,one,fine\n2,two,\n3,three,\n4,zebrafish,\n")
    import_file(store, detector, path, Layout(), upload=7)
    decisions.record(store, [decisions.Decision("2", "abusive", "ana")])
    told = withdraw(Job(store, 8), 7, "ana")
    assert told[0] == "Deleted 2 items, and undid 1 decision"
    assert items_frame(store)["post_id", "decision"].rows() == [("1", None), ("2", "abusive")]
    assert not any(b"zebrafish" in each.read_bytes() for each in store.folder.glob("*.sqlite*"))
    assert "2 items and 1 decision" in import_file(store, detector, path, Layout(), upload=9)[-1]
    with store.read() as db:
        assert [row.post_id for row in queue.find(db, queue.Filters(q="zebra"), 0, 9)] == ["4"]


def test_rows_whose_id_is_na_are_neither_lost_nor_merged(review, tmp_path):
    rows = "id,author,text", "NA,NA,hello", "NA,NA,hello", "NA,N/A,hello", "N/A,al,bye", "7,NA,bye"
    (tmp_path / "in.csv").write_text("\n".join(rows))
    assert "Stored 5 items" in review("import", "in.csv")
    assert "Stored 0 items" in review("import", "in.csv")
    assert table(review("export"))["author"].to_list() == ["NA", "NA", "N/A", "al", "NA"]
    assert "Erased 3 items" in review("erase", "--author", "NA")


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_an_exported_id_that_looks_like_a_blank_comes_back_as_itself(review, tmp_path, name):
    with closing(Store(tmp_path / "comity-data")) as store:
        add_items(store, Detector(effort="fast"), [NewItem(n, "hi") for n in ("NA", "null", "7")])
    review("export", "-o", name)
    assert "Stored 0 items" in review("import", name)
