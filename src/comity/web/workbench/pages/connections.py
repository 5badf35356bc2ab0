"""Connecting platforms and webhooks, and their rules, health and log."""

import re
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from fastapi import Depends, Form, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from markupsafe import Markup, escape
from pydantic import BaseModel, Field

from comity.connect.alerts import title_of
from comity.connect.interface import Connector, Platform
from comity.connect.platforms import KINDS, connector_of
from comity.errors import InputError
from comity.review.live import connections, outbox, rules, schema
from comity.review.live.rules import Action, Rule, Rules
from comity.review.stale import check_unchanged, version
from comity.review.store import Row
from comity.web.api.hooks import address_of
from comity.web.workbench.context import Admin, Link, PageContext, Seen, page_router
from comity.web.workbench.serving import excerpts

router = page_router()
LINKS = (Link("Manage", "Connections", "/connections", "admin"),)
_LOG_ROWS, _EXAMPLES = 25, 10
_tasks = schema.outbox.c


class RuleForm(BaseModel):
    when: Literal["flagged", "abusive"]
    action: Action
    label: str = "abusive"
    percent: float = Field(0, ge=0, le=100)
    minutes: int = Field(10, ge=1, le=rules.LONGEST_TIMEOUT)
    seen: str = ""
    previewed: str = ""


class LimitsForm(BaseModel):
    exempt_roles: str = Field("", max_length=5000)
    exempt_channels: str = Field("", max_length=5000)
    most_an_hour: int = Field(ge=1, le=100_000)
    alerts_a_minute: int = Field(ge=1, le=600)
    seen: str = ""


def _connection(ctx: Admin, number: int) -> Row:
    with ctx.store.read() as db:
        return connections.get(db, number)


Chosen = Annotated[Row, Depends(_connection)]


@router.get("/connections")
def listing(ctx: Admin) -> Response:
    with ctx.store.read() as db:
        found = [(each, _backlog(db, each)) for each in connections.find(db)]
    return ctx.page("connections.html", connections=found, kinds=KINDS)


@router.get("/connections/new/{kind}")
def new(ctx: Admin, kind: str) -> Response:
    connector = connector_of(kind)
    steps = [Markup(re.sub("`(.*?)`", r"<code>\1</code>", escape(s))) for s in connector.steps]
    return ctx.page("connection_new.html", kind=kind, connector=connector, steps=steps)


@router.post("/connections/new/{kind}")
async def create(ctx: Admin, request: Request, kind: str, name: Annotated[str, Form()]) -> Response:
    connector = await run_in_threadpool(connector_of, kind)
    from comity.connect import setup

    if not (0 < len(name := name.strip()) <= 60 and name.isprintable()):
        raise InputError("Choose a name of 1 to 60 characters")
    settings = await setup.set_up(connector, await request.form(), {})
    made = (ctx.store, kind, name, settings, setup.default_rules(connector))
    number = await run_in_threadpool(connections.create, *made)
    if not connector.made_secret:
        return await run_in_threadpool(ctx.redirect, f"/connections/{number}", "It is connected.")
    address = connector.takes_webhooks and address_of(ctx.service.settings.url, number)
    shown: dict[str, Any] = {"number": number, "address": address, "secret": settings["secret"]}
    return ctx.page("connection_secret.html", advice=connector.made_secret, **shown)


@router.get("/connections/{number}")
def page(
    ctx: Admin, connection: Chosen, page: Annotated[int, Query(ge=1, le=9999)] = 1
) -> Response:
    connector, origins = connector_of(connection.kind), schema.origins.c
    with ctx.store.read() as db:
        log = outbox.log(db, connection.id, (page - 1) * _LOG_ROWS, _LOG_ROWS + 1)
        own = rules.WITH_ORIGIN.where(origins.connection_id + 0 == connection.id)
        latest = db.execute(own.order_by(origins.item_id.desc()).limit(1)).first()
        backlog = _backlog(db, connection)
    public = [field.name for field in connector.fields if field.kind != "secret"]
    return ctx.page(
        "connection.html",
        connection={name: getattr(connection, name) for name in ("id", "kind", "name", "state")}
        | {"health": connection.health, "seen": connections.version_of(connection)},
        connector=connector,
        values={name: connection.settings.get(name, "") for name in public},
        actions=_actions(connector),
        rules=Rules(**connection.rules),
        latest=latest,
        backlog=backlog,
        log=[(task, title_of(task)) for task in log[:_LOG_ROWS]],
        number=page,
        more=len(log) > _LOG_ROWS,
    )


@router.post("/connections/{number}/settings")
async def change(ctx: Admin, request: Request, connection: Chosen, seen: Seen = "") -> Response:
    connector = await run_in_threadpool(connector_of, connection.kind)
    from comity.connect import setup

    settings = await setup.set_up(connector, await request.form(), connection.settings)
    await run_in_threadpool(connections.change, ctx.store, connection.id, seen, settings=settings)
    return await run_in_threadpool(_back, ctx, connection, "Saved.")


