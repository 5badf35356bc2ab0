"""Rebuild the bundled models: python -m recipes CORPORA

Each step leaves its result in the work folder, and a later run goes on from there.
"""

import os

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import json
from dataclasses import replace
from pathlib import Path

import polars as pl
import safetensors.numpy
import typer

from comity import Detector
from comity.cli.progress import progress_bar
from comity.models.folder import BUNDLED, BUNDLED_NAMES, Files, write_folder
from comity.models.kinds.compact import saved
from comity.models.network import Weights
from comity.train.kinds.compact import Settings, fit_weights
from recipes.assemble import assemble, validation_rows
from recipes.card import results, scored_test_rows, write_card
from recipes.corpora import allowed, read_corpora
from recipes.mixture import mixture, to_examples
from recipes.perspective import fit_scale
from recipes.reader import export_reader, train_readers
from recipes.second_reading import RememberingReader
from recipes.sentences import names_group
from recipes.teacher import screen

SETTINGS = {"general": Settings(epochs=2), "open": Settings(epochs=2, rows=1 << 18)}


def prepare_rows(corpora: Path, work: Path) -> pl.DataFrame:
    kept = work / "rows.parquet"
    if not kept.exists():
        rows = read_corpora(corpora)
        screen(rows.with_columns(names_group(rows)), work).write_parquet(kept)
    return pl.read_parquet(kept)


def train_network(
    name: str, rows: pl.DataFrame, corpora: Path, work: Path, stem: str
) -> tuple[Weights, list[str]]:
    kept, tags = work / f"network-{stem}.safetensors", work / f"languages-{stem}.json"
    if not kept.exists():
        examples, languages = to_examples(mixture(allowed(rows, name), corpora, work, seed=0))
        with progress_bar(f"Training {name}") as report:
            weights = fit_weights(examples, len(languages), SETTINGS[name], 0, report)
        tags.write_text(json.dumps(languages))
        safetensors.numpy.save_file(weights._asdict(), kept)
    return Weights(**safetensors.numpy.load_file(kept)), json.loads(tags.read_text())


def main(corpora: Path, work: Path = Path("build/recipe"), output: Path = BUNDLED) -> None:
    """Build the models general and open from a folder of corpora."""
    work.mkdir(parents=True, exist_ok=True)
    rows = prepare_rows(corpora, work)
    train_readers(rows, work)
    detectors, lines = {}, {}
    for name in BUNDLED_NAMES:
        weights, languages = train_network(name, rows, corpora, work, name)
        files = export_reader(name, allowed(rows, name), work)
        reader = RememberingReader(*files.values(), work)
        model = assemble(name, weights, languages, reader, validation_rows(allowed(rows, name)))
        scale = fit_scale(Detector(model), corpora)
        model = model.with_manifest(replace(model.manifest, perspective_scale=scale))
        detector = detectors[name] = Detector(model)
        lines[name] = results(rows, scored_test_rows(rows, detector), detector)
        reader.save()
        card = write_card(detector, lines[name], detectors["general"], lines["general"])
        write_folder(output / name, Files(model.manifest, saved(model.weights) | files), card)


if __name__ == "__main__":
    typer.run(main)
