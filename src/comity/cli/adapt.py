"""`comity adapt`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from comity.cli.options import (
    EncodingOption,
    SeedOption,
    TextColumnOption,
    output_option,
    parse_settings,
)
from comity.cli.progress import notify, progress_bar
from comity.errors import needs_extra


def command(
    texts: Annotated[Path, Argument(help="A table of comments, or a text file with one a line.")],
    start: Annotated[str, Option("--from", help="A Hugging Face encoder: a folder or a hub name.")],
    output: Annotated[Path, output_option("The encoder folder to write.")],
    text_column: TextColumnOption = None,
    encoding: EncodingOption = None,
    seed: SeedOption = 0,
    settings: Annotated[
        list[str] | None, Option("--set", help="A setting, as epochs=5. Repeatable.")
    ] = None,
) -> None:
    """Accustom an encoder to unlabelled comments, before fine-tuning it."""
    with needs_extra("train", "Adapting an encoder"):
        from comity.train.neural.adapt import adapt

    with progress_bar("Adapting") as report:
        adapted = adapt(
            texts,
            start,
            output,
            text_column=text_column,
            encoding=encoding,
            seed=seed,
            settings=parse_settings(settings or ()),
            notify=notify,
            report=report,
        )
    print(f"Perplexity on held-out texts: {adapted.before:,.1f} before, {adapted.after:,.1f} after")
    print(
        f"Wrote {output}. Fine-tune it with: comity train DATA --kind transformer --from {output}"
    )
