"""A real server, and a moderator at work in it."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
from browsing import Site
from servers import serving

from comity.review.store import Store
from comity.types import Effort

SHOWN = re.compile(r'data-item="(\d+)" data-seen="(\w+)')


@contextmanager
def running_site(folder: Path, effort: Effort, database: str | None = None) -> Iterator[Site]:
    """`comity serve` in a process of its own, with its data in the folder's `data`."""
    options = ["--effort", effort, *(["--database", database] if database else [])]
    with serving(folder, *options) as server, closing(Store(server.data, database)) as store:
        yield Site(server, store)


def decide(client: httpx.Client, shown: httpx.Response, query: str = "") -> list[httpx.Response]:
    """The answer to a decision on the item that is shown, or nothing if the queue is empty."""
    if not (item := SHOWN.search(shown.text)):
        return []
    form = {"item": item[1], "seen": item[2], "action": "abusive"}
    answer = client.post(f"/queue?{query}", data=form)
    assert "Marked abusive" in answer.text
    return [answer]
