"""Signing in, joining by a link, and managing accounts."""

import re
from typing import Annotated

import sqlalchemy as sa
from fastapi import Form, Response

from comity.review import accounts
from comity.review.schema import users
from comity.web.workbench.visit import Admin, Annotator, Link, Visit, Visitor, page_router

router = page_router()
LINKS = (Link("Manage", "People", "/people", "admin"),)
Field = Annotated[str, Form()]


@router.get("/")
def home(visit: Annotator) -> Response:
    links = sorted(visit.links(), key=lambda link: link.path == "/try")
    return visit.redirect(links[0].path if links else "/account")


@router.get("/login")
def login_page(visit: Visitor, next: str = "/") -> Response:
    with visit.store.read() as db:
        has_admin = db.scalar(sa.select(users.c.id).limit(1)) is not None
    return visit.page("login.html", next=next, has_admin=has_admin)


@router.post("/login")
def log_in(visit: Visitor, name: Field, password: Field, next: Field = "/") -> Response:
    visit.token = accounts.log_in(visit.store, name, password)
    return visit.redirect(next if re.fullmatch(r"(/[\w.-]+)+", next, re.ASCII) else "/")


@router.post("/logout")
def log_out(visit: Visitor) -> Response:
    accounts.log_out(visit.store, visit.token)
    return visit.redirect("/login")


@router.get("/join")
def join_page(visit: Visitor, token: str) -> Response:
    with visit.store.read() as db:
        link = accounts.invitation(db, token)
    return visit.page("join.html", token=token, link=link, shortest=accounts.SHORTEST_PASSWORD)


@router.post("/join")
def join(visit: Visitor, token: Field, name: Field, password: Field) -> Response:
    visit.token = accounts.accept(visit.store, token, name, password)
    return visit.redirect("/")


@router.get("/account")
def account(visit: Annotator) -> Response:
    return visit.page("account.html", shortest=accounts.SHORTEST_PASSWORD)


@router.post("/account")
def change_password(visit: Annotator, old: Field, new: Field) -> Response:
    visit.token = accounts.change_password(visit.store, visit.user, old, new)
    return visit.redirect("/account", "Your password is changed, and other devices are signed out.")


@router.get("/people")
def people(visit: Admin) -> Response:
    return _people(visit, None)


@router.post("/people/invite")
def invite(visit: Admin, role: Field) -> Response:
    return _people(visit, accounts.invite(visit.store, role), f"creates one {role} account")


@router.post("/people/reset")
def reset(visit: Admin, name: Field) -> Response:
    return _people(visit, accounts.invite_back(visit.store, name), f"resets {name}'s password")


@router.post("/people/{user_id}")
def change(visit: Admin, user_id: int, role: Field, active: Annotated[bool, Form()]) -> Response:
    accounts.change_user(visit.store, user_id, role, active)
    return visit.redirect("/" if user_id == visit.user.id else "/people", "Saved.")


def _people(visit: Visit, token: str | None, purpose: str = "") -> Response:
    with visit.store.read() as db:
        found = db.execute(sa.select(users).order_by(users.c.name)).all()
    address = visit.service.settings.public_url or str(visit.request.base_url)
    link = token and f"{address.rstrip('/')}/join?token={token}"
    return visit.page("people.html", people=found, roles=accounts.ROLES, link=link, purpose=purpose)
