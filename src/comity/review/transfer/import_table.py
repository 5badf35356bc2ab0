"""Reading a table of items, and any decisions on them, in little memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from comity.data import roles
from comity.data.cells import trimmed
from comity.data.ids import accounts, identifiers
from comity.data.values import NO, YES, key_of, plainly_clean, read_values
from comity.errors import InputError, within
from comity.review.moderation.intake import (
    LONGEST_CONTEXT,
    LONGEST_ID,
    LONGEST_URL,
    WEB_ADDRESS,
    text_id,
)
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
    roles.URL,
)
_TITLES = {
    **{"text": "Texts", "id": "Ids", "author": "Authors", "time": "Times"},
    **{"parent": "Ids replied to", "thread": "Threads", "url": "Links", "label": "Decisions"},
}
_LIMITS = {"text": MAX_TEXT_BYTES, "post_id": LONGEST_ID, "author": LONGEST_ID}
_ABUSIVE = {YES, "abusive", "toxic", "offensive", "rejected", "removed"}
_FINE = {NO, "approved", "kept"}
_UNDECIDED = {
    *("maybe", "pending", "unsure", "not sure", "unclear", "uncertain", "undecided", "unknown"),
    *("skip", "skipped", "review", "in review", "needs review", "unreviewed", "not reviewed"),
    *("open", "waiting", "on hold", "escalated", "tbd", "todo", "?", "-"),
}
_BASES = (("typed_author", "time"), ("time",), ("typed_author",), ())  # What ids are made from.
_MAYBE_NAMES = ["NA", "N/A"]  # Stored as authors, so that whoever is called so can be erased.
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
        self._basis: Sequence[str] = _BASES[0]
        reader = _reader(path, layout)
        columns: dict[str, object] = {}
        for batch in reader:
            spool.append({}, [pl.DataFrame([*map(text_of, batch.frame)])])
            columns |= batch.frame.schema
        self._is_export = {"decided_by", "decided_at"} <= columns.keys()  # Then no id is a blank.
        self.notes = [note[0].upper() + note[1:] for note in reader.skipped]
        with within(path):
            self._names = _locate(list(columns), reader.text_column, layout)
            used = (f"{role} from {name!r}" for role, name in self._names.items() if name)
            self.notes.append(f"Read {', '.join(used)}")
            flags = [name for label in labels if (name := f"decided_{label}") in columns]
            self._whole = self._read_whole(flags)
        self.rows = int(self._whole["has_text"].sum())
        if not self.rows:
            raise InputError(f"{path}: no row has a text; check the export that made it")
        if blank := self._whole.height - self.rows:
            self.notes.append(f"Left out {counted(blank, 'row')} with no text")
        if not self._names["label"] and "label" in map(str.lower, columns):
            self.notes.append(
                f"If the column 'label' holds decisions, name it with {setting('label_column')}"
            )

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return self._frames(self._basis)

    def keep_earlier_ids(self, are_stored: Callable[[pl.DataFrame], bool]) -> None:
        """If all rows were stored before their authors or times were named, they keep those ids."""
        if not self._names["id"] and (self._names["author"] or self._names["time"]):
            fitting = (basis for basis in _BASES if all(map(are_stored, self._frames(basis))))
            self._basis = next(fitting, self._basis)

    def _frames(self, basis: Sequence[str]) -> Iterator[pl.DataFrame]:
        content = ["same" if "typed_author" in basis else "same_text", *{"time"} & {*basis}]
        whole = self._whole.with_columns(same=pl.int_range(pl.len()).over(content))
        for start, cells in self._batches():
            frame = self._items(cells).hstack(whole.slice(start, cells.height))
            yield _with_ids(frame.filter("has_text"), basis)

    def _batches(self) -> Iterator[tuple[int, pl.DataFrame]]:
        start = 0
        for _, (cells,) in self._spool.records():
            yield start, cells
            start += cells.height

    def _items(self, cells: pl.DataFrame) -> pl.DataFrame:
        def column(role: str) -> pl.Series:
            return _column(cells, self._names[role])

        def ids(role: str, read: Callable[[pl.Series], pl.Series] = identifiers) -> pl.Series:
            return self._layout.id_prefix + read(column(role))

        author = column("author")  # It is stored as the platform spells it.
        profiles = author.str.starts_with("{").fill_null(False)
        author, parent = accounts(author).zip_with(profiles, author), identifiers(column("parent"))
        if not column("id").str.contains(_REDDIT_KIND).any():
            parent = parent.str.replace(_REDDIT_KIND, "")
        nobody = accounts(author).is_null() & ~author.is_in(_MAYBE_NAMES).fill_null(False)
        url = column("url")
        is_link = url.str.contains(WEB_ADDRESS) & (url.str.len_chars() <= LONGEST_URL)
        return pl.select(
            post_id=ids("id", trimmed if self._is_export else identifiers),
            text=cells.to_dict().get(self._names["text"] or ""),
            author=author.set(nobody, None),
            typed_author=column("author"),
            parent_id=self._layout.id_prefix + parent,
            thread_id=ids("thread"),
            context=column("parent_text").str.head(LONGEST_CONTEXT),
            who=_column(cells, "decided_by"),
            url=pl.when(is_link).then(url),
            edited=None,
            policy=None,
            given_language=None,
        ).cast(pl.String)

    def _read_whole(self, flags: list[str]) -> pl.DataFrame:
        time, label = self._names["time"] or "", self._names["label"] or ""
        wanted, parts, marks = {time, label, "decided_at", *flags} - {""}, [], []
        unlinked = 0
        for start, cells in self._batches():
            frame = self._items(cells)
            unlinked += _column(cells, self._names["url"]).count() - frame["url"].count()
            for name, limit in _LIMITS.items():
                if len(over := (frame[name].str.len_bytes() > limit).arg_true()):
                    row = start + over[0] + 1
                    raise InputError(f"the {name} in row {row:,} is over {limit:,} bytes: cut it")
            marks.append(
                frame.select(
                    has_text=_HAS_TEXT,
                    same=pl.struct("text", "typed_author").hash(),
                    same_text=pl.col("text").hash(),
                    id=pl.when(pl.col("post_id").is_not_null()).then(pl.col("post_id").hash()),
                )
            )
            # The sum makes a copy, where a view would keep the whole batch in memory.
            parts.append(pl.DataFrame({name: _column(cells, name) + "" for name in wanted}))
        if unlinked:
            self.notes.append(f"Left out {counted(unlinked, 'link')} with no whole web address")
        whole = pl.concat(parts).to_dict()
        self._check_ids(pl.concat(marks))
        return (
            pl.concat(marks)
            .drop("id")
            .with_columns(
                time=self._seconds(whole[time]) if time else None,
                decided_at=self._seconds(whole["decided_at"]),
                abusive=_is_abusive(whole[label], self._layout.positive) if label else None,
                **{name: _is_abusive(whole[name], ()) for name in flags},
            )
        )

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


def preview(path: Path, layout: Layout) -> list[str]:
    """How the file would be read, in sentences, going by its first rows."""
    reader = _reader(path, layout)
    cells = next((batch.frame for batch in reader), pl.DataFrame())
    with within(path):
        names = _locate(cells.columns, reader.text_column, layout)
    told = [
        f"{_TITLES[role]}: {repr(name) if name else 'none'}"
        for role, name in names.items()
        if role in _TITLES
    ]
    if unused := [name for name in cells.columns if name not in names.values()]:
        told.append(f"Columns that have no part: {listed(unused)}")
    if names["label"] and layout.positive:
        values = read_values(text_of(cells.to_dict()[names["label"]])).names
        fine = values.keys() - map(key_of, layout.positive) - _UNDECIDED
        told.append(f"Counted as fine: {listed(values[key] for key in sorted(fine)) or 'nothing'}")
    return told


def _reader(path: Path, layout: Layout) -> TableReader:
    return TableReader(
        path,
        text_column=layout.text_column,
        encoding=layout.encoding,
        sheet=layout.sheet,
        as_text=True,
        unguard=True,
        verbatim=False,
    )


def _locate(columns: list[str], text_column: str, layout: Layout) -> dict[str, str | None]:
    given = {role: name for role in _ROLES if (name := layout.columns.get(role.name))}
    found = roles.locate(columns, _ROLES, given)
    return {"text": text_column} | {role.name: found.get(role) for role in _ROLES}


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
    undecided = _UNDECIDED - abusive
    rows = [
        None if keys is None or (keys and keys <= undecided) else bool(keys & abusive)
        for keys in values.rows
    ]
    return pl.Series(rows, dtype=pl.Boolean)


def _with_ids(frame: pl.DataFrame, basis: Sequence[str]) -> pl.DataFrame:
    """A row without an id gets one from its content, so that reading it twice stores it once.

    `same` counts the earlier rows with that content.
    """
    if not frame["post_id"].has_nulls():
        return frame
    details = (pl.col(name) if name in basis else pl.lit(None).alias(name) for name in _BASES[0])
    rows = frame.select("post_id", "text", *details, "same").iter_rows()
    return frame.with_columns(post_id=pl.Series(given or text_id(*rest) for given, *rest in rows))
