"""Embeddings, a language model, translation and pictures, each on a small sample.

Usage: python -m benchmarks.methods CORPORA embedding|translation|pictures
       python -m benchmarks.methods CORPORA llm MODEL, with COMITY_LLM_URL set
"""

import random
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl
from PIL import Image, ImageDraw

from comity.evaluate import evaluate
from comity.report.markdown import table
from comity.train import train

Trial = tuple[str, pl.DataFrame, pl.DataFrame, dict[str, Any]]
LABELS = {"olid": pl.col("subtask_a") == "OFF", "germeval2018": pl.col("coarse") == "OFFENSE"}
ENGLISH = {"kind": "embedding", "start": "sentence-transformers/all-MiniLM-L6-v2"}
OPENINGS = ("Look,", "Honestly,", "Well,", "Everyone,", "I must say,", "Wow,", "Friends,", "So,")
PRAISE = "lovely beautiful wonderful charming gorgeous delightful splendid adorable".split()
SCORN = "disgusting filthy revolting vile foul nasty repulsive gross".split()


def sample(corpora: Path, name: str, part: str, rows: int) -> pl.DataFrame:
    frame = pl.read_parquet(corpora / name / f"{part}.parquet").select("text", label=LABELS[name])
    return frame.sample(rows, seed=0, shuffle=True)


def embedding(corpora: Path, scratch: Path) -> Iterator[Trial]:
    parts = sample(corpora, "olid", "train", 1000), sample(corpora, "olid", "test", 860)
    yield "linear", *parts, {"kind": "linear"}
    yield "paragraph vectors", *parts, {"kind": "embedding"}
    yield "sentence encoder", *parts, ENGLISH


def llm(corpora: Path, scratch: Path, model: str) -> Iterator[Trial]:
    parts = sample(corpora, "olid", "train", 50), sample(corpora, "olid", "test", 80)
    yield "linear", *parts, {"kind": "linear"}
    for shots in (0, 4):
        options = {"kind": "llm", "settings": {"model": model, "shots": shots}}
        yield f"{shots} shots", *parts, options


def translation(corpora: Path, scratch: Path) -> Iterator[Trial]:
    german, test = (sample(corpora, "germeval2018", part, 150) for part in ("train", "test"))
    yield "German", german, test, ENGLISH
    options = ENGLISH | {"translate": "google/flan-t5-small:German:English"}
    yield "German, translated", german, test, options
    english = sample(corpora, "olid", "train", 150)
    yield "English", english, test, ENGLISH
    options = ENGLISH | {"augment": "translate", "translate": "google-t5/t5-small:English:German"}
    yield "English, augmented", english, test, options


def pictures(corpora: Path, scratch: Path) -> Iterator[Trial]:
    """Scorn for a face is abusive, and so is praise of a likeness that is a bin.

    The test's captions have adjectives that are not in training.
    """
    rng, rows = random.Random(0), []
    for row in range(200):
        face, scorn = row % 2 == 0, row // 2 % 2 == 0
        words = (SCORN if scorn else PRAISE)[slice(6) if row < 140 else slice(6, None)]
        _drawing(face, rng).save(path := scratch / f"{row}.png")
        caption = f"{rng.choice(OPENINGS)} how {rng.choice(words)} this one is"
        rows.append((caption, str(path), face == scorn))
    frame = pl.DataFrame(rows, ["text", "picture", "label"], orient="row")
    blank = frame.with_columns(text=pl.lit(""))
    settings = {"image_encoder": "facebook/dinov2-small", "ocr_language": "en"}
    both = ENGLISH | {"image_column": "picture", "settings": settings}
    yield "caption", frame[:140], frame[140:], ENGLISH
    yield "picture", blank[:140], blank[140:], both
    yield "both", frame[:140], frame[140:], both


def _drawing(face: bool, rng: random.Random) -> Image.Image:
    ground, fill = (tuple(rng.randrange(low, low + 90) for _ in "rgb") for low in (165, 70))
    picture = Image.new("RGB", (224, 224), ground)
    draw, size = ImageDraw.Draw(picture), rng.randrange(90, 150)
    left, top = (rng.randrange(224 - size) for _ in "xy")

    def at(*shares: float) -> list[float]:
        return [(top if n % 2 else left) + share * size for n, share in enumerate(shares)]

    if face:
        draw.ellipse(at(0, 0, 1, 1), fill)
        for eye in (0.28, 0.6):
            draw.ellipse(at(eye, 0.3, eye + 0.12, 0.42), "black")
        draw.arc(at(0.25, 0.4, 0.75, 0.8), 20, 160, "black", 4)
    else:
        draw.polygon(at(0.1, 0.2, 0.9, 0.2, 0.8, 1, 0.2, 1), fill)
        draw.rectangle(at(0, 0.08, 1, 0.17), fill)
        for rib in (0.35, 0.5, 0.65):
            draw.line(at(rib, 0.3, rib, 0.9), "black", 4)
    return picture


def main(corpora: str, method: str, *rest: str) -> None:
    trials = {each.__name__: each for each in (embedding, llm, translation, pictures)}[method]
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for name, training, test, options in trials(Path(corpora), Path(scratch), *rest):
            found = evaluate(test, train(training, Path(scratch, "model"), **options).path)
            rows.append((name, len(training), len(test), found.accuracy, found.macro_f1, found.auc))
    print(table(("Model", "Rows", "Test rows", "Accuracy", "Macro-F1", "AUC"), rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
