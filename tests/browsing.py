"""Fixtures for the store and the pages: PostgreSQL, a server with accounts, and Chromium."""

import re
import shutil
import uuid
from contextlib import closing, contextmanager

import httpx
import pytest
from clusters import cluster, find_pg_ctl
from servers import serving_here

from comity.review import accounts
from comity.review.moderation.intake import NewItem, add_items
from comity.review.store import Store

PASSWORD = "correct horse battery"
HOSTILE = '<img src=x onerror="window.hacked=1"></script>=SUM(1+1) \u202egnp.exe'
_QUIET = "background-networking component-update sync quic".split()


@pytest.fixture(scope="session")
def postgresql(require):
    """Each call gives a new database's URL."""
    with cluster(require(find_pg_ctl(), "PostgreSQL")) as create:
        yield create


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request, tmp_path):
    url = request.getfixturevalue("postgresql")() if request.param == "postgresql" else None
    with closing(Store(tmp_path / "data", url)) as opened:
        yield opened


@pytest.fixture(scope="session")
def chromium(require):
    from playwright.sync_api import sync_playwright

    program = require(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    with sync_playwright() as playwright:
        flags = [*(f"--disable-{name}" for name in _QUIET), "--no-first-run"]
        with playwright.chromium.launch(executable_path=program, args=flags) as browser:
            yield browser


class Site:
    def __init__(self, server, store):
        self.server, self.store, self.url, self._tokens = server, store, server.url, {}

    def token(self, role, name=None):
        """A login of the account `name`, which is made on first use. The default is the role."""
        name = name or role
        if name not in self._tokens:
            link = accounts.invite(self.store, role)
            self._tokens[name] = accounts.accept(self.store, link, name, PASSWORD)
        return self._tokens[name]

    def client(self, role=None, name=None):
        """Sends the CSRF token as the pages' scripts do, so redirects and errors come as JSON."""
        cookies = {"comity_login": self.token(role, name)} if role else None
        client = httpx.Client(base_url=self.url, cookies=cookies, timeout=60, trust_env=False)
        page = client.get("/login").text
        client.headers["X-CSRF-Token"] = re.search(r'name="csrf" content="(\w+)"', page)[1]
        return client

    def add(self, *items):
        """Store texts, or dicts of `NewItem`'s fields."""
        fields = [{"text": item} if isinstance(item, str) else item for item in items]
        new = [NewItem(**{"post_id": uuid.uuid4().hex} | each) for each in fields]
        add_items(self.store, self.server.service.live.detector, new)


@contextmanager
def open_site(folder, **settings):
    with (
        serving_here(folder, **settings) as server,
        closing(Store(server.data, settings.get("database"))) as opened,
    ):
        yield Site(server, opened)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with open_site(tmp_path_factory.mktemp("site")) as opened:
        yield opened


@pytest.fixture
def browse(chromium, site):
    """`browse(role, path)` gives a page. Any console error or outside request fails the test."""
    contexts, faults = [], []

    def note(message):
        if message.type == "error" and "responded with a status of 4" not in message.text:
            faults.append(message.text)

    def check(response):
        if response.status == 404 and "/static/" in response.url:
            faults.append(response.url)

    def open_page(role, path="/", name=None, **options):
        context = chromium.new_context(base_url=site.url, **options)
        contexts.append(context)
        context.set_default_timeout(60_000)
        if role:
            cookie = {"name": "comity_login", "value": site.token(role, name), "url": site.url}
            context.add_cookies([cookie])
        page = context.new_page()
        page.on("console", note)
        page.on("response", check)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda sent: site.url in sent.url or faults.append(sent.url))
        page.goto(path)
        return page

    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)
    yield open_page
    for context in contexts:
        context.close()
    assert not faults


def seen_in(client, path, action=None):
    """The version that the page's form, or its first, would send."""
    form = re.escape(f'action="{action}"') if action else ""
    return re.search(form + r'.*?name="seen" value="(\w+)"', client.get(path).text, re.S)[1]


def assert_accessible(page):
    from axe_playwright_python.sync_playwright import Axe

    found = Axe().run(page).response["violations"]
    assert not [(rule["id"], [node["html"] for node in rule["nodes"]]) for rule in found]
