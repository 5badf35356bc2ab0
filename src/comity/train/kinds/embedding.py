"""Fit the `embedding` kind: paragraph vectors or a frozen encoder, under logistic regression."""

import json
import warnings
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np
import safetensors.numpy
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.utils.extmath import randomized_svd

from comity.arrays import Flags, Floats
from comity.detect.batches import in_shares
from comity.errors import InputError, needs_extra
from comity.models.folder import ENCODER, WEIGHTS, Files, Folder, is_model_folder
from comity.models.kinds.embedding import CASCADE, CASCADE_FILE, Space, Vectors, joined
from comity.models.paragraphs import NEGATIVES, ParagraphVectors, words_of
from comity.text.captions import ImageColumn
from comity.train.fitting import TrainingRun
from comity.wording import setting

_AXES, _NOISE, _SMALL_TABLE = 32, 1 << 16, 2000
_ROWS_A_STEP, _PICTURES_A_STEP = 2048, 32
_FEWEST_TEXTS_SEEN = 100_000
_COSTS, _USUAL_COST = (1.0, 10.0, 100.0, 1e3, 1e4), 10.0


@dataclass(frozen=True)
class Settings:
    """`size` and `epochs` are for paragraph vectors, and the next three for an encoder."""

    size: int = 100
    epochs: int = 60
    pooling: Literal["mean", "first"] = "mean"
    layers: int | None = None
    int8: bool = True
    cost: float | None = None
    image_column: str | None = None
    image_encoder: str | None = None
    ocr: bool = True
    ocr_language: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if 0 in (self.size, self.epochs, self.layers, self.cost) or self.size > 4096:
            raise InputError("size, epochs, layers and cost must be over 0, and size 4,096 at most")
        if bool(self.image_column) != bool(self.image_encoder):
            raise InputError(
                f"Pictures need both {setting('image_column')} and a Hugging Face image encoder, "
                f"as in {setting('settings', {'image_encoder': 'facebook/dinov2-small'})}"
            )

    @property
    def columns(self) -> tuple[str, ...]:
        return (ImageColumn(self.image_column),) if self.image_column else ()


def fit(job: TrainingRun, settings: Settings) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    texts = job.training.texts
    if settings.image_encoder:
        from comity.train.neural.frozen import picture_encoder

        files, texts = picture_encoder(job, settings.image_encoder, settings)
    if job.start and is_model_folder(job.start):
        files |= _cascade(job, Folder(job.start))
    elif job.start:
        from comity.train.neural.frozen import sentence_encoder

        files |= sentence_encoder(job, settings)
    else:
        files |= _paragraph_vectors(texts, settings, job.seed).files()
    inputs, count = job.training.inputs + job.held.inputs, len(job.training.texts)
    vectors, parts = Vectors(Files(job.manifest, files)), []
    step = _PICTURES_A_STEP if settings.image_column else _ROWS_A_STEP
    for at in range(0, len(inputs), step):
        job.report(at, len(inputs))
        parts += in_shares(vectors, inputs[at : at + step], at)
    read, seen = (np.vstack(side) for side in zip(*parts, strict=True))
    if settings.image_column and not seen[:count].any():
        raise InputError(f"No training row has a picture in {settings.image_column!r}: fill it in")
    text, picture = (_space(side[:count], _AXES if seen.size else 0) for side in (read, seen))
    rows, held = np.split(joined(read, seen, text, picture), [count])
    outputs = zip(job.training.targets.T, job.held.targets.T, strict=True)
    fits = [_learn(_known(rows, own), _known(held, other), settings.cost) for own, other in outputs]
    head, bias = np.column_stack([each[0] for each in fits]), np.array([each[1] for each in fits])
    arrays = {"head": head, "bias": bias, "text_mean": text.mean, "text_axes": text.axes}
    arrays |= {"picture_mean": picture.mean, "picture_axes": picture.axes}
    arrays = {name: np.ascontiguousarray(each, np.float32) for name, each in arrays.items()}
    return files | {WEIGHTS: safetensors.numpy.save(arrays)}


def _cascade(job: TrainingRun, folder: Folder) -> dict[str, bytes]:
    """A whole Comity model, since its small network tells its encoder how to read a text."""
    if ENCODER not in folder.names:
        raise InputError(
            f"{job.start} has no encoder that gives its states: "
            f"give {setting('start')} a bundled model, or a Hugging Face encoder"
        )
    job.inherit_terms(folder)
    own = {CASCADE_FILE.format(name): folder.read(name) for name in folder.names}
    return own | {CASCADE: json.dumps(asdict(folder.manifest)).encode()}


def _paragraph_vectors(texts: Sequence[str], settings: Settings, seed: int) -> ParagraphVectors:
    with needs_extra("train", "Training paragraph vectors"):
        from gensim.models.doc2vec import Doc2Vec, TaggedDocument

    documents = [TaggedDocument(words, [row]) for row, words in enumerate(words_of(texts))]
    if not any(each.words for each in documents):
        raise InputError(f"No row has a word to learn from: check {setting('text_column')}")
    model = Doc2Vec(
        documents,
        dm=0,
        vector_size=settings.size,
        negative=NEGATIVES,
        min_count=1 + (len(texts) > _SMALL_TABLE),
        sample=0,
        epochs=max(settings.epochs, _FEWEST_TEXTS_SEEN // len(texts)),
        seed=seed % 2**31,  # It adds to the seed, and NumPy takes only 32 bits.
        workers=1,  # More would make the result depend on their timing.
        hashfxn=lambda text: zlib.crc32(text.encode()),
    )
    shares = np.diff(model.cum_table, prepend=0) / model.cum_table[-1]
    noise = np.random.default_rng(seed).choice(len(shares), _NOISE, p=shares)
    numbers = {word: number for number, word in enumerate(model.wv.index_to_key)}
    return ParagraphVectors(numbers, model.syn1neg, noise.astype(np.int32))


def _space(vectors: Floats, axes: int) -> Space:
    """The axes are scaled so that a vector's place on them has a length of about 1."""
    present = vectors[vectors.any(axis=1)]
    mean = present.sum(axis=0) / max(len(present), 1)
    if not (axes := min(axes, *present.shape)):
        return Space(mean, np.zeros((0, len(mean)), np.float32))
    _, sizes, directions = randomized_svd(present - mean, axes, random_state=0)
    return Space(mean, directions * np.sqrt(len(present) / max((sizes**2).sum(), 1e-6)))


def _known(rows: Floats, targets: Floats) -> tuple[Floats, Flags]:
    known = ~np.isnan(targets)
    return rows[known], targets[known] == 1


def _learn(
    training: tuple[Floats, Flags], held: tuple[Floats, Flags], cost: float | None
) -> tuple[Floats, float]:
    """One output against the rest. Without a `cost`, the held-out rows choose one."""
    rows, truth = training
    if truth.all() or not truth.any():
        odds = (truth.sum() + 1) / ((~truth).sum() + 1)
        return np.zeros(rows.shape[1], np.float32), float(np.log(odds))
    fits = []
    for own in _COSTS if cost is None and len(held[1]) else [cost or _USUAL_COST]:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            learner = LogisticRegression(C=own, max_iter=500, tol=1e-5).fit(rows, truth)
        logits = held[0] @ learner.coef_[0] + learner.intercept_[0]
        fits.append((np.logaddexp(0, np.where(held[1], -logits, logits)).sum(), learner))
    _, best = min(fits, key=lambda fit: fit[0])
    return best.coef_[0], best.intercept_[0]
