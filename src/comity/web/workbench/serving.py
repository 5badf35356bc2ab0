"""What the pages do to the model and the policy in service."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from comity.review import learning, rescoring
from comity.review.jobs import JobRecord, get_job
from comity.review.policies import Rules, read_rules, save_rules
from comity.web.workbench.visit import Visit


def in_service(visit: Visit) -> dict[str, Any]:
    """From these a job opens the same detector."""
    return {"model": visit.live.model, "policy": visit.live.policy and str(visit.live.policy)}


def keep_current(visit: Visit) -> JobRecord | None:
    visit.live.refresh()
    return rescoring.keep_current(visit.store, visit.live.detector, **in_service(visit))


def learnt_by(visit: Visit, model: str) -> JobRecord | None:
    """The job that trained `model`, if one did."""
    folder = Path(model).resolve()
    number = int(folder.parent.name) if folder.parent.name.isdecimal() else 0
    is_ours = folder == learning.model_folder(visit.store, number).resolve()
    return get_job(visit.store, number) if is_ours else None


@contextmanager
def changing_policy(visit: Visit) -> Iterator[Rules]:
    """The server's own policy file is never written: the changed rules go in the data folder."""
    path = visit.store.folder / "workbench-policy.toml"
    with FileLock(path.with_suffix(".lock")):
        visit.live.refresh()
        yield (rules := read_rules(visit.live.policy))
        save_rules(rules, path, visit.live.detector)
        visit.live.use_policy(path)
    keep_current(visit)
