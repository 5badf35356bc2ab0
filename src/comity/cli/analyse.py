"""`comity analyse`: who attacks whom, and how aggression spreads."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from comity.cli.options import (
    AuthorColumnOption,
    DayFirstOption,
    EffortOption,
    EncodingOption,
    LabelColumnOption,
    LanguageColumnOption,
    PolicyOption,
    PositiveOption,
    TextColumnsOption,
    TimeColumnOption,
    output_option,
)
from comity.cli.progress import notify, progress_bar
from comity.errors import InputError, needs_extra, within
from comity.types import DEFAULT_EFFORT
from comity.wording import renamed

if TYPE_CHECKING:
    import polars as pl

    from comity.tables import Table
    from comity.text.personal import Pseudonyms

UsersOption = Annotated[
    Path | None,
    Option(readable=False, help="Accounts with a label: bully, aggressor, spammer or normal."),
]
PseudonymiseOption = Annotated[
    bool, Option("--pseudonymise", help="Replace names and ids in the report and every table.")
]
KeyFileOption = Annotated[
    Path | None,
    Option(readable=False, help="Keep pseudonyms the same between runs. Made if missing."),
]


def command(
    posts: Annotated[
        Path | None,
        typer.Argument(
            readable=False, help="A table of text, author, time, post_id, parent_id, thread_id."
        ),
    ] = None,
    output: Annotated[Path, output_option("Folder for report.html and tables.")] = Path("analysis"),
    edges: Annotated[
        Path | None, Option(readable=False, help="A table in which source follows target.")
    ] = None,
    users: UsersOption = None,
    label_column: LabelColumnOption = None,
    positive: PositiveOption = None,
    pseudonymise: PseudonymiseOption = False,
    key_file: KeyFileOption = None,
    text_column: TextColumnsOption = None,
    author_column: AuthorColumnOption = None,
    time_column: TimeColumnOption = None,
    language_column: LanguageColumnOption = None,
    column: Annotated[
        list[str] | None,
        Option(metavar="ROLE=NAME", help="Any other column, as in parent_id=answers. Repeatable."),
    ] = None,
    day_first: DayFirstOption = None,
    seed_term: Annotated[
        list[str] | None, Option(help="A known bullying term, to find more. Repeatable.")
    ] = None,
    intensity_threshold: Annotated[
        float, Option(min=0, max=1, help="The intensity from which a day is aggressive.")
    ] = 0.5,
    model: Annotated[
        str | None, Option(help="general, open, or a model folder. Replaces the scores of scan.")
    ] = None,
    policy: PolicyOption = None,
    effort: EffortOption = DEFAULT_EFFORT,
    encoding: EncodingOption = None,
    sheet: Annotated[str | None, Option(help="The sheet of the workbook of posts.")] = None,
) -> None:
    """Report who attacks whom, and how aggression spreads."""
    with needs_extra("research", "Analysing a community"):
        from comity import Detector
        from comity.analytics.posts import COLUMNS, PostOptions, prepare
        from comity.analytics.report.community import write_analysis
        from comity.analytics.run import analyse
        from comity.report.folder import ResultFolder

    if label_column and (model or policy):
        raise InputError("--label-column replaces the model: leave out --model and --policy")
    named = dict(pair.partition("=")[::2] for pair in column or [])
    if "" in named.values():
        raise InputError("--column takes a role and a name, as in --column parent_id=answers")
    own = {"text": ",".join(text_column or ()), "author": author_column, "time": time_column}
    own["language"] = language_column
    named |= {role: name for role, name in own.items() if name}
    folder = ResultFolder(output, "report", [posts, edges, users])
    key = key_of(pseudonymise, key_file)
    follows, accounts = read_graph(edges, users, encoding)
    prepared = None
    if posts:
        table = _read(posts, named.get("text"), encoding, sheet)
        named["text"] = table.text_column
        rescore = bool(model or policy)
        chosen = rescore or effort != DEFAULT_EFFORT
        detector = Detector(model or "general", policy, effort) if chosen else None
        labels = label_column or (), positive or ()
        options = PostOptions(named, *labels, day_first, detector, rescore=rescore)
        flags = {f"columns[{role!r}]": f"--column {role}=NAME" for role in COLUMNS}
        flags |= {f"columns[{role!r}]": f"--{role}-column" for role in own}
        with within(posts), renamed(**flags), progress_bar("Scoring") as progress:
            prepared = prepare(table.frame, options, progress)
        del table
    analysis = analyse(
        prepared,
        follows,
        accounts,
        seed_terms=seed_term or (),
        intensity_threshold=intensity_threshold,
        pseudonyms=key,
    )
    print(*write_analysis(analysis, folder, title_of(posts or edges, key)), sep="\n")
    notify(f"Wrote {folder.page} and {len(analysis.tables)} tables")


def read_graph(
    edges: Path | None, users: Path | None, encoding: str | None
) -> "tuple[pl.DataFrame | None, pl.DataFrame | None]":
    from comity.analytics.preparing.inputs import ACCOUNTS, SOURCES, TARGETS

    follows = _read(edges, (*SOURCES, *TARGETS), encoding).frame if edges else None
    return follows, _read(users, tuple(ACCOUNTS), encoding).frame if users else None


def key_of(pseudonymise: bool, key_file: Path | None) -> "Pseudonyms | None":
    from comity.text.personal import Pseudonyms

    return Pseudonyms(key_file) if pseudonymise or key_file else None


def title_of(path: Path | None, key: "Pseudonyms | None") -> str:
    """A file may be named after a person."""
    return "pseudonymised" if key or not path else path.name


def _read(
    path: Path, header: str | tuple[str, ...] | None, encoding: str | None, sheet: str | None = None
) -> "Table":
    from comity.tables import read_table

    table = read_table(path, text_column=header, encoding=encoding, sheet=sheet)
    notify(*(f"{path}: {note}" for note in table.notes))
    return table
