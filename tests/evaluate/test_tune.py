import json
import tomllib

import numpy as np
import polars as pl
import pytest
from commands import comity
from scripted_model import Scripted

from comity import Detector
from comity.errors import InputError
from comity.evaluate import evaluate, tune
from comity.evaluate.curve import Aim, Curve

MODEL = Scripted()


def rows(tag, count, top, abusive=False):
    """Their scores are evenly spread up to `top`."""
    scores = np.linspace(top / count, top, count)
    return pl.DataFrame({"text": [f"[{tag}] {s:.5f}" for s in scores], "label": abusive})


DATA = pl.concat(
    [
        rows("en", 200, 0.4),
        rows("hi", 200, 0.8),
        rows("hi-Latn", 30, 0.5),
        rows("fr", 40, 0.5),
        rows("en", 200, 0.99, abusive=True),
    ]
)


def test_each_language_with_rows_enough_gets_a_threshold_that_the_policy_applies(tmp_path):
    result = tune(DATA, path := tmp_path / "policy.toml", false_alarms=0.05, model=MODEL)
    cuts = {tag: point.threshold for tag, point in result.languages.items()}
    assert cuts == pytest.approx({"en": 0.383, "hi": 0.766, "others": 0.494}, abs=0.005)
    assert result.languages["en"].false_alarms.count == 9  # With one more, still 5% of 201.
    detector = Detector(MODEL, path)
    flagged = detector.score(DATA["text"])["flagged"]
    assert flagged.filter(~DATA["label"]).sum() == result.overall.false_alarms.count <= 0.05 * 470
    assert flagged.filter(DATA["label"]).sum() == result.overall.recall.count
    assert detector.check("[hi-Latn] 0.6").flagged and detector.check("[ur-Latn] 0.6").flagged


@pytest.mark.parametrize("aim", ["precision", "recall"])
def test_precision_and_recall(aim, tmp_path):
    path = tmp_path / "policy.toml"
    result = tune(DATA, path, model=MODEL, by_language=False, **{aim: 0.9})
    assert list(result.languages) == ["others"]
    measured = getattr(evaluate(DATA, MODEL, policy=path), aim)
    assert 0.9 <= measured == getattr(result.overall, aim).rate < 0.94


def test_a_share_needs_no_labels_and_romanised_hindi_and_urdu_go_together():
    traffic = pl.concat([rows("hi-Latn", 40, 0.9), rows("ur-Latn", 40, 0.9), rows("en", 99, 0.2)])
    result = tune(traffic.drop("label"), share=0.1, model=MODEL)
    assert {tag: point.share.count for tag, point in result.languages.items()} == {
        "en": 9,
        "hi-Latn": 6,
        "others": 0,
    }
    assert result.overall.recall.rate is None


def test_a_named_column_gives_the_languages():
    given = rows("en", 99, 0.5).with_columns(locale=pl.lit("fr_FR"))
    assert "en" in tune(given, share=0.1, model=MODEL).languages
    assert "fr" in tune(given, share=0.1, model=MODEL, language_column="locale").languages


def test_the_aim_holds_on_new_rows_on_average():
    rng, aim, cuts = np.random.default_rng(0), Aim("false_alarms", 0.05), np.arange(1000) / 1000
    curves = (Curve.of(rng.random(aim.fewest), np.zeros(aim.fewest), cuts) for _ in range(300))
    assert 0.03 < np.mean([1 - cuts[aim.choose(curve)] for curve in curves]) <= 0.05


def test_the_rest_of_a_policy_is_kept_and_counts(tmp_path):
    (tmp_path / "words.txt").write_text("turnip\n")
    rules = 'lexicons = ["words.txt"]\n[languages.fr]\nabusive = 0.1\nthreat = 0.3\n'
    (path := tmp_path / "policy.toml").write_text(rules)
    data = pl.concat([rows("en", 96, 0.5), pl.DataFrame({"text": ["turnip"] * 3, "label": False})])
    with pytest.raises(InputError, match="to keep the rest"):
        tune(data, path, false_alarms=0.05, model=MODEL)
    assert path.read_text() == rules
    tune(data, path, false_alarms=0.05, model=MODEL, policy=path)
    saved = tomllib.loads(path.read_text())
    assert saved["lexicons"] == [{"path": "words.txt"}]
    assert saved["languages"] == {"fr": {"threat": 0.3}}
    assert Detector(MODEL, path).score(data["text"])["flagged"].sum() == 4


def test_another_label_is_tuned_where_it_has_a_score():
    texts = ["kill"] * 60 + ["shit"] * 60 + ["[fr] kill"]
    data = pl.DataFrame({"text": texts, "threat": ["kill" in text for text in texts]})
    result = tune(data, recall=0.9, label="threat", model=MODEL)
    assert (result.overall.recall.rate, result.overall.false_alarms.rate) == (1, 0)
    assert "Left out 1 row with no score for threat" in result.notes


@pytest.mark.parametrize(
    ("aims", "message"),
    [
        ({}, "Give one aim"),
        ({"recall": 0.9, "share": 0.1}, "Give one aim"),
        ({"false_alarms": 1}, "between 0 and 1"),
        ({"false_alarms": 0.001}, "about 3,000 harmless rows, and there are 470"),
        ({"recall": 0.9, "label": "toxic"}, "one of 'abusive', 'threat'"),
    ],
)
def test_a_mistake_writes_nothing(aims, message, tmp_path):
    with pytest.raises(InputError, match=message):
        tune(DATA, tmp_path / "policy.toml", model=MODEL, **aims)
    assert not list(tmp_path.iterdir())


def test_rows_without_a_text_are_no_evidence_and_languages_are_codes():
    data = rows("en", 60, 0.5).with_columns(tongue=pl.lit("English"))
    with pytest.raises(InputError, match="and there are 0"):
        tune(data.with_columns(text=pl.lit(" ")), false_alarms=0.1, model=MODEL)
    with pytest.raises(InputError, match="'tongue' holds 'english'"):
        tune(data, false_alarms=0.1, model=MODEL, language_column="tongue")


def test_evaluate_gives_false_alarms_and_a_curve():
    result = evaluate(pl.concat([rows("hi", 10, 0.95), rows("en", 10, 0.95, True)]), MODEL)
    assert result.false_alarms == result.languages["hi"].false_alarms == 0.5
    assert result.languages["en"].false_alarms is None
    (point,) = (point for point in result.curve if point.threshold == 0.8)
    assert (point.false_alarms.rate, point.recall.rate, point.precision.rate) == (0.2, 0.2, 0.5)
    assert point.recall.interval == pytest.approx((0.0567, 0.5098), abs=1e-4)


def test_the_commands(tmp_path):
    data, path = tmp_path / "rows.csv", tmp_path / "policy.toml"
    texts = ["thank you for the lovely evening"] * 60 + ["you stupid fucking idiot"] * 60
    pl.DataFrame({"text": texts, "label": [0] * 60 + [1] * 60}).write_csv(data)
    status, output, _ = comity("tune", data, "--false-alarms", 0.05, "-o", path, "--effort", "fast")
    assert status == 0 and "0.0% (0.0-6.0)" in output
    assert "| others" not in output and "Any other language gets the threshold 0." in output
    measuring = "evaluate", data, "--policy", path, "--effort", "fast"
    assert json.loads(comity(*measuring, "--json")[1])["false_alarms"] == 0
    assert "| Threshold |" in comity(*measuring)[1]
    assert "overwrite" in comity("tune", data, "--share", 0.5, "-o", data)[2]
