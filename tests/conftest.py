import os

import pytest

pytest_plugins = ["browsing"]


@pytest.fixture(scope="module")
def short_training():
    """Toy rows need one thread, and few of the steps that `compact` gives a small table."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("comity.train.kinds.compact._FEWEST_STEPS", 120)
        yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="session")
def require():
    """Skip a test whose program is missing; in CI, fail it."""

    def check(found, name):
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return found

    return check


@pytest.fixture(scope="session")
def two_efforts(tmp_path_factory):
    from variants import write_two_efforts

    return write_two_efforts(tmp_path_factory.mktemp("efforts") / "model")
