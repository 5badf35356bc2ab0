"""`comity audit`: identity bias, blind spots and evasion."""

from pathlib import Path
from typing import Annotated

import typer

from comity.cli.options import (
    EffortOption,
    EncodingOption,
    JsonOption,
    LabelColumnOption,
    ModelOption,
    PolicyOption,
    PositiveOption,
    TextColumnOption,
    output_option,
)
from comity.cli.progress import notify, progress_bar
from comity.types import DEFAULT_EFFORT


def command(
    data: Annotated[
        Path | None,
        typer.Argument(readable=False, help="A labelled table, to measure on real rows as well."),
    ] = None,
    output: Annotated[Path, output_option("Folder for audit.html and audit.json.")] = Path("audit"),
    model: ModelOption = "general",
    policy: PolicyOption = None,
    effort: EffortOption = DEFAULT_EFFORT,
    language: Annotated[
        list[str] | None,
        typer.Option(help="Only the sentences in this language, which is quicker. Repeatable."),
    ] = None,
    text_column: TextColumnOption = None,
    label_column: LabelColumnOption = None,
    positive: PositiveOption = None,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Test a model for identity bias, blind spots and evasion."""
    from comity import Detector
    from comity.evaluate.audit import audit
    from comity.evaluate.audit.report import CACHE, FILES, summarise, write_audit
    from comity.evaluate.labelled import read_labelled
    from comity.report.folder import claim
    from comity.report.terms import terms_of

    detector, rows = Detector(model, policy, effort), None
    if data is not None:
        rows = read_labelled(
            data,
            text_column=text_column,
            label_column=label_column,
            positive=positive,
            encoding=encoding,
            binary=True,
            columns=detector.model.columns,
        )
        notify(*rows.notes)
    claim(output, FILES)
    with progress_bar("Scoring") as report:
        result = audit(detector, rows, languages=language, cache=output / CACHE, report=report)
    page, figures = write_audit(result, output, terms_of(detector.model.folder))
    typer.echo(figures.read_bytes() if as_json else summarise(result), nl=False)
    notify(f"Wrote {page} and {figures}")
