"""Signing in, joining by a link, and managing accounts."""

import re
from typing import Annotated

import sqlalchemy as sa
from fastapi import Form, Response

from comity.review import accounts
from comity.review.schema import users
from comity.web.service import root_url
from comity.web.workbench.context import (
    Admin,
    Annotator,
    Anyone,
    Field,
    Link,
    PageContext,
    Seen,
    page_router,
)

router = page_router()
LINKS = (Link("Manage", "People", "/people", "admin"),)


@router.get("/")
def home(ctx: Annotator) -> Response:
    links = sorted(ctx.links(), key=lambda link: link.path == "/try")
    return ctx.redirect(links[0].path if links else "/account")


@router.get("/login")
def login_page(ctx: Anyone, next: str = "/") -> Response:
    with ctx.store.read() as db:
        has_admin = db.scalar(sa.select(users.c.id).limit(1)) is not None
    return ctx.page("login.html", next=next, has_admin=has_admin)


@router.post("/login")
def log_in(ctx: Anyone, name: Field, password: Field, next: Field = "/") -> Response:
    ctx.token = accounts.log_in(ctx.store, name, password)
    return ctx.redirect(next if re.fullmatch(r"(/[\w.-]+)+", next, re.ASCII) else "/")


@router.post("/logout")
def log_out(ctx: Anyone) -> Response:
    accounts.log_out(ctx.store, ctx.token)
    return ctx.redirect("/login")


@router.get("/join")
def join_page(ctx: Anyone, token: str) -> Response:
    with ctx.store.read() as db:
        link = accounts.invitation(db, token)
    return ctx.page("join.html", token=token, link=link, shortest=accounts.SHORTEST_PASSWORD)


@router.post("/join")
def join(ctx: Anyone, token: Field, name: Field, password: Field) -> Response:
    ctx.token = accounts.accept(ctx.store, token, name, password)
    return ctx.redirect("/")


@router.get("/account")
def account(ctx: Annotator) -> Response:
    return ctx.page("account.html", shortest=accounts.SHORTEST_PASSWORD)


@router.post("/account")
def change_password(ctx: Annotator, old: Field, new: Field) -> Response:
    ctx.token = accounts.change_password(ctx.store, ctx.user, old, new)
    return ctx.redirect("/account", "Your password is changed, and other devices are signed out.")


@router.get("/people")
def people(ctx: Admin) -> Response:
    return _people(ctx, None)


@router.post("/people/invite")
def invite(ctx: Admin, role: Field) -> Response:
    return _people(ctx, accounts.invite(ctx.store, role), f"creates one {role} account")


@router.post("/people/reset")
def reset(ctx: Admin, name: Field) -> Response:
    return _people(ctx, accounts.invite_back(ctx.store, name), f"resets {name}'s password")


@router.post("/people/withdraw")
def withdraw(ctx: Admin, link: Field) -> Response:
    accounts.withdraw(ctx.store, link)
    return ctx.redirect("/people", "The link is withdrawn.")


@router.post("/people/{user_id}")
def change(
    ctx: Admin, user_id: int, role: Field, active: Annotated[bool, Form()], seen: Seen = ""
) -> Response:
    accounts.change_user(ctx.store, user_id, role, active, seen)
    return ctx.redirect("/" if user_id == ctx.user.id else "/people", "Saved.")


def _people(ctx: PageContext, token: str | None, purpose: str = "") -> Response:
    with ctx.store.read() as db:
        found = db.execute(sa.select(users).order_by(users.c.name)).all()
        invited = accounts.open_invitations(db)
    link = token and f"{root_url(ctx.request)}/join?token={token}"
    return ctx.page(
        "people.html",
        people=found,
        invited=invited,
        roles=accounts.ROLES,
        link=link,
        purpose=purpose,
    )
