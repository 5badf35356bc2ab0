"""Ordinary files that could be misread in silence, and small ones that could fill memory."""

import io
import json
import os
import subprocess
import sys
from datetime import UTC, datetime

import polars as pl
import pytest
import xlsxwriter
from commands import comity

from comity.errors import InputError
from comity.features import NamedFeatures
from comity.report.folder import ResultFolder
from comity.tables import TableReader, read_table, write_table
from comity.tables.times import parse_times
from tables.test_read import workbook


@pytest.fixture
def save(tmp_path):
    def save(content, name="in.csv"):
        (path := tmp_path / name).write_text(content)
        return path

    return save


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        (
            "author,type,body_html\na,post,Welcome all\nb,comment,you idiot",
            ["Welcome all", "you idiot"],
        ),
        ("Account,Caption,Likes,Comments\na,you idiot,10,3", ["you idiot"]),
        ("body,comments\nyou idiot,1.2K", ["you idiot"]),
        ('id,text\n1,"Hello\nWell, thanks"', ["Hello\nWell, thanks"]),
        ('id,text\n1,"Hello\nWell,thanks"', ["Hello\nWell,thanks"]),
        ('id,text\n1,"a\nb"\n2,"c\nd"\n3,"only\n1,5 km"', ["a\nb", "c\nd", "only\n1,5 km"]),
    ],
)
def test_the_right_texts_are_read(save, content, texts):
    table = read_table(save(content))
    assert table.frame[table.text_column].to_list() == texts


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "author,type,remark\na,post,Welcome all\nb,comment,you idiot",
            "'author', 'type', 'remark'",
        ),
        (",type,remark\nx,comment,you idiot", "'type', 'remark'"),
        ("Account,Remark,Comments\na,you idiot,3", "'Comments' holds numbers"),
        (
            'id,time,text\n1,2024-01-01,"hello\n2,2024-01-02,you idiot\n3,2024-01-03,he is 6 2"',
            "row 1 has a quoted cell",
        ),
        ('text,label\nfine,0\n"hello,0\nhe is 6 2",1', "row 2 has a quoted cell"),
        ("text" + "," * 20_000 + "\na", "over 16,384 columns"),
    ],
    ids=lambda value: value[:30],
)
def test_what_is_unclear_is_refused(save, content, message):
    with pytest.raises(InputError, match=message):
        read_table(save(content))


def test_a_scan_says_which_column_it_read(save):
    assert "Read the texts from 'Caption'" in comity("scan", save("Caption,Comments\nhi,3"))[2]


def test_short_years_and_spreadsheet_days():
    with pytest.raises(InputError, match="begin or end with its year"):
        parse_times(pl.Series(["24-03-15"]))
    assert parse_times(pl.Series(["24-03-15"]), True).values[0].year == 2015
    assert parse_times(pl.Series(["45352"])).values[0] == datetime(2024, 3, 1, tzinfo=UTC)


def test_an_import_of_comments_that_share_an_id_stores_nothing(save, tmp_path):
    store = ("--data", tmp_path / "store")
    status, _, said = comity("review", "import", save("id,text\n1,a\n2,b\n1,c"), *store)
    assert status == 2 and "rows 1 and 3" in said and "--id-column" in said
    assert "Stored 2 items" in "".join(
        comity("review", "import", save("id,text\n1,a\n2,b\n1,a"), *store)[1:]
    )


def test_a_report_replaces_only_its_own_files(save, tmp_path):
    tables, mine = {"users": pl.DataFrame({"a": [1]})}, save("mine", "users.csv")
    with pytest.raises(InputError, match=r"users\.csv would be replaced"):
        ResultFolder(tmp_path, "report").write("page", tables, {})
    assert [*tmp_path.iterdir()] == [mine] and mine.read_text() == "mine"
    mine.unlink()
    for page in ("first", "second"):
        ResultFolder(tmp_path, "report").write(page, tables, {})
    assert (tmp_path / "report.html").read_text() == "second"


