"""`comity review`."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from comity.cli.options import (
    EFFORT_HELP,
    MODEL_HELP,
    POLICY_HELP,
    AuthorColumnOption,
    DayFirstOption,
    EncodingOption,
    PositiveOption,
    SheetOption,
    TextColumnOption,
    TimeColumnOption,
    column_option,
    output_option,
)
from comity.cli.progress import notify, progress_bar
from comity.cli.serve import DatabaseOption, DataOption
from comity.errors import InputError, needs_extra
from comity.types import DEFAULT_EFFORT, Effort
from comity.web.settings import DATA, Settings
from comity.wording import counted, listed

if TYPE_CHECKING:
    from comity.review.store import Store

command = typer.Typer(help="Move items and decisions in and out of the workbench's store.")


def _as_served(meaning: str, otherwise: str) -> Any:
    return Option(help=f"{meaning} Default: what the server last used, or else {otherwise}.")


@command.command("import")
def import_(
    file: Annotated[Path, Argument(readable=False, help="A table with a column of texts.")],
    data: DataOption = DATA,
    database: DatabaseOption = None,
    text_column: TextColumnOption = None,
    id_column: Annotated[str | None, column_option("ids")] = None,
    author_column: AuthorColumnOption = None,
    time_column: TimeColumnOption = None,
    parent_column: Annotated[str | None, column_option("the ids replied to")] = None,
    thread_column: Annotated[str | None, column_option("thread ids")] = None,
    url_column: Annotated[str | None, column_option("links to the originals")] = None,
    label_column: Annotated[str | None, column_option("decisions")] = None,
    positive: PositiveOption = None,
    id_prefix: Annotated[str, Option(help="Put before each id, to keep two sources apart.")] = "",
    day_first: DayFirstOption = None,
    encoding: EncodingOption = None,
    sheet: SheetOption = None,
    model: Annotated[str | None, _as_served(MODEL_HELP, "general")] = None,
    policy: Annotated[Path | None, _as_served(POLICY_HELP, "none")] = None,
    effort: Annotated[Effort | None, _as_served(EFFORT_HELP, DEFAULT_EFFORT)] = None,
) -> None:
    """Score a file's rows and store them, with any decisions. A second import adds nothing."""
    columns = {"id": id_column, "author": author_column, "time": time_column, "url": url_column}
    columns |= {"parent": parent_column, "thread": thread_column, "label": label_column}
    with _open(data, database, create=True) as store, progress_bar("Importing") as report:
        from comity import Detector
        from comity.review.transfer.import_table import Layout
        from comity.review.transfer.importing import import_file
        from comity.review.tuning import served
        from comity.web.worker.live import chosen

        options: dict[str, Any] = {"model": model, "policy": policy, "effort": effort}
        given = {name: value for name, value in options.items() if value is not None}
        settings = Settings(data=data, **served.options(store) | given)
        detector = Detector(*chosen(settings), settings.effort)
        layout = Layout(text_column, columns, positive or (), id_prefix, encoding, sheet, day_first)
        notes = import_file(store, detector, file, layout, report)
    notify(*notes)


@command.command()
def export(
    output: Annotated[Path | None, output_option("Default: CSV on standard output.")] = None,
    what: Annotated[
        Literal["items", "decided", "log"],
        Option(help="Every item, the decided ones, or each decision and undo in order."),
    ] = "items",
    data: DataOption = DATA,
    database: DatabaseOption = None,
) -> None:
    """Write the items with their scores and decisions, in the format of the suffix."""
    with _open(data, database) as store, progress_bar("Exporting") as report:
        from comity.review.transfer import exporting

        exporting.export(store, what, output, report)


@command.command()
def prelabel(
    project: Annotated[str, Argument(help="The name of an annotation project.")],
    llm: Annotated[str, Option(metavar="NAME", help="A model of the server at COMITY_LLM_URL.")],
    logprobs: Annotated[bool, Option(help="Ask the server for probabilities.")] = True,
    data: DataOption = DATA,
    database: DatabaseOption = None,
) -> None:
    """Have a language model suggest a label for each open item, marked as model-labelled."""
    with _open(data, database) as store, progress_bar("Labelling") as report:
        from comity.review.annotation import prelabelling, projects

        with store.read() as db:
            found = {each.name: each for each in projects.find(db)}
        if project not in found:
            cure = f"choose from {listed(found)}" if found else "start one in the workbench"
            raise InputError(f"There is no project {project!r}: {cure}")
        count = prelabelling.prelabel(store, found[project], llm, logprobs, report)
    notify(f"{counted(count, 'item')} model-labelled by {llm}")


@command.command()
def erase(
    ids: Annotated[list[str] | None, Option("--id", help="An item's id. Repeatable.")] = None,
    author: Annotated[str | None, Option(help="Erase what this author wrote.")] = None,
    older_than: Annotated[float | None, Option(min=0, metavar="DAYS", help="Erase by age.")] = None,
    data: DataOption = DATA,
    database: DatabaseOption = None,
) -> None:
    """Erase for good the texts and authors of the items that meet every condition given."""
    with _open(data, database) as store:
        from comity.review.moderation import erasing

        count = erasing.erase(store, ids or (), author, older_than)
    notify(f"Erased {counted(count, 'item')}")


@command.command()
def invite(
    role: Annotated[str, Option(help="annotator, moderator or admin.")] = "moderator",
    reset: Annotated[str | None, Option(metavar="NAME", help="Reset this person instead.")] = None,
    url: Annotated[str, Option(help="The server's address.")] = Settings().url,
    data: DataOption = DATA,
    database: DatabaseOption = None,
) -> None:
    """Print a one-time link that creates an account, or sets a forgotten password."""
    with _open(data, database) as store:
        from comity.review import accounts

        token = (
            accounts.invite(store, role) if reset is None else accounts.invite_back(store, reset)
        )
    print(f"{url.rstrip('/')}/join?token={token}")


@contextmanager
def _open(data: Path, database: str | None, create: bool = False) -> Iterator["Store"]:
    with needs_extra("serve", "The review store"):
        from sqlalchemy.exc import OperationalError

        from comity.review.store import SQLITE_FILE, Store
    if not (create or database or (data / SQLITE_FILE).is_file()):
        raise InputError(f"There is no store in {data}: name the server's folder with --data")
    try:
        with closing(Store(data, database, bulk=True)) as store:
            yield store
    except OperationalError as error:
        cause = str(error.orig).partition("\n")[0]
        raise InputError(f"The store failed ({cause}): mend that, and run this again") from error
