"""The workbench's pages, and the forms that fill them, with a small and a large store."""

import re
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import httpx
import polars as pl
from browsing import Site, seen_in
from connect.connected import Connected
from connect.forum import Forum
from servers import wait_for

from benchmarks.interfaces.inputs import LARGE, SMALL, milliseconds, write_inputs
from benchmarks.tables import Row
from benchmarks.workbench import decide, running_site
from comity.review import accounts
from comity.review.jobs import get_job

HEAD = ("Milliseconds", f"{SMALL} rows", f"{LARGE:,} rows")
PAGES = (
    "/queue /items /items?q=you /try /thresholds /terms /learning /community /community/report.html"
    " /data /data/download /jobs/1 /annotation /annotation/1 /annotation/1/work"
    " /annotation/1/export /lexicons /lexicons/1 /lexicons/1/entries/1"
    " /lexicons/1/download?format=csv /lab /connections /connections/new/discourse /connections/1"
    " /connections/1/preview?when=flagged&action=hide /people /account"
).split()
Job = Callable[[], object]


class Admin:
    """Fills in forms, and waits for the background jobs that they start."""

    def __init__(self, site: Site, inputs: Path) -> None:
        self.site, self.inputs, self.client = site, inputs, site.client("admin")
        self.places, self._jobs = dict[str, str](), 0

    def send(self, path: str, file: str | None = None, **form: object) -> None:
        files = {"file": (file, (self.inputs / file).read_bytes())} if file else None
        answer = self.client.post(path, data=form, files=files)
        assert answer.is_success, answer.text
        if "confirm" in (told := answer.json()):
            return self.send(path, file, **form, seen=told["seen"])
        self.places[path] = httpx.URL(told["location"]).path
        while get_job(self.site.store, self._jobs + 1):
            self._jobs += 1
            wait_for(lambda: get_job(self.site.store, self._jobs).state != "running", 600)
            job = get_job(self.site.store, self._jobs)
            assert job.state == "done", job.message

    def train(self) -> None:
        path = self.places["/lab/data"] + "/train"
        classes = re.findall(r'name="abusive" value="(0\.\d)"', self.get(path[:-6]).text)
        self.send(path, column=0, abusive=classes[-1], kinds="linear")
        self.places["run"] = self.places[path]

    def join_project(self) -> None:
        seen = seen_in(self.client, "/annotation/1")
        self.send("/annotation/1/settings", per_item=2, seen=seen, **{"person-1": "annotator"})

    def get(self, path: str) -> httpx.Response:
        return self.client.get(path).raise_for_status()


def forms(admin: Admin) -> dict[str, Job]:
    send = admin.send
    return {
        "Import items": partial(send, "/data/upload", "items.csv", label_column="label"),
        "Export them": partial(send, "/data/export", what="items", suffix="csv"),
        "Make the community report": partial(send, "/community"),
        "Learn from the decisions": partial(send, "/learning"),
        "Create an annotation project": partial(send, "/annotation", "texts.txt", name="Posts"),
        "Upload a lexicon": partial(send, "/lexicons", "lexicon.csv"),
        "Upload a data set": partial(send, "/lab/data", "posts.csv"),
        "Train `linear` on it": admin.train,
    }


def views(admin: Admin, forum: Forum) -> dict[str, Job]:
    admin.join_project()
    link, client = Connected(admin.site, "discourse", forum.settings), admin.client
    stranger, token = admin.site.client(), accounts.invite(admin.site.store, "moderator")
    return {f"`GET {path}`": partial(admin.get, path) for path in PAGES} | {
        "`GET /lab/data/ID`": partial(admin.get, admin.places["/lab/data"]),
        "`GET /lab/runs/ID`": partial(admin.get, admin.places["run"]),
        "`GET /login`": lambda: stranger.get("/login").raise_for_status(),
        "`GET /join`": lambda: stranger.get("/join", params={"token": token}).raise_for_status(),
        "`POST /try`": lambda: client.post("/try", data={"text": "you idiot"}).raise_for_status(),
        "`GET /queue`, and a decision": lambda: decide(client, admin.get("/queue")),
        "`POST /hooks/1`, with a post": partial(forum.say, link, "Thanks for the recipe"),
    }


def timings(inputs: Path, trial: bool) -> Iterator[tuple[str, str]]:
    started = time.perf_counter()

    def lap() -> str:
        nonlocal started
        before, started = started, time.perf_counter()
        return f"{1000 * (started - before):,.0f}"

    with running_site(inputs, "fast") as site:
        yield "Start `comity serve`", lap()
        admin = Admin(site, inputs)
        lap()
        for name, form in forms(admin).items():
            form()
            yield name, lap()
        with Forum().running() as forum:
            for name, view in views(admin, forum).items():
                view()
                yield name, milliseconds(view, trial)


def measure(texts: pl.Series, scratch: Path, trial: bool) -> Iterator[Row]:
    small, *large = (
        dict(timings(write_inputs(texts[:size], scratch / str(size)), trial))
        for size in ([SMALL] if trial else [SMALL, LARGE])
    )
    for name, cell in small.items():
        yield name, cell, large[0][name] if large else ""
