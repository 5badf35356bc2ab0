"""`comity tune`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from comity.cli.options import (
    CleanOption,
    EffortOption,
    EncodingOption,
    JsonOption,
    LabelColumnOption,
    ModelOption,
    PositiveOption,
    TextColumnOption,
    output_option,
)
from comity.cli.progress import notify, progress_bar
from comity.types import DEFAULT_EFFORT


def _aim(meaning: str) -> Any:
    return Option(help=meaning, metavar="SHARE")


def command(
    data: Annotated[Path, Argument(help="A sample of your texts, with labels unless --share.")],
    output: Annotated[Path | None, output_option("The policy file to write.")] = None,
    false_alarms: Annotated[
        float | None, _aim("Flag at most this share of harmless texts, such as 0.01.")
    ] = None,
    precision: Annotated[float | None, _aim("At least this share of flags are right.")] = None,
    recall: Annotated[float | None, _aim("Flag at least this share of abusive texts.")] = None,
    share: Annotated[float | None, _aim("Flag at most this share of all texts.")] = None,
    model: ModelOption = "general",
    policy: Annotated[
        Path | None, Option(help="A policy to start from, whose other rules are kept.")
    ] = None,
    effort: EffortOption = DEFAULT_EFFORT,
    label: Annotated[str | None, Option(help="The label to tune, if not the main one.")] = None,
    by_language: Annotated[
        bool, Option(help="Give a language with rows enough its own threshold.")
    ] = True,
    text_column: TextColumnOption = None,
    label_column: LabelColumnOption = None,
    positive: PositiveOption = None,
    clean: CleanOption = None,
    language_column: Annotated[
        str | None, Option(help="The column of languages, if you will give those when checking.")
    ] = None,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Choose thresholds that meet an aim on your own texts, and write them as a policy."""
    from comity.evaluate import tune
    from comity.evaluate.display import display_points
    from comity.evaluate.tuning import OTHERS

    with progress_bar("Scoring") as report:
        result = tune(
            data,
            output,
            false_alarms=false_alarms,
            precision=precision,
            recall=recall,
            share=share,
            model=model,
            policy=policy,
            effort=effort,
            label=label,
            by_language=by_language,
            text_column=text_column,
            label_column=label_column,
            positive=positive,
            clean=clean,
            language_column=language_column,
            encoding=encoding,
            report=report,
        )
    notify(*result.notes)
    if as_json:
        print(json.dumps(asdict(result), allow_nan=False))
    elif output != Path("-"):
        chosen = {tag: point for tag, point in result.languages.items() if point.share.total}
        chosen["all"] = result.overall
        print(f"Thresholds of {result.label} for {result.aim}, with 95% intervals:\n")
        print(display_points(list(chosen.values()), list(chosen)))
        if OTHERS not in chosen:
            print(
                f"\nAny other language gets the threshold {result.languages[OTHERS].threshold:g}."
            )
        print(f"\nWhat one threshold for all rows would do:\n\n{display_points(result.curve)}")
    if output != Path("-"):
        notify(f"Wrote {output}" if output else "To keep them, add -o policy.toml")
