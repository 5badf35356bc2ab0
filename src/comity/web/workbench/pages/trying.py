"""Scoring a text as it is typed. Nothing is stored."""

from typing import Annotated

from fastapi import Form, Response

from comity.review.tuning.verdicts import reason
from comity.web.workbench.context import Annotator, Link, page_router

router = page_router()
LINKS = (Link("Moderate", "Try it", "/try", "annotator"),)
_LONGEST = 20_000


@router.get("/try")
def page(ctx: Annotator) -> Response:
    return ctx.page("try.html", result=None, longest=_LONGEST)


@router.post("/try")
def check(ctx: Annotator, text: Annotated[str, Form(max_length=2 * _LONGEST)] = "") -> Response:
    detector = ctx.live.detector
    result = detector.check(text) if text.strip() else None
    return ctx.page("try_result.html", result=result, reason=result and reason(detector, result))
