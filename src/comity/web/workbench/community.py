"""The community report of the stored items."""

import json
from importlib.metadata import version
from typing import Annotated

from fastapi import Form, HTTPException, Response
from fastapi.responses import FileResponse

from comity.errors import needs_extra
from comity.review import community
from comity.review.jobs import job_folder, list_jobs, start_job
from comity.web.workbench.visit import Link, Moderator, page_router

router = page_router()
LINKS = (Link("Moderate", "Community", "/community", "moderator"),)
_REPORT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"


@router.get("/community")
def page(visit: Moderator) -> Response:
    report, summary = community.latest(visit.store), None
    if report:
        summary = json.loads((job_folder(visit.store, report.id) / "report.json").read_bytes())
    jobs = list_jobs(visit.store, community.KIND, 1)
    return visit.page("community.html", jobs=jobs, report=report, summary=summary)


@router.post("/community")
def start(
    visit: Moderator,
    days: Annotated[int, Form(ge=0, le=36_500)] = 0,
    pseudonymise: Annotated[bool, Form()] = False,
) -> Response:
    with needs_extra("research", "Analysing a community"):
        version("statsmodels")  # Imports nothing, so that the server stays small.
    start_job(
        visit.store,
        community.KIND,
        "Making the report",
        visit.user.name,
        community.build,
        model=visit.live.model,
        policy=visit.live.policy and str(visit.live.policy),
        days=days,
        pseudonymise=pseudonymise,
    )
    return visit.redirect("/community")


@router.get("/community/{name}")
def file(visit: Moderator, name: str) -> Response:
    report = community.latest(visit.store)
    paths = job_folder(visit.store, report.id).glob("*.*") if report else ()
    if (path := next((path for path in paths if path.name == name), None)) is None:
        raise HTTPException(404, "There is no such report: make a new one")
    if path.suffix == ".html":
        return FileResponse(path, headers={"Content-Security-Policy": _REPORT_POLICY})
    return FileResponse(path, filename=name)
