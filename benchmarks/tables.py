"""Put what a script measured into the manual."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from benchmarks import ROOT
from comity.report.markdown import Cell, table

PAGE = ROOT / "docs/reference/benchmarks.md"
Row = Sequence[Cell]
Trial = Annotated[bool, typer.Option("--trial", help="Use tiny inputs, and change no page.")]


def show(head: Sequence[str], rows: Iterable[Row]) -> str:
    text = table(head, rows)
    print(text, end="\n\n", flush=True)
    return text


def record(name: str, head: Sequence[str], rows: Iterable[Row], trial: bool) -> None:
    text = show(head, rows)
    if not trial:
        replace(PAGE, name, text)


def replace(page: Path, name: str, text: str) -> None:
    """Replaces what stands between `<!-- table: NAME -->` and the next `<!-- end -->`."""
    opening, closing = f"<!-- table: {name} -->", "<!-- end -->"
    before, _, rest = page.read_text("utf-8").partition(opening)
    old, closed, after = rest.partition(closing)
    if not closed or "<!--" in old:
        raise LookupError(f"{page} has no {opening} with its own {closing}")
    page.write_text(f"{before}{opening}\n\n{text}\n\n{closing}{after}", "utf-8")
