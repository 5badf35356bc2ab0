"""`comity corpus`: build, split, agreement and describe."""

import json
import sys
from inspect import signature
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from typer import Argument, Option, Typer

from comity.cli.options import (
    AuthorColumnOption,
    CleanOption,
    DayFirstOption,
    EffortOption,
    EncodingOption,
    JsonOption,
    LabelColumnOption,
    LanguageColumnOption,
    ModelOption,
    PositiveOption,
    SeedOption,
    TextColumnOption,
    TimeColumnOption,
    output_option,
)
from comity.cli.progress import notify, progress_bar
from comity.corpus.building.recipe import METHODS, Links, Recipe
from comity.errors import needs_extra
from comity.wording import counted

command = Typer(help="Build, split and describe a corpus, and measure its annotators' agreement.")

Choices = TypeVar("Choices")
Names = list[str] | None
Data = Annotated[Path, Argument(readable=False, help="A table with a column of texts.")]


@command.command()
def build(
    files: Annotated[list[Path], Argument(metavar="FILE...", readable=False, help="Raw exports.")],
    output: Annotated[Path, output_option("The corpus to write, in the format of its suffix.")],
    language: Annotated[Names, Option(help="Keep this language, such as sr. Repeatable.")] = None,
    script: Annotated[Names, Option(help="Keep this script, such as Tamil. Repeatable.")] = None,
    max_mixing: Annotated[
        float, Option(help="The largest share of a post's letters in other scripts.")
    ] = Recipe.max_mixing,
    links: Annotated[
        Links, Option(help="Mask a link's path, drop posts with links, or keep links whole.")
    ] = Recipe.links,
    similarity: Annotated[
        float, Option(help="Posts this alike, from 0.7 to 1, are near duplicates.")
    ] = Recipe.similarity,
    per_author: Annotated[
        int, Option(help="The most posts of one author; 0 for no cap.")
    ] = Recipe.per_author,
    names: Annotated[Path | None, Option(help="A file of names to mask, one a line.")] = None,
    region: Annotated[
        Names, Option(help="A country, such as RS, whose every phone number to mask. Repeatable.")
    ] = None,
    key_file: Annotated[
        Path | None, Option(help="The secret key of the pseudonyms. It is made if it is missing.")
    ] = None,
    sample: Annotated[
        Names, Option(metavar="METHOD=ROWS", help=f"One of {', '.join(METHODS)}. Repeatable.")
    ] = None,
    lexicon: Annotated[
        Path | None, Option(help="A lexicon or word list, for sampling by lexicon or timeline.")
    ] = None,
    model: ModelOption = Recipe.model,
    effort: EffortOption = Recipe.effort,
    seed: SeedOption = 0,
    text_column: TextColumnOption = None,
    author_column: AuthorColumnOption = None,
    time_column: TimeColumnOption = None,
    language_column: Annotated[
        str | None, Option(help="Trust this column for --language, and not the model.")
    ] = None,
    keep_column: Annotated[
        Names, Option(help="Keep another column, masked like the texts. Repeatable.")
    ] = None,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Clean, mask and sample a raw export, and report what each step removed."""
    with needs_extra("research", "Building a corpus"):
        from comity.corpus.building.build import build
        from comity.corpus.building.display import display

    with progress_bar("Building") as report:
        built = build(files, output, _chosen(Recipe, locals()), report)
    notify(*built.notes)
    stream = sys.stderr if str(output) == "-" else sys.stdout
    print(_json(vars(built)) if as_json else display(built), file=stream)


@command.command()
def split(
    data: Data,
    output: Annotated[Path, output_option("The folder for the train, val and test files.")],
    by: Annotated[
        Literal["random", "chronological", "unbalanced", "author"], Option(help="How to split.")
    ] = "random",
    shares: Annotated[
        str | None, Option(help="Of train, val and test: 80:10:10, or 60:20:20 if chronological.")
    ] = None,
    ratio: Annotated[float, Option(help="If unbalanced, other rows to an abusive one.")] = 5,
    seed: SeedOption = 0,
    text_column: TextColumnOption = None,
    label_column: LabelColumnOption = None,
    positive: PositiveOption = None,
    clean: CleanOption = None,
    author_column: AuthorColumnOption = None,
    time_column: TimeColumnOption = None,
    day_first: DayFirstOption = None,
    encoding: EncodingOption = None,
) -> None:
    """Split a corpus into train, val and test, with no text in two of them."""
    from comity.corpus.split import Plan, split

    written, notes = split(data, output, _chosen(Plan, locals()))
    notify(*notes)
    for path, rows in written.items():
        print(f"{counted(rows, 'row'):>14} in {path}")


@command.command()
def agreement(
    file: Annotated[
        Path,
        Argument(readable=False, help="Columns item, annotator and label, or one an annotator."),
    ],
    output: Annotated[
        Path | None, output_option("Write each item's majority and Dawid-Skene labels here.")
    ] = None,
    level: Annotated[
        Literal["nominal", "ordinal", "interval"], Option(help="The labels' scale, for alpha.")
    ] = "nominal",
    order: Annotated[
        str | None, Option(help="Labels that are not numbers, from low to high: low,medium,high.")
    ] = None,
    separator: Annotated[
        str | None, Option(help="The sign between several labels in one cell.")
    ] = None,
    repeats: Annotated[
        Literal["last", "first", "drop"],
        Option(help="Which counts where an annotator gave one item different labels."),
    ] = "last",
    disputes: Annotated[int, Option(min=0, max=1000, help="How many disputes to list.")] = 10,
    item_column: Annotated[str | None, Option(help="The column of items.")] = None,
    annotator_column: Annotated[
        Names, Option(help="The column of annotators. Or, repeated, each annotator's own column.")
    ] = None,
    label_column: Annotated[str | None, Option(help="The column of labels.")] = None,
    text_column: TextColumnOption = None,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure how far annotators agree, and merge their labels."""
    with needs_extra("research", "Measuring agreement"):
        from comity.corpus.agreement.consensus import consensus
        from comity.corpus.agreement.display import display
        from comity.corpus.agreement.measure import agreement
        from comity.corpus.agreement.ratings import Layout, read_ratings
        from comity.tables import write_table

    ratings = read_ratings(file, _chosen(Layout, locals()))
    result = agreement(ratings, level, order.split(",") if order else (), disputes)
    if output:
        write_table(consensus(ratings), output, inputs=[file])
    notify(*result.notes)
    stream = sys.stderr if str(output) == "-" else sys.stdout
    print(_json(result.to_dict()) if as_json else display(result), file=stream)


@command.command()
def describe(
    data: Data,
    output: Annotated[Path, output_option("The page to write.")] = Path("datasheet.html"),
    stop_words: Annotated[
        Path | None, Option(help="Words to leave out of the tree clouds, one a line.")
    ] = None,
    text_column: TextColumnOption = None,
    label_column: LabelColumnOption = None,
    positive: PositiveOption = None,
    clean: CleanOption = None,
    author_column: AuthorColumnOption = None,
    time_column: TimeColumnOption = None,
    day_first: DayFirstOption = None,
    language_column: LanguageColumnOption = None,
    encoding: EncodingOption = None,
) -> None:
    """Write a corpus's data sheet, as one HTML page."""
    with needs_extra("research", "Describing a corpus"):
        from comity.corpus.datasheet.describe import Columns, describe
        from comity.corpus.datasheet.page import page_of
        from comity.tables import Output

    page = Output(output, filter(None, [data, stop_words]), table=False)
    sheet = describe(data, _chosen(Columns, locals()))
    with page.open() as stream:
        stream.write(page_of(sheet).encode())
    notify(*sheet.notes, f"Wrote {output}")


def _chosen(kind: type[Choices], options: dict[str, Any]) -> Choices:
    """A dataclass, filled from the options that have the names of its fields."""
    given = {name: options[name] for name in signature(kind).parameters}
    return kind(**{name: value for name, value in given.items() if value is not None})


def _json(fields: dict[str, Any]) -> str:
    return json.dumps(fields, ensure_ascii=False, allow_nan=False)
