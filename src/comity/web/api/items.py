"""The store's routes for platforms: items in, decisions out. Each needs a key."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Literal

import orjson
from fastapi import APIRouter, Depends, Query, Request
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field
from starlette.concurrency import run_in_threadpool

from comity.detect.detector import Detector
from comity.review.moderation import decisions, erasing, search
from comity.review.moderation.arrivals import LONGEST_REASON, Arrivals, Outcome, Report, set_deleted
from comity.review.moderation.decisions import Decision
from comity.review.moderation.intake import (
    LONGEST_CONTEXT,
    LONGEST_ID,
    LONGEST_URL,
    WEB_ADDRESS,
    NewItem,
    Scored,
    insert_items,
    score,
    text_id,
    without_nul,
)
from comity.review.schema import items
from comity.review.store import Store, by_post_id
from comity.web.auth.access import policy_for, store_key
from comity.web.auth.keys import Key
from comity.web.http.bodies import MAX_TEXTS, JsonRoute
from comity.web.service import Service, service_of

router = APIRouter(route_class=JsonRoute, tags=["Review"], dependencies=[Depends(store_key)])
Caller = Annotated[Key, Depends(store_key)]
Name = Annotated[
    str,
    Field(min_length=1, max_length=LONGEST_ID, pattern=r"^[^\x00]*$"),
    BeforeValidator(lambda value: str(value) if type(value) is int else value),
]
_LARGEST_CURSOR = 2**31 - 1


def _dated(moment: datetime) -> datetime:
    if not 1900 <= moment.year < 2200:
        raise ValueError("give a time between the years 1900 and 2200")
    return moment.replace(tzinfo=moment.tzinfo or UTC)


Moment = Annotated[datetime, AfterValidator(_dated)]
Reason = Annotated[str, Field(max_length=LONGEST_REASON)]


class Item(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: Name = Field(description="Your own id. Sending it again with another text is an edit.")
    text: str = Field(min_length=1)
    author: Name | None = None
    time: Moment | None = Field(None, description="UTC unless it has a zone. Default: now.")
    edited_at: Moment | None = Field(None, description="Puts edits in order, however they arrive.")
    url: str | None = Field(None, max_length=LONGEST_URL, pattern=WEB_ADDRESS)
    reported: bool | Reason | None = Field(
        None, description="A user's reason for reporting it, or true. It then waits for review."
    )
    parent_id: Name | None = None
    thread_id: Name | None = None
    parent_text: str | None = Field(
        None, max_length=LONGEST_CONTEXT, description="If the parent is not an item itself."
    )
    decision: Literal["abusive", "fine"] | None = Field(None, description="If you have one.")
    language: str | None = Field(None, max_length=64, description="Such as hi, if you know it.")
    policy: str | None = Field(None, max_length=64, description="Default: the key's named policy.")


class Items(BaseModel):
    items: list[Item] = Field(max_length=MAX_TEXTS, fail_fast=True)


class Stored(BaseModel):
    id: str
    status: Outcome = Field(description="`stale`: the item has a later text, which was kept.")
    state: Literal["flagged", "sampled", "passed", "abusive", "fine", "deleted", "erased"]
    flagged: bool = Field(description="This and the scores are those of the text that was sent.")
    language: str
    scores: dict[str, float | None]


class AllStored(BaseModel):
    items: list[Stored]


class Deletion(BaseModel):
    model_config = ConfigDict(extra="forbid")

    ids: list[Name] = Field(min_length=1, max_length=MAX_TEXTS)
    deleted: bool = Field(True, description="False if the platform has restored them.")


class Changed(BaseModel):
    changed: int


class Erasure(BaseModel):
    model_config = ConfigDict(extra="forbid")

    ids: list[Name] = Field([], min_length=1, max_length=MAX_TEXTS)
    author: Name | None = None
    older_than_days: float | None = Field(None, ge=0, le=36500)


class Erased(BaseModel):
    erased: int


class Entry(BaseModel):
    entry: int
    id: str = Field(description="The item's id.")
    decision: Literal["abusive", "fine", "undecided"] = Field(description="What now stands.")
    labels: dict[str, bool]
    undo: bool
    who: str
    time: datetime


class Feed(BaseModel):
    decisions: list[Entry]
    next: int = Field(description="Send this as `after` in the next call.")
    more: bool


@dataclass(frozen=True)
class Suggestion:
    """A client's own judgement of a text, with `scores` by label."""

    text: str
    scores: dict[str, float]
    parent: str | None
    token: str | None


def _as_many(body: object) -> object:
    return body if isinstance(body, dict) and "items" in body else {"items": [body]}


@router.post("/v1/items", summary="Store items for review")
async def post_items(
    request: Request, key: Caller, body: Annotated[Items, BeforeValidator(_as_many)]
) -> AllStored:
    """Score and store `{"items": [...]}`, or one item by itself. Flagged items join the queue."""
    service, new = service_of(request), [_new(item, key) for item in body.items]
    detector = service.live.detector
    for name in {item.policy for item in new if item.policy is not None}:
        detector.named(name)  # It refuses a name that it lacks.
    scored = await _score(service, detector, new)
    async with service.storing:
        return await run_in_threadpool(_store_items, service, detector, key, body, new, scored)


