"""The policy that the pages save. It starts as a copy of the server's, and follows its edits."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from filelock import FileLock

from comity.detect.policy import Policy
from comity.detect.policy_files import Rules, read_rules
from comity.errors import ComityError
from comity.review.store import get_setting, set_setting
from comity.review.tuning.policies import SAVED, merged, save_rules
from comity.web.service import Service
from comity.web.worker.state import Stamp, polling, stamp

_BASE = "policy_base"  # The server's rules, as they were when the saved policy last took them in.
_log = logging.getLogger("comity")


@contextmanager
def changing(service: Service) -> Iterator[Rules]:
    """The server's own file is never written."""
    live = service.live
    with _locked(service) as path:
        rules, is_copy = read_rules(live.policy), _is_saved(service)
        base = None if is_copy else read_rules(live.policy)
        yield rules
        save_rules(rules, path, live.detector)
        if base is not None:
            _set_base(service, base)
        live.use_policy(path)


def following(service: Service) -> AbstractContextManager[None]:
    def look() -> None:
        if seen != (now := [stamp(service.settings.policy)]):
            seen[:] = now
            try:
                _take_in_edits(service)
            except ComityError as error:
                _log.error("Keeping the policy in service. %s", error)

    seen: list[Stamp] = []
    return polling(look) if service.settings.policy else nullcontext()


def _take_in_edits(service: Service) -> None:
    live = service.live
    with _locked(service) as path:
        if not _is_saved(service) or not (given := service.settings.policy):
            return
        Policy.load(given)
        new = read_rules(given)
        with service.store.read() as db:
            old = get_setting(db, _BASE, new)
        if old != new:
            save_rules(merged(read_rules(path), old, new), path, live.detector)
            live.refresh()
        _set_base(service, new)


@contextmanager
def _locked(service: Service) -> Iterator[Path]:
    path = service.store.folder / SAVED
    with FileLock(path.with_suffix(".lock")):
        service.live.refresh()
        yield path


def _is_saved(service: Service) -> bool:
    policy = service.live.policy
    return policy is not None and policy.resolve() == (service.store.folder / SAVED).resolve()


def _set_base(service: Service, rules: Rules) -> None:
    with service.store.write() as db:
        set_setting(db, _BASE, rules)
