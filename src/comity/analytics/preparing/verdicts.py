"""Which posts are flagged, and which of those attack someone.

Each function gives `flagged`, `score`, `is_<label>` for each label, and two narrower scores, which
are 0 unless the post is flagged: `hostility`, which leaves out swearing and quoting, and
`to_addressee`, the part of it that is aimed at whoever is addressed.
"""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from comity import Detector
from comity.analytics.common.significance import CLEAR, CURT, HOSTILE
from comity.analytics.common.words import HANDLE, OTHERS, YOU
from comity.data.cells import booleans
from comity.data.numbers import guess_numbers
from comity.data.scheme import choose_scheme
from comity.data.values import YES, read_values
from comity.detect.cost import steps
from comity.errors import InputError
from comity.tables import find_column
from comity.tables.cells import text_of
from comity.types import LABELS, MAX_TEXT_BYTES
from comity.wording import setting

Progress = Callable[[float, float | None], None]
_QUOTED = r'(?m)^\s*(?:>|&gt;).*$|"[^"\n]*"|“[^”\n]*”|(?s:\bRT @\w+:.*)'
_SENTENCE = r"[^.!?\n]+[.!?]*"
_ABOUT_SOMETHING = r"(?i)\b(?:i|im|me|my|we|it|its|that|thats|this|these|those|is|are|was|were)\b"
_EXCLAMATION_WORDS, _CURT_CHARACTERS = 10, 80


def from_labels(frame: pl.DataFrame, names: Sequence[str], positive: Sequence[str]) -> pl.DataFrame:
    """A blank label leaves `flagged` null."""
    cells = frame.to_dict()
    found = dict.fromkeys(find_column(cells, name, (), setting("label_columns")) for name in names)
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
    return pl.DataFrame(_certain(flagged) | (kinds if len(kinds) > 1 else {}))


def overruled(verdicts: pl.DataFrame, decisions: pl.Series) -> pl.DataFrame:
    """A person's decision replaces the verdict, wherever it is not null."""
    decided = decisions.is_not_null()
    return verdicts.with_columns(
        pl.col("^is_.*$") & decisions.fill_null(True),
        **{
            name: own.zip_with(decided, verdicts[name]) for name, own in _certain(decisions).items()
        },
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
    texts: pl.Series, detector: Detector, progress: Progress | None = None
) -> pl.DataFrame:
    return _in_own_words(_score(texts, detector, progress), texts, detector)


def _certain(flagged: pl.Series) -> dict[str, pl.Series]:
    score = flagged.cast(pl.Float32)
    level = score.fill_null(0)
    return {"flagged": flagged, "score": score, "hostility": level, "to_addressee": level}


def _score(texts: pl.Series, detector: Detector, progress: Progress | None = None) -> pl.DataFrame:
    if len(long := (texts.str.len_bytes() > MAX_TEXT_BYTES).arg_true()):
        raise InputError(f"the text of row {long[0] + 1:,} is over 1 MB: cut it or remove it")
    distinct, parts = texts.unique(maintain_order=True), []
    for step in steps(detector, distinct.str.len_chars().fill_null(0)):
        parts.append(detector.score(distinct[step]))
        if progress:
            progress(step.stop, len(distinct))
    places = texts.replace_strict(distinct, np.arange(len(distinct)), return_dtype=pl.UInt32)
    return pl.concat(parts)[places]


def _verdicts(scores: pl.DataFrame, texts: pl.Series) -> pl.DataFrame:
    """Swearing alone is flagged, and is no attack. A curt remark to "you" needs less of a score."""
    labels = [name for name in scores.columns if name not in ("flagged", "language")]
    flagged = pl.col("flagged")
    score = pl.col("abusive") if "abusive" in labels else flagged.cast(pl.Float32) * CLEAR
    known = {name: pl.col(name) if name in labels else pl.lit(None) for name in LABELS}
    personal = pl.max_horizontal(pl.coalesce(known["insult"], score), known["threat"])
    hostile = pl.max_horizontal(personal, known["hate"], known["gendered"])
    curt = (texts.str.len_chars() <= _CURT_CHARACTERS) & texts.str.contains(YOU)
    personal = pl.when(curt & (personal >= CURT)).then(personal.clip(HOSTILE)).otherwise(personal)
    levels = {"hostility": pl.max_horizontal(hostile, personal), "to_addressee": personal}
    return scores.select(
        "flagged",
        *{"language"}.intersection(scores.columns),
        score=score.cast(pl.Float32),
        **{name: (level * flagged).fill_null(0).cast(pl.Float32) for name, level in levels.items()},
        **{f"is_{name}": flagged & (pl.col(name) >= 0.5) for name in labels if name != "abusive"},
    )


def _in_own_words(
    scores: pl.DataFrame, texts: pl.Series, detector: Detector | None
) -> pl.DataFrame:
    """Read attacks again without quotations, and English ones without talk of other things."""
    verdicts = _verdicts(scores, texts)
    rows = (verdicts["hostility"] >= HOSTILE).arg_true()
    english = pl.col("language") == "en" if "language" in verdicts.columns else pl.lit(False)
    attacks = verdicts[rows].with_columns(text=texts[rows], row=rows)
    own, sentence = pl.col("text").str.replace_all(_QUOTED, " "), pl.element()
    exclaimed = (sentence.str.count_matches(r"\S+") <= _EXCLAMATION_WORDS) & ~(
        sentence.str.contains(f"{OTHERS}|{_ABOUT_SOMETHING}")
    )
    sentences = own.str.extract_all(_SENTENCE)
    kept = sentences.list.eval(
        sentence.filter(sentence.str.contains(f"{YOU}|{HANDLE}") | exclaimed)
    )
    shortened = english & (kept.list.len() < sentences.list.len())
    addressed = pl.when(shortened).then(kept.list.join("")).otherwise(own)
    for words, level in ((own, "hostility"), (addressed, "to_addressee")):
        changed = attacks.filter(words != pl.col("text")).select("row", level, text=words)
        if changed.height:
            detector = detector or Detector()
            again = _verdicts(_score(changed["text"], detector), changed["text"])[level]
            lower = changed[level].clip(upper_bound=again)
            verdicts = verdicts.with_columns(verdicts[level].clone().scatter(changed["row"], lower))
    return verdicts.with_columns(pl.col("to_addressee").clip(upper_bound="hostility"))
