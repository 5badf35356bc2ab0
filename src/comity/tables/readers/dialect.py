"""Splitting delimited text into rows of cells."""

import re
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from comity.text.decoding import LINE_END, split_lines

_QUOTED = re.compile(r'"((?:[^"]++|"")*+)("?)')
_MAX_REGULAR_WIDTH = 256


class OpenQuoteError(Exception):
    """A quoted cell has no end in the text that was read so far."""

    def __init__(self, more_may_close: bool) -> None:
        self.more_may_close = more_may_close


@dataclass(frozen=True)
class Dialect:
    """`width` is the header's number of cells. `spaced` says a space follows each separator."""

    separator: str
    width: int | None = None
    spaced: bool = False

    def regular_rows(self, text: str) -> tuple[pl.DataFrame, int]:
        """The leading rows that are strict CSV of the right width, and where they end.

        Polars is quick, but it pads short rows and misreads stray quotes, so it gets only these.
        """
        if self.spaced or not self.width or self.width > _MAX_REGULAR_WIDTH:
            return pl.DataFrame(), 0
        # One column has no separator, and its empty texts are told from blank lines by `row`.
        separator, repeat = (self.separator, "*") if self.width > 1 else ("\x1f", "+")
        inside = r'[^"\t]' if separator == "\t" else '[^"]'
        cell = rf'(?:"(?:{inside}|""){repeat}"|[^"\r\n{separator}]{repeat})'
        rows = rf"\A(?:{cell}(?:{self._gap}{cell}){{{self.width - 1}}}\r?\n)*"
        data = text.encode()
        block = pl.Series([data]).cast(pl.String).str
        if not block.contains(rf"{rows}\z").item():  # Thrice as quick as finding where they end.
            text = block.extract(rows, 0).item()
            data = text.encode()
        header = separator.join(map(str, range(self.width))) + "\n"
        frame = pl.read_csv(header.encode() + data, separator=separator, infer_schema=False)
        return frame.fill_null(""), len(text)

    def row(self, text: str, start: int, last: bool) -> tuple[list[str], int]:
        """The cells of the row at `start`, and where it ends. No more text follows a `last`."""
        line_end = LINE_END.search(text, start)
        assert line_end
        line = text[start : line_end.start()]
        if '"' not in line:
            return self._split(line), line_end.end()
        try:
            cells, end = self._quoted_row(text, start)
        except OpenQuoteError as error:
            if self.separator != "\t" or (error.more_may_close and not last):
                raise
            return self._split(line), line_end.end()
        if self.separator == "\t" and self._has_bare_quotes(text[start:end], cells):
            return self._split(line), line_end.end()
        return cells, end

    def _quoted_row(self, text: str, at: int) -> tuple[list[str], int]:
        cells = []
        while True:
            cell = self._cell.match(text, at)
            assert cell
            quoted, bare, separator = cell.groups()
            if (
                quoted is None
                and (opened := _QUOTED.match(text, at))
                and LINE_END.search(opened[1])
            ):
                raise OpenQuoteError(more_may_close=not opened[2])
            cells.append(bare if quoted is None else quoted.replace('""', '"'))
            at = cell.end()
            if separator is None:
                return cells, at

    def _has_bare_quotes(self, row: str, cells: list[str]) -> bool:
        """Whether quotes that pair up by chance have joined the cells or rows of a TSV file."""
        if self.width is None or not any("\t" in cell for cell in cells) or self.width == 1:
            return False
        fits = [line.count("\t") == self.width - 1 for line in split_lines(row)]
        return all(fits) or (fits[0] and len(cells) != self.width)

    def _split(self, line: str) -> list[str]:
        if self.width == 1:
            return [line]
        return re.split(self._gap, line) if self.spaced else line.split(self.separator)

    @property
    def _gap(self) -> str:
        return f"[{self.separator}]" + (" ?" if self.spaced else "")

    @cached_property
    def _cell(self) -> re.Pattern[str]:
        stop, gap = ("", "(?!)") if self.width == 1 else (self.separator, self._gap)
        return re.compile(rf'(?:"((?:[^"]++|"")*+)" *|([^\r\n{stop}]*+))(?:({gap})|\r\n?|\n)')
