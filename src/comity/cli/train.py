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
    start: Annotated[
        str | None, Option("--from", help="A model to adapt, or a transformer's encoder.")
    ] = None,
    settings: Annotated[
        list[str] | None, Option("--set", help="A setting of the kind, as epochs=5. Repeatable.")
    ] = None,
) -> None:
    """Train a model on your own labelled table."""
    from comity.evaluate.display import display
    from comity.train import train
    from comity.train.settings import parse_settings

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
            start=start,
            settings=parse_settings(settings or ()),
            tell=lambda note: print(note, file=sys.stderr),
            report=report,
        )
    if trained.held_out:
        print(f"On the held-out rows:\n\n{display(trained.held_out)}\n")
    print(f"Wrote the model and its card, README.md, to {trained.path}")
