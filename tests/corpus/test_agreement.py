import json

import numpy as np
import polars as pl
import pytest
from nltk.metrics import AnnotationTask, binary_distance, interval_distance
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

from comity.corpus.agreement.consensus import dawid_skene
from comity.corpus.agreement.measure import Coded
from comity.corpus.agreement.ratings import Layout, read_ratings
from comity.errors import InputError
from corpus.test_build import run

CODERS = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
NAMES = ("cohen_kappa", "fleiss_kappa", "krippendorff_alpha")


@pytest.fixture
def measure(tmp_path):
    def measured(rows, *options, header="item,annotator,label"):
        path = tmp_path / "ratings.csv"
        path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
        return json.loads(run("agreement", path, "--json", *options).stdout)

    return measured


def long(by_item):
    return [(n, f"r{who}", label) for n, own in enumerate(by_item) for who, label in enumerate(own)]


def test_cohens_worked_value(measure):
    table = [[0, 4, 1], [0, 8, 0], [0, 1, 5]]
    pairs = [(a, b) for a, row in enumerate(table) for b, n in enumerate(row) for _ in range(n)]
    result = measure(long(pairs))
    assert result["cohen_kappa"] == pytest.approx(0.4842, abs=1e-4)
    assert result["raw_agreement"] == pytest.approx(13 / 19)
    assert result["categories"]["2"]["cohen_kappa"] == pytest.approx(0.7564, abs=1e-4)
    for name in NAMES:
        low, high = result["intervals"][name]
        assert low < result[name] < high


def test_fleiss_worked_value(measure):
    rows = "0,0,0,0,14/0,2,6,4,2/0,0,3,5,6/0,3,9,2,0/2,2,8,1,1/7,7,0,0,0/3,2,6,3,0/2,5,3,2,2"
    counts = [list(map(int, row.split(","))) for row in f"{rows}/6,5,2,1,0/0,2,2,3,7".split("/")]
    result = measure(long([np.repeat(list("abcde"), row) for row in counts]))
    assert result["fleiss_kappa"] == pytest.approx(0.210, abs=5e-4)
    assert result["cohen_kappa"] is None and "two annotators" in result["reasons"]["cohen_kappa"]
    assert len(result["pairs"]) == 91 and result["mean_pairwise_kappa"] > 0
    assert result["disputed"][0]["item"] == "7"


@pytest.mark.parametrize(
    ("level", "alpha"), [("nominal", 0.743), ("ordinal", 0.815), ("interval", 0.849)]
)
def test_krippendorffs_worked_values_in_both_layouts(measure, level, alpha):
    items = list(zip(*CODERS, strict=True))
    for result in (
        measure(long(items), "--level", level),
        measure(items, "--level", level, header="ana,bo,cy,di"),
        measure([(n, *own) for n, own in enumerate(items)], "--level", level, header="id,a,b,c,d"),
    ):
        assert result["krippendorff_alpha"] == pytest.approx(alpha, abs=5e-4)
        assert result["fleiss_kappa"] is None and "same number" in result["reasons"]["fleiss_kappa"]


def test_fleiss_kappa_and_its_interval_on_random_ratings(measure):
    random = np.random.default_rng(0)
    truth = random.integers(0, 3, (2000, 1))
    labels = np.where(random.random((2000, 3)) < 0.7, truth, random.integers(0, 3, (2000, 3)))
    result = measure(long(labels))
    assert result["fleiss_kappa"] == pytest.approx(fleiss_kappa(aggregate_raters(labels)[0]))
    low, high = result["intervals"]["fleiss_kappa"]
    assert low < 0.7**2 < high < low + 0.07


@pytest.mark.parametrize(
    ("level", "distance"), [("nominal", binary_distance), ("interval", interval_distance)]
)
def test_alpha_is_nltks_on_ratings_with_gaps(measure, level, distance):
    random = np.random.default_rng(1)
    labels = random.integers(0, 4, (200, 1)) + random.integers(0, 3, (200, 5))
    rows = [row for row in long(labels.tolist()) if random.random() < 0.5]
    task = AnnotationTask([(who, item, label) for item, who, label in rows], distance)
    assert measure(rows, "--level", level)["krippendorff_alpha"] == pytest.approx(task.alpha())


