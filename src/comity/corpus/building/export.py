"""Read a raw export in batches, and keep of it only what a corpus may hold."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import polars as pl

from comity.corpus.building.recipe import Recipe
from comity.data.cells import is_true
from comity.data.ids import accounts, identifiers
from comity.data.roles import AUTHOR, IS_REPOST, ITEM, LABEL, LANGUAGE, TIME, among, is_id
from comity.errors import InputError, within
from comity.tables import TableReader, find_column
from comity.tables.cells import text_of
from comity.text.personal import Pseudonyms
from comity.wording import listed, setting

BATCH = 20_000
TEXT, REPOST = "comity: text", "comity: repost"
_SPLIT_HANDLE = r"@<span>([\w.@-]+)</span>"  # Mastodon's, which masking would not see as one.
_REDDIT_KIND = "^t[13]_"  # Its replies name the comment `abc` as `t1_abc`.


class RawExport:
    """The first file settles what each column is. Any column that is not known is left out."""

    def __init__(self, paths: Sequence[Path], recipe: Recipe) -> None:
        self._readers = [
            TableReader(
                path,
                text_column=recipe.text_column,
                encoding=recipe.encoding,
                as_text=True,
                unguard=True,
                verbatim=False,
            )
            for path in paths
        ]
        self._recipe = recipe
        self._seen: dict[str, None] = {}
        self.text = ""
        self.author: str | None = None
        self.language: str | None = None
        self.ids: dict[str, None] = {}
        self.plain: dict[str, None] = {}
        self.fraction_read = 0.0

    def __iter__(self) -> Iterator[pl.DataFrame]:
        for place, reader in enumerate(self._readers):
            for batch in reader:
                cells = batch.frame.to_dict()
                if self.author and self.author not in cells:  # Each file may have its own name.
                    for name in AUTHOR.among(cells)[:1]:
                        cells[self.author] = cells.pop(name).alias(self.author)
                with within(reader.path):
                    self._take_in(list(cells), reader.text_column)
                reposts = [is_true(cells[name]) for name in IS_REPOST.among(cells)]
                frame = pl.DataFrame(
                    [
                        reader.texts(batch)
                        .fill_null("")
                        .alias(TEXT)
                        .str.replace_all(_SPLIT_HANDLE, "@$1"),
                        *(self._ids_in(cells[name]) for name in self.ids if name in cells),
                        *(text_of(cells[name]) for name in self.plain if name in cells),
                    ]
                ).with_columns(pl.any_horizontal(False, *reposts).alias(REPOST))
                self.fraction_read = (place + reader.fraction_read) / len(self._readers)
                yield from frame.iter_slices(BATCH) if frame.height else [frame]

    def _names_people(self, column: str) -> bool:
        return column == self.author or bool(re.search("(?i)user|author|account|sender", column))

    def _ids_in(self, column: pl.Series) -> pl.Series:
        return (accounts if self._names_people(column.name) else identifiers)(column)

    def _take_in(self, names: list[str], text: str) -> None:
        recipe = self._recipe
        if not self.text:
            self.text = text
            self.author = AUTHOR.find(names, recipe.author_column)
            self.language = recipe.language_column and LANGUAGE.find(names, recipe.language_column)
            time = TIME.find(names, recipe.time_column)
            kept = [
                find_column(names, name, (), setting("keep_column")) for name in recipe.keep_column
            ]
            self.plain = dict.fromkeys(filter(None, [time, self.language, *kept]))
            if text in (self.author, time, self.language):
                raise InputError(f"{text!r} holds the texts: name another column")
        others = [name for name in names if name not in (text, self.text)]
        ids = [self.author, *ITEM.among(others), *filter(is_id, others)]
        self._seen |= dict.fromkeys(self.text if name == text else name for name in names)
        self.ids |= {name: None for name in ids if name and name not in self.plain}
        self.plain |= dict.fromkeys(LABEL.among(others) + LANGUAGE.among(others))
        self.plain = {name: None for name in self.plain if name not in (*self.ids, self.text)}
        if self.author and self.author not in self.ids:
            raise InputError(
                f"{self.author!r} names the authors, who always get pseudonyms: omit it"
            )

    def pseudonymised(self, frame: pl.DataFrame, pseudonyms: Pseudonyms) -> pl.DataFrame:
        """The corpus's columns in the export's order, after an id if none tells rows apart."""
        for name in self.ids.keys() & frame.columns:
            of_person = self._names_people(name)
            ids = frame[name] if of_person else frame[name].str.replace(_REDDIT_KIND, "")
            frame = frame.with_columns(_renamed(ids, pseudonyms, "u" if of_person else "p"))
        frame = frame.rename({TEXT: self.text})
        kept = frame[[name for name in self._seen if name in frame.columns]]
        holder = (self.author or "").partition(".")[0]  # The pseudonym stands for the whole object.
        if self.author in kept.columns and AUTHOR.among([holder]) and holder not in kept.columns:
            kept = kept.rename({self.author: holder})
        own = [kept.get_column(name) for name in ITEM.among(kept.columns)]
        if own and own[0].drop_nulls().n_unique() == kept.height:
            return kept
        free = [name for name in ("id", "item") if not among(kept.columns, [name])]
        ids = _renamed(frame[self.text], pseudonyms, "p")
        return kept.insert_column(0, ids.alias(free[0])) if free else kept

    @property
    def notes(self) -> list[str]:
        notes = [f"{reader.path}: {note}" for reader in self._readers for note in reader.notes]
        if unknown := [
            name for name in self._seen if name not in {*self.ids, *self.plain, self.text}
        ]:
            notes.append(
                f"left out {listed(unknown)}, which may hold personal data; "
                f"{setting('keep_column')} keeps one"
            )
        return notes


def _renamed(ids: pl.Series, pseudonyms: Pseudonyms, prefix: str) -> pl.Series:
    return ids.map_elements(partial(pseudonyms, prefix=prefix), pl.String)
