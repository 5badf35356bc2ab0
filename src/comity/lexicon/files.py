"""Read and write lexicons, in the format that a file's suffix names."""

import csv
import io
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from comity.errors import InputError, needs_extra
from comity.lexicon import format_table
from comity.lexicon.entries import Entry, check_language
from comity.lexicon.fields import Tell, within
from comity.lexicon.format_table import LEMMA_COLUMNS, name_of
from comity.text.decoding import MAX_ROW_LENGTH, split_lines, text_blocks

if TYPE_CHECKING:
    from comity.tables import Output

FilePath = str | os.PathLike[str]
MAX_BYTES = 200 << 20
TABLES = (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet")
WRITTEN = (".xml", ".ttl", *TABLES)
_TITLE_LINES = 50


def read_lexicon(
    path: FilePath,
    language: str | None = None,
    encoding: str | None = None,
    tell: Tell = lambda note: None,
) -> list[Entry]:
    """A file with no lexicon's suffix is a word list. `language` is for entries that have none."""
    path = Path(path)
    check_language(language or "")

    def note(message: str) -> None:
        tell(f"{path}: {message}")

    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"cannot read {path}: {cause}; check the path") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20} MB: split the lexicon")
    if path.suffix.lower() in TABLES[2:]:
        entries = _from_table(path, encoding, note)
    else:
        with within(path):
            entries = parse_lexicon(data, path.suffix.lower(), encoding, note)
    return [
        replace(each, language=language) if language and not each.language else each
        for each in entries
    ]


def parse_lexicon(data: bytes, suffix: str, encoding: str | None, tell: Tell) -> list[Entry]:
    text = "" if suffix == ".xml" and not encoding else _decoded(data, encoding)
    if suffix == ".xml":
        from comity.lexicon.format_xml import from_xml

        return from_xml(text or data, tell)
    if suffix == ".ttl":
        with needs_extra("research", "Reading Turtle"):
            from comity.lexicon.turtle_reading import from_turtle
        return from_turtle(text, tell)
    if suffix in (".json", ".jsonld", ".rdf", ".owl", ".nt", ".n3", ".toml", ".xls", ".gz"):
        raise InputError(f"unknown type of lexicon: use {', '.join(WRITTEN)}, or .txt for a list")
    return _from_text(text, suffix in TABLES, tell)


def write_lexicon(entries: Sequence[Entry], path: FilePath) -> None:
    """The file appears whole or not at all."""
    from comity.lexicon.format_xml import to_xml
    from comity.lexicon.turtle_writing import to_turtle

    output, suffix = check_output(Path(path)), Path(path).suffix.lower()
    if suffix in TABLES:
        _write_table(entries, path)
        return
    with output.open() as stream:
        stream.write((to_xml if suffix == ".xml" else to_turtle)(entries).encode())


def check_output(path: Path, *inputs: Path | None) -> "Output":
    from comity.tables import Output

    if path.suffix.lower() not in WRITTEN:
        raise InputError(f"{path}: cannot write a lexicon of this type; use {', '.join(WRITTEN)}")
    return Output(path, filter(None, inputs), table=False)


def _decoded(data: bytes, encoding: str | None) -> str:
    return "".join(text_blocks(io.BytesIO(data), encoding))


def _from_text(text: str, is_table: bool, tell: Tell) -> list[Entry]:
    """This needs no Polars, so that a policy's lexicon does not slow `comity check`."""
    lines = split_lines(text)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_LENGTH))
    for skipped, line in enumerate(lines[: _TITLE_LINES if is_table else 1]):
        readings = [
            (next(csv.reader([line], delimiter=mark, skipinitialspace=True), []), mark)
            for mark in ",;\t"
        ]
        headings, mark = max(readings, key=lambda each: ("lemma" in each[0], len(each[0])))
        names = set(map(name_of, headings))
        alone = len(names - {""}) == 1 and "lemma" not in names  # A title, or a list's first word.
        if alone and (not is_table or "lemma" in "".join(lines[skipped : skipped + 5]).lower()):
            continue
        if names.intersection(LEMMA_COLUMNS):
            return format_table.from_rows(headings, _rows(text, skipped, mark, headings), tell)
    if is_table:
        if any(re.search(r"[,;\t]", line) for line in lines):
            raise InputError("no column is called 'lemma': give the column of words that name")
        lines = [line.strip().strip('"') for line in lines]
    entries = []
    for number, line in enumerate(map(str.strip, lines), 1):
        if line and not line.startswith("# "):
            with within(f"line {number:,}"):
                entries.append(Entry(line))
    if not entries:
        raise InputError("the file is empty: list a word or phrase on each line")
    return entries


def _rows(text: str, skipped: int, mark: str, header: list[str]) -> Iterator[tuple[int, list[str]]]:
    lines = islice(io.StringIO(text, newline=""), skipped + 1, None)
    quote = None if "stereotype" in header and mark == "\t" else '"'  # HurtLex quotes nothing.
    rows = csv.reader(lines, delimiter=mark, quotechar=quote, skipinitialspace=True, strict=True)
    number = skipped + 1
    try:
        for number, cells in enumerate(rows, skipped + 2):
            if len(header) == 1:
                cells = [mark.join(cells).rstrip(mark)]
            if "".join(cells[len(header) :]).strip():
                raise InputError(f"row {number:,} has more cells than the header: quote the cell")
            yield number, cells
    except csv.Error:
        raise InputError(
            f'row {number + 1:,} has a stray quote: close it, and write a quote in a cell as ""'
        ) from None


def _from_table(path: Path, encoding: str | None, tell: Tell) -> list[Entry]:
    from comity.tables import read_table
    from comity.tables.cells import text_of

    columns = read_table(path, text_column="lemma", encoding=encoding).frame.to_dict()
    rows = zip(*(text_of(column).fill_null("") for column in columns.values()), strict=True)
    with within(path):
        return format_table.from_rows(list(columns), enumerate(rows, 2), tell)


def _write_table(entries: Sequence[Entry], path: FilePath) -> None:
    import polars as pl

    from comity.tables import write_table

    headings, rows = format_table.to_rows(entries)
    frame = pl.DataFrame(
        {name: pl.Series([row.get(name, "") for row in rows], dtype=pl.String) for name in headings}
    )
    write_table(frame, path)
