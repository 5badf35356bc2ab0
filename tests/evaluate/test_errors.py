"""The paired test and the error browser."""

import json

import numpy as np
import polars as pl
import pytest
from commands import comity
from scipy.stats import norm
from sklearn.metrics import f1_score
from statsmodels.stats.multitest import multipletests

from comity.evaluate.browser import browse, mentions_in
from comity.evaluate.measure import Rows
from comity.evaluate.predictions import Predictions
from comity.evaluate.significance import differences, holm


def answers(truth, scores, texts=None, **columns):
    truth, scores = np.array(truth, np.float32), np.array(scores, np.float32)
    numbers = np.arange(len(truth)) + 1
    about = {"row": numbers, "text": texts or [f"text {n}" for n in numbers], "language": "en"}
    rows = Rows(np.c_[1 - truth, truth], np.c_[scores < 0.5, scores >= 0.5], np.c_[-scores, scores])
    return Predictions(pl.DataFrame(about | columns), rows, ["calm", "rude"], "binary")


def erring(truth, rows):
    return answers(truth, truth ^ np.isin(np.arange(len(truth)), rows))


def test_the_paired_test_agrees_with_mcnemars_on_balanced_classes():
    truth = np.arange(1000) % 2
    a, b = erring(truth, range(200)), erring(truth, range(20, 236))
    (gap,) = differences({"a": [a], "b": [b]})
    assert gap.difference == pytest.approx(0.016)
    assert gap.p == pytest.approx(2 * norm.sf((36 - 20) / 56**0.5), abs=0.012)
    assert (gap.low, gap.high) == pytest.approx((0.0013, 0.0307), abs=0.002)
    assert differences({"a": [a], "copy": [a]})[0].p == 1


@pytest.mark.parametrize("metric", ["macro", "weighted"])
def test_the_difference_is_that_of_scikit_learn(metric):
    truth, first, second = np.random.default_rng(0).random((3, 200)) < [[0.2], [0.3], [0.5]]
    models = {"a": [answers(truth, first)], "b": [answers(truth, second)]}
    figures = [f1_score(truth, each, average=metric) for each in (first, second)]
    (gap,) = differences(models, metric=f"{metric}_f1")
    assert gap.difference == pytest.approx(figures[0] - figures[1])


def test_seeds_add_their_luck_and_are_not_more_data():
    truth = np.arange(300) % 2
    good, bad = erring(truth, range(10)), erring(truth, range(5, 50))
    (once,) = differences({"a": [good], "b": [bad]})
    (thrice,) = differences({"a": [good] * 3, "b": [bad] * 3}, [0, 1, 2])
    (lucky,) = differences({"a": [good] * 3, "b": [bad, good, good]}, [0, 1, 2])
    assert (thrice.low, thrice.high) == pytest.approx((once.low, once.high))
    assert once.p < 0.001 and lucky.p > 0.1


def test_holms_correction_is_that_of_statsmodels():
    values = [0.04, 0.001, 0.03, 0.03, 0.9, 0.011, 0.6]
    corrected = pl.DataFrame({"p": values}).select(holm(pl.col("p")))["p"]
    assert corrected.to_list() == pytest.approx(multipletests(values, method="holm")[1])


def test_the_browser_ranks_mistakes_and_slices_rows():
    texts = ["a", "Muslims live here", "b c d e f g h", "i", "j"]
    truth, sources = [0, 0, 1, 1, 1], ["x", "x", "y", "y", None]
    a = answers(truth, [0.6, 0.99, 0.1, 0.9, 0.8], texts, group=sources)
    b = answers(truth, [0.7, 0.2, 0.1, 0.9, 0.3], texts, group=sources)
    found = browse({"a": a, "b": b}, mentions_in(pl.Series(texts)))

    def rows(listings):
        return {each.title: [row["row"] for row in each.rows] for each in listings}

    assert rows(found.mistakes["a"]) == {
        "calm, taken for rude": [2, 1],
        "rude, taken for calm": [3],
    }
    assert rows(found.disagreements["a", "b"]) == {"Only a is right": [5], "Only b is right": [2]}
    wrong = {
        title: {each.name: [model.wrong for model in each.models] for each in own}
        for title, own in found.slices.items()
    }
    assert wrong["Group"] == {"x": [1, 0.5], "y": [0.5, 0.5], "(blank)": [0, 1]}
    assert wrong["Length"] == {"1 to 5 words": [0.5, 0.5], "6 to 15 words": [1, 1]}
    assert wrong["Group named"] == {"Muslims": [1, 0]}
    whole = found.slices["All"][0].models[0]
    assert (whole.missed, whole.false_alarms) == pytest.approx((1 / 3, 1))


def test_of_several_labels_the_surest_mistake_counts_and_an_unknown_one_never():
    truth = np.array([[1, 0, np.nan], [1, 1, 0]], np.float32)
    scores = np.array([[0.9, 0.3, 0.99], [0.4, 0.2, 0.01]], np.float32)
    about, rows = pl.DataFrame({"row": [1, 2]}), Rows(truth, scores >= 0.5, scores)
    frame = Predictions(about, rows, ["x", "y", "z"], "multi-label").frame()
    assert frame["true", "predicted", "correct"].rows() == [
        ("x", "x | z", True),
        ("x | y", "", False),
    ]
    assert frame["confidence"].to_list() == pytest.approx([0.7, 0.8])


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = ["unlabelled,,a", "have a nice day <script>,1,a", "you fucking idiot,1,b", "thanks,0,b"]
    (tmp_path / "t.csv").write_text("\n".join(["text,label,forum", *rows]))
    (tmp_path / "policy.toml").write_text('block = ["thanks"]')
    return "evaluate", "t.csv", "--effort", "fast"


def test_evaluate_writes_the_browser_for_two_models(table, tmp_path):
    options = "--against", "general", "--policy", "policy.toml", "--group-column", "forum"
    status, output, complaint = comity(*table, *options, "-o", "out", "--json")
    assert status == 0, complaint
    assert json.loads(output)["against"]["difference"] == pytest.approx(1 / 4 - 2 / 3)
    assert pl.read_parquet("out/predictions.parquet")["row", "group", "correct"].rows() == [
        *[(2, "a", False), (3, "b", True), (4, "b", False)],
        *[(2, "a", False), (3, "b", True), (4, "b", True)],
    ]
    page = (tmp_path / "out/errors.html").read_text()
    assert "nice day &lt;script&gt;" in page and "<script>" not in page
    assert "Only general (second) is right: 1" in page


def test_evaluate_refuses_what_it_cannot_do_and_replaces_nobodys_file(table, tmp_path):
    (tmp_path / "errors.html").write_text("mine")
    for options, message in [
        (("--group-column", "forum"), "with -o"),
        (("--group-column", "team", "-o", "out"), "team"),
        (("--against", "absent"), "not a model folder"),
        (("-o", "."), "would be replaced"),
    ]:
        status, _, complaint = comity(*table, *options)
        assert status == 2 and message in complaint
    assert (tmp_path / "errors.html").read_text() == "mine" and not (tmp_path / "out").exists()
