"""Time every command, Python call, route and page, on a small and a large input.

Usage: python -m benchmarks.interfaces CORPORA [commands] [calls] [routes] [pages]
"""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.interfaces import calls, commands, pages, routes
from benchmarks.tables import Trial, record
from benchmarks.texts import KINDS, shuffled

PARTS = {"commands": commands, "calls": calls, "routes": routes, "pages": pages}


def main(
    corpora: Path, parts: Annotated[list[str] | None, typer.Argument()] = None, trial: Trial = False
) -> None:
    texts = shuffled(corpora, *KINDS)
    for name in parts or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            record(name, PARTS[name].HEAD, PARTS[name].measure(texts, Path(scratch), trial), trial)


if __name__ == "__main__":
    typer.run(main)