def test_columns_that_are_no_items_or_annotators_are_passed_over(measure):
    pairs = ["ab", "aa", "bb", "bb"]
    rows = [(n, *row) for n, row in enumerate(long(pairs))]
    assert measure(rows, header="id,post_id,annotator,label")["cohen_kappa"] == 0.5
    assert measure(rows, header="id,text,annotator,label")["cohen_kappa"] == 0.5
    rows = [(*pair, pair[0], "hard one") for pair in pairs]
    assert measure(rows, header="ana,bo,final_label,Remarks")["cohen_kappa"] == 0.5


def test_dawid_skene_worked_value_and_merged_labels(measure, tmp_path):
    measure(long(["01.10", "11100", "10010", "11111", "10000"]), "-o", tmp_path / "labels.csv")
    coded = Coded(read_ratings(tmp_path / "ratings.csv", Layout()).frame)
    beliefs = dawid_skene(coded, rounds=1)[:, coded.labels.index("1")]
    assert beliefs == pytest.approx([0.65, 0.74, 0.13, 1.00, 0.05], abs=0.006)
    merged = pl.read_csv(tmp_path / "labels.csv")
    assert merged["majority"].to_list() == [None, 1, 0, 1, 0]
    assert merged["dawid_skene"][3:].to_list() == [1, 0]


def test_undefined_measures_are_null_with_a_reason(measure):
    for rows, reason in ((long(["aa", "aa"]), "same label"), (long(["a", "b"]), "two ratings")):
        result = measure(rows)
        assert all(result[name] is None and reason in result["reasons"][name] for name in NAMES)


def test_spellings_missing_ratings_and_repeats(measure):
    clean = [("1", "0"), ("1", "1"), ("0", "0"), ("0", "0")]
    typed = long(
        [("TRUE", "no"), (" 1.0", "yes"), ("0", "False."), ("0", "0"), ("1", ""), ("NA", 0)]
    )
    wanted, again = measure(long(clean)), [(0, "R1", 1), (1, "r0", 1)]
    assert [measure(typed)[name] for name in NAMES] == [wanted[name] for name in NAMES]
    assert measure(typed + again, "--repeats", "first")["cohen_kappa"] == wanted["cohen_kappa"]
    assert measure(typed + again, "--repeats", "drop")["items_compared"] == 3
    result = measure(typed + again)
    assert result["cohen_kappa"] == 1 and any("kept the last" in note for note in result["notes"])


def test_dropping_every_rating_is_refused(measure, tmp_path):
    with pytest.raises(InputError, match="--repeats"):
        measure([(1, "ana", "a"), (1, "ana", "b")], "--repeats", "drop", "-o", tmp_path / "l.csv")


def test_several_labels_in_a_cell_are_a_set(measure):
    result = measure(long([("a;b", "b; a"), ("a", "a;b"), ("c", "c")]), "--separator", ";")
    assert result["raw_agreement"] == pytest.approx(2 / 3)
    assert result["categories"]["a"]["cohen_kappa"] == 1


def test_named_labels_take_an_order(measure):
    named = [["." if c == "." else "vwxyz"[int(c) - 1] for c in coder] for coder in CODERS]
    rows = long(zip(*named, strict=True))
    result = measure(rows, "--level", "ordinal", "--order", "v,w,x,y,z")
    assert result["krippendorff_alpha"] == pytest.approx(0.815, abs=5e-4)
    with pytest.raises(InputError, match="--order"):
        measure(rows, "--level", "ordinal")


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        ("item,annotator,label", [], "no row has a label"),
        ("item,annotator,label", [(1, "", "a")], "no annotator"),
        ("item,annotator,verdict", [(1, "ana", "a")], "--label-column"),
        ("item,who,label", [(1, "ana", "a")], "--annotator-column"),
        ("item,who,label,sure", [(1, "ana", "a", 1), (1, "bo", "a", 1)], "--annotator-column"),
        ("ana,bo", [], "no row has a label"),
        ("ana,bo,site", [("a", "a", "forum")], "'site' shares no label"),
        ("1,1,0", [(1, 0, 0)], "column names"),
        ("no,ana,bo", [(f"q{n}", 1, 0) for n in range(9)], "--item-column"),
    ],
)
def test_mistakes_are_named(measure, header, rows, message):
    with pytest.raises(InputError, match=message):
        measure(rows, header=header)
