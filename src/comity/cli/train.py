"""`comity train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from comity.cli.options import (
    CleanOption,
    EncodingOption,
    LabelColumnOption,
    LanguageColumnOption,
    PositiveOption,
    SeedOption,
    TextColumnOption,
    parse_settings,
)
from comity.cli.progress import notify, progress_bar
from comity.errors import InputError, needs_extra
from comity.models.kinds import KINDS


def command(
    output: Annotated[Path, Option("--output", "-o", help="The model folder to write.")],
    data: Annotated[
        Path | None,
        Argument(help="A table of texts and their labels. A ready transformer needs none."),
    ] = None,
    kind: Annotated[
        str | None, Option(help=f"One of {', '.join(KINDS)}. Default: compact, or that of --from.")
    ] = None,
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
    seed: SeedOption = 0,
    start: Annotated[
        str | None, Option("--from", help="A model to adapt, or a transformer's encoder.")
    ] = None,
    settings: Annotated[
        list[str] | None, Option("--set", help="A setting of the kind, as epochs=5. Repeatable.")
    ] = None,
    augment: Annotated[
        bool, Option("--augment", help="Also learn from a misspelt or disguised copy of each row.")
    ] = False,
    unlabelled: Annotated[
        Path | None,
        Option("--unlabelled", help="Also learn from those of these texts that it is sure of."),
    ] = None,
) -> None:
    """Train a model on your own labelled table."""
    from comity.evaluate.display import display
    from comity.train import train

    chosen = parse_settings(settings or ())
    if data is None:
        if kind != "transformer":
            raise InputError("Training needs a labelled table: comity train DATA -o FOLDER")
        if label_column or positive or clean or label or val or augment or unlabelled:
            raise InputError("Those options need a labelled table: add DATA, or drop them")
        with needs_extra("train", "Wrapping a classifier"):
            from comity.train.neural.ready import wrap
        print(f"Wrote the model and its card, README.md, to {wrap(start, output, chosen)}")
        return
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
            settings=chosen,
            augment=augment,
            unlabelled=unlabelled,
            notify=notify,
            report=report,
        )
    if trained.held_out:
        print(f"On the held-out rows:\n\n{display(trained.held_out)}\n")
    print(f"Wrote the model and its card, README.md, to {trained.path}")
