"""Train the small network of a bundled model, with what the large encoder can teach it."""

import json
from pathlib import Path

import polars as pl
import safetensors.numpy

from comity.models.network import Weights
from comity.train.kinds.compact import Settings, fit_weights
from comity.types import Report
from recipes.examples import to_examples
from recipes.mixture import mixture
from recipes.transliteration import Tables

SETTINGS = {"general": Settings(epochs=2), "open": Settings(epochs=2, rows=1 << 18)}


def train_network(
    model: str,
    rows: pl.DataFrame,
    taught: pl.DataFrame | None,
    tables: Tables,
    corpora: Path,
    work: Path,
    report: Report,
) -> tuple[Weights, list[str]]:
    """Also gives the languages that it tells apart."""
    kept, tags = work / f"network-{model}.safetensors", work / f"languages-{model}.json"
    if not kept.exists():
        examples, languages = to_examples(mixture(rows, taught, tables, corpora, work, seed=0))
        weights = fit_weights(examples, len(languages), SETTINGS[model], 0, report)
        tags.write_text(json.dumps(languages))
        safetensors.numpy.save_file(weights._asdict(), kept)
    return Weights(**safetensors.numpy.load_file(kept)), json.loads(tags.read_text())
