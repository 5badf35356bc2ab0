"""Following and cancelling background jobs."""

from fastapi import HTTPException, Response

from comity.review.jobs import JobRecord, cancel_job, get_job
from comity.web.workbench.visit import Moderator, Visit, page_router

router = page_router()
LINKS = ()


@router.get("/jobs/{job_id}")
def progress(visit: Moderator, job_id: int) -> dict[str, object]:
    job = _job(visit, job_id)
    return {name: getattr(job, name) for name in ("state", "fraction", "message", "result")}


@router.post("/jobs/{job_id}/cancel")
def cancel(visit: Moderator, job_id: int) -> Response:
    if _job(visit, job_id).who != visit.user.name and not visit.user.may("admin"):
        raise HTTPException(403, "Only an admin can cancel someone else's task")
    cancel_job(visit.store, job_id)
    return Response(status_code=204)


def _job(visit: Visit, job_id: int) -> JobRecord:
    if job := get_job(visit.store, job_id):
        return job
    raise HTTPException(404, "There is no such task")
