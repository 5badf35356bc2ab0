"""A large encoder learns the labels and teaches a small one, first for `open`, then `general`.

Each student ends with a short stage on the corrections, which were written against its errors.
"""

from pathlib import Path

import numpy as np
import polars as pl

from comity.types import LABELS
from recipes.corpora import FIRST_LANGUAGES, LANGUAGES, OPEN, SPANS, TABLE
from recipes.encoder.lessons import to_lessons
from recipes.encoder.network import PRETRAINED, pretrained
from recipes.encoder.rows import lesson_rows
from recipes.encoder.training import Stage, lessons_of, read
from recipes.encoder.vocabulary import UNKNOWN, choose_pieces, pretrained_pieces, tokenizer_of
from recipes.examples import SOURCES
from recipes.patterns import names_group
from recipes.transliteration import word_tables
from recipes.written import written_rows

_OWN = pl.col("corpus").is_in(["written", "patterns"])
_RESTRICTED = pl.col("corpus").is_in([name for name in TABLE if name not in OPEN])
# Each part of the lessons: the model whose rows and statistics make it, and which of those rows.
PARTS = {"open": ("open", ~_OWN), "own": ("open", _OWN), "restricted": ("general", _RESTRICTED)}
_OPEN, _ALL = ("open", "own"), ("open", "own", "restricted")
_LAST = {"lines": 24, "rate": 6e-5, "vector_rate": 2e-4}
STAGES = {
    "open-teacher": Stage(_OPEN, "large", None, 36_000_000, 128, 2.5e-5, 1e-4),
    "general-teacher": Stage(_ALL, "open-teacher", None, 68_000_000, 128, 2.5e-5, 1e-4),
    "open-student": Stage(_OPEN, "small", "open-teacher", 70_000_000, 256, 3e-4, 4e-4),
    "general-student": Stage(_ALL, "open-student", "general-teacher", 240_000_000, 256, 3e-4, 4e-4),
    "open": Stage((*_OPEN, "corrections"), "open-student", "open-teacher", 800_000, **_LAST),
    "general": Stage(
        (*_ALL, "corrections"), "general-student", "general-teacher", 1_100_000, **_LAST
    ),
}
CORRECTION_REPEATS = 35  # So that they fill about a third of the last stage.
_VOCABULARY_WEIGHTS = (
    dict.fromkeys(LANGUAGES, 1.0) | dict.fromkeys(FIRST_LANGUAGES, 1.2) | {"en": 4, "ru": 2}
)


def pieces_of(work: Path) -> list[str]:
    return pl.read_parquet(work / "pieces.parquet")["piece"].to_list()


def prepare(rows: dict[str, pl.DataFrame], corpora: Path, work: Path) -> None:
    """Leave in `work` the pieces, the lessons and the pretrained encoders."""
    for part, (model, chosen) in PARTS.items():
        if not (kept := work / f"rows-{part}.parquet").exists():
            tables = word_tables(rows[model], corpora)
            lesson_rows(rows[model].filter(chosen), rows[model], tables, corpora).write_parquet(
                kept
            )
    if not (kept := work / "rows-corrections.parquet").exists():
        own = written_rows(rows["general"].filter(pl.col("split") != "train")["key"], "corrections")
        own = own.with_columns(names_group(own), labelled=False, spans=pl.lit(None, SPANS))
        own = lesson_rows(own, rows["open"], word_tables(rows["open"], corpora), corpora)
        own.with_columns(pl.col("repeats") * CORRECTION_REPEATS).write_parquet(kept)
    if not (kept := work / "pieces.parquet").exists():
        seen = pl.read_parquet([work / f"rows-{part}.parquet" for part in _OPEN])
        pl.DataFrame({"piece": choose_pieces(seen, _VOCABULARY_WEIGHTS)}).write_parquet(kept)
    pieces, ids = pieces_of(work), {piece: at for at, piece in enumerate(pretrained_pieces())}
    for part in [*PARTS, "corrections"]:
        if not (kept := work / f"lessons-{part}.npz").exists():
            own = pl.read_parquet(work / f"rows-{part}.parquet")
            np.savez(kept, **to_lessons(own, tokenizer_of(pieces))._asdict())
    for size in PRETRAINED:
        if not (kept := work / f"encoder-{size}.pt").exists():
            pretrained(size, [ids.get(own, UNKNOWN) for own in pieces], len(SOURCES) + 1).save(kept)


def teach(teacher: str, work: Path) -> pl.DataFrame:
    """Leave a teacher's logits for its lessons in `work`, and give them with each `original` text.

    A rewritten copy gets the logits of its original, so a student learns to see through it.
    """
    stage, kept = STAGES[teacher], work / f"logits-{teacher}.npy"
    same = ["corpus", "key"]
    rows = pl.concat(
        pl.read_parquet(work / f"rows-{part}.parquet", columns=["original", *same])
        for part in stage.lessons
    )
    if not kept.exists():
        originals = np.flatnonzero(rows["original"].is_not_null())
        logits = read(work / f"encoder-{teacher}.pt", lessons_of(stage, work), originals)
        own = rows.hstack(pl.DataFrame(logits, LABELS)).fill_nan(None)
        np.save(kept, own.select(pl.col(LABELS).forward_fill().over(same)).to_numpy())
    return rows.hstack(pl.DataFrame(np.load(kept), LABELS))


def taught_logits(model: str, work: Path) -> pl.DataFrame:
    """The logits that a model's teacher gives each `text` of its training rows."""
    taught = teach(f"{model}-teacher", work).select(*LABELS, text="original")
    return taught.drop_nans().drop_nulls().unique("text")