def test_a_split_replaces_only_its_own_files(save, tmp_path):
    data = save("text\n" + "".join(f"{a} {b}\n" for a in "abcdefg" for b in ("up", "down", "out")))
    command, mine = ("corpus", "split", data, "-o", tmp_path), save("mine", "train.csv")
    assert "train.csv would be replaced" in comity(*command)[2] and mine.read_text() == "mine"
    mine.unlink()
    assert comity(*command)[0] == comity(*command)[0] == 0


def test_a_file_that_is_cut_while_it_is_read(save):
    batches = iter(TableReader(path := save("text\n" + "some words here\n" * 200_000)))
    next(batches)
    os.truncate(path, 5)
    with pytest.raises(InputError, match="cut short"):
        list(batches)


def test_sheets_with_the_same_columns_in_another_order(tmp_path):
    sheets = {
        "a": [["id", "text"], [1, "a"], [2, "b"]],
        "b": [["text", "id"], ["c", 3]],
        "c": [["ID", "Text"], [4, "d"]],
    }
    rows = read_table(workbook(tmp_path / "a.xlsx", **sheets)).frame.rows()
    assert rows == [(1, "a"), (2, "b"), (3, "c"), (4, "d")]


def test_small_workbooks_that_would_fill_memory(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "text")
        sheet.write("IV100001", "stray")
    with pytest.raises(InputError, match="row 100,001 and column 256"):
        read_table(path)
    with pytest.raises(InputError, match="repeats long texts"):
        read_table(workbook(path, a=[["text"], *[["a" * 32_000]] * 5_000]))


def test_deep_json_is_written_to_parquet(save, tmp_path):
    deep = "[" * 150 + "]" * 150
    write_table(
        read_table(save(f'{{"text": "a", "x": {deep}}}', "a.jsonl")).frame, tmp_path / "a.parquet"
    )
    assert json.loads(read_table(tmp_path / "a.parquet").frame["x"][0]) == json.loads(deep)


def test_labels_and_ids_are_not_features():
    frame = pl.DataFrame(
        {"text": ["a b", "c d"], "id": [1, 2], "label": [0, 1], "bad": [1, 0], "likes": [5, 9]}
    )
    assert NamedFeatures(topics=0).fit(frame, frame["bad"]).columns_ == ["likes"]


def test_liwc_terms_with_signs(save):
    path = save("%\n1\tchat\n%\n:)\t1\n(:\t1\n<3\t1\nb/c\t1\n:/\t1\n", "liwc.dic")
    texts = ["nice :) <3", "b/c (: yes", "see https://example.org <30"]
    features = NamedFeatures(path, topics=0).fit(texts)
    column = list(features.get_feature_names_out()).index("list_liwc_chat")
    assert features.transform(texts)[:, column].tolist() == [2, 2, 0]


def test_a_terminal_gets_no_escapes(save, monkeypatch):
    class Terminal(io.BytesIO):
        def isatty(self):
            return True

    path = save("text\n\x1b]0;title\x07hi\x9b\n\n", "a\x1b[2J.csv")
    assert "a\\x1b[2J.csv" in comity("scan", path)[2]
    assert "\x1b" not in comity("scan", path.with_suffix(".tsv"))[2]
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(screen := Terminal()))
    write_table(read_table(path).frame, None)
    assert screen.getvalue() == b"text\n\\x1b]0;title\\x07hi\\x9b\n"


@pytest.mark.skipif(sys.platform != "linux", reason="needs ulimit -v")
def test_a_report_under_a_limit_on_virtual_memory(save, tmp_path):
    rows = (f"u{day % 3},2024-03-{day:02},hello,{day % 2}\n" for day in [*range(1, 29)] * 20)
    path = save("author,time,text,label\n" + "".join(rows))
    command = [
        sys.executable,
        "-m",
        "comity",
        "analyse",
        path,
        "--label-column",
        "label",
        "-o",
        tmp_path / "out",
    ]
    subprocess.run(["sh", "-c", 'ulimit -v 16000000; exec "$@"', "sh", *command], check=True)
    assert "Posts flagged by" in (tmp_path / "out/report.html").read_text("utf-8")