async def _score(service: Service, detector: Detector, new: list[NewItem]) -> list[Scored]:
    texts = [item.text for item in new]
    return await service.scorer.map(partial(score, detector), new, detector, texts)


def _store_items(
    service: Service,
    detector: Detector,
    key: Key,
    body: Items,
    new: list[NewItem],
    scored: list[Scored],
) -> AllStored:
    store = service.store
    with store.write() as db:
        arrivals = Arrivals(db, detector)
        outcomes = arrivals.add(new, scored)
        for item in body.items:
            if item.reported:
                reason = "" if item.reported is True else item.reported
                arrivals.report(Report(item.id, reason, text_id(item.text, reason)))
        arrivals.announce()
        if made := _decisions(body, outcomes, key):
            decisions.record_in(db, made)
        states = by_post_id(db, items.c.state, [item.post_id for item in new])
    service.metrics.arrived(arrivals.scored)
    return AllStored(
        items=[
            Stored(
                id=item.id,
                status=outcome,
                state=states[item.id],
                flagged=own.flagged,
                language=own.language,
                scores=orjson.loads(own.scores),
            )
            for item, outcome, own in zip(body.items, outcomes, scored, strict=True)
        ]
    )


def _decisions(body: Items, outcomes: list[Outcome], key: Key) -> list[Decision]:
    made: dict[str, Decision] = {}
    for item, outcome in zip(body.items, outcomes, strict=True):
        if outcome == "edited":  # A decision that came before it was on the old text.
            made.pop(item.id, None)
        if item.decision and outcome != "stale":
            made[item.id] = Decision(item.id, item.decision, f"key:{key.name}")
    return list(made.values())


@router.post("/v1/items/deleted", summary="Close deleted items")
def close_items(request: Request, body: Deletion) -> Changed:
    """Say that the platform has deleted these items. They leave the queue, and keep their texts."""
    with service_of(request).store.write() as db:
        return Changed(changed=set_deleted(db, body.ids, body.deleted))


@router.post("/v1/items/erase", summary="Erase texts")
def erase_items(request: Request, body: Erasure) -> Erased:
    """Erase for good the texts and authors of the items that meet every condition given."""
    store = service_of(request).store
    return Erased(erased=erasing.erase(store, body.ids, body.author, body.older_than_days))


@router.get("/v1/decisions", summary="Read the decisions")
def get_decisions(
    request: Request,
    after: Annotated[int, Query(ge=0, le=_LARGEST_CURSOR)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> Feed:
    """Every decision and undo, oldest first. Applying each in turn gives the present state."""
    rows = decisions.feed(service_of(request).store, after, limit + 1)
    entries = [
        Entry(**{**row._mapping, "entry": row.id, "id": row.post_id, "decision": row.verdict})
        for row in rows[:limit]
    ]
    return Feed(
        decisions=entries, next=entries[-1].entry if entries else after, more=len(rows) > limit
    )


async def take_suggestion(service: Service, suggestion: Suggestion, key: Key) -> None:
    """A suggested score of a half or more decides that the text is abusive.

    The client's token is the item's id, unless another text has it, for tokens need not differ.
    """
    text, token = suggestion.text, (suggestion.token or "").replace("\0", "")[: LONGEST_ID // 2]
    parent = suggestion.parent and suggestion.parent[:LONGEST_CONTEXT]
    detector, store = service.live.detector, service.store
    for post_id in filter(None, (token, f"{token}#{text_id(text)}".lstrip("#"))):
        item = NewItem(post_id, text, time=time.time(), context=parent, policy=key.policy)
        scored = await _score(service, detector, [item])
        made = _decision(post_id, suggestion, detector, key)
        async with service.storing:
            if await run_in_threadpool(_store_suggestion, store, detector, item, scored, made):
                break


def _store_suggestion(
    store: Store, detector: Detector, item: NewItem, scored: list[Scored], made: Decision | None
) -> bool:
    """Whether the item's id was free, or has this text."""
    item = without_nul(item)
    words = search.words_of([item.text])
    with store.write() as db:
        fits = insert_items(db, detector, [item], scored, words) != ["conflict"]
        if fits and made:
            decisions.record_in(db, [made])
    return fits


def _decision(
    post_id: str, suggestion: Suggestion, detector: Detector, key: Key
) -> Decision | None:
    labels = {label: score >= 0.5 for label, score in suggestion.scores.items()}
    overall = labels.pop(detector.main_label or "", None)
    if (abusive := overall or any(labels.values())) or overall is not None:
        verdict = "abusive" if abusive else "fine"
        return Decision(post_id, verdict, f"key:{key.name}", labels if abusive else {})
    return None


def _new(item: Item, key: Key) -> NewItem:
    written = item.time.timestamp() if item.time else time.time()
    places = (item.parent_id, item.thread_id, item.parent_text)
    edited = item.edited_at.timestamp() if item.edited_at else None
    judged = (policy_for(key, item.policy), item.language)
    return NewItem(item.id, item.text, item.author, written, *places, item.url, edited, *judged)
