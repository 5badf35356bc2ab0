"""Build `general`'s network without some corpora, to measure transfer to them.

python -m recipes.without CORPORA OUTPUT mold hasoc2019
"""

from pathlib import Path

import polars as pl
import typer

from comity.cli.progress import progress_bar
from comity.models.folder import Files, write_folder
from comity.models.weights import saved
from recipes.assemble import calibrated, validation_rows
from recipes.network import train_network
from recipes.rows import model_rows
from recipes.transliteration import word_tables


def main(corpora: Path, output: Path, left_out: list[str], work: Path = Path("build/recipe")):
    """The model has no encoder, and learns nothing from one, since that has seen those corpora."""
    name = "-".join(["general-without", *left_out])
    (work / name).mkdir(parents=True, exist_ok=True)
    rows = model_rows("general", corpora, work).filter(~pl.col("corpus").is_in(left_out))
    tables = word_tables(rows, corpora)
    with progress_bar(f"Training {name}") as report:
        weights, languages = train_network(
            "general", rows, None, tables, corpora, work / name, report
        )
    manifest = calibrated(name, weights, languages, validation_rows(rows))
    card = f"# {name}\n\nThe network of `general`, and under its terms, without those corpora.\n"
    write_folder(output, Files(manifest, saved(weights)), card)


if __name__ == "__main__":
    typer.run(main)
