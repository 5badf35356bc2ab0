"""From a labelled or annotated table to a lexicon."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from comity.arrays import Floats
from comity.data.labelled import LABEL_COLUMNS, LANGUAGE_COLUMNS, VERDICT_COLUMNS
from comity.data.scheme import choose_scheme
from comity.data.values import key_of, read_values
from comity.detect.language import commonest_language
from comity.errors import InputError, within
from comity.lexicon.entries import Entry, check_language
from comity.lexicon.formats.fields import Notify
from comity.lexicon.induction.induce import induce
from comity.lexicon.induction.marks import Marked, read_marks
from comity.tables import Table, find_column, read_table
from comity.tables.cells import text_of
from comity.types import MAX_TEXT_BYTES, FilePath
from comity.wording import counted


def induce_from_table(
    path: FilePath,
    *,
    text_column: str | None = None,
    label_column: Sequence[str] = (),
    positive: Sequence[str] = (),
    clean: str | None = None,
    span_column: str | None = None,
    spans: bool = True,
    encoding: str | None = None,
    language: str | None = None,
    reference: FilePath | None = None,
    notify: Notify = lambda note: None,
    min_count: int | None = None,
    limit: int | None = None,
    examples: int = 3,
) -> list[Entry]:
    """A table with spans needs no labels: a post is then abusive if it has a span."""
    check_language(language or "")
    table = read_table(path, text_column=text_column, encoding=encoding)
    background = None if reference is None else _texts_of(reference, table.text_column, encoding)
    cells = table.frame.to_dict()[table.text_column].fill_null("")
    notes = list(table.notes)
    with within(path):
        if len(long := (cells.str.len_bytes() > MAX_TEXT_BYTES).arg_true()):
            raise InputError(f"the text of row {long[0] + 1:,} is over 1 MB: cut it or remove it")
        rows, marks = _marks(table, span_column, spans)
        labels = _labels(table, label_column, positive, clean, bool(marks), notes)[rows]
        marked = np.isin(np.arange(len(rows)), [mark.post for mark in marks])
        abusive = np.where(np.isnan(labels), marked, labels == 1)
        kept = ~np.isnan(labels) | bool(marks)
        if not kept.all():
            notes.append(f"left out {counted(int((~kept).sum()), 'row')} with a blank label")
        texts = cells.gather(rows).filter(kept).to_list()
        if language is None:
            language = _language_in(table) or commonest_language(texts)
            notes.append(f"took the language to be {language or 'unknown'}; --language names it")
        entries = induce(
            texts,
            abusive[kept],
            marks if spans else (),
            language=language,
            reference=background,
            min_count=min_count,
            limit=limit,
            examples=examples,
        )
        if not entries:
            raise InputError("no word stands out in the abusive posts: add posts, or mark spans")
    notes.append(
        f"entries proposed by {'spans' if marks and spans else 'keyness'}: {len(entries):,}"
    )
    for note in notes:
        notify(f"{path}: {note}")
    return entries


def _marks(table: Table, span_column: str | None, needed: bool) -> Marked:
    """Spans that are not needed still show which rows are one post, if they can be read."""
    unmarked = Marked(list(range(table.frame.height)), [])
    try:
        return read_marks(table, span_column) or unmarked
    except InputError as error:
        if needed:
            raise InputError(f"{error}; or give --no-spans to use the labels alone") from None
        return unmarked


def _labels(
    table: Table,
    wanted: Sequence[str],
    positive: Sequence[str],
    clean: str | None,
    has_spans: bool,
    notes: list[str],
) -> Floats:
    """Whether each row is abusive, or NaN. Beside spans, `class` is a span's and not a label."""
    cells = table.frame.to_dict()
    present = set(map(key_of, cells))
    usual: Sequence[str] = LABEL_COLUMNS + VERDICT_COLUMNS
    if has_spans and not wanted:
        order = ("label", *VERDICT_COLUMNS) if positive or clean else (*VERDICT_COLUMNS, "label")
        usual = [name for name in order if key_of(name) in present][:1]
        if not usual and not positive and not clean:
            return np.full(table.frame.height, np.nan, np.float32)
    elif present.intersection(LABEL_COLUMNS):
        usual = LABEL_COLUMNS
    asked: Sequence[str | None] = wanted or [None]
    names = [find_column(cells, name, usual or LABEL_COLUMNS, "--label-column") for name in asked]
    if table.text_column in names:
        raise InputError(f"{table.text_column!r} holds the texts: name another --label-column")
    columns = [read_values(cells[name]) for name in names]
    scheme = choose_scheme(columns, positive, clean, binary=True)
    notes.extend(filter(None, [scheme.reading()]))
    return scheme.abusive(scheme.encode(columns))


def _language_in(table: Table) -> str:
    """The commonest value of a column of language codes, if there is one."""
    try:
        name = find_column(table.frame.columns, None, LANGUAGE_COLUMNS, "")
        tags = Counter(text_of(table.frame.to_dict()[name]).fill_null("").str.strip_chars())
        tag = "".join(tag for tag, _ in tags.most_common(1)).replace("_", "-")
        check_language(tag)
    except InputError:
        return ""
    first, dash, rest = tag.partition("-")
    return first.lower() + dash + rest if len(first) <= 3 else ""


def _texts_of(path: FilePath, text_column: str, encoding: str | None) -> pl.Series:
    """A reference corpus's texts have a usual name, or else that of the main table's."""
    try:
        table = read_table(path, encoding=encoding)
    except InputError:
        table = read_table(path, text_column=text_column, encoding=encoding)
    return table.frame.to_dict()[table.text_column]
