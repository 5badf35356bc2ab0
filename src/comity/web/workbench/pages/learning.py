"""Training on the decisions, comparing, promoting and rolling back."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa
from fastapi import HTTPException, Response
from filelock import FileLock

from comity.errors import InputError
from comity.review.jobs import JobRecord, delete_models, get_job, keeps_models, list_jobs, start_job
from comity.review.schema import NOT_ERASED, items
from comity.review.stale import check_unchanged, version
from comity.review.store import get_setting, set_setting
from comity.review.tuning import learning
from comity.web.workbench.context import Admin, Link, Moderator, PageContext, Seen, page_router
from comity.web.workbench.serving import excerpts, in_service, keep_current, learnt_by

router = page_router()
LINKS = (Link("Improve", "Learning", "/learning", "moderator"),)
_PROMOTIONS = "promotions"


@router.get("/learning")
def page(ctx: Moderator, model: int | None = None) -> Response:
    rescoring, store = keep_current(ctx), ctx.store
    jobs = list_jobs(store, learning.KIND, 200)
    models = [job for job in jobs if _has_model(ctx, job)]
    shown = _model(ctx, model) if model else next(iter(models), None)
    changes = shown.result["changes"] if shown else []
    with store.read() as db:
        query = sa.select(items.c.id, items.c.text).where(NOT_ERASED)
        texts = dict(db.execute(query.where(items.c.id.in_([c["item"] for c in changes]))).all())
        promotions = get_setting(db, _PROMOTIONS, [])
    changes = [change for change in changes if change["item"] in texts]
    results = excerpts(ctx, (texts[change["item"]] for change in changes))
    return ctx.page(
        "learning.html",
        jobs=[
            job for job in (*jobs[:1], *list_jobs(store, learning.COMPARING, 1), rescoring) if job
        ],
        is_telling=learning.is_telling,
        fewest_held=learning.FEWEST_FOR_A_RATE,
        models=models,
        shown=shown,
        against=shown and learnt_by(ctx, shown.result["against"]),
        changes=list(zip(changes, results, strict=True)),
        serving=learnt_by(ctx, ctx.live.model),
        promotion=promotions[-1] if promotions else None,
        counts=learning.count_decided(store),
        fewest=learning.FEWEST_OF_EACH,
    )


@router.post("/learning")
def start(ctx: Moderator) -> Response:
    learning.check_enough(ctx.store)
    models = {"base": ctx.service.settings.model, **in_service(ctx)}
    start_job(ctx.store, learning.KIND, "Training", ctx.user.name, learning.learn, **models)
    return ctx.redirect("/learning")


@router.post("/learning/{job_id}/compare")
def compare(ctx: Moderator, job_id: int) -> Response:
    ctx.live.refresh()
    both = _model(ctx, job_id), learnt_by(ctx, ctx.live.model)
    until = max(job.result["last_decision"] for job in both if job)
    order = (learning.COMPARING, "Comparing", ctx.user.name, learning.compare_again)
    start_job(ctx.store, *order, trained=job_id, until=until, **in_service(ctx))
    return ctx.redirect(f"/learning?model={job_id}")


@router.post("/learning/{job_id}/promote")
def promote(ctx: Admin, job_id: int, seen: Seen = "") -> Response:
    with _changing_model(ctx, seen) as before:
        job = _model(ctx, job_id)
        if job.result["against"] != ctx.live.model or not learning.is_telling(job.result):
            raise InputError("First compare it with the model in service, on enough decisions")
        ctx.live.use_model(learning.model_folder(ctx.store, job_id))
        promotion = {"before": before and before.id, "who": ctx.user.name, "time": time.time()}
        with ctx.store.write() as db:
            earlier = get_setting(db, _PROMOTIONS, []) if before else []
            set_setting(db, _PROMOTIONS, [*earlier, promotion])
    return ctx.redirect(f"/learning?model={job_id}", f"{_name(job)} is now in service.")


@router.post("/learning/rollback")
def roll_back(ctx: Admin, seen: Seen = "") -> Response:
    """To the model that was in service before, or the one before that if it was deleted."""
    with _changing_model(ctx, seen):
        with ctx.store.read() as db:
            promotions, before = get_setting(db, _PROMOTIONS, []), None
        while promotions and not before:
            job = get_job(ctx.store, promotions.pop()["before"] or 0)
            before = job if job and _has_model(ctx, job) else None
        ctx.live.use_model(learning.model_folder(ctx.store, before.id) if before else None)
        with ctx.store.write() as db:
            set_setting(db, _PROMOTIONS, promotions)
    return ctx.redirect("/learning", f"{_name(before)} is back in service.")


@router.post("/learning/{job_id}/delete")
def delete(ctx: Admin, job_id: int, seen: Seen = "") -> Response:
    with _changing_model(ctx, seen) as serving:
        if (job := _model(ctx, job_id)) == serving:
            raise InputError("That model is in service: roll back first")
        delete_models(ctx.store, job_id, [learning.model_folder(ctx.store, job_id)])
    return ctx.redirect("/learning", f"{_name(job)} is deleted.")


@contextmanager
def _changing_model(ctx: PageContext, seen: str) -> Iterator[JobRecord | None]:
    """Gives the job that trained the model in service."""
    with FileLock(ctx.store.folder / "promotions.lock"):
        ctx.live.refresh()
        check_unchanged(seen, version(ctx.live.model), "the model in service")
        yield learnt_by(ctx, ctx.live.model)


def _name(job: JobRecord | None) -> str:
    return f"Model {job.result['number']}" if job else "The starting model"


def _has_model(ctx: PageContext, job: JobRecord) -> bool:
    finished = job.kind == learning.KIND and keeps_models(ctx.store, job)
    return finished and learning.model_folder(ctx.store, job.id).is_dir()


def _model(ctx: PageContext, job_id: int) -> JobRecord:
    if (job := get_job(ctx.store, job_id)) and _has_model(ctx, job):
        return job
    raise HTTPException(404, "There is no such model")
