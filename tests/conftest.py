import os
from contextlib import suppress
from pathlib import Path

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


@pytest.fixture(scope="module")
def toy_judge():
    from chat_servers import named, stand_in

    with stand_in() as server, named(server.url):
        yield server


@pytest.fixture(scope="session")
def require():
    """Skip a test whose program is missing; in CI, fail it."""

    def check(found, name):
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return found

    return check


@pytest.fixture(scope="session")
def downloaded(require):
    """A Hugging Face model's folder. Only CI downloads one that is not in the cache."""

    def find(name):
        from comity.models.huggingface import FILES, huggingface_hub

        folder, offline = None, not os.environ.get("CI")
        with suppress(FileNotFoundError):
            folder = huggingface_hub.snapshot_download(
                name, allow_patterns=FILES, local_files_only=offline
            )
        return Path(require(folder, name))

    return find


@pytest.fixture(scope="session")
def two_efforts(tmp_path_factory):
    from variants import write_two_efforts

    return write_two_efforts(tmp_path_factory.mktemp("efforts") / "model")
