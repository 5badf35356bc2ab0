"""A large encoder learns the labels and teaches a small one, first for `open`, then `general`."""

from pathlib import Path

import numpy as np
import polars as pl

from comity.types import LABELS
from recipes.corpora import FIRST_LANGUAGES, LANGUAGES, OPEN, TABLE
from recipes.encoder.lessons import to_lessons
from recipes.encoder.network import PRETRAINED, pretrained
from recipes.encoder.rows import lesson_rows
from recipes.encoder.training import Stage, lessons_of, read
from recipes.encoder.vocabulary import UNKNOWN, choose_pieces, pretrained_pieces, tokenizer_of
from recipes.examples import SOURCES
from recipes.transliteration import Tables

_OWN = pl.col("corpus").is_in(["written", "patterns"])
_RESTRICTED = pl.col("corpus").is_in([name for name in TABLE if name not in OPEN])
# Each part of the lessons: the model whose rows and statistics make it, and which of those rows.
PARTS = {"open": ("open", ~_OWN), "own": ("open", _OWN), "restricted": ("general", _RESTRICTED)}
_OPEN, _ALL = ("open", "own"), ("open", "own", "restricted")
STAGES = {
    "open-teacher": Stage(_OPEN, "large", None, 36_000_000, 128, 2.5e-5, 1e-4),
    "open": Stage(_OPEN, "small", "open-teacher", 130_000_000, 256, 3e-4, 4e-4),
    "general-teacher": Stage(_ALL, "open-teacher", None, 68_000_000, 128, 2.5e-5, 1e-4),
    "general": Stage(_ALL, "open", "general-teacher", 420_000_000, 256, 3e-4, 4e-4),
}
_VOCABULARY_WEIGHTS = (
    dict.fromkeys(LANGUAGES, 1.0) | dict.fromkeys(FIRST_LANGUAGES, 1.2) | {"en": 4, "ru": 2}
)


def pieces_of(work: Path) -> list[str]:
    return pl.read_parquet(work / "pieces.parquet")["piece"].to_list()


def prepare(
    rows: dict[str, pl.DataFrame], tables: dict[str, Tables], corpora: Path, work: Path
) -> None:
    """Leave in `work` the pieces, the lessons and the pretrained encoders."""
    for part, (model, chosen) in PARTS.items():
        if not (kept := work / f"rows-{part}.parquet").exists():
            own = lesson_rows(rows[model].filter(chosen), rows[model], tables[model], corpora)
            own.write_parquet(kept)
    if not (kept := work / "pieces.parquet").exists():
        seen = pl.read_parquet([work / f"rows-{part}.parquet" for part in _OPEN])
        pl.DataFrame({"piece": choose_pieces(seen, _VOCABULARY_WEIGHTS)}).write_parquet(kept)
    pieces, ids = pieces_of(work), {piece: at for at, piece in enumerate(pretrained_pieces())}
    for part in PARTS:
        if not (kept := work / f"lessons-{part}.npz").exists():
            own = pl.read_parquet(work / f"rows-{part}.parquet")
            np.savez(kept, **to_lessons(own, tokenizer_of(pieces))._asdict())
    for size in PRETRAINED:
        if not (kept := work / f"encoder-{size}.pt").exists():
            pretrained(size, [ids.get(own, UNKNOWN) for own in pieces], len(SOURCES) + 1).save(kept)


def taught_logits(model: str, work: Path) -> pl.DataFrame:
    """The logits that a model's teacher gives each `text` of its training rows."""
    stage, kept = STAGES[teacher := f"{model}-teacher"], work / f"logits-{model}.parquet"
    if not kept.exists():
        files = [work / f"rows-{part}.parquet" for part in stage.lessons]
        texts = pl.concat(pl.read_parquet(own, columns=["original"]) for own in files)["original"]
        originals = np.flatnonzero(texts.is_not_null())
        logits = read(work / f"encoder-{teacher}.pt", lessons_of(stage, work), originals)
        taught = pl.DataFrame(logits, LABELS).with_columns(text=texts)
        taught.drop_nans().drop_nulls().unique("text").write_parquet(kept)
    return pl.read_parquet(kept)
