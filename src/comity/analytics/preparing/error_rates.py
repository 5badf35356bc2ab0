"""How often a bundled model is wrong about attacks, as `benchmarks.attacks` recorded it."""

import json
from pathlib import Path
from typing import NamedTuple

from comity import Detector

RECORD = Path(__file__).with_suffix(".json")


class ErrorRate(NamedTuple):
    """Annotators `marked` some `replies` as attacks, and so `confirmed` some of the `counted`."""

    effort: str
    replies: int
    marked: int
    counted: int
    confirmed: int


def error_rate(detector: Detector) -> ErrorRate | None:
    """None unless these very weights were measured."""
    folder, records = detector.model.folder, json.loads(RECORD.read_bytes())
    for record in records.values():
        if folder and record.pop("fingerprint") == folder.fingerprint:
            return ErrorRate(**record)
    return None
