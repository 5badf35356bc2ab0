"""Build `general`'s network without some corpora, to measure transfer to them.

python -m recipes.without CORPORA OUTPUT mold hasoc2019
"""

from pathlib import Path

import polars as pl
import typer

from comity.models.folder import Files, write_folder
from comity.models.kinds.compact import saved
from recipes.__main__ import prepare_rows, train_network
from recipes.assemble import calibrated, validation_rows


def main(corpora: Path, output: Path, left_out: list[str], work: Path = Path("build/recipe")):
    """The model has no second reader, since that has seen those corpora too."""
    work.mkdir(parents=True, exist_ok=True)
    rows = prepare_rows(corpora, work).filter(~pl.col("corpus").is_in(left_out))
    name = "-".join(["general-without", *left_out])
    weights, languages = train_network("general", rows, corpora, work, name)
    manifest = calibrated(name, weights, languages, validation_rows(rows))
    card = f"# {name}\n\nThe network of `general`, and under its terms, without those corpora.\n"
    write_folder(output, Files(manifest, saved(weights)), card)


if __name__ == "__main__":
    typer.run(main)
