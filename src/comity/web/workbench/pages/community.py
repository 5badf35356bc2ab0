"""The community report of the stored items."""

import json
from importlib.metadata import version
from typing import Annotated

from fastapi import Form, HTTPException, Response
from fastapi.responses import FileResponse

from comity.errors import needs_extra
from comity.review import community, findings
from comity.review.jobs import job_folder, list_jobs, start_job
from comity.review.stale import ConflictError
from comity.web.workbench.context import Link, Moderator, Seen, page_router
from comity.web.workbench.serving import in_service

router = page_router()
LINKS = (Link("Moderate", "Community", "/community", "moderator"),)
_REPORT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"


@router.get("/community")
def page(ctx: Moderator) -> Response:
    report, summary = community.latest(ctx.store), None
    if report:
        summary = json.loads((job_folder(ctx.store, report.id) / "report.json").read_bytes())
    jobs = list_jobs(ctx.store, community.KIND, 1)
    reviews = findings.list_reviews(ctx.store)
    cases = community.cases_of(ctx.store, report) if report else []
    for case in cases:
        case["review"] = findings.review_of(reviews, case["kind"], case["post_ids"])
    earlier = [each for each in reviews[::-1] if all(each is not case["review"] for case in cases)]
    return ctx.page(
        "community.html",
        jobs=jobs,
        report=report,
        summary=summary,
        cases=cases,
        version_of=findings.version_of,
        outdated=report and report.result.get("reviews", []) != [each.id for each in reviews],
        earlier=earlier,
        first_posts=findings.first_posts(ctx.store, earlier),
    )


@router.post("/community")
def start(
    ctx: Moderator,
    days: Annotated[int, Form(ge=0, le=36_500)] = 0,
    pseudonymise: Annotated[bool, Form()] = False,
) -> Response:
    with needs_extra("research", "Analysing a community"):
        version("statsmodels")  # Imports nothing, so that the server stays small.
    order = (community.KIND, "Making the report", ctx.user.name, community.build)
    start_job(ctx.store, *order, days=days, pseudonymise=pseudonymise, **in_service(ctx))
    return ctx.redirect("/community")


@router.post("/community/findings/{number}")
def review(
    ctx: Moderator, number: int, confirmed: Annotated[bool, Form()], seen: Seen = ""
) -> Response:
    report = community.latest(ctx.store)
    cases = community.cases_of(ctx.store, report) if report else []
    if report is None or not 0 <= number < len(cases):
        raise ConflictError("That report has been replaced or withdrawn: reload the page")
    kind, post_ids = cases[number]["kind"], cases[number]["post_ids"]
    findings.add_review(
        ctx.store,
        kind,
        post_ids,
        confirmed,
        ctx.user.name,
        report=report.id,
        as_of=report.started,
        seen=seen,
    )
    # A fragment alone would not load the page again.
    return ctx.redirect(f"/community?reviewed={number}#finding-{number}")


@router.post("/community/reviews/{review}/undo")
def undo(ctx: Moderator, review: int) -> Response:
    findings.remove_review(ctx.store, review)
    return ctx.redirect("/community", "The review is taken back.")


@router.get("/community/{name}")
def file(ctx: Moderator, name: str) -> Response:
    report = community.latest(ctx.store)
    paths = job_folder(ctx.store, report.id).glob("*.*") if report else ()
    if (path := next((path for path in paths if path.name == name), None)) is None:
        raise HTTPException(404, "There is no such report: make a new one")
    if path.suffix == ".html":
        return FileResponse(path, headers={"Content-Security-Policy": _REPORT_POLICY})
    return FileResponse(path, filename=name)
