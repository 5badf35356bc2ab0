"""The queue: one item at a time."""

from dataclasses import asdict
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

import sqlalchemy as sa
from fastapi import Depends, Form, HTTPException, Response

from comity.errors import InputError
from comity.review.live import consequences
from comity.review.moderation import decisions, erasing, queue
from comity.review.moderation.intake import detector_for
from comity.review.moderation.queue import Filters
from comity.review.schema import EDIT, REPORT, items, reports, revisions
from comity.review.schema import decisions as entries
from comity.review.stale import ConflictError, check_unchanged
from comity.review.store import Row
from comity.review.tuning.policies import set_term
from comity.web.workbench.context import (
    Admin,
    Field,
    Link,
    Moderator,
    PageContext,
    Seen,
    page_router,
)
from comity.web.workbench.serving import changing_policy, keep_current

router = page_router()
LINKS = (Link("Moderate", "Queue", "/queue", "moderator"),)
Chosen = Annotated[Filters, Depends()]
_REOPENERS = {EDIT: "an edit", REPORT: "a report"}
_MOST_SHOWN = 5
Action = Literal["abusive", "fine", "skip", "undo", "unskip", "allow", "block"]


@router.get("/queue")
def page(ctx: Moderator, filters: Chosen, item: int | None = None) -> Response:
    job = keep_current(ctx)
    return ctx.page("queue.html", job=job, news={}, **_card(ctx, filters, item))


@router.post("/queue")
def act(
    ctx: Moderator,
    filters: Chosen,
    action: Annotated[Action, Form()],
    item: Annotated[int | None, Form()] = None,
    seen: Seen = "",
    entry: Annotated[int | None, Form()] = None,
    labels: Annotated[list[str] | None, Form()] = None,
    relabelled: Annotated[bool, Form()] = False,
    term: Field = "",
) -> Response:
    """Answers with the next item. A decision is on disk by then.

    The page keeps its steps. To undo one it names the `item`, and the `entry` unless it skipped.
    """
    store, user, shown, error = ctx.store, ctx.user, item, ""
    message, step = "", None
    try:
        if action == "unskip":
            queue.unskip(store, user.id)
        elif action in ("allow", "block"):
            with changing_policy(ctx) as rules:
                set_term(rules, term, action)
            message = f"The term is now {action}ed"
        elif item is None:
            raise InputError(f"There is nothing to {'undo' if action == 'undo' else 'decide'}")
        elif action == "undo":
            if entry is not None:
                decisions.undo(store, user.name, entry)
            queue.unskip(store, user.id, item)
            message = "Undone"
        elif action == "skip":
            queue.skip(store, user.id, item)
            shown, message, step = None, "Skipped", {"item": item}
        else:
            kinds = _kinds(ctx) if relabelled and action == "abusive" else []
            given = {kind: kind in (labels or ()) for kind in kinds}
            decision = decisions.Decision(_item(ctx, item).post_id, action, user.name, given)
            step = {"item": item, "entry": decisions.decide(store, decision, user.id, seen)}
            shown, message = None, f"Marked {action}"
    except ConflictError as conflict:
        error = str(conflict)
    news = {"message": message, "error": error, "step": step}
    return ctx.page("queue_card.html", news=news, **_card(ctx, filters, shown))


@router.post("/queue/{item}/hold")
def hold(ctx: Moderator, item: int) -> dict[str, bool]:
    return {"held": _hold(ctx, item)}


@router.post("/queue/{item}/erase")
def erase(ctx: Admin, item: int, seen: Seen = "") -> Response:
    found = _item(ctx, item)
    check_unchanged(seen, decisions.version_of(found), "this item")
    erasing.erase(ctx.store, [found.post_id])
    return ctx.redirect("/queue", "The text is erased.")


def query_of(filters: Filters) -> str:
    chosen = asdict(filters).items() - asdict(Filters()).items()
    return urlencode(sorted(chosen))


def _hold(ctx: PageContext, item_id: int) -> bool:
    """Whether the item is theirs to decide, as a decided one is anyone's."""
    queue.claim(ctx.store, ctx.user.id, item_id)
    with ctx.store.read() as db:
        return not queue.held_by_another(db, ctx.user.id, item_id)


def _card(ctx: PageContext, filters: Filters, item_id: int | None) -> dict[str, Any]:
    store, user = ctx.store, ctx.user
    if item_id is None:
        item_id, held = queue.hand_out(store, user.id, filters), True
    else:
        held = _hold(ctx, item_id)
    item = None if item_id is None else _item(ctx, item_id)
    card = {"filters": filters, "query": query_of(filters), "item": item}
    with store.read() as db:
        card |= {"waiting": queue.count_waiting(db), "most": queue.MOST_COUNTED}
        if item is None:
            any_items = db.scalar(sa.select(items.c.id).limit(1))
            return card | {"skipped": queue.count_skipped(db, user.id), "any_items": any_items}
        parent = db.execute(sa.select(items).where(items.c.post_id == item.parent_id)).first()
        own = sa.select(entries).where(entries.c.item_id == item.id).order_by(entries.c.id)
        history = db.execute(own).all()
        record = item.author and queue.count_by_state(db, items.c.author == item.author)
        earlier = _latest(db, revisions.c.number, item)
        card |= {"reports": _latest(db, reports.c.time, item), "reopeners": _REOPENERS}
        card["effects"] = consequences.if_abusive(db, item.id)
    result, above, *before = detector_for(ctx.live.detector, item).check_many(
        [item.text, parent.text if parent else item.context, *(each.text for each in earlier)],
        item.given_language,
    )
    card["earlier"] = list(zip(earlier, before, strict=True))
    shown = item.decision_id or (history[-1].replaces if history else None)  # Or else the undone.
    given: dict[str, bool] = next((entry.labels for entry in history if entry.id == shown), {})
    found = {kind: f",{kind}," in item.labels for kind in _kinds(ctx)}
    return card | {
        **{"held": held, "result": result, "history": history, "record": record},
        **{"parent": parent, "above": above, "kinds": found | given, "relabelled": bool(given)},
        "seen": decisions.version_of(item),
    }


def _latest(db: sa.Connection, order: sa.Column[Any], item: Row) -> list[Row]:
    own = sa.select(order.table).where(order.table.c.item_id == item.id)
    return list(db.execute(own.order_by(order.desc()).limit(_MOST_SHOWN)))


def _item(ctx: PageContext, item_id: int) -> Row:
    with ctx.store.read() as db:
        if item := db.execute(sa.select(items).where(items.c.id == item_id)).first():
            return item
    raise HTTPException(404, "There is no such item")


def _kinds(ctx: PageContext) -> list[str]:
    detector = ctx.live.detector
    clean = detector.model.manifest.clean_class
    return [label for label in detector.labels if label not in (detector.main_label, clean)]
