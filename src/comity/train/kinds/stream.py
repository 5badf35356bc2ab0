"""Fit the `stream` kind: logistic regression over n-grams, learnt one row at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import safetensors.numpy

from comity.arrays import Floats, Ints, Longs
from comity.errors import InputError
from comity.evaluate import metrics
from comity.evaluate.measure import Rows, summarise
from comity.kernels import kernel
from comity.models.folder import Folder
from comity.models.grams import BUCKETS, hash_grams
from comity.models.kinds.linear import LEAST_SQUARE, Weights, load, rows_of
from comity.models.loading import open_model
from comity.models.translated import Translated, translate
from comity.models.weights import read_arrays
from comity.report import markdown
from comity.train.fitting import TrainingRun
from comity.types import Report, Target
from comity.wording import listed, setting

PROGRESS = "progress.safetensors"
TITLE = "Prequential results"
_TRANSLATES = "It translates each text as the earlier model did, under the translator's licence."
_STRETCHES, _SHORTEST_STRETCH = 10, 50
_INITIAL_ACCUMULATOR = 0.001  # Where each weight's sum of squared gradients starts.
_BIAS_RATE = 0.2
_LONGEST = 5, 2  # Characters and words in an n-gram.


@dataclass(frozen=True)
class Settings:
    order: Literal["shuffled", "file"] = "shuffled"
    rate: float = 0.35
    forgetting: float = 0.0

    def __post_init__(self) -> None:
        if not self.rate or self.forgetting >= 1:
            raise InputError("rate must be over 0, and forgetting under 1")


class Learner:
    """AdaGrad. `squares` sums each table row's squared gradients; row 0 has the bias's."""

    def __init__(self, outputs: int, settings: Settings) -> None:
        self.settings = settings
        longest = np.array(_LONGEST, np.int32)
        table = np.tile(np.array([0, 1], np.float32), (1, outputs, 1))
        self.weights = Weights(longest, np.zeros(0, np.int32), table, np.zeros(outputs, np.float32))
        self.squares = np.zeros((1, outputs), np.float32)

    def resume(self, folder: Folder) -> None:
        self.weights = load(folder).weights
        self.squares = read_arrays(folder, PROGRESS)["slopes"].astype(np.float32)
        if self.squares.shape != self.weights.table.shape[:2]:
            raise folder.damaged(PROGRESS)

    def learn(
        self, texts: Sequence[str], targets: Floats, report: Report = lambda done, total: None
    ) -> Floats:
        """Gives the logits that each row had just before it was learnt."""
        longest = self.weights.longest.tolist()
        fresh = np.zeros(BUCKETS, bool)
        for grams in hash_grams(texts, *longest):
            fresh[grams.buckets] = True
        fresh[self.weights.buckets] = False
        self._add(np.flatnonzero(fresh).astype(np.int32))
        _, buckets, table, bias = self.weights
        rate, kept = float(self.settings.rate), 1.0 - self.settings.forgetting
        state = rows_of(buckets), table, bias, self.squares, rate, kept
        logits, done = np.empty_like(targets), 0
        for amounts, own, firsts in hash_grams(texts, *longest):
            batch = slice(done, done := done + len(firsts) - 1)
            logits[batch] = _learn(amounts, own, firsts, targets[batch], *state)
            report(done, len(texts))
        return logits

    def saved(self) -> dict[str, bytes]:
        return self.weights.saved() | {PROGRESS: safetensors.numpy.save({"slopes": self.squares})}

    def _add(self, buckets: Ints) -> None:
        known = self.weights
        table = np.concatenate([known.table, known.table[:1].repeat(len(buckets), axis=0)])
        self.weights = known._replace(buckets=np.append(known.buckets, buckets), table=table)
        self.squares = np.pad(self.squares, ((0, len(buckets)), (0, 0)))


def fit(job: TrainingRun, settings: Settings) -> dict[str, bytes]:
    learner, translators = Learner(len(job.manifest.outputs), settings), {}
    texts, targets = in_order(job, settings.order)
    if job.start is not None:
        learner.resume(folder := _earlier(job.start, job))
        job.inherit_terms(folder)
        if isinstance(earlier := open_model(folder), Translated):
            texts, translators = translate(texts, earlier.translators), earlier.saved()
            job.sections["Translation"] = _TRANSLATES
    logits = learner.learn(texts, targets, job.report)
    job.sections[TITLE] = prequential_section(logits, targets, job.manifest.target)
    return learner.saved() | translators


def in_order(job: TrainingRun, order: str) -> tuple[list[str], Floats]:
    data = job.training
    rows = np.arange(len(data.texts))
    if order == "shuffled":
        np.random.default_rng(job.seed).shuffle(rows)
    return [data.texts[row] for row in rows.tolist()], data.targets[rows]


def prequential_section(logits: Floats, targets: Floats, target: Target) -> str:
    """For the card: the figures of each stretch of the stream, and of all of it."""
    count = len(targets)
    stretches = np.array_split(range(count), np.clip(count // _SHORTEST_STRETCH, 1, _STRETCHES))
    rows: list[tuple[markdown.Cell, ...]] = [
        (f"{at[0] + 1:,} to {at[-1] + 1:,}", *_figures(logits[at], targets[at], target))
        for at in stretches
    ]
    rows.append(("all", *_figures(logits, targets, target)))
    return (
        "Each training row was scored before it was learnt, without calibration. "
        "Repeated, noisy and model-labelled rows flatter these figures.\n\n"
        + markdown.table(("Rows", "Accuracy", "Macro-F1"), rows)
    )


def _figures(logits: Floats, targets: Floats, target: Target) -> tuple[float | None, float | None]:
    if target == "multi-label":
        found = summarise(Rows(targets, logits > 0, logits), target)
        return found.accuracy, found.macro_f1
    if target == "multi-class":
        truth, guesses = targets.argmax(axis=1), logits.argmax(axis=1)
    else:
        known = ~np.isnan(targets)
        truth, guesses = targets[known] == 1, logits[known] > 0
    return metrics.accuracy(truth, guesses), metrics.macro_f1(truth, guesses)


def _earlier(start: str, job: TrainingRun) -> Folder:
    folder = Folder(start)
    old, new = folder.manifest, job.manifest
    if (old.target, old.outputs) != (new.target, new.outputs):
        raise InputError(
            f"{start} learnt {listed(old.outputs)}, and this table has {listed(new.outputs)}: "
            f"give it the same labels, or drop {setting('start')}"
        )
    if turned := {*old.positive} & {*new.negative} | {*old.negative} & {*new.positive}:
        raise InputError(
            f"{listed(sorted(turned))} meant the opposite to {start}: "
            f"give the same {setting('positive')}"
        )
    return folder


@kernel
def _learn(
    amounts: Floats,
    buckets: Ints,
    firsts: Longs,
    targets: Floats,
    rows: Ints,
    table: Floats,
    bias: Floats,
    squares: Floats,
    rate: float,
    kept: float,
) -> Floats:
    own = rows[buckets]
    logits = np.empty(targets.shape, np.float32)
    known = targets.view(np.uint32) <= 0x3F800000  # From 0 to 1: fast maths cannot test for NaN.
    for text in range(len(targets)):
        square = LEAST_SQUARE
        for at in range(firsts[text], firsts[text + 1]):
            square += amounts[at] ** 2
        scale = 1 / np.sqrt(square)
        for output in range(len(bias)):
            logit = np.float64(bias[output])
            for at in range(firsts[text], firsts[text + 1]):
                logit += scale * amounts[at] * table[own[at], output, 0]
            logits[text, output] = logit
            if not known[text, output]:
                continue
            error = 1 / (1 + np.exp(-max(logit, -60))) - targets[text, output]
            squares[0, output] = kept * squares[0, output] + error**2
            bias[output] -= rate * _BIAS_RATE * error / np.sqrt(squares[0, output] + 1)
            for at in range(firsts[text], firsts[text + 1]):
                row, gradient = own[at], error * scale * amounts[at]
                squares[row, output] = kept * squares[row, output] + gradient**2
                step = rate * gradient / np.sqrt(squares[row, output] + _INITIAL_ACCUMULATOR)
                table[row, output, 0] = kept * table[row, output, 0] - step
    return logits
