"""Who may do what, for every route of every page."""

import re
from dataclasses import replace
from importlib import import_module

import pytest
from browsing import PASSWORD

from comity.review import accounts
from comity.review.stale import version
from comity.web.workbench import PAGES

PUBLIC = {"GET /login", "POST /login", "POST /logout", "GET /join", "POST /join"}
OWN = {
    "annotator": "GET /, GET /account, POST /account, GET /try, POST /try",
    "moderator": "GET /queue, POST /queue, POST /queue/0/hold, GET /items, GET /thresholds, "
    "GET /terms, POST /terms, GET /learning, POST /learning, POST /learning/0/compare, "
    "GET /jobs/0, POST /jobs/0/cancel",
}
ADDED_PAGES = {"lab", "annotation", "lexicons", "community"}  # Their own tests cover their roles.


def routes(pages):
    for name in pages:
        for route in import_module(f"comity.web.workbench.pages.{name}").router.routes:
            yield from (f"{how} {re.sub('{.*?}', '0', route.path)}" for how in route.methods)


def status(client, route):
    return client.request(*route.split()).status_code


def test_every_route_needs_a_login(site):
    client = site.client()
    assert {route for route in routes(PAGES) if status(client, route) != 401} == PUBLIC
    del client.headers["X-CSRF-Token"]
    assert client.get("/queue").headers["location"] == "/login?next=%2Fqueue"


@pytest.mark.parametrize("role", accounts.ROLES)
def test_each_role_is_refused_what_is_not_its_own(site, role):
    client, every = site.client(role), set(routes(set(PAGES) - ADDED_PAGES)) - PUBLIC
    allowed = {
        "annotator": set(OWN["annotator"].split(", ")),
        "moderator": set(", ".join(OWN.values()).split(", ")),
        "admin": every,
    }
    answers = {route: status(client, route) for route in every}
    assert {route for route, code in answers.items() if code != 403} == allowed[role]
    assert max(answers.values()) < 500


def test_every_change_needs_this_logins_csrf_token(site):
    client = site.client("admin")
    changes = [route for route in routes(PAGES) if not route.startswith("GET")]
    client.headers["X-CSRF-Token"] = site.client("moderator").headers["X-CSRF-Token"]
    assert {status(client, route) for route in changes} == {403}
    del client.headers["X-CSRF-Token"]
    assert {status(client, route) for route in changes} == {403}


def test_signing_in_replaces_the_cookie_and_stays_on_this_site(site):
    site.token("moderator")
    for target, reached in (("/items", "/items"), ("//example.org", "/"), ("/\\example.org", "/")):
        client = site.client()
        before = client.cookies["comity_login"]
        form = {"name": "moderator", "password": PASSWORD, "next": target}
        answer = client.post("/login", data=form)
        assert answer.json() == {"location": reached} and client.cookies["comity_login"] != before
    assert "HttpOnly" in answer.headers["set-cookie"]
    assert "script-src 'self';" in answer.headers["content-security-policy"]


def test_a_disabled_or_demoted_person_loses_access_at_once(site):
    client, admin = site.client("moderator", "leaver"), site.client("admin")
    user, _ = accounts.logged_in(site.store, site.token("moderator", "leaver"))
    for role, active, code in (("annotator", True, 403), ("moderator", False, 401)):
        form = {"role": role, "active": active, "seen": version(user.role, True)}
        assert admin.post(f"/people/{user.id}", data=form).is_success
        assert admin.post(f"/people/{user.id}", data=form).status_code == 409
        user = replace(user, role=role)
        assert client.get("/queue").status_code == code


def test_odd_input_gets_a_message(site):
    client = site.client("admin")
    for path in (f"/queue?item={10**30}", "/items?page=0", "/queue?order=x", "/thresholds?label=x"):
        assert client.get(path).status_code in (400, 404)
    assert (
        "cannot be matched"
        in client.post("/terms", data={"term": "@someone", "action": "block"}).text
    )
    assert "lacks" in client.post("/thresholds", data={"label": "x", "cut": 5}).text
    assert site.server.service.live.policy is None
    assert site.client().post("/login", data={"name": "a" * 20_000}).status_code == 401


def test_an_unknown_address_gives_a_person_a_page_and_a_program_json(site):
    for path in ("/nowhere", "/logout"):
        page = site.server.client.get(path, headers={"Accept": "text/html"})
        assert page.status_code == 404 and "<h1>Not found</h1>" in page.text
    assert site.server.client.get("/v1/nowhere").json()["error"]["status"] == "NOT_FOUND"
