"""Following and cancelling background jobs."""

from fastapi import HTTPException, Response

from comity.review import community
from comity.review.jobs import JobRecord, cancel_job, get_job
from comity.review.tuning import learning, rescoring
from comity.web.workbench.context import Moderator, PageContext, page_router

router = page_router()
LINKS = ()
_FOR_MODERATORS = (community.KIND, learning.KIND, learning.COMPARING, rescoring.KIND)


@router.get("/jobs/{job_id}")
def progress(ctx: Moderator, job_id: int) -> dict[str, object]:
    job = _job(ctx, job_id)
    return {name: getattr(job, name) for name in ("state", "fraction", "message")}


@router.post("/jobs/{job_id}/cancel")
def cancel(ctx: Moderator, job_id: int) -> Response:
    if _job(ctx, job_id).who != ctx.user.name and not ctx.user.may("admin"):
        raise HTTPException(403, "Only an admin can cancel someone else's task")
    cancel_job(ctx.store, job_id)
    return Response(status_code=204)


def _job(ctx: PageContext, job_id: int) -> JobRecord:
    job = get_job(ctx.store, job_id)
    if job and (job.kind in _FOR_MODERATORS or ctx.user.may("admin")):
        return job
    raise HTTPException(404, "There is no such task")
