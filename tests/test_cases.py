"""Model-written cases in the spirit of faults that users reported against other tools.

Run this file to rewrite the list of those that the default model gets wrong.
"""

import json
from pathlib import Path

import pytest

from comity import Detector

LINES = Path(__file__).with_name("cases.jsonl").read_text("utf-8").rstrip("\n").split("\n")
CASES = [json.loads(line) for line in LINES]
FAILING = Path(__file__).with_name("cases-failing.json")


def is_right(detector, case):
    return detector.check(case["text"]).flagged == (case["expect"] == "abusive")


def marked():
    failing = json.loads(FAILING.read_text("utf-8"))
    wrong = pytest.mark.xfail(strict=True, reason="the default model gets this case wrong")
    return [
        pytest.param(case, id=case["kind"], marks=[wrong] if case["text"] in failing else [])
        for case in CASES
    ]


@pytest.fixture(scope="module")
def detector():
    return Detector()


@pytest.mark.parametrize("case", marked())
def test_a_reported_case(detector, case):
    assert is_right(detector, case)


if __name__ == "__main__":
    default = Detector()
    texts = [case["text"] for case in CASES if not is_right(default, case)]
    FAILING.write_text(json.dumps(texts, ensure_ascii=False, indent=1) + "\n", "utf-8")
    print(f"{len(texts)} of {len(CASES)} cases fail")
