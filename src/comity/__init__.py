"""Find abusive language in many languages, with evidence, on your own machine."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from comity.errors import ComityError
from comity.types import Reason, Result, Span

if TYPE_CHECKING:
    from comity.detect.detector import Detector
    from comity.detect.policy import Policy

__all__ = ["ComityError", "Detector", "Policy", "Reason", "Result", "Span"]

_HOMES = {"Detector": "comity.detect.detector", "Policy": "comity.detect.policy"}


def __getattr__(name: str) -> Any:
    """Numba takes a moment to import, so it waits until something needs it."""
    if name not in _HOMES:
        raise AttributeError(f"module 'comity' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
