"""Comity and its peers, each as a function from texts to scores."""

import math
import os
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
import polars as pl
from profanity_check import predict_prob

from benchmarks.measuring import race
from benchmarks.texts import evenly_by_length
from comity import Detector
from comity.types import Effort

_BERT, _BATCH, _MOST_PADDING = "unitary/toxic-bert", 32, 1.2


class Contender(NamedTuple):
    name: str
    score: Callable[[list[str]], np.ndarray]
    timed_on: int  # This many texts.


WORD_COUNTER = Contender("alt-profanity-check", predict_prob, 20_000)


def bundled(model: str, effort: Effort) -> Contender:
    detector = Detector(model, effort=effort)
    detector.model.prepare()
    return Contender(
        f"`{model}`, `{effort}`",
        lambda texts: detector.score(texts)["abusive"].to_numpy(),
        20_000 if effort == "fast" else 2000,
    )


def toxic_bert(threads: int | None = None) -> Contender:
    """Detoxify's `original` model, in 32-bit floats, batched by length."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    torch.set_num_threads(threads or os.cpu_count())
    tokenizer = AutoTokenizer.from_pretrained(_BERT)
    network = AutoModelForSequenceClassification.from_pretrained(_BERT, dtype=torch.float32).eval()

    @torch.inference_mode()
    def score(texts: list[str]) -> np.ndarray:
        ids, scores = tokenizer(texts, truncation=True)["input_ids"], np.empty(len(texts))
        order = sorted(range(len(ids)), key=lambda row: len(ids[row]))
        for _, alike in groupby(order, lambda row: int(math.log(len(ids[row]), _MOST_PADDING))):
            rows = list(alike)
            for batch in np.array_split(rows, math.ceil(len(rows) / _BATCH)):
                padded = tokenizer.pad(
                    {"input_ids": [ids[at] for at in batch]}, return_tensors="pt"
                )
                scores[batch] = network(**padded).logits[:, 0].sigmoid().numpy()
        return scores

    return Contender("toxic-bert", score, 200)


def rates(
    contenders: Sequence[Contender], texts: pl.Series, seconds: float, trial: bool
) -> list[float]:
    """Each one's texts a second. They warm up, and then take turns."""
    counts, jobs = [], []
    for contender in contenders:
        own = evenly_by_length(texts, contender.timed_on // (50 if trial else 1))
        contender.score(own[::10])
        counts.append(len(own))
        jobs.append(partial(contender.score, own))
    return np.divide(counts, race(*jobs, seconds=0 if trial else seconds)).tolist()
