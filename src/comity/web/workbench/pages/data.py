"""Uploading, downloading and erasing items."""

from functools import partial
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

import sqlalchemy as sa
from fastapi import Form, HTTPException, Response, UploadFile
from fastapi.responses import FileResponse
from pydantic import BaseModel

from comity.review.jobs import JobRecord, discard_jobs, get_job, job_folder, list_jobs, start_job
from comity.review.moderation import erasing, queue
from comity.review.schema import items
from comity.review.stale import version
from comity.review.transfer import exporting
from comity.web.workbench.context import (
    MAX_UPLOAD_BYTES,
    Admin,
    Field,
    Link,
    PageContext,
    Seen,
    page_router,
)
from comity.web.workbench.serving import in_service, keep_current
from comity.wording import counted, listed

router = page_router(
    text_column="Column of texts",
    id_column="Column of ids",
    author_column="Column of authors",
    time_column="Column of times",
    parent_column="Column of ids replied to",
    thread_column="Column of threads",
    url_column="Column of links",
    label_column="Column of decisions",
    positive="Values that mean abusive",
    id_prefix="Prefix for the ids",
    encoding="Encoding",
    sheet="Sheet",
    day_first="Order of dates",
)
LINKS = (Link("Manage", "Data", "/data", "admin"),)
_KIND, _IMPORTING = "import", "Importing "


class Upload(BaseModel):
    file: UploadFile
    text_column: str = ""
    id_column: str = ""
    author_column: str = ""
    time_column: str = ""
    parent_column: str = ""
    thread_column: str = ""
    url_column: str = ""
    label_column: str = ""
    positive: str = ""
    id_prefix: str = ""
    encoding: str = ""
    sheet: str = ""
    dates: Literal["", "day", "month"] = ""
    seen: str = ""


@router.get("/data")
def page(ctx: Admin) -> Response:
    with ctx.store.read() as db:
        counts = queue.count_by_state(db)
        erased = (items.c.state == "erased", items.c.decision_id.is_not(None))
        decided_and_erased = db.scalar(sa.select(sa.func.count()).where(*erased))
    jobs = list_jobs(ctx.store, _KIND)
    return ctx.page(
        "data.html",
        counts=counts,
        decided_and_erased=decided_and_erased,
        jobs=jobs[:1],
        uploads=[
            job for job in jobs if job.title.startswith(_IMPORTING) and job.state != "running"
        ],
        download=_latest_export(ctx),
        limit=MAX_UPLOAD_BYTES >> 20,
    )


@router.post("/data/upload", max_body_size=MAX_UPLOAD_BYTES)
def upload(ctx: Admin, form: Annotated[Upload, Form()]) -> Response:
    """First answers with what it recognises. The page then sends the file again."""
    from comity.review.transfer.import_table import Layout, preview

    given = {name: value.strip() or None for name, value in form if isinstance(value, str)}
    seen = given.pop("seen")
    roles = ("id", "author", "time", "parent", "thread", "url", "label")
    layout: dict[str, Any] = {
        **{name: given[name] for name in ("text_column", "encoding", "sheet")},
        "columns": {role: given[f"{role}_column"] for role in roles},
        "positive": [value for value in form.positive.split(",") if value.strip()],
        "id_prefix": form.id_prefix.strip(),
        "day_first": {"day": True, "month": False}.get(form.dates),
    }
    with ctx.upload(form.file) as path:
        if seen != version(layout):
            question = "Store the comments like this? If not, name the columns under the file."
            told = "\n".join(preview(path, Layout(**layout)))
            return ctx.confirm(f"{told}\n\n{question}", version(layout))
        order = (_KIND, _IMPORTING + path.name, ctx.user.name)
        work = "comity.review.transfer.importing:import_upload"
        catch_up = partial(keep_current, ctx)  # The policy may change while it runs.
        start_job(
            ctx.store, *order, work, upload=path, then=catch_up, layout=layout, **in_service(ctx)
        )
    typed = {name: value for name, value in given.items() if value}  # To show again if it fails.
    return ctx.redirect(f"/data?{urlencode(typed)}".rstrip("?"))


@router.post("/data/uploads/{number}/withdraw")
def withdraw(ctx: Admin, number: int) -> Response:
    if (job := get_job(ctx.store, number)) is None or job.kind != _KIND:
        raise HTTPException(404, "There is no such upload")
    order = (_KIND, f"Taking back {job.title.removeprefix(_IMPORTING)}", ctx.user.name)
    work = "comity.review.transfer.withdrawing:withdraw"
    start_job(ctx.store, *order, work, number=number, who=ctx.user.name)
    return ctx.redirect("/data")


@router.post("/data/export")
def export(
    ctx: Admin,
    what: Annotated[Literal["items", "decided", "log"], Form()],
    suffix: Annotated[Literal["csv", "xlsx", "jsonl", "parquet"], Form()],
) -> Response:
    discard_jobs(ctx.store, exporting.KIND)
    name, work = f"comity-{what}.{suffix}", exporting.export_for_download
    order = (exporting.KIND, f"Preparing {name}", ctx.user.name)
    start_job(ctx.store, *order, work, what=what, name=name)
    return ctx.redirect("/data")


@router.get("/data/download")
def download(ctx: Admin) -> Response:
    if (job := _latest_export(ctx)) is None or job.state != "done":
        raise HTTPException(404, "That file is gone: prepare it again")
    name = job.result["name"]
    return FileResponse(job_folder(ctx.store, job.id) / name, filename=name)


@router.post("/data/erase")
def erase(
    ctx: Admin,
    post_id: Field = "",
    author: Field = "",
    days: Annotated[int | None, Form(ge=0)] = None,
    seen: Seen = "",
) -> Response:
    ids = [post_id.strip()] if post_id.strip() else []
    found = erasing.count_by_author(ctx.store, ids, author.strip() or None, days)
    if found and seen != version(found):
        names = listed(name for name in found if name)
        question = (
            f"Erase {counted(sum(found.values()), 'item')}{names and f' by {names}'} for good?"
        )
        return ctx.confirm(f"{question} This cannot be undone.", version(found))
    count = erasing.erase(ctx.store, ids, author.strip() or None, days)
    return ctx.redirect("/data", f"Erased {counted(count, 'item')}.")


def _latest_export(ctx: PageContext) -> JobRecord | None:
    """None once an erasure has deleted its file."""
    for job in list_jobs(ctx.store, exporting.KIND, 1):
        if job.state != "done" or job_folder(ctx.store, job.id).exists():
            return job
    return None
