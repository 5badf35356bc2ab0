"""`comity evaluate`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from comity.cli.options import (
    CleanOption,
    EffortOption,
    EncodingOption,
    JsonOption,
    LabelColumnOption,
    LanguageColumnOption,
    ModelOption,
    PolicyOption,
    PositiveOption,
    TextColumnOption,
)
from comity.cli.progress import progress_bar
from comity.types import DEFAULT_EFFORT


def command(
    data: Annotated[Path, Argument(help="A table of texts and their labels.")],
    model: ModelOption = "general",
    policy: PolicyOption = None,
    effort: EffortOption = DEFAULT_EFFORT,
    text_column: TextColumnOption = None,
    label_column: LabelColumnOption = None,
    positive: PositiveOption = None,
    clean: CleanOption = None,
    label: Annotated[
        str | None, Option(help="The model's label to compare with, if not its verdict.")
    ] = None,
    language_column: LanguageColumnOption = None,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure a model on a labelled table."""
    from comity.evaluate import evaluate
    from comity.evaluate.display import display, display_points

    with progress_bar("Scoring") as report:
        result = evaluate(
            data,
            model,
            policy=policy,
            effort=effort,
            text_column=text_column,
            label_column=label_column,
            positive=positive,
            clean=clean,
            label=label,
            language_column=language_column,
            encoding=encoding,
            report=report,
        )
    for note in result.notes:
        print(note, file=sys.stderr)
    print(json.dumps(asdict(result), allow_nan=False) if as_json else display(result))
    if result.curve and not as_json:
        print(f"\n{display_points(result.curve)}")
