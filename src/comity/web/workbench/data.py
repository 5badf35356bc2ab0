"""Uploading, downloading and erasing items."""

from typing import Annotated, Literal
from urllib.parse import urlencode

import sqlalchemy as sa
from fastapi import Form, HTTPException, Response, UploadFile
from fastapi.responses import FileResponse
from pydantic import BaseModel

from comity.review import erasing, exporting
from comity.review.jobs import JobRecord, job_folder, list_jobs, start_job
from comity.review.schema import STATES, items
from comity.web.workbench.serving import in_service
from comity.web.workbench.visit import MAX_UPLOAD_BYTES, Admin, Link, Visit, page_router

router = page_router()
LINKS = (Link("Manage", "Data", "/data", "admin"),)
_KIND = "import"


class Upload(BaseModel):
    file: UploadFile
    text_column: str = ""
    id_column: str = ""
    author_column: str = ""
    time_column: str = ""
    parent_column: str = ""
    thread_column: str = ""
    label_column: str = ""
    positive: str = ""
    id_prefix: str = ""
    encoding: str = ""
    sheet: str = ""
    dates: Literal["", "day", "month"] = ""


@router.get("/data")
def page(visit: Admin) -> Response:
    with visit.store.read() as db:
        found = db.execute(sa.select(items.c.state, sa.func.count()).group_by(items.c.state)).all()
    return visit.page(
        "data.html",
        counts=dict.fromkeys(STATES, 0) | dict(found),
        jobs=list_jobs(visit.store, _KIND, 1),
        download=_latest_export(visit),
        limit=MAX_UPLOAD_BYTES >> 20,
    )


@router.post("/data/upload", max_body_size=MAX_UPLOAD_BYTES)
def upload(visit: Admin, form: Annotated[Upload, Form()]) -> Response:
    given = {name: value.strip() or None for name, value in form if isinstance(value, str)}
    roles = ("id", "author", "time", "parent", "thread", "label")
    layout = {
        **{name: given[name] for name in ("text_column", "encoding", "sheet")},
        "columns": {role: given[f"{role}_column"] for role in roles},
        "positive": [value for value in form.positive.split(",") if value.strip()],
        "id_prefix": form.id_prefix.strip(),
        "day_first": {"day": True, "month": False}.get(form.dates),
    }
    with visit.upload(form.file) as path:
        order = (_KIND, f"Importing {path.name}", visit.user.name)
        work = "comity.review.importing:import_upload"
        start_job(visit.store, *order, work, upload=path, layout=layout, **in_service(visit))
    typed = {name: value for name, value in given.items() if value}  # To show again if it fails.
    return visit.redirect(f"/data?{urlencode(typed)}".rstrip("?"))


@router.post("/data/export")
def export(
    visit: Admin,
    what: Annotated[Literal["items", "decided", "log"], Form()],
    suffix: Annotated[Literal["csv", "xlsx", "jsonl", "parquet"], Form()],
) -> Response:
    exporting.discard_downloads(visit.store)
    name, work = f"comity-{what}.{suffix}", exporting.export_for_download
    order = (exporting.KIND, f"Preparing {name}", visit.user.name)
    start_job(visit.store, *order, work, what=what, name=name)
    return visit.redirect("/data")


@router.get("/data/download")
def download(visit: Admin) -> Response:
    if (job := _latest_export(visit)) is None or job.state != "done":
        raise HTTPException(404, "That file is gone: prepare it again")
    name = job.result["name"]
    return FileResponse(job_folder(visit.store, job.id) / name, filename=name)


@router.post("/data/erase")
def erase(
    visit: Admin,
    post_id: Annotated[str, Form()] = "",
    author: Annotated[str, Form()] = "",
    days: Annotated[int | None, Form(ge=0)] = None,
) -> Response:
    ids = [post_id.strip()] if post_id.strip() else []
    count = erasing.erase(visit.store, ids, author.strip(), days)
    return visit.redirect("/data", f"Erased {count:,} item{'s' * (count != 1)}.")


def _latest_export(visit: Visit) -> JobRecord | None:
    """None once an erasure has deleted its file."""
    for job in list_jobs(visit.store, exporting.KIND, 1):
        if job.state != "done" or job_folder(visit.store, job.id).exists():
            return job
    return None
