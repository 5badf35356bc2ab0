"""From a labelled or annotated table to a lexicon."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from comity.arrays import Floats
from comity.data.cells import language_tags
from comity.data.labelled import label_columns
from comity.data.roles import LANGUAGE, VERDICT, among
from comity.data.scheme import choose_scheme
from comity.data.values import read_values
from comity.detect.detector import with_verdict
from comity.detect.language import commonest_language
from comity.errors import InputError, within
from comity.features.grammar import bundled_words
from comity.lexicon.entries import Entry, check_language
from comity.lexicon.formats.fields import Notify
from comity.lexicon.induction.candidates import Judge
from comity.lexicon.induction.induce import induce
from comity.lexicon.induction.marks import Marked, read_marks
from comity.tables import Table, read_table
from comity.tables.cells import check_lengths
from comity.types import UNKNOWN_LANGUAGE, FilePath
from comity.wording import counted, setting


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
    model: FilePath = "general",
) -> list[Entry]:
    """A table with spans needs no labels: a post is then abusive if it has a span."""
    check_language(language or "")
    judge = judge_of(model)
    table = read_table(path, text_column=text_column, encoding=encoding)
    background = None if reference is None else _texts_of(reference, table.text_column, encoding)
    cells = table.frame.to_dict()[table.text_column].fill_null("")
    notes = list(table.notes)
    check_lengths(cells, path)
    with within(path):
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
            notes.append(
                f"took the language to be {language or 'unknown'}; {setting('language')} names it"
            )
        entries = induce(
            texts,
            abusive[kept],
            marks if spans else (),
            language=language,
            reference=background,
            min_count=min_count,
            limit=limit,
            examples=examples,
            function_words=function_words(language),
            judge=judge,
        )
        if not entries:
            raise InputError("no word stands out in the abusive posts: add posts, or mark spans")
    notes.append(
        f"entries proposed by {'spans' if marks and spans else 'keyness'}: {len(entries):,}"
    )
    for note in notes:
        notify(f"{path}: {note}")
    return entries


def judge_of(model: FilePath) -> Judge:
    detector = with_verdict(model)
    return lambda texts: detector.score(texts)[detector.main_label or ""].to_numpy()


def function_words(language: str) -> list[str]:
    """The pronouns, negations and the like of a language, where Comity lists them."""
    lists = bundled_words()
    own = lists.get(language) or lists.get(language.partition("-")[0].lower(), {})
    return [word for words in own.values() for word in words]


def _marks(table: Table, span_column: str | None, needed: bool) -> Marked:
    """Spans that are not needed still show which rows are one post, if they can be read."""
    unmarked = Marked(list(range(table.frame.height)), [])
    try:
        return read_marks(table, span_column) or unmarked
    except InputError as error:
        if needed:
            raise InputError(
                f"{error}; or give {setting('spans', False)} to use the labels alone"
            ) from None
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
    if has_spans and not wanted:
        order = ("label", *VERDICT.usual) if positive or clean else (*VERDICT.usual, "label")
        wanted = among(cells, order)[:1]
        if not wanted and not positive and not clean:
            return np.full(table.frame.height, np.nan, np.float32)
    columns = [read_values(cells[name]) for name in label_columns(table, wanted)]
    scheme = choose_scheme(columns, positive, clean, binary=True)
    notes.extend(filter(None, [scheme.reading()]))
    return scheme.abusive(scheme.encode(columns))


def _language_in(table: Table) -> str:
    """The commonest value of a column of language codes, if there is one."""
    if (name := LANGUAGE.find(table.frame.columns)) is None or table.frame.is_empty():
        return ""
    tag = Counter(language_tags(table.frame.to_dict()[name])).most_common(1)[0][0]
    try:
        check_language(tag)
    except InputError:
        return ""
    return "" if tag == UNKNOWN_LANGUAGE else tag


def _texts_of(path: FilePath, text_column: str, encoding: str | None) -> pl.Series:
    """A reference corpus's texts have a usual name, or else that of the main table's."""
    try:
        table = read_table(path, encoding=encoding)
    except InputError:
        table = read_table(path, text_column=text_column, encoding=encoding)
    return table.frame.to_dict()[table.text_column]
