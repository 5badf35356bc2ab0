"""Read ratings: one row a rating, or one column an annotator."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import polars as pl

from comity.data.cells import is_true, trimmed
from comity.data.roles import ANNOTATOR, ITEM, LABEL, LANGUAGE, TEXT, TIME, Role, among, is_id
from comity.data.values import key_of, read_values
from comity.errors import InputError, within
from comity.tables import find_column, read_table
from comity.tables.cells import text_of
from comity.wording import counted, listed, setting

Repeats = Literal["last", "first", "drop"]
_UNIT = Role(
    "item",
    (*"item item_id unit unit_id task_id text_id doc_id".split(), *ITEM.usual, "task", "index"),
)
_RATING = Role("label", (*"label labels rating annotation code answer score".split(), *LABEL.usual))
_NUMBERED = re.compile(r"(?i)(annotator|rater|coder|worker|judge|labell?er|label|rating)[\W_]*\w")
_NO_RATINGS = (*TEXT.usual, *TIME.usual, *LANGUAGE.usual, *_RATING.usual, "source")
_NO_ANNOTATOR = re.compile(
    r"(?i)^unnamed:|^\W*(notes?|remarks?)\W*$|senior|majority|consensus|adjudicat"
    r"|(^|[\W_])(final|gold)([\W_]|$)"
)
_MISSING = [".", "*"]
MOST_LABELS = 1000


@dataclass(frozen=True)
class Ratings:
    """`frame` has one `label`, a list of categories, for each `item` and `annotator`."""

    frame: pl.DataFrame
    texts: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Layout:
    """Each field is the option of `comity corpus agreement` of the same name."""

    item_column: str | None = None
    annotator_column: list[str] = field(default_factory=list)
    label_column: str | None = None
    text_column: str | None = None
    separator: str | None = None
    repeats: Repeats = "last"
    encoding: str | None = None


def read_ratings(path: Path, layout: Layout) -> Ratings:
    given = filter(None, [layout.item_column, layout.label_column, *layout.annotator_column])
    table = read_table(
        path, text_column=(*given, *_UNIT.usual, *ANNOTATOR.usual), encoding=layout.encoding
    )
    cells, notes = table.frame.to_dict(), list(table.notes)
    with within(path):
        if table.frame.is_empty():
            raise InputError("no row has a label: add some ratings")
        item = _UNIT.find(cells, layout.item_column)
        text = TEXT.find(cells, layout.text_column)
        others = {name: column for name, column in cells.items() if name not in (item, text)}
        if len(layout.annotator_column) == 1 or (
            not layout.annotator_column and (layout.label_column or ANNOTATOR.among(others))
        ):
            if not layout.item_column and among([item or ""], ["id"]):
                # An id that never repeats is the rating's own.
                named = [*_UNIT.among(cells), *filter(None, [text])]
                item = next((name for name in named if cells[name].is_duplicated().any()), item)
            items = _names(cells[_UNIT.require(cells, item or text)])
            rows = _one_row_a_rating(items, others, layout)
            if "senior" in others and (settling := is_true(others["senior"])).any():
                notes.append(f"left out {counted(int(settling.sum()), 'rating')} by a senior")
                rows = rows.filter(~settling)
        else:
            numbers = pl.int_range(1, table.frame.height + 1, eager=True)
            items = _names(cells[item] if item else numbers)
            rows = _one_column_an_annotator(items, others, layout, notes)
        frame = _without_repeats(_labelled(rows, layout.separator, notes), layout.repeats, notes)
    texts = dict(zip(items, text_of(cells[text]).fill_null(""), strict=True)) if text else {}
    return Ratings(frame, texts, [f"{path}: {note}" for note in notes])


def _names(column: pl.Series) -> pl.Series:
    return trimmed(text_of(column).str.normalize("NFKC"))


def _one_row_a_rating(
    items: pl.Series, cells: dict[str, pl.Series], layout: Layout
) -> pl.DataFrame:
    wanted = next(iter(layout.annotator_column), None)
    annotator = find_column(cells, wanted, ANNOTATOR.usual, ANNOTATOR.option)
    labels = text_of(cells[_RATING.require(cells, layout.label_column)])
    rows = pl.DataFrame({"item": items, "annotator": _names(cells[annotator]), "label": labels})
    name = pl.col("annotator")  # "ana" and "Ana." are one person.
    return rows.with_columns(name.first().over(name.str.to_lowercase().str.strip_chars_end(".")))


def _one_column_an_annotator(
    items: pl.Series, cells: dict[str, pl.Series], layout: Layout, notes: list[str]
) -> pl.DataFrame:
    names = [ANNOTATOR.require(cells, name) for name in layout.annotator_column]
    if not names:
        unused = among(cells, _NO_RATINGS)
        names = [name for name in cells if name.strip() and name not in unused]
        names = [name for name in names if not _NO_ANNOTATOR.search(name)]
        numbered = list(filter(_NUMBERED.match, names))
        names = numbered if len(numbered) > 1 else [n for n in names if not is_id(n)]
        notes.append(
            f"took {listed(names)} for annotators; {setting('annotator_column')} names others"
        )
    looks_long = not layout.annotator_column and 2 * items.n_unique() <= len(items)
    if len(set(names)) < 2 or (looks_long and _RATING.among(cells)):
        raise InputError(
            "found no ratings: give the columns item, annotator and label, "
            "or name the annotators' column, or the column of each, "
            f"with {setting('annotator_column')}"
        )
    seen = {
        name: set(map(key_of, text_of(cells[name]).drop_nulls().unique())) - {""} for name in names
    }
    users = Counter(key for keys in seen.values() for key in keys)
    repeated = any(f"{name}_2" in names for name in names)
    if repeated and {key_of(name.removesuffix("_2")) for name in names} & users.keys():
        raise InputError("the first row holds ratings: put a row of column names above it")
    for name in [] if layout.annotator_column else names:
        alone = seen[name] and all(users[key] == 1 for key in seen[name])
        if alone and (len(seen[name]) > 5 or max(users.values()) > 1):
            raise InputError(
                f"the column {name!r} shares no label with the others: "
                f"name it with {setting('item_column')}, "
                f"or name each annotator's column with {setting('annotator_column')}"
            )
    return pl.concat(
        pl.DataFrame({"item": items, "annotator": name.strip(), "label": text_of(cells[name])})
        for name in dict.fromkeys(names)
    )


def _labelled(rows: pl.DataFrame, separator: str | None, notes: list[str]) -> pl.DataFrame:
    """The rows that have a label, in its commonest spelling."""
    cells = rows["label"].str.strip_chars().replace(_MISSING, None)
    if separator:
        cells = cells.replace("", None).str.split(separator)
    values = read_values(cells)
    kinds = {keys: place for place, keys in enumerate(set(values.rows))}
    if len(kinds) > MOST_LABELS:
        raise InputError(
            f"{values}, over {MOST_LABELS:,} labels: round them, or name other columns"
        )
    spelled = [
        keys if keys is None else sorted(map(values.names.__getitem__, keys)) for keys in kinds
    ]
    labels = pl.Series(spelled, dtype=pl.List(pl.String)).gather(
        [kinds[row] for row in values.rows]
    )
    rated = rows.with_columns(label=labels).drop_nulls("label")
    if rated.is_empty():
        raise InputError(
            f"no row has a label: fill some in, or name another {setting('label_column')}"
        )
    if unnamed := rated.height - rated.drop_nulls().height:
        raise InputError(f"{counted(unnamed, 'rating')} with no item or no annotator: fill them in")
    if "na" in values.names:
        notes.append("counted NA as a label; blank it if it means no rating")
    if blank := rows.height - rated.height:
        notes.append(f"counted {counted(blank, 'blank label')} as missing")
    return rated


def _without_repeats(rows: pl.DataFrame, repeats: Repeats, notes: list[str]) -> pl.DataFrame:
    """Nobody may agree with themselves, so each annotator keeps one rating of an item."""
    pair = ["item", "annotator"]
    distinct = rows.unique(maintain_order=True)
    if same := rows.height - distinct.height:
        notes.append(f"left out {counted(same, 'rating')} that an annotator gave again")
    changed = distinct.select(pair).filter(distinct.select(pair).is_duplicated()).n_unique()
    if changed:
        action = "left those out" if repeats == "drop" else f"kept the {repeats}"
        notes.append(
            f"an annotator gave one item different labels {counted(changed, 'time')}; "
            f"{action}, which {setting('repeats')} changes"
        )
    if repeats != "drop":
        return rows.unique(pair, keep=repeats, maintain_order=True)
    if (kept := distinct.unique(pair, keep="none", maintain_order=True)).is_empty():
        raise InputError(f"every rating was changed later: give {setting('repeats', 'last')}")
    return kept
