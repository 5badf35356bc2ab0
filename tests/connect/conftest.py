import pytest
from browsing import open_site

from comity.connect import failures, session, supervisor
from comity.review.live import consequences, outbox

from .connected import Connected


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    """One server for these tests, with short waits."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(outbox, "WAITS", (0.05,) * 5)
        patch.setattr(session, "FIRST_WAIT", 0.05)
        patch.setattr(consequences, "GRACE_SECONDS", 0)
        patch.setattr(supervisor, "_POLL_SECONDS", 0.05)
        patch.setattr(supervisor, "_ELECTION_SECONDS", 0.05)
        with open_site(tmp_path_factory.mktemp("connected"), effort="fast") as opened:
            yield opened


@pytest.fixture
def connect(site):
    """`connect(kind, **fields)` does so on the page, and the connection is removed afterwards."""
    made = []

    def add(kind, **fields):
        made.append(Connected(site, kind, fields))
        return made[-1]

    yield add
    for each in made:
        each.post("/state", state="removed")


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(failures, "TIMEOUT_SECONDS", 1)
