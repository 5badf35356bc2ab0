"""Options that mean the same in every command."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from comity.errors import InputError
from comity.types import Effort

if TYPE_CHECKING:
    from comity import Policy


def output_option(meaning: str) -> Any:
    return Option("--output", "-o", readable=False, help=meaning)


def column_option(cells: str) -> Any:
    return Option(help=f"The column of {cells}, if its name is unusual.")


MODEL_HELP = "general, open, or a model folder."
EFFORT_HELP = "thorough is the most accurate, and fast is many times quicker."
POLICY_HELP = "A TOML file of thresholds, allowed and blocked terms."
ModelOption = Annotated[str, Option("--model", help=MODEL_HELP)]
EffortOption = Annotated[Effort, Option("--effort", help=EFFORT_HELP)]
PolicyOption = Annotated[Path | None, Option("--policy", help=POLICY_HELP)]
PolicyNameOption = Annotated[
    str | None, Option("--policy-name", help="One of the named policies in that file.")
]
LanguageOption = Annotated[
    str | None, Option("--language", help="The language of the texts, such as hi, if you know it.")
]
TextColumnOption = Annotated[str | None, column_option("texts")]
TextColumnsOption = Annotated[
    list[str] | None,
    Option("--text-column", help="The column of texts, if its name is unusual. Repeatable."),
]
LabelColumnOption = Annotated[
    list[str] | None, Option("--label-column", help="The column of labels. Repeat it for several.")
]
PositiveOption = Annotated[
    list[str] | None, Option("--positive", help="A label value that means abusive. Repeatable.")
]
EncodingOption = Annotated[
    str | None, Option("--encoding", help="The encoding of text that is not UTF-8, such as cp1252.")
]
SheetOption = Annotated[str | None, Option("--sheet", help="The sheet of a workbook to read.")]
OcrLanguageOption = Annotated[
    list[str] | None,
    Option(
        metavar="LANGUAGE",
        help="A language of the images, such as en, hi or sr. Repeatable. Default: all installed.",
    ),
]
JsonOption = Annotated[bool, Option("--json", help="Print JSON.")]
CleanOption = Annotated[str | None, Option("--clean", help="The class that is not abusive.")]
LanguageColumnOption = Annotated[str | None, column_option("languages")]
AuthorColumnOption = Annotated[str | None, column_option("authors")]
TimeColumnOption = Annotated[str | None, column_option("times")]
DayFirstOption = Annotated[
    bool | None, Option("--day-first/--month-first", help="How to read 01/02/2024.")
]
SeedOption = Annotated[int, Option("--seed", min=0, help="The same seed makes the same choices.")]


def chosen_policy(path: Path | None, name: str | None) -> "Policy | Path | None":
    if name is None:
        return path
    if path is None:
        raise InputError("--policy-name chooses among those in a file: name that with --policy")
    from comity import Policy

    return Policy.load(path).named(name)


def parse_settings(pairs: Iterable[str]) -> dict[str, object]:
    """`name=value` pairs, each value in TOML or else a plain string."""
    from comity.train.settings import parse_value

    settings: dict[str, object] = {}
    for pair in pairs:
        name, equals, value = map(str.strip, pair.partition("="))
        if not equals:
            raise InputError(f"--set {pair} has no value: write it as --set name=value")
        settings[name] = parse_value(value)
    return settings
