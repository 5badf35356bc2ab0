"""Browsing and searching every stored item."""

from typing import Annotated

from fastapi import Query, Response

from comity.review.moderation import queue
from comity.web.workbench.context import Link, Moderator, page_router
from comity.web.workbench.pages.queue import Chosen, query_of
from comity.web.workbench.serving import excerpts, keep_current

router = page_router()
LINKS = (Link("Moderate", "All items", "/items", "moderator"),)
_ROWS, _PAGES = 25, 200


@router.get("/items")
def listing(
    ctx: Moderator, filters: Chosen, page: Annotated[int, Query(ge=1, le=_PAGES)] = 1
) -> Response:
    job = keep_current(ctx)
    with ctx.store.read() as db:
        found = queue.find(db, filters, (page - 1) * _ROWS, _ROWS + 1)
    texts = [item.text or "" for item in found[:_ROWS]]
    return ctx.page(
        "items.html",
        job=job,
        rows=list(zip(found, excerpts(ctx, texts), strict=False)),
        filters=filters,
        query=query_of(filters),
        number=page,
        more=len(found) > _ROWS and page < _PAGES,
    )
