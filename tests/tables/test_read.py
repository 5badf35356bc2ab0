import bz2
import gzip
import json
import lzma
from datetime import date, datetime, time

import polars as pl
import pytest
import xlsxwriter

from comity.errors import InputError
from comity.tables import find_column, read_table
from comity.tables.formats import zstd
from comity.text import decoding

CLEAN = 'id,text\n007,"hi, you"\n2,NA\n3,"čaša\nvode"\n'
ROWS = [("007", "hi, you"), ("2", "NA"), ("3", "čaša\nvode")]
TABBED = 'id\ttext\n007\thi, you\n2\tNA\n3\t"čaša\nvode"\n'


@pytest.fixture
def read(tmp_path):
    def read(content, name="in.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


@pytest.fixture(params=[19, 1 << 20], ids=["small blocks", "one block"])
def any_blocks(request, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", request.param)


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return path


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (CLEAN, "a[1]*.CSV"),
        (CLEAN.rstrip(), "a.csv"),
        ("\ufeff" + CLEAN, "a.csv"),
        ('id;text\r\n007;hi, you\r\n2;NA\r\n3;"čaša\nvode"\r\n', "a.csv"),
        ('id,text\r007,"hi, you"\r2,NA\r3,"čaša\nvode"\r', "a.csv"),
        ('id, text\n007, "hi, you"\n2, NA\n3, "čaša\nvode"\n', "a.csv"),
        ('sep=|\nid|text\n007|hi, you\n2|NA\n3|"čaša\nvode"\n', "a.csv"),
        ("Export, March\n\n" + CLEAN, "a.csv"),
        ('"A title\nin two lines"\n' + CLEAN, "a.csv"),
        ("Comments\n" + CLEAN, "a.csv"),
        ("Comments\nExported today\n" + CLEAN, "a.csv"),
        (CLEAN.replace("\n2", "\n\n  \n,\n2") + ",\n\n", "a.csv"),
        (CLEAN.replace("NA", "NA,"), "a.csv"),
        (TABBED, "a.csv"),
        (TABBED, "a.tsv"),
        (TABBED.encode("utf-16"), "a.txt"),
        (gzip.compress(CLEAN.encode()), "a.csv.GZ"),
        (bz2.compress(CLEAN.encode()), "a.csv.bz2"),
        (lzma.compress(CLEAN.encode()), "a.csv.xz"),
        (zstd.compress(CLEAN.encode()), "a.csv.zst"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_same_as_the_clean_file(read, content, name):
    table = read(content, name)
    assert (table.frame.columns, table.frame.rows()) == (["id", "text"], ROWS)


@pytest.mark.usefixtures("any_blocks")
@pytest.mark.parametrize(
    ("content", "name", "texts"),
    [
        ('text\na, b\n"c,\nd"\n\n""\ne;f\n', "a.csv", ["a, b", "c,\nd", "", "e;f"]),
        (
            'id,text\n1,6" tall\n2,"Hi" he said\n3,5" x\n',
            "a.csv",
            ['6" tall', '"Hi" he said', '5" x'],
        ),
        ('id\ttext\n1\t"open\n2\tb\n3\tshut"\n4\t"d\n', "a.tsv", ['"open', "b", 'shut"', '"d']),
        ('id\ttext\n1\t"open\n2\ta "b" c\n', "a.tsv", ['"open', 'a "b" c']),
        ("text,id\nx^a\0b,1\n#c,2\n", "a.csv", ["x^a\0b", "#c"]),
        ('hello, text\n"b\n\nc\u2028d', "a.txt", ["hello, text", '"b', "c\u2028d"]),
        ("id,text\n", "a.csv", []),
        ('{"text": 5}\n{"id": 1}\n{"text": "a\\ud83d"}', "a.jsonl", ["5", None, "a\ufffd"]),
    ],
)
def test_awkward_texts(read, content, name, texts):
    assert read(content, name).frame["text"].to_list() == texts


@pytest.mark.usefixtures("any_blocks")
@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (CLEAN + "4,a,b\n", "a.csv", "line 6 has 3 cells but the header has 2"),
        (CLEAN + "4\n5,a\n", "a.csv", "line 6 has 1 cell but"),
        (CLEAN + '4,"a\n5,b\n', "a.csv", "line 6 opens a quote"),
        (CLEAN + '4,"a\n5,"b"\n', "a.csv", "line 6 opens a quote"),
        (CLEAN.encode("cp1250"), "a.csv", "line 4 is not utf-8 text.*`encoding`"),
        ("id,text\n".encode("utf-16-le"), "a.csv", "`encoding`"),
        ("Top\nid,remark\n1,a\n", "a.csv", "'id', 'remark': name one with `text_column`"),
        ("id,kind,remark\n1,comment,a\n", "a.csv", "'id', 'kind', 'remark'"),
        ("comment,message\na,b\n", "a.csv", "cannot tell which"),
        ('{"text": "a"}\n{"text": \n', "a.jsonl", "line 2 is not a JSON object"),
        ('[{"text": "a"}]', "a.jsonl", "line 1 is not a JSON object"),
        ('{"text": "a"} {"text": "b"}', "a.jsonl", "line 1 is not a JSON object .Extra data"),
        ('{"text": ["a", "b"]}', "a.jsonl", "'text' holds lists or objects"),
        ("", "a.csv", "empty"),
        ("\n", "a.jsonl", "empty"),
        (CLEAN, "a.parquet", "not a readable Parquet"),
        (CLEAN, "a.xlsx", "not a readable workbook"),
        (CLEAN, "a.csv.gz", "cannot read"),
        (CLEAN, "a.csv.zst", "cannot read"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "a.csv.gz", "cannot read"),
        (CLEAN, "a.pdf", "unknown file type"),
    ],
)
def test_faults_name_the_file_in_one_line(read, content, name, message):
    with pytest.raises(InputError, match=message) as caught:
        read(content, name)
    assert name in str(caught.value)
    assert "\n" not in str(caught.value)


def test_encoding_option(read):
    assert read(CLEAN.encode("cp1250"), encoding="windows-1250").frame.rows() == ROWS
    with pytest.raises(InputError, match="no encoding 'base64'"):
        read(CLEAN, encoding="base64")


def test_what_was_skipped_is_noted(read):
    notes = read(f"Title\n{CLEAN}\n").notes
    assert notes == ("skipped 1 line above the header", "skipped 1 blank row")


def test_rows_joined_by_stray_quotes_are_noted(read):
    (note,) = read('id,text\n1,a\n2,"open\n3,b, c\n4,shut"\n').notes
    assert "check the quotes in 1 row, first in row 2" in note


def test_repeated_and_empty_names(read):
    table = read(",a,a,a_2,,Text\n1,2,3,4,5,6\n")
    assert table.frame.columns == ["", "a", "a_3", "a_2", "_2", "Text"]
    assert read("a;a\n1;2\n", text_column="a_2").text_column == "a_2"


def test_find_column():
    assert find_column(["Class", " LABEL"], None, ["label", "class"], "--x") == " LABEL"
    assert find_column(["id", "Comment Text"], "comment_text", [], "--x") == "Comment Text"
    assert find_column(["A", "a"], "a", [], "--x") == "a"
    with pytest.raises(InputError, match=r"no column 'c'.*'a', 'b'.*--x"):
        find_column(["a", "b"], "c", ["a"], "--x")


@pytest.mark.usefixtures("any_blocks")
def test_json_types(read):
    rows = [
        {"text": "a", "tags": [], "spans": [[0, 1]], "n": 1, "mixed": 1},
        {"text": "b", "tags": ["x"], "n": 2.5, "mixed": "one", "big": 2**70},
    ]
    assert read("\n".join(map(json.dumps, rows)), "a.jsonl").frame.rows() == [
        ("a", [], [[0, 1]], 1.0, "1", None),
        ("b", ["x"], None, 2.5, "one", str(2**70)),
    ]


def test_parquet_keeps_its_types(tmp_path):
    frame = pl.DataFrame({"text": ["a"], "n": pl.Series([1], dtype=pl.UInt8), "tags": [["x"]]})
    frame.write_parquet(tmp_path / "a[1].parquet")
    table = read_table(tmp_path / "a[1].parquet")
    assert (table.frame.schema, table.frame.rows()) == (frame.schema, frame.rows())


def test_workbook_cells(tmp_path):
    noon = datetime(2024, 1, 2, 12)
    rows = [
        ["Report", *[None] * 7, "Page 1"],
        [],
        ["Text", "id", "n", "when", "at"],
        ["NA", "007", 1e-12, noon, time(3, 4)],
        [],
        [42, 8, 3, date(2024, 1, 3), None],
    ]
    assert read_table(workbook(tmp_path / "a.xlsx", data=rows)).frame.rows() == [
        ("NA", "007", 1e-12, noon, time(3, 4)),
        ("42", "8", 3.0, datetime(2024, 1, 3), None),
    ]


def test_workbook_sheets(tmp_path):
    sheets = {
        "notes": [["Comments"], ["x"]],
        "may": [["text"], ["a"], ["b"]],
        "june": [["text"], ["c"]],
    }
    path = workbook(tmp_path / "a.xlsx", **sheets)
    table = read_table(path)
    assert table.frame["text"].to_list() == ["a", "b", "c"]
    assert "skipped the sheet 'notes'" in table.notes[1]
    assert read_table(path, sheet="notes").frame.rows() == [("x",)]
    with pytest.raises(InputError, match="no sheet 'july'"):
        read_table(path, sheet="july")
