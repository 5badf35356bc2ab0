"""Items and their annotations as tables."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from comity.data.cells import is_true
from comity.data.ids import identifiers
from comity.data.roles import ANNOTATOR, ITEM, among
from comity.errors import InputError, within
from comity.review.annotation.items import MOST_ITEMS, Item, Rating
from comity.review.annotation.projects import MOST_PER_ITEM, Project
from comity.review.annotation.scheme import COLUMNS, UNUSABLE, Answer, Scheme, Span, parsed
from comity.tables import TableReader
from comity.tables.cells import check_lengths, text_of, to_column, to_json

Row = dict[str, Any]
_RATING_COLUMNS = ("senior", "label", "abusive", "spans")


def read_items(
    path: Path, scheme: Scheme, text_column: str | None = None, encoding: str | None = None
) -> list[Item]:
    """An item for each row that has a text. With a column of annotators, each row is a rating."""
    cells, texts = _cells(path, text_column, encoding)
    check_lengths(texts, path)
    roles = {"item": _item_columns(cells, texts), "annotator": ANNOTATOR.among(cells)}
    if roles["annotator"]:
        roles |= {name: among(cells, [name]) for name in (*_RATING_COLUMNS, *scheme.questions)}
    named = {role: cells.pop(names[0]) for role, names in roles.items() if names}
    for role, read in (("item", identifiers), ("senior", is_true)):
        if role in named:
            named[role] = read(named[role])
    found = []
    for place, row in enumerate(pl.DataFrame(named | {"text": texts}).iter_rows(named=True)):
        if row["text"].strip():
            with within(f"{path}, row {place + 1:,}"):
                ratings = list(_rating(row, scheme))
            extra = {name: column[place] for name, column in cells.items()}
            found.append(Item(row.get("item") or "", row["text"], extra, ratings))
    return found


def _cells(
    path: Path, text_column: str | None, encoding: str | None
) -> tuple[dict[str, pl.Series], pl.Series]:
    """The other columns and the texts, as strings that every database can store."""
    reader = TableReader(
        path, text_column=text_column, encoding=encoding, as_text=True, unguard=True, verbatim=False
    )
    parts, rows = [], 0
    for batch in reader:
        parts.append(pl.DataFrame({column.name: text_of(column) for column in batch.frame}))
        rows += batch.frame.height
        if rows > MOST_ITEMS * (MOST_PER_ITEM if ANNOTATOR.among(batch.frame.columns) else 1):
            raise InputError(f"A project holds {MOST_ITEMS:,} items at most: take a sample")
    table = pl.concat(parts, how="diagonal")
    cells = {column.name: column.str.replace_all("\0", "\ufffd") for column in table}
    return cells, cells.pop(reader.text_column).fill_null("")


def _item_columns(cells: dict[str, pl.Series], texts: pl.Series) -> list[str]:
    """Not a `post_id` that several texts share, which names the post that they stand under."""

    def names_one_text(name: str) -> bool:
        pairs = pl.DataFrame({"id": identifiers(cells[name]), "text": texts}).drop_nulls().unique()
        return not pairs["id"].is_duplicated().any()

    plain = among(cells, ("item", "id"))
    return [name for name in ITEM.among(cells) if name in plain or names_one_text(name)]


def _rating(row: Row, scheme: Scheme) -> Iterator[Rating]:
    if "annotator" in row and "label" not in row:
        raise InputError("there are annotators but no column called label: add it")
    if not (row.get("label") or "").strip():
        return
    if not (annotator := (row["annotator"] or "").strip()):
        raise InputError("the label has no annotator: fill one in")
    fields = {
        "label": row["label"],
        "choices": {name: _listed(row.get(name)) for name in scheme.questions},
        "spans": _listed(row.get("spans")),
    }
    answer = scheme.checked(parsed(Answer, fields, "the rating"), row["text"], whole=False)
    yield Rating(annotator[:100], answer, bool(row.get("senior")))


def _listed(cell: str | None) -> Any:
    """A JSON list, or names between commas, semicolons or bars."""
    if not (cell := (cell or "").strip()).startswith("["):
        return [name for name in re.split("[,;|]", cell) if name.strip()]
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        raise InputError(f'{cell[:40]!r} is no JSON list: write one as ["hate"]') from None


def labels(project: Project, items: Sequence[Item]) -> pl.DataFrame:
    """The corpus: each item that has a final label, unless that is foreign or meaningless."""
    rows = [
        with_extra(_row(project.scheme, item, deciding), item)
        for item in items
        if (deciding := _usable(project, item))
    ]
    return _frame(rows, ["item", "text", "label", "abusive", *project.scheme.questions, "spans"])


def ratings(project: Project, items: Sequence[Item]) -> pl.DataFrame:
    """Everything, as it can be imported: a row for each rating, or for an item that has none."""
    rows = []
    for item in items:
        given = [
            {"annotator": each.annotator, "senior": int(each.senior)}
            | _row(project.scheme, item, [each])
            for each in item.ratings
        ]
        rows += [with_extra(row, item) for row in given or [{"item": item.name, "text": item.text}]]
    return _frame(rows, [*COLUMNS[:-1], *project.scheme.questions, "spans"])


def spans(project: Project, items: Sequence[Item]) -> pl.DataFrame:
    """The corpus with a row for each span, or for an item that has none."""
    rows = []
    for item in items:
        if deciding := _usable(project, item):
            marked = [
                {"annotator": each.annotator, **span.model_dump()}
                for each in deciding
                for span in each.answer.spans
            ]
            row = _row(project.scheme, item, deciding)
            rows += [
                {name: row[name] for name in COLUMNS[:-1] if name in row} | own
                for own in marked or [{}]
            ]
    fields = [field.alias or name for name, field in Span.model_fields.items()]
    return _frame(rows, ["item", "annotator", "text", "label", "abusive", *fields])


TABLES: dict[str, Callable[[Project, Sequence[Item]], pl.DataFrame]] = {
    "labels": labels,
    "ratings": ratings,
    "spans": spans,
}


def _usable(project: Project, item: Item) -> Sequence[Rating]:
    return [each for each in item.deciding(project.per_item) if each.answer.label not in UNUSABLE]


def _row(scheme: Scheme, item: Item, alike: Sequence[Rating]) -> Row:
    answer = alike[0].answer
    chosen = {name: answer.choices.get(name, []) for name in scheme.questions}
    return {
        "item": item.name,
        "text": item.text,
        "label": answer.label,
        "abusive": None if answer.label in UNUSABLE else int(scheme.is_abusive(answer.label)),
        **{
            name: to_json(own) if scheme.questions[name].several else next(iter(own), None)
            for name, own in chosen.items()
        },
        "spans": to_json([span.model_dump() for each in alike for span in each.answer.spans]),
    }


def with_extra(row: Row, item: Item, reserved: Sequence[str] = COLUMNS) -> Row:
    """A column of the source that has one of the export's names gets `source_` before it."""
    clashing = among(item.extra, [*reserved, *row])
    return row | {"source_" * (name in clashing) + name: cell for name, cell in item.extra.items()}


def _frame(rows: list[Row], first: list[str]) -> pl.DataFrame:
    names = dict.fromkeys([*first, *(name for row in rows for name in row)])
    return pl.DataFrame({name: to_column([row.get(name) for row in rows], False) for name in names})
