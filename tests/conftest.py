import os

import pytest

pytest_plugins = ["browsing"]


@pytest.fixture(scope="session")
def require():
    """Skip a test whose program is missing; in CI, fail it."""

    def check(found, name):
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return found

    return check
