"""Screen English rows whose corpus did not ask whether they are abusive.

A row with no suspect word is taken as clean. The short ones of the rest go to `unitary/toxic-bert`,
whose scores are kept between runs. These labels are a model's, not people's.
"""

from pathlib import Path

import numpy as np
import polars as pl
import torch
from rich.progress import track
from transformers import AutoModelForSequenceClassification, AutoTokenizer
from wordfreq import top_n_list

from comity.arrays import sigmoid
from comity.models.onnx import Session
from comity.train.neural.export import exported
from comity.types import LABELS
from recipes.corpora import holds_any

TEACHER = "unitary/toxic-bert"
HEADS = ("toxic", "severe_toxic", "obscene", "threat", "insult", "identity_hate")
LONGEST = 160
STRONG_SWEARING = 0.8  # The teacher gives less to "damn" and "sucks", which should flag nobody.


class _Logits(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.model = AutoModelForSequenceClassification.from_pretrained(
            TEACHER, attn_implementation="eager"
        )

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.model(ids).logits


def suspect_words(rows: pl.DataFrame) -> pl.Series:
    """Words that mark a Jigsaw comment as obscene, insulting or threatening as often as not."""
    rude = pl.max_horizontal("profanity", "insult", "threat")
    return (
        rows.filter(corpus="jigsaw-toxic", split="train")
        .select(rude.alias("rude"), word=pl.col("key").str.split(" ").list.unique())
        .explode("word")
        .group_by("word")
        .agg(rate=pl.col("rude").sum() / (pl.len() + 3))
        .filter(pl.col("rate") > 0.45)["word"]
    )


def innocent_words(rude: set[str], work: Path) -> list[str]:
    """English words that the teacher clears, though they hold a rude one or nearly spell it."""

    def near(word: str) -> set[str]:
        return {word, *(word[:at] + word[at + 1 :] for at in range(len(word)))}

    common = [word for word in top_n_list("en", 20_000) if word in rude and len(word) > 2]
    neighbours = {form for word in common if len(word) > 3 for form in near(word)}
    candidates = pl.Series(
        [
            word
            for word in top_n_list("en", 60_000)
            if word.isalpha()
            and word not in rude
            and (any(part in word for part in common) or near(word) & neighbours)
        ]
    )
    scores = teacher_scores(candidates, work).filter(pl.col("text").is_in(candidates.implode()))
    return sorted(scores.filter(pl.col("toxic") < 0.15)["text"])


def teacher_scores(texts: pl.Series, work: Path) -> pl.DataFrame:
    kept, network = work / "teacher.parquet", work / "teacher.onnx"
    schema = {"text": pl.String} | dict.fromkeys(HEADS, pl.Float32)
    scores = pl.read_parquet(kept) if kept.exists() else pl.DataFrame(schema=schema)
    todo = texts.filter(~texts.is_in(scores["text"].implode())).unique(maintain_order=True)
    if len(todo):
        if not network.exists():
            network.write_bytes(exported(_Logits(), int8=True))
        tokenizer, encoder = AutoTokenizer.from_pretrained(TEACHER), Session(network.read_bytes())
        for start in track(range(0, len(todo), 1000), "Asking the teacher"):
            batch = todo[start : start + 1000]
            logits = np.stack([encoder(ids) for ids in tokenizer(batch.to_list())["input_ids"]])
            scored = pl.DataFrame([batch.alias("text"), *pl.DataFrame(sigmoid(logits), HEADS)])
            scores = pl.concat([scores, scored])
            scores.write_parquet(kept)
    return scores


def screen(rows: pl.DataFrame, work: Path) -> pl.DataFrame:
    """Fill in `abusive`, and what else the teacher knows, where it is unknown outside test splits.

    The teacher takes a group's name for an insult, so there only its word on swearing counts.
    """
    suspect, english = holds_any(suspect_words(rows)), pl.col("language") == "en"
    rows = rows.with_columns(
        screened=pl.col("abusive").is_null() & pl.col("split").is_in(["train", "val"]) & english,
        suspect=suspect & english,
    )
    asked = rows.filter("screened", "suspect", pl.col("text").str.len_chars() <= LONGEST)["text"]
    scores = teacher_scores(asked, work).select("text", pl.col(HEADS).name.prefix("teacher_"))
    rows = rows.join(scores, on="text", how="left", maintain_order="left")

    obscene = pl.col("teacher_obscene")
    swearing = pl.when(obscene > STRONG_SWEARING).then(obscene).otherwise(obscene / 2)
    attack = pl.max_horizontal("teacher_insult", "teacher_threat")
    doubtful = pl.col("group") & (attack > 0.3) & (swearing < 0.6)
    taught = {
        "abusive": pl.when(~doubtful).then(pl.max_horizontal(swearing, attack)),
        "profanity": swearing,
        "insult": pl.when(~pl.col("group")).then("teacher_insult"),
        "threat": pl.when(~pl.col("group")).then("teacher_threat"),
    }
    clean = pl.col("screened") & ~pl.col("suspect")
    floor = pl.max_horizontal(0, *LABELS[1:])
    rows = rows.with_columns(
        pl.coalesce(
            label,
            pl.when(clean).then(floor if label == "abusive" else 0),
            pl.when("screened").then(taught.get(label, pl.when("everyday").then(0))),
        ).cast(pl.Float32)
        for label in LABELS
    )
    return rows.drop("^teacher_.*$", "suspect")
