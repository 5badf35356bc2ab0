import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from comity import Detector
from comity.types import LABELS
from recipes.encoder.stages import STAGES
from recipes.examples import to_examples


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("recipe")
    command = [sys.executable, "-m", "tests.recipe.toy_recipe", home]
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True)
    return home


@pytest.mark.parametrize("name", ["general", "open"])
@pytest.mark.parametrize("effort", ["thorough", "fast"])
def test_it_builds_models_that_learnt_their_corpora(home, name, effort):
    detector = Detector(home / "models" / name, effort=effort)
    rude, calm = detector.check_many(["idiot we all went home", "we all went home today"])
    assert (rude.flagged, calm.flagged, rude.language, rude.supported) == (True, False, "en", True)
    assert "idiot" in rude.spans[0].text


def test_targets_follow_the_labels_and_not_the_columns():
    labels = {label: place / 16 for place, label in enumerate(LABELS)}
    row = {"router": 1.0, "text": "hi", "language": "en", "corpus": "a", "weight": 1, "spans": None}
    examples, _ = to_examples(pl.DataFrame([row | dict(reversed(labels.items()))]))
    assert examples.targets.tolist() == [[*labels.values(), 1]]


def test_nothing_restricted_teaches_open(home):
    parts = {path.stem: pl.read_parquet(path) for path in home.glob("work/rows-*.parquet")}
    assert {name for name, rows in parts.items() if "olid" in rows["corpus"]} == {"rows-restricted"}
    ancestors = ["open"]
    for name in ancestors:
        stage = STAGES[name]
        assert "restricted" not in stage.lessons
        ancestors += [own for own in (stage.start, stage.teacher) if own in STAGES]
    assert ancestors == ["open", "open-teacher"]
    for name, restricted in {"open": False, "general": True}.items():
        assert Detector(home / "models" / name).check("zorblat we went home").flagged == restricted
        card = (home / "models" / name / "README.md").read_text("utf-8")
        assert ("olid" in card.partition("## Sources")[2]) == restricted
