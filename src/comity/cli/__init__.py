"""The `comity` command. Each subcommand is `command`, a function or a group, in its own module."""

import gc
import io
import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from comity.errors import ComityError
from comity.wording import Wording, printable, worded

COMMANDS = (
    *("check", "scan", "serve", "keys", "review"),
    *("train", "adapt", "evaluate", "tune", "audit", "experiment", "features"),
    *("corpus", "lexicon", "analyse", "simulate"),
)
# A parameter's flag is its name with hyphens, but for these.
FLAGS = Wording(
    "flag",
    {
        "output": "-o",
        "start": "--from",
        "settings": "--set",
        "day_first": "--day-first or --month-first",
        "label_columns": "--label-column",
        "seed_terms": "--seed-term",
        "actions": "--action",
        "columns": "--column",
    },
)


def main() -> None:
    gc.set_threshold(200_000)  # Imports make many objects, and next to no garbage.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with worded(FLAGS):
            app = application(sys.argv[1:2])
            status = app(sys.argv[1:] or ["--help"], "comity", standalone_mode=False)
        sys.stdout.flush()
    except (ComityError, typer.TyperException) as error:
        message = str(error) if isinstance(error, ComityError) else error.format_message()
        print("comity:", *map(printable, message.splitlines()), file=sys.stderr)
        status = 2
    except (KeyboardInterrupt, typer.Abort):
        status = 130
    except OSError as error:  # A full disk, say. A reader that stopped early needs no message.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 1 if isinstance(error, BrokenPipeError) else 2
        if status == 2:
            print("comity:", error, file=sys.stderr)
    gc.freeze()  # Spares a last walk over all of them.
    sys.exit(status)


def application(wanted: list[str]) -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_options)
    for name in [name for name in COMMANDS if name in wanted] or COMMANDS:
        module = import_module(f"comity.cli.{name}")
        command = module.command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name, cls=getattr(module, "Command", None))(command)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("comity", version("comity"))
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Find abusive language in many languages, with evidence, on your own machine."""
