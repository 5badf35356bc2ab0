"""The queue: one item at a time."""

from dataclasses import asdict
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

import sqlalchemy as sa
from fastapi import Depends, Form, HTTPException, Response

from comity.errors import InputError
from comity.review.moderation import decisions, erasing, queue
from comity.review.moderation.queue import Filters
from comity.review.schema import decisions as entries
from comity.review.schema import items
from comity.review.store import Row
from comity.review.tuning.policies import set_term
from comity.web.workbench.context import Admin, Link, Moderator, PageContext, page_router
from comity.web.workbench.serving import changing_policy, keep_current

router = page_router()
LINKS = (Link("Moderate", "Queue", "/queue", "moderator"),)
Chosen = Annotated[Filters, Depends()]
Action = Literal["abusive", "fine", "skip", "undo", "unskip", "allow", "block"]


@router.get("/queue")
def page(ctx: Moderator, filters: Chosen, item: int | None = None) -> Response:
    job = keep_current(ctx)
    return ctx.page("queue.html", job=job, **_card(ctx, filters, item))


@router.post("/queue")
def act(
    ctx: Moderator,
    filters: Chosen,
    action: Annotated[Action, Form()],
    item: Annotated[int | None, Form()] = None,
    seen: Annotated[int | None, Form()] = None,
    labels: Annotated[list[str] | None, Form()] = None,
    relabelled: Annotated[bool, Form()] = False,
    term: Annotated[str, Form()] = "",
) -> Response:
    """Answers with the next item. A decision is on disk by then."""
    store, user, shown, message = ctx.store, ctx.user, None, ""
    if action == "undo":
        undone = decisions.undo(store, user.name)
        shown, message = undone or item, "Undone" if undone else "There is nothing to undo"
    elif action == "unskip":
        queue.unskip(store, user.id)
    elif action in ("allow", "block"):
        with changing_policy(ctx) as rules:
            set_term(rules, term, action)
        shown, message = item, f"The term is now {action}ed"
    elif item is None:
        raise InputError("There is no item to decide")
    elif action == "skip":
        queue.skip(store, user.id, item)
        message = "Skipped"
    else:
        kinds = _kinds(ctx) if relabelled and action == "abusive" else []
        given = {kind: kind in (labels or ()) for kind in kinds}
        decision = decisions.Decision(_item(ctx, item).post_id, action, user.name, given)
        try:
            decisions.decide(store, decision, user.id, seen)
            message = f"Marked {action}"
        except decisions.ConflictError as error:
            message = str(error)
    return ctx.page("queue_card.html", **_card(ctx, filters, shown, message))


@router.post("/queue/{item}/hold")
def hold(ctx: Moderator, item: int) -> dict[str, bool]:
    return {"held": queue.claim(ctx.store, ctx.user.id, item)}


@router.post("/queue/{item}/erase")
def erase(ctx: Admin, item: int) -> Response:
    erasing.erase(ctx.store, [_item(ctx, item).post_id])
    return ctx.redirect("/queue", "The text is erased.")


def query_of(filters: Filters) -> str:
    chosen = asdict(filters).items() - asdict(Filters()).items()
    return urlencode(sorted(chosen))


def _card(
    ctx: PageContext, filters: Filters, item_id: int | None, message: str = ""
) -> dict[str, Any]:
    store, user = ctx.store, ctx.user
    if item_id is None:
        item_id, held = queue.hand_out(store, user.id, filters), True
    else:
        held = queue.claim(store, user.id, item_id)
    item = None if item_id is None else _item(ctx, item_id)
    card = {"filters": filters, "query": query_of(filters), "message": message, "item": item}
    with store.read() as db:
        card |= {"waiting": queue.count_waiting(db), "most": queue.MOST_COUNTED}
        if item is None:
            any_items = db.scalar(sa.select(items.c.id).limit(1))
            return card | {"skipped": queue.count_skipped(db, user.id), "any_items": any_items}
        parent = db.execute(sa.select(items).where(items.c.post_id == item.parent_id)).first()
        own = sa.select(entries).where(entries.c.item_id == item.id).order_by(entries.c.id)
        history, record = (
            db.execute(own).all(),
            item.author and queue.author_record(db, item.author),
        )
    result, above = ctx.live.detector.check_many(
        [item.text, parent.text if parent else item.context]
    )
    given: dict[str, bool] = next(
        (entry.labels for entry in history if entry.id == item.decision_id), {}
    )
    found = {kind: f",{kind}," in item.labels for kind in _kinds(ctx)}
    return card | {
        **{"held": held, "result": result, "history": history, "record": record},
        **{"parent": parent, "above": above, "kinds": found | given, "relabelled": bool(given)},
    }


def _item(ctx: PageContext, item_id: int) -> Row:
    with ctx.store.read() as db:
        if item := db.execute(sa.select(items).where(items.c.id == item_id)).first():
            return item
    raise HTTPException(404, "There is no such item")


def _kinds(ctx: PageContext) -> list[str]:
    detector = ctx.live.detector
    clean = detector.model.manifest.clean_class
    return [label for label in detector.labels if label not in (detector.main_label, clean)]
