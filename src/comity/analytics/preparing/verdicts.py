"""Which posts are flagged, and which of those attack someone.

Each function gives `flagged`, `score`, `is_<label>` for each label, `attack`, and `hostility`, by
which attacks are ranked. `by_personal` says that the label `personal` decided `attack`. Elsewhere
nothing was known of whom the post is about, and any insult counts.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from comity import Detector
from comity.data.cells import booleans
from comity.data.numbers import guess_numbers
from comity.data.scheme import choose_scheme
from comity.data.values import NO, YES, key_of, read_values
from comity.detect.cost import steps
from comity.errors import InputError
from comity.tables import find_column
from comity.tables.cells import check_lengths, text_of
from comity.types import LABELS, OpenReport
from comity.wording import setting

PERSONAL_CUT = 0.6  # Chosen by `benchmarks.attacks --choose-cut`.
_LIKELY = 0.5
_QUOTED = (
    r"(?m)^\s*(?:>|&gt;).*$|(?s:\bRT @\w+:.*)"
    r'|"[^"\n]*"|[“„][^“”\n]*[“”]|«[^»\n]*»|「[^」\n]*」'
)


def from_labels(frame: pl.DataFrame, names: Sequence[str], positive: Sequence[str]) -> pl.DataFrame:
    """A blank label leaves `flagged` null."""
    cells = frame.to_dict()
    found = dict.fromkeys(find_column(cells, name, (), setting("label_columns")) for name in names)
    columns = [read_values(text_of(cells[name])) for name in found]
    if not any(column.names or column.lists for column in columns):
        raise InputError(f"no row has a label in {names[0]!r}: fill it in, or name another")
    scheme = choose_scheme(columns, positive, None, binary=True)
    flagged = pl.Series(scheme.encode(columns)[:, 0], nan_to_null=True).cast(pl.Boolean)
    abusive, kinds = set(map(key_of, scheme.positive)), {}
    for column in columns:
        own = {YES: column.column} if column.names.keys() & {YES, NO} else {}  # Even if all are 0.
        for key, name in (column.names | own).items():
            if key in abusive:
                holds = [None if row is None else key in row for row in column.rows]
                kinds[f"is_{name}"] = pl.Series(holds, dtype=pl.Boolean)
    personal = next((kinds[name] for name in kinds if name.lower() == "is_personal"), None)
    attack = (flagged if personal is None else personal).fill_null(False)
    return pl.DataFrame({"flagged": flagged} | (kinds if len(kinds) > 1 else {})).with_columns(
        score=flagged.cast(pl.Float32),
        hostility=attack.cast(pl.Float32),
        attack=attack,
        by_personal=personal is not None,
    )


def overruled(verdicts: pl.DataFrame, decisions: pl.Series) -> pl.DataFrame:
    """A person's decision replaces the verdict, wherever it is not null.

    An abusive post is an attack, unless the model flagged it too and found it not `personal`.
    """
    decided = pl.lit(decisions)
    impersonal = pl.col("flagged") & pl.col("by_personal") & (pl.col("hostility") < _LIKELY)
    attack = decided & ~impersonal.fill_null(False)
    return verdicts.with_columns(
        pl.col("^is_.*$") & decided.fill_null(True),
        flagged=decided.fill_null(pl.col("flagged")),
        score=decided.cast(pl.Float32).fill_null(pl.col("score")),
        attack=pl.when(decided.is_null()).then("attack").otherwise(attack),
        hostility=pl.when(decided.is_null()).then("hostility").otherwise(attack.cast(pl.Float32)),
    )


def scanned_columns(columns: Sequence[str]) -> dict[str, str]:
    """Those that the latest `comity scan` added, by their names without its prefix."""
    for name in sorted(columns, key=len, reverse=True):
        prefix = name.removesuffix("flagged")
        if prefix != name and not prefix.replace("comity_", ""):
            after = columns[columns.index(name) + 1 :]
            if f"{prefix}abusive" in columns or after[:1] == [f"{prefix}language"]:
                own = ("flagged", "language", *LABELS)
                return {label: prefix + label for label in own if prefix + label in columns}
    return {}


def from_scan(frame: pl.DataFrame, texts: pl.Series, detector: Detector | None) -> pl.DataFrame:
    readers = {"flagged": booleans, "language": text_of}
    names, cells = scanned_columns(frame.columns), frame.to_dict()
    scores = {
        label: readers.get(label, guess_numbers)(cells[name]) for label, name in names.items()
    }
    return _in_own_words(pl.DataFrame(scores), texts, detector)


def from_model(
    texts: pl.Series, detector: Detector, progress: OpenReport | None = None
) -> pl.DataFrame:
    return _in_own_words(_score(texts, detector, progress), texts, detector)


def _score(
    texts: pl.Series, detector: Detector, progress: OpenReport | None = None
) -> pl.DataFrame:
    check_lengths(texts)
    distinct, parts = texts.unique(maintain_order=True), []
    for step in steps(detector, distinct.str.len_chars().fill_null(0)):
        parts.append(detector.score(distinct[step]))
        if progress:
            progress(step.stop, len(distinct))
    places = texts.replace_strict(distinct, np.arange(len(distinct)), return_dtype=pl.UInt32)
    return pl.concat(parts)[places]


def _verdicts(scores: pl.DataFrame) -> pl.DataFrame:
    labels = [name for name in scores.columns if name not in ("flagged", "language")]
    flagged = pl.col("flagged")
    known = {name: pl.col(name) if name in labels else pl.lit(None, pl.Float32) for name in LABELS}
    score = pl.coalesce(known["abusive"], flagged.cast(pl.Float32))
    insulting = pl.max_horizontal(pl.coalesce(known["insult"], score), known["threat"])
    hostility = (pl.coalesce(known["personal"], insulting) * flagged).fill_null(0)
    by_personal = known["personal"].is_not_null()
    return scores.select(
        "flagged",
        *{"language"}.intersection(scores.columns),
        score=score.cast(pl.Float32),
        hostility=hostility.cast(pl.Float32),
        attack=hostility >= pl.when(by_personal).then(PERSONAL_CUT).otherwise(_LIKELY),
        by_personal=by_personal,
        **{
            f"is_{name}": flagged & (pl.col(name) >= _LIKELY)
            for name in labels
            if name != "abusive"
        },
    )


def _in_own_words(
    scores: pl.DataFrame, texts: pl.Series, detector: Detector | None
) -> pl.DataFrame:
    """An attack must still be one when it is read without its quotations."""
    verdicts = _verdicts(scores)
    rows = verdicts["attack"].arg_true()
    rows = rows.filter(texts[rows].str.contains(_QUOTED))
    if not len(rows):
        return verdicts
    own = texts[rows].str.replace_all(_QUOTED, " ")
    again = _verdicts(_score(own, detector or Detector()))
    lower = verdicts["hostility"][rows].clip(upper_bound=again["hostility"])
    return verdicts.with_columns(
        verdicts["hostility"].clone().scatter(rows, lower),
        verdicts["attack"].clone().scatter(rows, again["attack"]),
    )
