"""Notes and progress on standard error: a bar in a terminal, and now and then a line in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from comity.types import OpenReport

_SECONDS_BETWEEN_LINES = 10


def notify(*notes: object) -> None:
    for note in notes:
        print(note, file=sys.stderr)


@contextmanager
def progress_bar(description: str) -> Iterator[OpenReport]:
    if not sys.stderr.isatty():
        yield _lines(description)
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(escape(description), total=None)
        yield lambda done, total: progress.update(task, completed=done, total=total)


def _lines(description: str) -> OpenReport:
    last = time.monotonic()

    def report(done: float, total: float | None) -> None:
        nonlocal last
        if time.monotonic() - last >= _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            amount = f"{done / total:.0%}" if total else f"{done:,.0f}"
            notify(f"{description}: {amount}")

    return report
