"""`comity scan`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from comity.cli.options import (
    EffortOption,
    EncodingOption,
    LanguageOption,
    ModelOption,
    OcrLanguageOption,
    PolicyNameOption,
    PolicyOption,
    SheetOption,
    TextColumnsOption,
    chosen_policy,
    output_option,
)
from comity.cli.progress import notify, progress_bar
from comity.errors import ComityError
from comity.types import DEFAULT_EFFORT

Verdict = Literal["clean", "flagged"] | None


def command(
    files: Annotated[
        list[str],
        Argument(
            metavar="FILE...",
            help="CSV, TSV, JSON, Parquet, XLSX, plain lines, platforms' exports or images; "
            "folders of them; or patterns such as 'logs/**/*.csv'. - is standard input.",
        ),
    ],
    output: Annotated[
        Path | None,
        output_option(
            "File to write, in the format of its suffix. Default: CSV on standard output."
        ),
    ] = None,
    text_column: TextColumnsOption = None,
    encoding: EncodingOption = None,
    sheet: SheetOption = None,
    ocr_language: OcrLanguageOption = None,
    model: ModelOption = "general",
    policy: PolicyOption = None,
    policy_name: PolicyNameOption = None,
    effort: EffortOption = DEFAULT_EFFORT,
    language: LanguageOption = None,
    keep: Annotated[Verdict, Option(help="Write only the rows with this verdict.")] = None,
    drop: Annotated[Verdict, Option(help="Leave out the rows with this verdict.")] = None,
    skip_bad: Annotated[
        bool, Option("--skip-bad", help="Leave out texts over 1 MB and unreadable images.")
    ] = False,
    scores: Annotated[bool, Option(help="Add the verdict and the scores to each row.")] = True,
    file_column: Annotated[
        str | None, Option(metavar="NAME", help="Add a column with the file of each row.")
    ] = None,
    escape_formulas: Annotated[
        bool, Option(help="In CSV and TSV, put ' before a cell that a spreadsheet would run.")
    ] = True,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Score on the Dask cluster of this scheduler.")
    ] = None,
) -> None:
    """Score files: every row and column, in order, plus the scores.

    A scan with -o that was stopped goes on when the same command is run again.
    """
    from comity import Detector
    from comity.batch import scan

    rows_on_screen = output is None and sys.stdout.isatty()
    try:
        summary = scan(
            files,
            output,
            detector=Detector(model, chosen_policy(policy, policy_name), effort),
            cluster=cluster,
            progress=None if rows_on_screen else progress_bar("Scanning"),
            notify=notify,
            text_column=",".join(text_column) if text_column else None,
            encoding=encoding,
            sheet=sheet,
            ocr_language=ocr_language,
            language=language,
            keep=keep,
            drop=drop,
            skip_bad=skip_bad,
            scores=scores,
            file_column=file_column,
            escape_formulas=escape_formulas,
        )
    except ComityError as error:
        raise ComityError(". ".join([str(error), *getattr(error, "__notes__", [])])) from error
    except KeyboardInterrupt as error:
        print("Stopped.", *getattr(error, "__notes__", []), file=sys.stderr)
        raise
    notify(summary)
