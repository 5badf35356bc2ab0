"""`comity features`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from comity.cli.options import EncodingOption, SheetOption, TextColumnOption, output_option
from comity.cli.progress import notify, progress_bar
from comity.errors import needs_extra


def command(
    file: Annotated[Path, Argument(help="A table of texts; - is standard input.")],
    output: Annotated[
        Path | None, output_option("File to write. Default: CSV on standard output.")
    ] = None,
    word_list: Annotated[
        list[str] | None,
        Option(help="A word list, a lexicon or a LIWC .dic file to count hits in. Repeatable."),
    ] = None,
    distance: Annotated[int, Option(help="Edits allowed in a hit: 0, 1 or 2.")] = 0,
    language: Annotated[
        str | None, Option(help="The word lists' language, to find their inflections too.")
    ] = None,
    topics: Annotated[int, Option(help="How many topics to find in the file.")] = 10,
    spacy: Annotated[
        str | None, Option(help="An installed spaCy pipeline, such as en_core_web_sm.")
    ] = None,
    text_column: TextColumnOption = None,
    encoding: EncodingOption = None,
    sheet: SheetOption = None,
) -> None:
    """Add named features, such as length, pronouns and sentiment, to every row of a table."""
    with needs_extra("train", "Finding named features"):
        from comity.features.extract import Options
        from comity.features.table import write_features

    options = Options(tuple(word_list or ()), language, distance, topics, spacy)
    with progress_bar("Counting") as report:
        notes = write_features(
            file,
            output,
            options,
            text_column=text_column,
            encoding=encoding,
            sheet=sheet,
            report=report,
        )
    notify(*notes)
