"""The stages of the encoder's training. Those of `open` never go on from one of `general`."""

from pathlib import Path

import polars as pl
import torch

from comity.types import LABELS, Report
from recipes.corpora import OPEN
from recipes.encoder.rows import LANGUAGE_WEIGHTS, stage_rows
from recipes.encoder.training import Stage, Trainer
from recipes.encoder.vocabulary import choose_pieces
from recipes.transliteration import word_tables

# What the first stage has seen most of, and later ones draw less often.
LEARNT = {"patterns": 0.2, "dynahate": 0.6, "dravidiancodemix": 0.5, "jigsaw-toxic": 0.7}
LEARNT_BY_OPEN = dict.fromkeys(OPEN, 0.6) | LEARNT | {"patterns": 0.15, "dynahate": 0.8}
# Plain sentences are short, and without many of them the encoder suspects anything unfamiliar.
EVERYDAY = {"par-tatoeba": 4.0, "par-cocoa": 3.0, "par-massive": 2.0, "goemotions": 2.2}
# Patterns teach negation and counter-speech, which real rows wear away. Most are in English.
PATTERNS = {"patterns": 22.0, "en": 3.0}
# The largest corpora of real comments, which earlier stages had no time to finish.
REAL = {"macd": 1.5, "dynahate": 1.3, "jigsaw-toxic": 1.2, "patterns": 0.6}
LAST = EVERYDAY | {"patterns": 3.5, "en": 1.3, "toxic-spans": 2.5, "dynahate": 1.3}
_LATE = {"long_rows": True, "exit_weight": 0.2}
_LAST = _LATE | {"disguised": 0.12}
_TERSE = _LAST | {"fragments": 14_000}
STAGES = {
    "first": Stage("open", None, 130_000, (1, 0.75), written_repeats=(1, 1)),
    "second": Stage("open", "first", 30_000, (0.75, 0.7), (0.7, 0.7), LEARNT),
    "third": Stage("open", "second", 35_000, (0.7, 0.03), (1.2, 1.2), LEARNT),
    "fourth": Stage("open", "third", 32_000, (0.3, 0), (0.25, 1.6), LEARNT | EVERYDAY),
    "wide": Stage("general", "third", 90_000, (0.8, 0.4), (0.75, 0.75), LEARNT_BY_OPEN),
    "plain": Stage("general", "wide", 90_000, (0.42, 0), (0.5, 1.8), LEARNT_BY_OPEN | EVERYDAY),
    "patterns": Stage("general", "plain", 36_000, (0.25, 0), (0.1, 0.25), EVERYDAY | PATTERNS),
    "real": Stage("general", "patterns", 290_000, (0.75, 0.3), (0.45, 0.45), REAL, **_LATE),
    "subtle": Stage("general", "real", 125_000, (0.38, 0), (0.3, 1.7), LAST, 0.3, **_LAST),
    "fifth": Stage("open", "fourth", 75_000, (0.55, 0), (0.25, 1.7), LAST, 0.3, **_LAST),
    # Subtle attacks teach it to suspect any odd remark, and the latest comments are harmless ones.
    "wry": Stage("general", "subtle", 24_000, (0.16, 0), (0.14, 2.4), LAST, 0.06, **_LAST),
    "sixth": Stage("open", "fifth", 16_000, (0.16, 0), (0.14, 2.4), LAST, 0.06, **_LAST),
    "general": Stage("general", "wry", 9000, (0.12, 0), (0.07, 0.2), LAST, 0.06, **_TERSE),
    "open": Stage("open", "sixth", 8000, (0.12, 0), (0.07, 0.2), LAST, 0.06, **_TERSE),
}


def train_stage(name: str, rows: pl.DataFrame, corpora: Path, work: Path, report: Report) -> None:
    """Leave the stage's rows, its pieces and its checkpoint in `work`."""
    stage, drawn, kept = (
        STAGES[name],
        work / f"rows-{name}.parquet",
        work / f"pieces-{name}.parquet",
    )
    if not kept.exists():
        seed = list(STAGES).index(name)
        own = stage_rows(rows, stage, word_tables(rows, corpora), corpora, seed)
        own.write_parquet(drawn)
        seen = pl.concat([own, rows.filter(split="train")], how="diagonal_relaxed")
        pl.DataFrame({"piece": choose_pieces(seen, LANGUAGE_WEIGHTS | {"en": 4})}).write_parquet(
            kept
        )
    start = work / f"encoder-{stage.start}.pt" if stage.start else None
    trainer = Trainer(
        pl.read_parquet(drawn), pl.read_parquet(kept)["piece"].to_list(), stage, start
    )
    trainer.train(work / f"encoder-{name}.pt", report)


def taught_logits(model: str, work: Path) -> pl.DataFrame:
    """The latest logits that a model's stages gave each `text`, as they were about to learn it."""
    parts = [pl.DataFrame(schema={"text": pl.String} | dict.fromkeys(LABELS, pl.Float32))]
    for name, stage in STAGES.items():
        if stage.model in (model, "open") and (checkpoint := work / f"encoder-{name}.pt").exists():
            logits = torch.load(checkpoint, mmap=True)["logits"].numpy()
            rows = pl.read_parquet(work / f"rows-{name}.parquet").select(text="original")
            parts.append(rows.hstack(pl.DataFrame(logits, LABELS)).drop_nans().drop_nulls())
    return pl.concat(parts).unique("text", keep="last")
