"""What the pages do with the model and the policy in service."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from comity.detect.policy_files import Rules
from comity.review.jobs import JobRecord, get_job
from comity.review.tuning import learning, rescoring
from comity.types import Result
from comity.web.workbench import own_policy
from comity.web.workbench.context import PageContext

_EXCERPT = 400


def in_service(ctx: PageContext) -> dict[str, Any]:
    """From these a job opens the same detector."""
    policy = ctx.live.policy and str(ctx.live.policy)
    return {"model": ctx.live.model, "policy": policy, "effort": ctx.live.detector.effort}


def keep_current(ctx: PageContext) -> JobRecord | None:
    ctx.live.refresh()
    served = in_service(ctx)
    return rescoring.keep_current(ctx.store, ctx.live.detector, served["model"], served["policy"])


def excerpts(ctx: PageContext, texts: Iterable[str]) -> Iterator[Result]:
    """The start of each text, checked for the evidence that a list shows."""
    starts = [text[:_EXCERPT] + "…" * (len(text) > _EXCERPT) for text in texts]
    return ctx.live.detector.check_many(starts)


def learnt_by(ctx: PageContext, model: str) -> JobRecord | None:
    """The job that trained `model`, if one did."""
    folder = Path(model).resolve()
    number = int(folder.parent.name) if folder.parent.name.isdecimal() else 0
    is_ours = folder == learning.model_folder(ctx.store, number).resolve()
    return get_job(ctx.store, number) if is_ours else None


@contextmanager
def changing_policy(ctx: PageContext) -> Iterator[Rules]:
    with own_policy.changing(ctx.service) as rules:
        yield rules
    keep_current(ctx)
