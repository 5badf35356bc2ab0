"""Reading a table of items, and any decisions on them, in little memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from comity.data import roles
from comity.data.ids import accounts, identifiers
from comity.data.values import NO, YES, key_of, plainly_clean, read_values
from comity.errors import InputError, within
from comity.review.moderation.intake import LONGEST_CONTEXT, LONGEST_ID, text_id
from comity.tables import TableReader
from comity.tables.cells import text_of
from comity.tables.spool import Spool
from comity.tables.times import parse_times
from comity.types import MAX_TEXT_BYTES
from comity.wording import counted, listed, setting

_ROLES = (
    roles.ID,
    roles.AUTHOR,
    roles.TIME,
    roles.PARENT,
    roles.THREAD,
    roles.DECISION,
    roles.PARENT_TEXT,
)
_LIMITS = {"text": MAX_TEXT_BYTES, "post_id": LONGEST_ID, "author": LONGEST_ID}
_ABUSIVE = {YES, "abusive", "toxic", "offensive", "rejected", "removed"}
_FINE = {NO, "approved", "kept"}
_REDDIT_KIND = "^t[13]_"  # Its replies name the comment `abc` as `t1_abc`.
_HAS_TEXT = (pl.col("text").str.strip_chars() != "").fill_null(False)


@dataclass(frozen=True)
class Layout:
    """How to read a file. `columns` has, by role, the names that are unusual."""

    text_column: str | None = None
    columns: dict[str, str | None] = field(default_factory=dict)
    positive: Sequence[str] = ()
    id_prefix: str = ""
    encoding: str | None = None
    sheet: str | None = None
    day_first: bool | None = None


class ImportTable:
    """A file that has been checked to its end. Its rows wait in `spool`, and come in batches.

    Only times and decisions are in memory, because what one means depends on its whole column.
    A batch has the fields of `NewItem`, and `abusive`, `who`, `decided_at` and `decided_LABEL`.
    """

    def __init__(self, path: Path, layout: Layout, labels: Sequence[str], spool: Spool) -> None:
        self._layout, self._spool = layout, spool
        reader = TableReader(
            path,
            text_column=layout.text_column,
            encoding=layout.encoding,
            sheet=layout.sheet,
            as_text=True,
            unguard=True,
            verbatim=False,
        )
        columns: dict[str, object] = {}
        for batch in reader:
            spool.append({}, [pl.DataFrame([*map(text_of, batch.frame)])])
            columns |= batch.frame.schema
        self.notes = [note[0].upper() + note[1:] for note in reader.skipped]
        with within(path):
            given = {role: name for role in _ROLES if (name := layout.columns.get(role.name))}
            found = roles.locate(list(columns), _ROLES, given)
            named = {role.name: found.get(role) for role in _ROLES}
            self._names = {"text": reader.text_column, **named}
            used = (f"{role} from {name!r}" for role, name in self._names.items() if name)
            self.notes.append(f"Read {', '.join(used)}")
            flags = [name for label in labels if (name := f"decided_{label}") in columns]
            self._whole = self._read_whole(flags)
        self.rows = int(self._whole["has_text"].sum())
        if not self.rows:
            raise InputError(f"{path}: no row has a text; check the export that made it")
        if blank := self._whole.height - self.rows:
            self.notes.append(f"Left out {counted(blank, 'row')} with no text")
        if not named["label"] and "label" in map(str.lower, columns):
            self.notes.append(
                f"If the column 'label' holds decisions, name it with {setting('label_column')}"
            )

    def __iter__(self) -> Iterator[pl.DataFrame]:
        for start, cells in self._batches():
            frame = self._items(cells).hstack(self._whole.slice(start, cells.height))
            yield _with_ids(frame.filter("has_text"))

    def _batches(self) -> Iterator[tuple[int, pl.DataFrame]]:
        start = 0
        for _, (cells,) in self._spool.records():
            yield start, cells
            start += cells.height

    def _items(self, cells: pl.DataFrame) -> pl.DataFrame:
        def column(role: str) -> pl.Series:
            return _column(cells, self._names[role])

        def ids(role: str) -> pl.Series:
            return self._layout.id_prefix + identifiers(column(role))

        author = column("author")  # It is stored as the platform spells it.
        profiles = author.str.starts_with("{").fill_null(False)
        author, parent = accounts(author).zip_with(profiles, author), identifiers(column("parent"))
        if not column("id").str.contains(_REDDIT_KIND).any():
            parent = parent.str.replace(_REDDIT_KIND, "")
        return pl.select(
            post_id=ids("id"),
            text=cells.to_dict().get(self._names["text"] or ""),
            author=author.set(accounts(author).is_null(), None),
            typed_author=column("author"),
            parent_id=self._layout.id_prefix + parent,
            thread_id=ids("thread"),
            context=column("parent_text").str.head(LONGEST_CONTEXT),
            who=_column(cells, "decided_by"),
        ).cast(pl.String)

    def _read_whole(self, flags: list[str]) -> pl.DataFrame:
        time, label = self._names["time"] or "", self._names["label"] or ""
        wanted, parts, marks = {time, label, "decided_at", *flags} - {""}, [], []
        for start, cells in self._batches():
            frame = self._items(cells)
            for name, limit in _LIMITS.items():
                if len(over := (frame[name].str.len_bytes() > limit).arg_true()):
                    row = start + over[0] + 1
                    raise InputError(f"the {name} in row {row:,} is over {limit:,} bytes: cut it")
            marks.append(
                frame.select(
                    has_text=_HAS_TEXT,
                    same=pl.struct("text", "typed_author").hash(),
                    id=pl.when(pl.col("post_id").is_not_null()).then(pl.col("post_id").hash()),
                )
            )
            # The sum makes a copy, where a view would keep the whole batch in memory.
            parts.append(pl.DataFrame({name: _column(cells, name) + "" for name in wanted}))
        whole = pl.concat(parts).to_dict()
        self._check_ids(pl.concat(marks))
        frame = (
            pl.concat(marks)
            .drop("id")
            .with_columns(
                time=self._seconds(whole[time]) if time else None,
                decided_at=self._seconds(whole["decided_at"]),
                abusive=_is_abusive(whole[label], self._layout.positive) if label else None,
                **{name: _is_abusive(whole[name], ()) for name in flags},
            )
        )
        return frame.with_columns(same=pl.int_range(pl.len()).over("same", "time"))

    def _check_ids(self, marks: pl.DataFrame) -> None:
        """A row may be repeated, but two comments with one id cannot both be stored."""
        rows = marks.with_row_index("row", 1).filter("has_text", pl.col("id").is_not_null())
        shared = rows.unique(["id", "same"], keep="first", maintain_order=True)
        shared = shared.filter(pl.col("id").is_duplicated())
        if shared.height:
            first, second, *_ = shared.filter(pl.col("id") == pl.first("id"))["row"]
            raise InputError(
                f"rows {first:,} and {second:,} are different comments with the same "
                f"{self._names['id']!r}; name a column that tells them apart with "
                f"{roles.ID.option}, or rename this one to have ids made"
            )

    def _seconds(self, cells: pl.Series) -> pl.Series | None:
        if not cells.count():
            return None
        times = parse_times(cells, self._layout.day_first)
        if times.elapsed:
            self.notes.append(f"The column {cells.name!r} holds no dates, and was left out")
            return None
        if times.unreadable:
            unread = counted(times.unreadable, "time")
            self.notes.append(f"{unread} in {cells.name!r} could not be read")
        return times.values.dt.epoch("us") / 1e6


def _column(cells: pl.DataFrame, name: str | None) -> pl.Series:
    if name is None or name not in cells.columns:
        return pl.repeat(None, cells.height, dtype=pl.String, eager=True)
    return cells.to_dict()[name].str.strip_chars().replace("", None)


def _is_abusive(column: pl.Series, positive: Sequence[str]) -> pl.Series:
    values = read_values(column)
    abusive = set(map(key_of, positive)) or _ABUSIVE
    if positive and not abusive <= values.names.keys():
        raise InputError(f"{values}, and not {listed(positive)}: check {setting('positive')}")
    if not positive and values.names.keys() - abusive - _FINE - set(plainly_clean(values.names)):
        raise InputError(f"{values}: say which of them mean abusive with {setting('positive')}")
    rows = [None if keys is None else bool(keys & abusive) for keys in values.rows]
    return pl.Series(rows, dtype=pl.Boolean)


def _with_ids(frame: pl.DataFrame) -> pl.DataFrame:
    """A row without an id gets one from its content, so that reading it twice stores it once.

    `same` counts the earlier rows with that content.
    """
    if not frame["post_id"].has_nulls():
        return frame
    rows = frame.select("post_id", "text", "typed_author", "time", "same").iter_rows()
    return frame.with_columns(post_id=pl.Series(given or text_id(*rest) for given, *rest in rows))
