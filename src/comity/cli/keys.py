"""`comity keys`: the API keys of a server."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from comity.cli.options import JsonOption
from comity.cli.progress import notify
from comity.cli.serve import DataOption, check_rate
from comity.errors import needs_extra
from comity.web.settings import DATA

if TYPE_CHECKING:
    from comity.web.auth.keys import Keys

command = typer.Typer(help="Create, list and revoke a server's API keys.")


@command.command()
def create(
    name: Annotated[str | None, typer.Argument(help="Who will use it, such as forum.")] = None,
    data: DataOption = DATA,
    score_only: Annotated[
        bool, typer.Option("--score-only", help="Keep it out of the review store.")
    ] = False,
    rate_limit: Annotated[
        float | None, typer.Option(help="Requests a second.", callback=check_rate)
    ] = None,
    policy_name: Annotated[
        str | None, typer.Option(help="The named policy under which its texts are checked.")
    ] = None,
) -> None:
    """Print a new key. A running server takes it at once."""
    print(_keys(data).create(name, score_only, rate_limit, policy_name or None))
    notify(f"Copy the key now: {data} holds only its hash.")


@command.command("list")
def list_keys(data: DataOption = DATA, as_json: JsonOption = False) -> None:
    """Show each key's name, first characters, date and limits."""
    keys = _keys(data).all()
    width = max((len(key.name) for key in keys), default=0)
    for key in keys:
        if as_json:
            print(json.dumps({k: v for k, v in asdict(key).items() if k != "digest"}))
        else:
            may = "score only" if key.score_only else "score and store"
            rate = f", {key.rate_limit:g} a second" if key.rate_limit else ""
            policy = f", policy {key.policy}" if key.policy else ""
            print(f"{key.name:<{width}}  {key.start}...  {key.created[:10]}  {may}{rate}{policy}")
    if not keys:
        notify(f"{data} has no keys: make one with comity keys create")


@command.command()
def revoke(
    name: Annotated[str, typer.Argument(help="The key's name, or the key.")],
    data: DataOption = DATA,
) -> None:
    """Delete a key. A running server refuses it at once."""
    print(f"Revoked {_keys(data).revoke(name).name}")


def _keys(data: Path) -> "Keys":
    with needs_extra("serve", "Managing keys"):
        from comity.web.auth.keys import Keys

    return Keys(data)
