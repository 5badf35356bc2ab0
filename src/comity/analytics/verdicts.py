"""Which posts are flagged, and which of those attack someone.

Each function gives `flagged`, `attack`, `clear` (an attack beyond much doubt), `score`,
and `is_<label>` for each label.
"""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from comity import Detector
from comity.analytics.columns import booleans, numbers
from comity.errors import InputError
from comity.evaluate.scheme import choose_scheme
from comity.evaluate.values import YES, read_values
from comity.tables import find_column
from comity.tables.cells import text_of
from comity.types import LABELS, MAX_TEXT_BYTES

Progress = Callable[[float, float | None], None]
HOSTILE, CLEAR = 0.5, 0.8
_HOSTILE_LABELS = ("insult", "hate", "threat", "gendered")
_QUOTED = r'(?m)^\s*(?:>|&gt;).*$|"[^"\n]*"|“[^”\n]*”|(?s:\bRT @\w+:.*)'
_BATCH = 50_000


def from_labels(frame: pl.DataFrame, names: Sequence[str], positive: Sequence[str]) -> pl.DataFrame:
    """A blank label leaves `flagged` null."""
    cells = frame.to_dict()
    found = dict.fromkeys(find_column(cells, name, (), "--label-column") for name in names)
    columns = [read_values(text_of(cells[name])) for name in found]
    if not any(column.names or column.lists for column in columns):
        raise InputError(f"no row has a label in {names[0]!r}: fill it in, or name another")
    scheme = choose_scheme(columns, positive, None, binary=True)
    flagged = pl.Series(scheme.encode(columns)[:, 0], nan_to_null=True).cast(pl.Boolean)
    kinds = {
        f"is_{column.column if key == YES else name}": pl.Series(
            [row and key in row if row != frozenset() else False for row in column.rows],
            dtype=pl.Boolean,
        )
        for column in columns
        for key, name in column.names.items()
        if name in scheme.positive
    }
    sure = flagged.fill_null(False)
    verdicts = {
        "flagged": flagged,
        "attack": sure,
        "clear": sure,
        "score": flagged.cast(pl.Float32),
    }
    return pl.DataFrame(verdicts | (kinds if len(kinds) > 1 else {}))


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
    scores = {label: readers.get(label, numbers)(cells[name]) for label, name in names.items()}
    return _in_own_words(_verdicts(pl.DataFrame(scores)), texts, detector)


def from_model(
    texts: pl.Series, detector: Detector | None, progress: Progress | None = None
) -> pl.DataFrame:
    detector = detector or Detector()
    return _in_own_words(_verdicts(_score(texts, detector, progress)), texts, detector)


def _score(texts: pl.Series, detector: Detector, progress: Progress | None = None) -> pl.DataFrame:
    if len(long := (texts.str.len_bytes() > MAX_TEXT_BYTES).arg_true()):
        raise InputError(f"the text of row {long[0] + 1:,} is over 1 MB: cut it or remove it")
    distinct, parts = texts.unique(maintain_order=True), []
    for start in range(0, max(len(distinct), 1), _BATCH):
        parts.append(detector.score(distinct.slice(start, _BATCH)))
        if progress:
            progress(min(start + _BATCH, len(distinct)), len(distinct))
    places = texts.replace_strict(distinct, np.arange(len(distinct)), return_dtype=pl.UInt32)
    return pl.concat(parts)[places]


def _verdicts(scores: pl.DataFrame) -> pl.DataFrame:
    """Swearing alone is flagged, and is no attack."""
    labels = [name for name in scores.columns if name not in ("flagged", "language")]
    flagged = pl.col("flagged")
    score = pl.col("abusive") if "abusive" in labels else flagged.cast(pl.Float32) * HOSTILE
    hostile = [name for name in _HOSTILE_LABELS if name in labels]
    hostility = pl.max_horizontal(hostile).fill_null(score) if hostile else score
    attack = (flagged & (hostility >= HOSTILE)).fill_null(False)
    return scores.select(
        "flagged",
        *{"language"}.intersection(scores.columns),
        attack=attack,
        clear=attack & (hostility >= CLEAR),
        score=score.cast(pl.Float32),
        **{f"is_{name}": flagged & (pl.col(name) >= 0.5) for name in labels if name != "abusive"},
    )


def _in_own_words(
    verdicts: pl.DataFrame, texts: pl.Series, detector: Detector | None
) -> pl.DataFrame:
    """Whoever quotes an attack, to answer or report it, has not made one."""
    rows = verdicts["attack"].arg_true()
    rows = rows.filter(texts[rows].str.contains(_QUOTED))
    if not len(rows):
        return verdicts
    own = _verdicts(_score(texts[rows].str.replace_all(_QUOTED, " "), detector or Detector()))
    return verdicts.with_columns(
        verdicts[name].clone().scatter(rows, own[name]) for name in ("attack", "clear")
    )
