import numpy as np
import polars as pl
import pytest

from comity.errors import InputError
from comity.evaluate.labelled import read_labelled


@pytest.fixture
def read(tmp_path):
    def read(labels=None, suffix="csv", columns=None, **options):
        columns = columns or {"Label": labels}
        frame = pl.DataFrame(columns)
        frame = frame.with_columns(text=pl.format("row {}", pl.int_range(frame.height)))
        path = tmp_path / f"data.{suffix}"
        getattr(frame, f"write_{suffix.replace('jsonl', 'ndjson')}")(path)
        return read_labelled(path, **options)

    return read


@pytest.mark.parametrize(
    ("abusive", "clean"),
    [
        (["1", "1.0", "TRUE", " yes ", "1,0", "Y", "1.00E+00"], ["0", "0.00", "False", "NO"]),
        (["OFF", "off "], ["NOT", "Not"]),
        (["hate"], ["noHate"]),
        (["cyberbullying"], ["not_cyberbullying", "Not Cyberbullying"]),
        (["toxic"], ["non-toxic"]),
        (["not ok"], ["ok"]),
        (["गाली"], ["none"]),
    ],
)
def test_plain_binary_labels_need_no_option(read, abusive, clean):
    data = read(abusive + clean)
    assert data.scheme.target == "binary"
    assert data.abusive.tolist() == [1] * len(abusive) + [0] * len(clean)


@pytest.mark.parametrize("labels", [[True, False], [1, 0], [1.0, 0.0]])
@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_typed_labels(read, labels, suffix):
    assert read(labels, suffix).abusive.tolist() == [1, 0]


@pytest.mark.parametrize(
    "labels", [["a", "b"], ["1", "2"], ["-1", "1"], ["not sure", "hate"], ["none", "ok"], ["x"]]
)
def test_other_pairs_are_never_guessed(read, labels):
    with pytest.raises(InputError, match=f"data.csv: .*'{labels[0]}'.*`positive`"):
        read(labels)


def test_positive_makes_any_column_binary(read):
    assert read(["0", "1", "2.0"], positive=["0", "2"]).abusive.tolist() == [1, 0, 1]
    assert read([["a"], ["b"], []], "jsonl", positive="A").abusive.tolist() == [1, 0, 0]
    with pytest.raises(InputError, match="no row has `positive` 'c': choose from 'a', 'b'"):
        read(["a", "b"], positive="c")


def test_classes(read):
    scheme = read(["OAG", "NAG", "CAG", "nag", "NAG"]).scheme
    assert (scheme.outputs, scheme.clean_class) == (("CAG", "NAG", "OAG"), "NAG")
    assert np.isnan(read(["0", "1", "2"]).abusive).all()
    assert read(["0", "1", "2"], clean="2").abusive.tolist() == [1, 1, 0]
    with pytest.raises(InputError, match="`positive`"):
        read(["0", "1", "2"], binary=True)


def test_blank_labels_are_counted(read):
    data = read(["1", "", " ", "NA", "nan", "0"])
    assert (data.texts, data.unlabelled) == (["row 0", "row 5"], 4)
    assert "4 rows with a blank label" in data.notes[0]


def test_several_columns(read):
    columns = {"Insult": ["1", "0", "", ""], "threat": ["", "no", "no", ""]}
    data = read(columns=columns, label_column=["insult", "THREAT"])
    assert data.scheme.outputs == ("Insult", "threat")
    np.testing.assert_array_equal(data.targets, [[1, np.nan], [0, 0], [np.nan, 0]])
    np.testing.assert_array_equal(data.abusive, [1, 0, np.nan])


@pytest.mark.parametrize(
    ("labels", "suffix"),
    [
        ([["b", "a"], [], None, ["A"], ["none"]], "jsonl"),
        (["['b', 'a']", "[]", "", '["a"]', "none"], "csv"),
    ],
)
def test_lists(read, labels, suffix):
    data = read(labels, suffix)
    assert (data.scheme.target, data.scheme.outputs) == ("multi-label", ("a", "b"))
    assert data.targets.tolist() == [[1, 1], [0, 0], [1, 0], [0, 0]]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["0.1", "0.5", "1"], "scores"),
        ([f"id{n}" for n in range(60)], "too many"),
        (["[0, 1]", "[1, 0]"], "in lists"),
        (["[a, b]", "[]"], "not a list"),
        (["", ""], "no row has a label"),
    ],
)
def test_columns_that_are_no_target(read, labels, message):
    with pytest.raises(InputError, match=message):
        read(labels)


def test_columns_are_found_or_asked_for(read):
    data = read(columns={"IS_TOXIC": [1, 0, 0], "Lang": ["ＥＮ. ", "sr_latn", ""]})
    assert data.languages == ["en", "sr-Latn", "und"]
    with pytest.raises(InputError, match=r"'verdict'.*`label_column`"):
        read(columns={"verdict": [1, 0]})
    with pytest.raises(InputError, match="`language_column`"):
        read([1, 0], language_column="tongue")
