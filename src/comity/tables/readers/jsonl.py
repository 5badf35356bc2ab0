"""Reading JSON Lines."""

import json
from collections.abc import Iterator
from itertools import chain

import polars as pl

from comity.errors import InputError
from comity.tables.cells import SpelledFloat, to_column
from comity.tables.source import Batch, OpenFile
from comity.text.decoding import split_lines, text_blocks


def read_jsonl(source: OpenFile) -> Iterator[Batch]:
    fraction = SpelledFloat if source.as_text else None
    decode = json.JSONDecoder(parse_float=fraction, parse_constant=fraction).decode
    number = 0
    for block in text_blocks(source.stream, source.encoding):
        rows, records = [], []
        for line in map(str.strip, split_lines(block)):
            number += 1
            if not line:
                source.blank_rows += 1
                continue
            try:
                row = decode(line)
            except (ValueError, RecursionError) as error:
                raise _not_an_object(number, f" ({getattr(error, 'msg', 'too big')})") from None
            if not isinstance(row, dict):
                raise _not_an_object(number, "")
            rows.append(row)
            records.append(line)
        if rows:
            keys = dict.fromkeys(chain.from_iterable(rows))
            cells = {key: to_column([row.get(key) for row in rows], source.as_text) for key in keys}
            yield Batch(pl.DataFrame(cells, height=len(rows)), records=pl.Series(records))


def _not_an_object(line: int, detail: str) -> InputError:
    return InputError(
        f'line {line} is not a JSON object{detail}; write one a line, such as {{"text": "hello"}}'
    )
