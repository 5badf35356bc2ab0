"""The community report of the store's items."""

import json
import time
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from comity.errors import InputError
from comity.review import findings
from comity.review.jobs import Job, JobRecord, discard_files, job_folder, list_jobs
from comity.review.schema import items
from comity.review.store import Store, by_post_id
from comity.types import Effort

if TYPE_CHECKING:
    import polars as pl

    from comity.analytics.posts import Posts
    from comity.analytics.run import Analysis

KIND, MOST_ITEMS = "community", 1_000_000
_CASES = "cases"  # Without a suffix it is not served: it holds ids that pseudonyms would hide.


def build(
    job: Job, model: str, policy: str | None, days: int, pseudonymise: bool, effort: Effort
) -> dict[str, object]:
    """A moderator's decision replaces the model's verdict. `days` is 0 for every item."""
    import polars as pl

    from comity import Detector
    from comity.analytics.posts import PostOptions, prepare
    from comity.analytics.report.community import write_analysis
    from comity.analytics.run import analyse
    from comity.data.ids import accounts
    from comity.report.folder import ResultFolder
    from comity.review.transfer.frames import items_frame
    from comity.text.personal import Pseudonyms

    job.progress(None, "Reading the items")
    erased, reviews = _erased(job.store), [each.id for each in findings.list_reviews(job.store)]
    table = items_frame(job.store, time.time() - days * 86_400 if days else None, MOST_ITEMS)
    if not table.height:
        raise InputError("There are no items in that period: choose a longer one")
    table = table.with_columns(
        time=pl.coalesce("time", "received"),
        decision=pl.col("decision") == "abusive",
    ).select(pl.exclude("flagged", "language"), "flagged", "language")
    job.progress(None, f"Analysing {table.height:,} items")
    detector = Detector(model, policy, effort)
    posts = prepare(table, PostOptions(detector=detector, decisions="decision"))
    posts = _reviewed(job.store, posts.judged_by(detector), table)
    if days:  # A reply's target is known, though the post that it answers is older.
        with job.store.read() as db:
            authors = by_post_id(db, items.c.author, table["parent_id"].unique().to_list())
        named = table["parent_id"].replace_strict(authors, default=None, return_dtype=pl.String)
        stored = accounts(named).gather(posts.frame["row"] - 1)
        answered = pl.coalesce(stored, pl.col("author").gather(pl.col("parent")))
        posts = replace(posts, frame=posts.frame.with_columns(parent_author=answered))
    analysis = analyse(posts, pseudonyms=Pseudonyms() if pseudonymise else None)
    title = f"the last {days} days" if days else "all items"
    write_analysis(analysis, ResultFolder(job.folder, "report"), title)
    (job.folder / _CASES).write_text(json.dumps(_cases(analysis, table["post_id"])))
    return {"erased": erased, "items": table.height, "period": title, "reviews": reviews}


def cases_of(store: Store, report: JobRecord) -> list[dict[str, Any]]:
    """The findings that can be reviewed, each with `post_ids` and its strongest `posts`."""
    with suppress(FileNotFoundError):
        return list(json.loads((job_folder(store, report.id) / _CASES).read_bytes()))
    return []


def latest(store: Store) -> JobRecord | None:
    """The newest report. Older ones are deleted, and so is one that may quote an erased item."""
    kept = None
    for job in list_jobs(store, KIND):
        if job.state == "done" and (folder := job_folder(store, job.id)).exists():
            if kept is None and job.result["erased"] == _erased(store):
                kept = job
            else:
                discard_files(folder)
    return kept


def _reviewed(store: Store, posts: "Posts", table: "pl.DataFrame") -> "Posts":
    """A moderator who corrected an item's labels has also said whether it is an attack."""
    import polars as pl

    rows = table[posts.frame["row"] - 1]
    attack, spam = (
        rows["post_id"].replace_strict(said, default=None, return_dtype=pl.Boolean)
        for said in findings.verdicts(store).values()
    )
    if "decided_personal" in rows.columns:
        attack = attack.fill_null(rows["decided_personal"])
    return posts.reviewed(attack, spam)


def _cases(analysis: "Analysis", post_ids: "pl.Series") -> list[dict[str, Any]]:
    from comity.analytics.report.findings import Evidence

    assert analysis.posts
    evidence, ids = Evidence(analysis), post_ids[analysis.posts.frame["row"] - 1]
    return [
        {"kind": case.kind, "person": case.person, "claim": case.claim}
        | {"post_ids": ids[case.posts].to_list()}
        | {"posts": [[post["author"], post["text"]] for post in evidence.at(case.posts)]}
        for case in evidence.cases
    ]


def _erased(store: Store) -> int:
    with store.read() as db:
        return db.scalar(sa.select(sa.func.count()).where(items.c.state == "erased")) or 0
