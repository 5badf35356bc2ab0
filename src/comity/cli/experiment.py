"""`comity experiment`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from comity.cli.options import output_option
from comity.cli.progress import notify, progress_bar
from comity.errors import needs_extra


def command(
    config: Annotated[Path, Argument(help="A TOML file of data, kinds, protocols and seeds.")],
    output: Annotated[
        Path | None, output_option("The folder of results. By default NAME-results.")
    ] = None,
    data_folder: Annotated[
        Path | None, Option(help="Where the config's files are, if not beside it.")
    ] = None,
) -> None:
    """Compare kinds of model under the field's protocols. Run it again to resume."""
    with needs_extra("train", "An experiment"):
        from comity.report.folder import claim
        from comity.train.experiment import experiment
        from comity.train.experiment.report import FILES, write_results

    output = output or Path(f"{config.stem}-results")
    claim(output, FILES, dry_run=True)
    with progress_bar("Training") as report:
        results = experiment(config, output, data_folder=data_folder, notify=notify, report=report)
    print(f"{results}\n\nWrote {write_results(results, output)}, with its tables beside it")
