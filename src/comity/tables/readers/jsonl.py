"""Reading JSON Lines."""

from collections.abc import Iterator

import polars as pl

from comity.errors import InputError
from comity.tables.exports.messages import Messages, Row
from comity.tables.exports.platforms import recognise
from comity.tables.readers.documents import json_decoder
from comity.tables.readers.records import MAX_DEPTH, Columns, is_too_deep, too_deep
from comity.tables.source import Batch, OpenFile
from comity.text.decoding import split_lines, text_blocks

_SAMPLE = 1_000
_UNREAD = "did not read the replies inside its lines; save it as a JSON array to have them read"


def read_jsonl(source: OpenFile) -> Iterator[Batch]:
    """A line is a row if the first have texts and are no platform's. If not, it may hold rows."""
    messages, columns = Messages(source.text_column), None
    for rows, records in _objects(source):
        if columns is None:
            has_texts = not isinstance(source.text_column, tuple)
            source.is_export = has_texts and not _are_rows(rows, messages, source)
            columns = Columns(source, flat=source.is_export or not source.verbatim)
        found = list(messages.of_element(rows)) if source.is_export else rows
        if (
            not source.is_export
            and _UNREAD not in source.notes
            and any(map(messages.has_replies, rows[:_SAMPLE]))
        ):
            source.notes.append(_UNREAD)
        if found:
            same = found is rows or list(map(id, found)) == list(map(id, rows))
            yield Batch(columns.frame(found), records=pl.Series(records) if same else None)


def _are_rows(rows: list[Row], messages: Messages, source: OpenFile) -> bool:
    texts = [row[key] for row in rows[:_SAMPLE] for key in messages.text_keys(row)]
    if not texts or not all(isinstance(text, str) for text in texts):
        return False
    return not recognise(Columns(source).frame(rows[:100]).columns, "jsonl").name


def _objects(source: OpenFile) -> Iterator[tuple[list[Row], list[str]]]:
    decode, number = json_decoder(source.as_text).raw_decode, 0
    for block in text_blocks(source.stream, source.encoding):
        rows, records = [], []
        for line in map(str.strip, split_lines(block)):
            number += 1
            if not line:
                source.blank_rows += 1
                continue
            try:
                row, end = decode(line)
            except RecursionError:
                raise too_deep(number) from None
            except ValueError as error:
                raise _not_an_object(number, f" ({getattr(error, 'msg', 'too big')})") from None
            if end < len(line):
                raise _not_an_object(number, " (Extra data)")
            if not isinstance(row, dict):
                raise _not_an_object(number, "")
            if end > 2 * MAX_DEPTH and _openings(line) > MAX_DEPTH and is_too_deep(row):
                raise too_deep(number)
            rows.append(row)
            records.append(line)
        if rows:
            yield rows, records


def _openings(line: str) -> int:
    return line.count("[") + line.count("{")


def _not_an_object(line: int, detail: str) -> InputError:
    return InputError(
        f'line {line} is not a JSON object{detail}; write one a line, such as {{"text": "hello"}}'
    )
