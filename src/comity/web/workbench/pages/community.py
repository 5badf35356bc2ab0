"""The community report of the stored items."""

import json
from importlib.metadata import version
from typing import Annotated

from fastapi import Form, HTTPException, Response
from fastapi.responses import FileResponse

from comity.errors import needs_extra
from comity.review import community
from comity.review.jobs import job_folder, list_jobs, start_job
from comity.web.workbench.context import Link, Moderator, page_router

router = page_router()
LINKS = (Link("Moderate", "Community", "/community", "moderator"),)
_REPORT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"


@router.get("/community")
def page(ctx: Moderator) -> Response:
    report, summary = community.latest(ctx.store), None
    if report:
        summary = json.loads((job_folder(ctx.store, report.id) / "report.json").read_bytes())
    jobs = list_jobs(ctx.store, community.KIND, 1)
    return ctx.page("community.html", jobs=jobs, report=report, summary=summary)


@router.post("/community")
def start(
    ctx: Moderator,
    days: Annotated[int, Form(ge=0, le=36_500)] = 0,
    pseudonymise: Annotated[bool, Form()] = False,
) -> Response:
    with needs_extra("research", "Analysing a community"):
        version("statsmodels")  # Imports nothing, so that the server stays small.
    start_job(
        ctx.store,
        community.KIND,
        "Making the report",
        ctx.user.name,
        community.build,
        model=ctx.live.model,
        effort=ctx.live.detector.effort,
        policy=ctx.live.policy and str(ctx.live.policy),
        days=days,
        pseudonymise=pseudonymise,
    )
    return ctx.redirect("/community")


@router.get("/community/{name}")
def file(ctx: Moderator, name: str) -> Response:
    report = community.latest(ctx.store)
    paths = job_folder(ctx.store, report.id).glob("*.*") if report else ()
    if (path := next((path for path in paths if path.name == name), None)) is None:
        raise HTTPException(404, "There is no such report: make a new one")
    if path.suffix == ".html":
        return FileResponse(path, headers={"Content-Security-Policy": _REPORT_POLICY})
    return FileResponse(path, filename=name)