@router.post("/connections/{number}/test")
async def test(ctx: Admin, connection: Chosen) -> Response:
    """It also connects anew, and so looks at its permissions again."""
    connector = await run_in_threadpool(connector_of, connection.kind)
    from comity.connect import setup

    await run_in_threadpool(connections.change, ctx.store, connection.id, None)
    await setup.test(connector, connection.settings)
    return await run_in_threadpool(_back, ctx, connection, "The test was delivered.")


@router.post("/connections/{number}/state")
def switch(
    ctx: Admin,
    connection: Chosen,
    state: Annotated[Literal["on", "paused", "removed"], Form()],
    seen: Seen = "",
) -> Response:
    connections.change(ctx.store, connection.id, seen, state=state)
    return _back(ctx, connection, f"It is {state}.")


@router.post("/connections/{number}/retry")
def retry(ctx: Admin, connection: Chosen) -> Response:
    with ctx.store.write() as db:
        outbox.retry_failed(db, connection.id)
    return _back(ctx, connection, "What failed is being tried again.")


@router.post("/connections/{number}/rules")
def add_rule(ctx: Admin, connection: Chosen, form: Annotated[RuleForm, Form()]) -> Response:
    """An automatic rule is added only from the page that shows what it would have done."""
    rule, old = _rule(ctx, connection, form), Rules(**connection.rules)
    if rule.is_automatic and not form.previewed:
        query = ctx.request.url.include_query_params(**form.model_dump(exclude={"seen"})).query
        return ctx.redirect(f"/connections/{connection.id}/preview?{query}")
    if rule.is_automatic:
        check_unchanged(form.previewed, version(rule, old), "the rules")
    return _change_rules(ctx, connection, form.seen, rules=[*dict.fromkeys([*old.rules, rule])])


@router.get("/connections/{number}/preview")
def preview(ctx: Admin, connection: Chosen, form: Annotated[RuleForm, Query()]) -> Response:
    rule, old = _rule(ctx, connection, form), Rules(**connection.rules)
    with ctx.store.read() as db:
        found = rules.preview(db, connection.id, old, rule)
    doubtful = sorted(found.acted, key=lambda item: (item.state != "fine", item.score))[:_EXAMPLES]
    results = excerpts(ctx, (item.text for item in doubtful))
    return ctx.page(
        "connection_preview.html",
        number=connection.id,
        rule=rule,
        form=form.model_dump(exclude={"seen"}) | {"previewed": version(rule, old)},
        seen=connections.version_of(connection),
        preview=found,
        examples=list(zip(doubtful, results, strict=True)),
        final=rule.action == "delete"
        and not getattr(connector_of(connection.kind), "can_restore", 0),
    )


@router.post("/connections/{number}/rules/{place}/remove")
def remove_rule(ctx: Admin, connection: Chosen, place: int, seen: Seen = "") -> Response:
    kept = [rule for at, rule in enumerate(Rules(**connection.rules).rules) if at != place]
    return _change_rules(ctx, connection, seen, rules=kept)


@router.post("/connections/{number}/limits")
def set_limits(ctx: Admin, connection: Chosen, form: Annotated[LimitsForm, Form()]) -> Response:
    limits = form.model_dump(exclude={"seen"})
    for name in ("exempt_roles", "exempt_channels"):
        limits[name] = list(filter(None, map(str.strip, limits[name].split(","))))
    return _change_rules(ctx, connection, form.seen, **limits)


def _rule(ctx: PageContext, connection: Row, form: RuleForm) -> Rule:
    if form.action not in _actions(connector_of(connection.kind)):
        raise InputError(f"{connection.kind.capitalize()} cannot do that: choose another action")
    if (form.when, form.action) == ("abusive", "alert"):
        raise InputError("An alert asks for a decision, so it cannot follow one")
    if form.percent and form.label not in ctx.live.detector.labels:
        raise InputError("The model has no such label: reload the page")
    minutes = form.minutes if form.action == "timeout" else None
    scoring: dict[str, Any] = {"label": form.label, "score": form.percent / 100}
    return Rule(when=form.when, action=form.action, minutes=minutes, **scoring)


def _actions(connector: type[Connector]) -> list[Action]:
    return ["alert", *connector.removals, "timeout"] if issubclass(connector, Platform) else []


def _change_rules(ctx: PageContext, connection: Row, seen: str, **changes: object) -> Response:
    changed = Rules(**connection.rules).model_copy(update=changes)
    check_unchanged(seen, connections.version_of(connection), "this connection")
    connections.set_rules(ctx.store, connection.id, seen, changed)
    return _back(ctx, connection, "Saved.")


def _backlog(db: sa.Connection, connection: Row) -> dict[str, int]:
    own = _tasks.connection_id == connection.id
    return {
        "delayed": outbox.count(db, own, outbox.WAITING, _tasks.note != ""),
        "failed": outbox.count(db, own, _tasks.state == "failed", ~_tasks.undone),
    }


def _back(ctx: PageContext, connection: Row, notice: str) -> Response:
    return ctx.redirect(f"/connections/{connection.id}", notice)
