"""The detector in service, which can be replaced in every worker without a restart."""

import logging
import os
import threading
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, get_args

from comity.detect.detector import Detector
from comity.detect.policy_files import lexicon_files
from comity.errors import ComityError
from comity.memory import release_memory
from comity.models.folder import BUNDLED_NAMES, MANIFEST
from comity.report.terms import terms_of
from comity.types import Effort
from comity.web.perspective.attributes import Attributes
from comity.web.settings import Settings
from comity.web.worker.scoring import warm
from comity.web.worker.state import Stamp, changing, damaged, read_state, stamp

_log = logging.getLogger("comity")
Detectors = dict[Effort, Detector]


class _Loaded(NamedTuple):
    model: str
    policy: Path | None
    model_stamp: Stamp
    detectors: Detectors
    attributes: Attributes
    terms: str


class Live:
    """`live.json` records each choice beside the setting that it replaced.

    So a choice outlasts a restart, and lapses when the server is given another model or policy.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings, self._lock = settings, threading.RLock()
        self._path = state_path(settings)
        state_stamp, (model, policy) = stamp(self._path), chosen(settings)
        self._seen = state_stamp, _stamps(policy)
        self._loaded = _load(model, policy, settings.effort, None)

    @property
    def detector(self) -> Detector:
        return self.at_effort(None)

    def at_effort(self, effort: Effort | None, policy: str | None = None) -> Detector:
        """`policy` is one of the named policies."""
        detector = self._loaded.detectors[effort or self._settings.effort]
        return detector if policy is None else detector.named(policy)

    @property
    def attributes(self) -> Attributes:
        return self._loaded.attributes

    @property
    def model(self) -> str:
        return self._loaded.model

    @property
    def terms(self) -> str:
        return self._loaded.terms

    @property
    def policy(self) -> Path | None:
        return self._loaded.policy

    def use_model(self, model: str | os.PathLike[str] | None) -> None:
        """None goes back to the model in the settings."""
        self._choose("model", model)

    def use_policy(self, policy: str | os.PathLike[str] | None) -> None:
        self._choose("policy", policy)

    def refresh(self) -> None:
        """Take up another worker's choice, or an edit to the policy or to one of its lexicons."""
        with self._lock:
            if (now := (stamp(self._path), _stamps(self.policy))) != self._seen:
                self._seen = now
                try:
                    self._loaded = _load(
                        *chosen(self._settings), self._settings.effort, self._loaded
                    )
                except ComityError as error:
                    _log.error("Keeping the model and policy in service. %s", error)
                release_memory()

    def _choose(self, part: str, value: str | os.PathLike[str] | None) -> None:
        settings = self._settings
        with self._lock:
            with changing(self._path) as state:
                replaced = _portable(getattr(settings, part), settings)
                state[part] = value and {"use": _portable(value, settings), "over": replaced}
                loaded = _load(*chosen(settings, state), settings.effort, self._loaded)
            self._loaded = loaded


def chosen(settings: Settings, state: dict[str, Any] | None = None) -> tuple[str, Path | None]:
    """The model and the policy to serve."""
    choices = state or read_state(state_path(settings))

    def pick(part: str) -> Any:
        given, choice = getattr(settings, part), choices.get(part)
        if not choice or choice["over"] != _portable(given, settings):
            return given
        return choice["use"] if choice["use"] in BUNDLED_NAMES else settings.data / choice["use"]

    try:
        return str(pick("model")), pick("policy")
    except (KeyError, TypeError) as error:
        raise damaged(state_path(settings)) from error


def state_path(settings: Settings) -> Path:
    return settings.data / "live.json"


def _stamps(policy: Path | None) -> list[Stamp]:
    own = stamp(policy)
    return [own, *map(stamp, _lexicons(policy, own))] if policy else []


@lru_cache(1)
def _lexicons(policy: Path, _version: Stamp) -> list[Path]:
    return lexicon_files(policy)


def _portable(place: str | os.PathLike[str] | None, settings: Settings) -> str | None:
    """A path inside the data folder is kept relative to it, so that the folder can move."""
    if place is None or place in BUNDLED_NAMES:
        return None if place is None else str(place)
    path, data = Path(place).resolve(), settings.data.resolve()
    return f"./{path.relative_to(data)}" if path.is_relative_to(data) else str(path)


def _load(model: str, policy: Path | None, effort: Effort, old: _Loaded | None) -> _Loaded:
    model_stamp = stamp(Path(model, MANIFEST))
    if old and (old.model, old.model_stamp) == (model, model_stamp):
        detectors = _at_each_effort(Detector(old.detectors[effort].model, policy, effort))
        return old._replace(policy=policy, detectors=detectors)
    detector = Detector(model, policy, effort)
    attributes, terms = Attributes(detector.model, effort), terms_of(detector.model.folder)
    return _Loaded(model, policy, model_stamp, _at_each_effort(detector), attributes, terms)


def _at_each_effort(detector: Detector) -> Detectors:
    """They share the weights."""
    found: Detectors = {detector.effort: warm(detector)}
    for effort in set(get_args(Effort)) - {detector.effort}:
        found[effort] = Detector(detector.model, detector.policy, effort)
    for name in detector.policy.policies if detector.policy else ():
        for each in found.values():
            each.named(name)  # Now, so that a mistake in it keeps the old policy in service.
    return found
