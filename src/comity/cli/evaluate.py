"""`comity evaluate`."""

import json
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
    LanguageOption,
    ModelOption,
    PolicyNameOption,
    PolicyOption,
    PositiveOption,
    TextColumnOption,
    chosen_policy,
    output_option,
)
from comity.cli.progress import notify, progress_bar
from comity.types import DEFAULT_EFFORT


def command(
    data: Annotated[Path, Argument(help="A table of texts and their labels.")],
    model: ModelOption = "general",
    policy: PolicyOption = None,
    policy_name: PolicyNameOption = None,
    effort: EffortOption = DEFAULT_EFFORT,
    language: LanguageOption = None,
    text_column: TextColumnOption = None,
    label_column: LabelColumnOption = None,
    positive: PositiveOption = None,
    clean: CleanOption = None,
    label: Annotated[
        str | None, Option(help="The model's label to compare with, if not its verdict.")
    ] = None,
    language_column: LanguageColumnOption = None,
    encoding: EncodingOption = None,
    against: Annotated[
        str | None, Option(help="A second model, to compare with on the same rows.")
    ] = None,
    output: Annotated[
        Path | None, output_option("A folder for the error browser and each row's prediction.")
    ] = None,
    group_column: Annotated[
        str | None, Option(help="A column by whose values the error browser slices the rows.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Measure a model on a labelled table."""
    from comity.evaluate import evaluate
    from comity.evaluate.display import display, display_points

    with progress_bar("Scoring") as report:
        result = evaluate(
            data,
            model,
            policy=chosen_policy(policy, policy_name),
            effort=effort,
            text_column=text_column,
            label_column=label_column,
            positive=positive,
            clean=clean,
            label=label,
            language=language,
            language_column=language_column,
            encoding=encoding,
            against=against,
            output=output,
            group_column=group_column,
            report=report,
        )
    notify(*result.notes)
    if output:
        notify(f"Wrote {output / 'errors.html'}, and predictions.parquet")
    print(json.dumps(asdict(result), allow_nan=False) if as_json else display(result))
    if result.curve and not as_json:
        print(f"\n{display_points(result.curve)}")
