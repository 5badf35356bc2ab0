import csv
import json
import random
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import polars as pl
import pytest
from python_calamine import CalamineWorkbook

from comity.errors import InputError
from comity.tables import TableReader, TableWriter, read_table, write_table
from comity.tables.writers import xlsx
from comity.text import decoding

SUFFIXES = [
    ".csv",
    ".tsv.gz",
    ".txt",
    ".jsonl.zst",
    ".parquet",
    ".parquet.xz",
    ".xlsx",
    ".xlsx.bz2",
]
PIECES = [
    *"ab ,;\t\"\n\r\0'=@\\ž😀\u2028\ufeff",
    "\r\n",
    '""',
    "007",
    "NA",
    "<r>",
    "</r>",
    "_x0041_",
]


def copy(inputs, output, **options):
    with TableWriter(output, **options) as writer:
        for path in inputs:
            for batch in TableReader(path, as_text=writer.takes_text):
                writer.add(batch, pl.DataFrame({"ok": [True] * batch.frame.height}, {"ok": bool}))
        writer.finish()
    return output


def write(path, text):
    path.write_bytes(text.encode())
    return path


def cells(path):
    return (
        CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
    )


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("seed", range(4))
def test_random_cells_come_back(tmp_path, monkeypatch, suffix, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(decoding, "BLOCK_BYTES", rng.choice([200, 1 << 20]))
    header = ["id", "text", "note"]
    rows = [
        (f"0{number}", *("".join(rng.choices(PIECES, k=rng.randrange(6))) for _ in header[1:]))
        for number in range(60)
    ]
    with (tmp_path / "in.csv").open(
        "w", newline="", encoding=rng.choice(["utf-8", "utf-16"])
    ) as file:
        quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        csv.writer(file, delimiter=rng.choice(",;"), quoting=quoting).writerows([header, *rows])
    output = copy([tmp_path / "in.csv"], tmp_path / f"out{suffix}", escape_formulas=False)
    assert read_table(output).frame.select(header).fill_null("").rows() == rows


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_names_that_polars_reads_as_patterns(tmp_path, suffix):
    source = write(
        tmp_path / "in.jsonl", '{"": "a", "*": 1.5, "^a$": [1], "text": "b"}\n{"^a$": 2}'
    )
    first = copy([source], tmp_path / f"out{suffix}")
    table = read_table(copy([first, source], tmp_path / f"again{suffix}"))
    assert table.frame.columns[:4] == ["", "*", "^a$", "text"]
    assert table.frame.height == 4


def test_the_header_comes_back_as_typed(tmp_path):
    source = write(tmp_path / "in.csv", ",a,a,,=1+1, Text\n1,2,3,,5,6\n")
    output = copy([source], tmp_path / "out.csv")
    assert output.read_text() == ",a,a,,'=1+1, Text,ok\n1,2,3,,5,6,true\n"
    assert cells(copy([source], tmp_path / "out.xlsx"))[0] == [
        "",
        "a",
        "a",
        "",
        "=1+1",
        " Text",
        "ok",
    ]


def test_formulas_stay_text(tmp_path):
    risky = ["=1+1", "@SUM(A1)", "+a", "-1+2", "\t=1"]
    safe = ["-5", "+1.5e3", "-", "a=b", "{=1}", "http://example.com", "<r>&</r>"]
    source = write(tmp_path / "in.csv", "\n".join(["text", *risky, *safe]))
    escaped = copy([source], tmp_path / "out.tsv")
    written = pl.read_csv(escaped, separator="\t")["text"].to_list()
    assert written == [f"'{text}" for text in risky] + safe
    assert [row[0] for row in cells(copy([source], tmp_path / "out.xlsx"))[1:]] == risky + safe


def test_json_comes_back_as_typed(tmp_path):
    lines = ['{"text": "a", "n": 1.10, "x": {"k": [1, null]}}', f'{{"n": {2**70}, "x": 1}}', "{ }"]
    source = write(tmp_path / "in.jsonl", "\n".join(lines))
    assert copy([source], tmp_path / "out.jsonl").read_text().splitlines() == [
        lines[0][:-1] + ',"ok":true}',
        lines[1][:-1] + ',"ok":true}',
        '{"ok":true}',
    ]
    assert read_table(copy([source], tmp_path / "out.csv")).frame.rows()[:2] == [
        ("a", "1.10", '{"k": [1, null]}', "true"),
        ("", str(2**70), "1", "true"),
    ]
    assert [row[1:3] for row in cells(copy([source], tmp_path / "out.xlsx"))[1:3]] == [
        [1.1, '{"k": [1, null]}'],
        [str(2**70), 1],
    ]


def test_parquet_types_in_every_format(tmp_path):
    frame = pl.DataFrame(
        {
            "text": pl.Series(["a"], dtype=pl.Categorical),
            "id": [2**62],
            "tags": [["x", "ž"]],
            "user": [{"born": date(2000, 1, 2), "key": b"\xff"}],
            "when": [datetime(2024, 1, 2, 3, tzinfo=UTC)],
            "day": [date(1850, 1, 2)],
            "at": [time(3, 4)],
            "took": [timedelta(seconds=90)],
            "price": [Decimal("1.10")],
            "odd": [float("nan")],
            "none": [None],
        }
    )
    frame.write_parquet(source := tmp_path / "in.parquet")
    assert pl.read_parquet(copy([source], tmp_path / "out.parquet")).drop("ok").equals(frame)
    texts = ["a", str(2**62), '["x", "ž"]', '{"born": "2000-01-02", "key": "\\\\xff"}']
    texts += ["2024-01-02 03:00:00+00:00", "1850-01-02"]
    row = read_table(copy([source], tmp_path / "out.csv")).frame.row(0)
    assert row == (*texts, "03:04:00", "0:01:30", "1.10", "NaN", "", "true")
    row = cells(copy([source], tmp_path / "out.xlsx"))[1]
    assert row == [*texts, time(3, 4), timedelta(seconds=90), 1.1, "nan", "", True]
    record = json.loads(copy([source], tmp_path / "out.jsonl").read_text())
    assert (record["id"], record["tags"]) == (2**62, ["x", "ž"])


def test_xlsx_limits_are_errors(tmp_path, monkeypatch):
    source = write(tmp_path / "in.csv", "text\na\n" + "😀" * 16_384)
    with pytest.raises(InputError, match="row 2 has more than 32,767 characters"):
        copy([source], tmp_path / "out.xlsx")
    monkeypatch.setattr(xlsx, "MAX_ROWS", 1)
    with pytest.raises(InputError, match="a sheet holds 1 rows"):
        copy([source], tmp_path / "out.xlsx")
    assert list(tmp_path.iterdir()) == [source]


def test_replacing_a_file_keeps_its_link_and_mode(tmp_path):
    old = write(tmp_path / "old.csv", "old")
    old.chmod(0o600)
    (tmp_path / "link.csv").symlink_to(old)
    copy([write(tmp_path / "in.csv", "text\na\n")], tmp_path / "link.csv")
    assert (old.read_text(), old.stat().st_mode & 0o777) == ("text,ok\na,true\n", 0o600)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_frame_in_one_call(tmp_path, suffix):
    frame = pl.DataFrame({"text": ["a, b", "ž"], "count": [1, None]})
    write_table(frame, path := tmp_path / f"out{suffix}")
    assert read_table(path).frame.cast(pl.String).fill_null("").rows() == [("a, b", "1"), ("ž", "")]
    with pytest.raises(InputError, match="would overwrite"):
        write_table(frame, path, inputs=[path])
    write_table(frame.clear(), path)
    assert list(tmp_path.iterdir()) == [path]


def test_a_frame_on_standard_output(capsys):
    write_table(pl.DataFrame({"text": ["=1+1"], "share": [-0.5]}), None)
    assert capsys.readouterr().out == "text,share\n'=1+1,-0.5\n"
