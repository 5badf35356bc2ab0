"""`comity scan`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from comity import Detector
from comity.batch import scan
from comity.cli.options import EncodingOption, ModelOption, PolicyOption, TextColumnOption
from comity.cli.progress import progress_bar


def command(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...",
            readable=False,
            help="CSV, TSV, JSON Lines, Parquet, XLSX or plain lines; - is standard input.",
        ),
    ],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            readable=False,
            help="File to write, in the format of its suffix. Default: CSV on standard output.",
        ),
    ] = None,
    text_column: TextColumnOption = None,
    encoding: EncodingOption = None,
    sheet: Annotated[str | None, typer.Option(help="The sheet of a workbook to read.")] = None,
    model: ModelOption = "general",
    policy: PolicyOption = None,
    escape_formulas: Annotated[
        bool,
        typer.Option(help="In CSV and TSV, put ' before a cell that a spreadsheet would run."),
    ] = True,
) -> None:
    """Score files: every row and column, in order, plus the scores."""
    summary = scan(
        files,
        output,
        detector=Detector(model=model, policy=policy),
        text_column=text_column,
        encoding=encoding,
        sheet=sheet,
        escape_formulas=escape_formulas,
        progress=progress_bar("Scanning"),
    )
    print(summary, file=sys.stderr)
