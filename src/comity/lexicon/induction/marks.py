"""The spans that annotators marked in a table's texts."""

import ast
import json
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import polars as pl

from comity.errors import InputError, within
from comity.lexicon.entries import CATEGORIES, Sense
from comity.lexicon.formats import fields
from comity.lexicon.formats.table import name_of
from comity.tables import Table, find_column
from comity.tables.cells import text_of
from comity.wording import setting

_SPAN_COLUMNS = ("spans", "span", "toxic_spans")
_DETAILS = ("start", "end", "form", "lemma", "class", "severity", "categories")
_OTHER_NAMES = {"trigger": "form", "begin": "start", "span_start": "start", "span_end": "end"}


class Mark(NamedTuple):
    """A span of post `post`. `sense` has what the annotator said of it."""

    post: int
    start: int
    end: int
    lemma: str = ""
    sense: Sense = Sense()


class Marked(NamedTuple):
    """A post may take several rows. `rows` has the first of each."""

    rows: list[int]
    marks: list[Mark]


def read_marks(table: Table, span_column: str | None = None) -> Marked | None:
    """From a column of lists of spans, or from a row for each span. None if there is neither."""
    columns = table.frame.to_dict()
    texts = columns.pop(table.text_column).fill_null("").to_list()
    named = {_OTHER_NAMES.get(name_of(name), name_of(name)): name for name in columns}

    def cells(name: str) -> pl.Series:
        return text_of(columns[name]).fill_null("")

    if span_column or named.keys() & _SPAN_COLUMNS:
        lists = cells(find_column(columns, span_column, _SPAN_COLUMNS, setting("span_column")))
        posts = list(range(len(texts)))
        spans: Iterator[Sequence[Mapping[str, str]]] = map(_spans_in, lists)
        marked = Marked(posts, [])
    elif named.keys() >= {"start", "end"} or "form" in named:
        details = {name: cells(named[name]) for name in _DETAILS if name in named}
        spans = ([row] for row in pl.DataFrame(details).iter_rows(named=True))
        items = cells(named["item"]) if "item" in named else [""] * len(texts)
        numbers: dict[tuple[str, str], int] = {}
        posts = [numbers.setdefault(key, len(numbers)) for key in zip(items, texts, strict=True)]
        marked = Marked(pl.Series(posts).arg_unique().to_list(), [])
    else:
        return None
    for row, (post, text) in enumerate(zip(posts, texts, strict=True), 1):
        with within(f"row {row:,}"):
            marked.marks.extend(filter(None, (_mark(post, text, span) for span in next(spans))))
    return marked if marked.marks else None


def _spans_in(cell: str) -> list[dict[str, str]]:
    """Pairs of offsets, objects with `start` and `end`, or every marked character's position."""
    try:
        try:
            items = json.loads(cell)
        except ValueError:  # As pandas writes a list.
            items = ast.literal_eval(cell.strip() or "[]")
        if all(type(item) is int for item in items):
            marked = set(items)
            starts = sorted(at for at in marked if at - 1 not in marked)
            ends = sorted(at + 1 for at in marked if at + 1 not in marked)
            items = list(zip(starts, ends, strict=True))
        spans = [
            item if isinstance(item, dict) else {"start": item[0], "end": item[1]} for item in items
        ]
        return [{k: str(v) for k, v in span.items() if v is not None} for span in spans]
    except (ValueError, TypeError, SyntaxError, IndexError, RecursionError, MemoryError):
        raise InputError(f"{cell[:40]!r} is no list of spans: write [[0, 4], [10, 15]]") from None


def _mark(post: int, text: str, span: Mapping[str, str]) -> Mark | None:
    start, end = (fields.whole(name, span.get(name, "")) for name in ("start", "end"))
    form = span.get("form", "").strip()
    if not form and start is None and end is None:
        return None
    if form:  # A spreadsheet's guard against formulas, or its line ends, may have moved it.
        found = fields.example_of(text, (start, end), form, "")
        start, end = found.start, found.end
    if start is None or end is None or not start <= min(end, len(text)):
        raise InputError(f"the span {start}-{end} is not within its text: count characters from 0")
    kind = unicodedata.normalize("NFKC", span.get("class", "")).strip(" .").lower()
    categories = fields.categories_in(fields.parted(span.get("categories", "")))
    categories += tuple(name for name in fields.categories_in([kind]) if name in CATEGORIES)
    severity = fields.number("severity", span.get("severity", ""))
    sense = Sense(kind=kind, categories=categories, severity=severity)
    return Mark(post, start, min(end, len(text)), span.get("lemma", "").strip(), sense)
