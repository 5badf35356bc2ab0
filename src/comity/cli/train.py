"""`comity train`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from comity.cli.options import (
    CleanOption,
    EncodingOption,
    LabelColumnOption,
    LanguageColumnOption,
    PositiveOption,
    TextColumnOption,
)
from comity.cli.progress import progress_bar


def command(
    data: Annotated[Path, Argument(help="A table of texts and their labels.")],
    output: Annotated[Path, Option("--output", "-o", help="The model folder to write.")],
    kind: Annotated[str, Option(help="The kind of model.")] = "compact",
    text_column: TextColumnOption = None,
    label_column: LabelColumnOption = None,
    positive: PositiveOption = None,
    clean: CleanOption = None,
    label: Annotated[
        str | None, Option(help="The name of a binary target, if it is not 'abusive'.")
    ] = None,
    language_column: LanguageColumnOption = None,
    encoding: EncodingOption = None,
    val: Annotated[
        Path | None, Option(help="Rows to calibrate on. Without it, some of DATA is held out.")
    ] = None,
    seed: Annotated[int, Option(help="The same seed gives the same model.")] = 0,
    epochs: Annotated[
        int | None, Option(help="Passes over the data, 3 by default. A small table gets more.")
    ] = None,
) -> None:
    """Train a model on your own labelled table."""
    from comity.evaluate.display import display
    from comity.train import train

    with progress_bar("Training") as report:
        trained = train(
            data,
            output,
            kind=kind,
            text_column=text_column,
            label_column=label_column,
            positive=positive,
            clean=clean,
            label=label,
            language_column=language_column,
            encoding=encoding,
            val=val,
            seed=seed,
            epochs=epochs,
            tell=lambda note: print(note, file=sys.stderr),
            report=report,
        )
    if trained.held_out:
        print(f"On the held-out rows:\n\n{display(trained.held_out)}\n")
    print(f"Wrote the model and its card, README.md, to {trained.path}")
