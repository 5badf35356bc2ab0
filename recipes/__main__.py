"""Rebuild the bundled models: python -m recipes CORPORA

Each step leaves its result in the work folder, and a later run goes on from there.
"""

import os

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

from dataclasses import replace
from pathlib import Path

import polars as pl
import typer

from comity import Detector
from comity.cli.progress import progress_bar
from comity.models.folder import BUNDLED, BUNDLED_NAMES, Files, write_folder
from comity.models.loading import open_model
from recipes.assemble import assemble, read_validation, tuned_network, validation_rows
from recipes.card import results, write_card
from recipes.encoder.export import encoder_files, table_files
from recipes.encoder.stages import STAGES, pieces_of, prepare, taught_logits
from recipes.encoder.training import train
from recipes.network import train_network
from recipes.perspective import paired_scores, with_scales
from recipes.rows import corpus_rows, model_rows
from recipes.transliteration import Tables, word_tables


def build(name: str, rows: pl.DataFrame, tables: Tables, corpora: Path, work: Path) -> Files:
    """Around the encoder's stage of the same name."""
    with progress_bar(f"The network of {name}") as report:
        weights, languages = train_network(
            name, rows, taught_logits(name, work), tables, corpora, work, report
        )
    held = validation_rows(rows)
    network = tuned_network(name, weights, languages, held)
    names, packed = table_files(tables)
    contents = encoder_files(work / f"encoder-{name}.pt", pieces_of(work)) | packed
    encoder = Files(replace(network.manifest, word_tables=names), contents)
    files = assemble(network, encoder, read_validation(network, encoder, held), rows)
    pairs = paired_scores(Detector(open_model(files)), corpora)
    files.manifest = with_scales(files.manifest, pairs)
    return files


def main(corpora: Path, work: Path = Path("build/recipe"), output: Path = BUNDLED) -> None:
    """Build the models general and open from a folder of corpora."""
    work.mkdir(parents=True, exist_ok=True)
    rows = {name: model_rows(name, corpora, work) for name in BUNDLED_NAMES}
    tables = {name: word_tables(own, corpora) for name, own in rows.items()}
    prepare(rows, tables, corpora, work)
    for name, stage in STAGES.items():
        if not (work / f"encoder-{name}.pt").exists():
            with progress_bar(f"Training the encoder {name}") as report:
                train(name, stage, work, report)
    for name in BUNDLED_NAMES:
        files = build(name, rows[name], tables[name], corpora, work)
        lines = results(corpus_rows(corpora, work), Detector(open_model(files)))
        write_folder(output / name, files, write_card(files.manifest, lines, rows[name]))


if __name__ == "__main__":
    typer.run(main)
