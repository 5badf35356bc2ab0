"""`comity train`."""

from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option
from typer.core import TyperCommand

from comity.cli.options import (
    CleanOption,
    EncodingOption,
    LabelColumnOption,
    LanguageColumnOption,
    PositiveOption,
    SeedOption,
    TextColumnOption,
    output_option,
    parse_settings,
)
from comity.cli.progress import notify, progress_bar
from comity.errors import InputError, needs_extra
from comity.models.kinds import CORRECTION_KIND, KINDS


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """`--augment` may stand alone, and Typer has no option whose value can be left out."""
        words = [
            "--augment=noise"
            if word == "--augment" and after not in ("noise", "translate")
            else word
            for word, after in zip_longest(args, args[1:])
        ]
        return super().parse_args(ctx, words)


def command(
    output: Annotated[Path, output_option("The model folder to write.")],
    data: Annotated[
        Path | None,
        Argument(
            help="A table of texts and their labels. A ready transformer or an llm needs none."
        ),
    ] = None,
    kind: Annotated[
        str | None,
        Option(
            help=f"One of {', '.join(KINDS)}; or {CORRECTION_KIND}, which adapts a --from of any "
            "kind. Default: compact, or what suits --from."
        ),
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
        str | None, Option("--from", help="A model to adapt, or a pretrained encoder.")
    ] = None,
    settings: Annotated[
        list[str] | None, Option("--set", help="A setting of the kind, as epochs=5. Repeatable.")
    ] = None,
    augment: Annotated[
        Literal["noise", "translate"] | None,
        Option(
            help="Also learn from a copy of each row: alone or with noise a misspelt or disguised "
            "one, and with translate a translated one."
        ),
    ] = None,
    translate: Annotated[
        list[str] | None,
        Option(
            metavar="MODEL",
            help="Translate every text with this Hugging Face model, or with --augment translate "
            "only the copies. Write MODEL:FROM:TO if it knows several languages. Repeatable.",
        ),
    ] = None,
    image_column: Annotated[
        str | None, Option(help="A column of pictures' paths, to learn from with the texts.")
    ] = None,
    unlabelled: Annotated[
        Path | None,
        Option("--unlabelled", help="Also learn from those of these texts that it is sure of."),
    ] = None,
    student: Annotated[
        str | None,
        Option(
            metavar="KIND",
            help="Write a model of this kind, taught on --unlabelled alone by the first.",
        ),
    ] = None,
) -> None:
    """Train a model on your own labelled table."""
    from comity.evaluate.display import display
    from comity.train import train

    chosen = parse_settings(settings or ())
    if data is None:
        if kind not in ("transformer", "llm"):
            raise InputError("Training needs a labelled table: comity train DATA -o FOLDER")
        for_rows = label_column, positive, clean, label, val, augment, unlabelled
        if any((*for_rows, translate, image_column, student)):
            raise InputError("Those options need a labelled table: add DATA, or drop them")
        if kind == "llm":
            from comity.train.kinds.llm import write_unmeasured
            from comity.train.settings import check_start

            check_start(kind, start)
            path = write_unmeasured(output, chosen)
        else:
            with needs_extra("train", "Wrapping a classifier"):
                from comity.train.neural.ready import wrap
            path = wrap(start, output, chosen)
        print(f"Wrote the model and its card, README.md, to {path}")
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
            augment=augment or False,
            translate=translate,
            image_column=image_column,
            unlabelled=unlabelled,
            student=student,
            notify=notify,
            report=report,
        )
    if trained.comparison:
        print(f"{trained.comparison}\n")
    elif trained.held_out:
        print(f"On the held-out rows:\n\n{display(trained.held_out)}\n")
    print(f"Wrote the model and its card, README.md, to {trained.path}")
