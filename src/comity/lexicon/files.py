"""Read and write lexicons, in the format that a file's suffix names."""

import io
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from comity.errors import InputError, needs_extra, within
from comity.lexicon.entries import Entry, check_language
from comity.lexicon.formats.fields import Notify
from comity.lexicon.formats.table import LEMMA_COLUMNS, from_rows, name_of, to_rows
from comity.text.decoding import split_lines, text_blocks
from comity.types import FilePath

if TYPE_CHECKING:
    from comity.tables import Output

MAX_BYTES = 200 << 20
TABLES = (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet")
WRITTEN = (".xml", ".ttl", *TABLES)
_HEADING = re.compile(r"texts?|.*_(words|terms|phrases)")
_UNREAD = (".json", ".jsonld", ".rdf", ".owl", ".nt", ".n3", ".toml", ".xls", ".gz", ".zip")


def read_lexicon(
    path: FilePath,
    language: str | None = None,
    encoding: str | None = None,
    notify: Notify = lambda note: None,
) -> list[Entry]:
    """Read a lexicon's entries from a table, XML or Turtle, by the file's suffix.

    A file with another suffix is a word list. `language` is given to entries that have none, and
    `notify` is called with each note on what was changed or left out.
    """
    path = Path(path)
    check_language(language or "")

    def note(message: str) -> None:
        notify(f"{path}: {message}")

    data, suffix = contents_of(path), path.suffix.lower()
    with within(path):
        entries = None if suffix in TABLES else _parse(data, suffix, encoding, note)
    if entries is None:
        entries = _from_table(path, encoding, note)
    return [
        replace(each, language=language) if language and not each.language else each
        for each in entries
    ]


def contents_of(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"cannot read {path}: {cause}; check the path") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20} MB: split the lexicon")
    return data


def _parse(data: bytes, suffix: str, encoding: str | None, notify: Notify) -> list[Entry] | None:
    """None for a table under another suffix, such as Excel's "Unicode Text"."""
    if suffix in _UNREAD:
        raise InputError(f"unknown type of lexicon: use {', '.join(WRITTEN)}, or .txt for a list")
    text = ""
    if suffix != ".xml" or encoding:  # XML names its own encoding.
        text = "".join(text_blocks(io.BytesIO(data), encoding))
    if suffix == ".xml":
        from comity.lexicon.formats.xml import from_xml

        return from_xml(text or data, notify)
    if suffix == ".ttl":
        with needs_extra("research", "Reading Turtle"):
            from comity.lexicon.formats.turtle_reading import from_turtle
        return from_turtle(text, notify)
    lines = split_lines(text)
    first = [name_of(cell.strip('" ')) for cell in re.split("[,;\t]", "".join(lines[:1]))]
    is_header = "lemma" in first or (len(first) > 1 and set(first).intersection(LEMMA_COLUMNS))
    return None if is_header else _from_list(lines)


def write_lexicon(entries: Sequence[Entry], path: FilePath) -> None:
    """The file appears whole or not at all."""
    from comity.lexicon.formats.turtle_writing import to_turtle
    from comity.lexicon.formats.xml import to_xml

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


def _from_list(lines: Sequence[str]) -> list[Entry]:
    entries = []
    for number, line in enumerate(map(str.strip, lines), 1):
        if line and not line.startswith("# "):
            with within(f"line {number:,}"):
                entries.append(Entry(line))
    if not entries:
        raise InputError("the file is empty: list a word or phrase on each line")
    if len(entries) == 1 and entries[0].lemma.count(",") > 1:
        raise InputError("the words are all on one line: put each on a line of its own")
    return entries


def _from_table(path: Path, encoding: str | None, notify: Notify) -> list[Entry]:
    """One column with no heading is a word list."""
    from comity.tables import read_table
    from comity.tables.cells import text_of

    table = read_table(path, text_column=("lemma",), encoding=encoding)
    columns = {each.name: [cell or "" for cell in text_of(each).to_list()] for each in table.frame}
    for note in table.notes:
        notify(note)
    name, *others = [name for name, cells in columns.items() if any(cells)] or columns
    with within(path):
        if not others and not set(map(name_of, columns)).intersection(LEMMA_COLUMNS):
            if path.suffix.lower() in (".jsonl", ".parquet") or _HEADING.fullmatch(name_of(name)):
                return _from_list(columns[name])
            return _from_list([name, *columns[name]])
        return from_rows(list(columns), zip(*columns.values(), strict=True), notify)


def _write_table(entries: Sequence[Entry], path: FilePath) -> None:
    import polars as pl

    from comity.tables import write_table

    headings, rows = to_rows(entries)
    frame = pl.DataFrame(
        {name: pl.Series([row.get(name, "") for row in rows], dtype=pl.String) for name in headings}
    )
    write_table(frame, path)
