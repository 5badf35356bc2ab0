"""Model-written cases in the spirit of faults that users reported against other tools."""

import json
from pathlib import Path

import pytest

from comity import Detector

LINES = Path(__file__).with_name("cases.jsonl").read_text("utf-8").rstrip("\n").split("\n")
CASES = [json.loads(line) for line in LINES]


@pytest.fixture(scope="module")
def detector():
    return Detector()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["kind"])
def test_a_reported_case(detector, case):
    assert detector.check(case["text"]).flagged == (case["expect"] == "abusive")
