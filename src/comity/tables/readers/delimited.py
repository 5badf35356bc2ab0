"""Reading CSV, TSV and plain lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import polars as pl

from comity.errors import InputError
from comity.tables import columns
from comity.tables.readers.dialect import Dialect, OpenQuoteError
from comity.tables.readers.headers import HEADER_SEARCH_ROWS, find_header, no_header
from comity.tables.readers.stray_quotes import joined_rows
from comity.tables.source import MAX_COLUMNS, Batch, OpenFile
from comity.text.decoding import LINE_END, MAX_ROW_LENGTH, count_lines, split_lines, text_blocks
from comity.wording import counted

_SEPARATOR_LINE = re.compile(r'"?sep=([,;\t|])"?\s*', re.IGNORECASE)


@dataclass(frozen=True)
class _Row:
    cells: list[str]
    separator: str
    start: int
    end: int


def read_delimited(source: OpenFile, separator: str) -> Iterator[Batch]:
    blocks = text_blocks(source.stream, source.encoding)
    text = next(blocks, "")
    if not text.strip():
        return
    rows = _first_rows(text, separator, source.text_column)
    index = _header(rows, source.text_column)
    if index is None:
        raise no_header([row.cells for row in rows], source.text_column)
    yield from _read_table(source, rows[: index + 1], text, blocks)


def read_lines(source: OpenFile) -> Iterator[Batch]:
    """One text a line, unless the file has a header, as Excel's "Unicode Text" export does."""
    blocks = text_blocks(source.stream, source.encoding)
    text = next(blocks, "")
    rows = _first_rows(text, "\t", source.text_column)
    index = _header(rows, source.text_column)
    if index is not None:
        header = rows[index]
        tabbed = header.separator == "\t" and len(header.cells) > 1
        if tabbed or source.text_column or (index == 0 and " " not in text[: header.end]):
            yield from _read_table(source, rows[: index + 1], text, blocks)
            return
    for block in chain([text], blocks):
        lines = pl.DataFrame({"text": split_lines(block)}, schema={"text": pl.String})
        yield Batch(_without_blank_rows(source, lines))


def _header(rows: list[_Row], wanted: columns.Wanted) -> int | None:
    """A line that is split in another way than the table, as `Export, March` is, is one cell."""
    named = (
        row for row in rows if len(row.cells) > 1 and columns.names_text_column(row.cells, wanted)
    )
    header = next(named, None)
    return find_header(
        [
            row.cells
            if header is None or row.start >= header.start or row.separator == header.separator
            else [row.separator.join(row.cells)]
            for row in rows
        ],
        wanted,
    )


def _first_rows(text: str, usual: str, wanted: columns.Wanted) -> list[_Row]:
    """Each of the first lines, under the separator that suits it best."""
    separators = list(dict.fromkeys(usual + ",;\t"))
    rows: list[_Row] = []
    start = 0
    for line_end in LINE_END.finditer(text):
        line = text[start : line_end.start()]
        if not rows and (declared := _SEPARATOR_LINE.fullmatch(line)):
            separators = [declared[1]]
        elif line.strip():
            readings = [_reading(text, start, line_end.end(), mark) for mark in separators]
            rows.append(
                max(
                    readings,
                    key=lambda r: (columns.names_text_column(r.cells, wanted), len(r.cells)),
                )
            )
        if len(rows) == HEADER_SEARCH_ROWS:
            break
        start = line_end.end()
    return rows


def _reading(text: str, start: int, line_end: int, separator: str) -> _Row:
    spaced = (
        text.count(separator, start, line_end) == text.count(f"{separator} ", start, line_end) > 0
    )
    try:
        cells, end = Dialect(separator, spaced=spaced).row(text, start, last=True)
    except OpenQuoteError:
        cells, end = [text[start:line_end].strip()], line_end
    return _Row(cells, separator + " " * spaced, start, end)


def _read_table(
    source: OpenFile, top: list[_Row], text: str, blocks: Iterator[str]
) -> Iterator[Batch]:
    *titles, header = top
    source.skip_titles(len(titles))
    if len(header.cells) > MAX_COLUMNS:
        raise InputError(f"the header has over {MAX_COLUMNS:,} columns; keep those that you need")
    headings = columns.unique_names(header.cells)
    dialect = Dialect(header.separator[0], len(headings), header.separator.endswith(" "))
    line = 1 + count_lines(text[: header.end])
    rest, rows_before, joined = "", 0, []
    for block in chain([text[header.end :]], blocks, [None]):
        text = rest + (block or "")
        regular, start = dialect.regular_rows(text)
        rows, end = _other_rows(dialect, header.cells, text, start, line, last=block is None)
        frame = pl.DataFrame(rows, schema=dict.fromkeys(headings, pl.String), orient="row")
        if regular.height:
            regular.columns = frame.columns
            frame = regular.vstack(frame)
        frame = _without_blank_rows(source, frame)
        lines = count_lines(text[:end])
        if dialect.width != 1 and lines > frame.height:
            for row, likely in joined_rows(frame, dialect.separator):
                if likely:
                    raise InputError(
                        f"row {rows_before + row + 1:,} has a quoted cell whose lines each look "
                        'like a row; if they are rows, quote their texts and write " as "", and '
                        "if they are one text, save the table as XLSX or JSON Lines"
                    )
                joined.append(rows_before + row + 1)
        yield Batch(frame, headings)
        rows_before += frame.height
        line += lines
        rest = text[end:]
    if joined:
        source.notes.append(
            f"check the quotes in {counted(len(joined), 'row')}, first in row {joined[0]:,}, "
            "where a quoted cell holds lines that look like rows"
        )


def _other_rows(
    dialect: Dialect, header: list[str], text: str, start: int, line: int, last: bool
) -> tuple[list[list[str]], int]:
    """The whole rows from `start` on, and where they end. `text` begins on line `line`."""

    def fault(message: str) -> InputError:
        return InputError(f"line {line + count_lines(text[:start])} {message}")

    rows = []
    cells: list[Any]
    width = len(header)
    while start < len(text):
        no_more = last or len(text) - start > MAX_ROW_LENGTH
        try:
            cells, end = dialect.row(text, start, no_more)
        except OpenQuoteError as error:
            if error.more_may_close and not no_more:
                break
            raise fault(
                'opens a quote that is not closed; close it, and write a quote inside a cell as ""'
            ) from None
        if len(cells) != width:
            surplus = "".join(cells[width:]) + "".join(header[len(cells) :])
            if surplus.strip() and "".join(cells).strip():
                raise fault(
                    f"has {counted(len(cells), 'cell')} but the header has {width}; add the "
                    f"missing cells, or quote a text that holds {dialect.separator!r} or a line end"
                )
            cells = (cells + [""] * width)[:width]
        if width == 1 and cells == [""] and text[start] == '"':
            cells = [None]  # An empty text, which a blank line is not.
        rows.append(cells)
        start = end
    return rows, start


def _without_blank_rows(source: OpenFile, frame: pl.DataFrame) -> pl.DataFrame:
    blank = rows = pl.int_range(frame.height, eager=True)
    for column in frame:  # Seldom more than the first.
        blank = blank.filter(~column.alias("").gather(blank).str.contains(r"\S").fill_null(True))
        if blank.is_empty():
            break
    kept = frame.filter(~rows.is_in(blank.implode())) if len(blank) else frame
    source.blank_rows += frame.height - kept.height
    return kept.fill_null("") if frame.width == 1 else kept
