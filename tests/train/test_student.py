import polars as pl
import pytest
from toy_rows import rows, save

from comity.errors import ComityError
from comity.evaluate import evaluate
from comity.report.terms import terms_of
from comity.train import train
from comity.train.experiment import experiment


def comments(count, seed=0):
    """Faces are all that the languages share, and only two rows in three have one."""
    frame = rows(count, seed).with_row_index()
    face = pl.when("label").then(pl.lit(" 😡")).otherwise(pl.lit(" 🙂"))
    text = pl.when(pl.col("index") // 9 % 3 > 0).then(pl.col("text") + face).otherwise("text")
    return frame.select(text.alias("text"), "lang", "label", "kind")


def test_a_student_learns_another_language_without_its_labels(tmp_path):
    english = comments(900).filter(lang="en").drop("kind")
    texts = save(comments(900).filter(lang="hi").select("text"), tmp_path / "texts.csv")
    test = comments(270, seed=1).filter(lang="hi").drop("kind")
    test = test.with_columns(pl.col("text").str.strip_chars(" 😡🙂"))
    first = train(english, tmp_path / "a", kind="linear")
    second = train(english, tmp_path / "b", kind="linear", unlabelled=texts, student="linear")
    assert evaluate(test, first.path).macro_f1 < 0.6
    assert evaluate(test, second.path).auc > 0.9
    assert second.held_out is None
    assert "model-labelled" in (second.path / "README.md").read_text()


def test_a_student_of_classes_is_measured_on_the_validation_rows(tmp_path):
    texts = save(rows(450, seed=1).select("text"), tmp_path / "texts.csv")
    options = {"kind": "linear", "label_column": "kind", "val": rows(90, seed=2)}
    trained = train(rows(270), tmp_path / "a", unlabelled=texts, student="linear", **options)
    assert trained.held_out.macro_f1 > 0.8


def test_a_student_has_the_terms_of_its_teacher(tmp_path):
    texts = save(rows(45, seed=1).select("text"), tmp_path / "texts.csv")
    options = {"kind": "embedding", "start": "general", "label_column": "label"}
    trained = train(rows(30), tmp_path / "a", unlabelled=texts, student="stream", **options)
    assert "non-commercial" in terms_of(trained)
    later = train(rows(30), tmp_path / "b", start=trained.path, label_column="label")
    assert "non-commercial" in terms_of(later)


def test_an_experiment_gives_each_other_language_a_student(tmp_path):
    frame = comments(900).filter(pl.col("lang") != "sr").drop("kind")
    save(frame, tmp_path / "a.csv")
    config = 'data = "a.csv"\nkinds = "linear"\n[protocols.cross-lingual]\nstudent = "linear"'
    (tmp_path / "a.toml").write_text(config)
    found = experiment(tmp_path / "a.toml", tmp_path / "out").table.filter(
        pl.col("tested_on") != "mean"
    )
    assert found.height == 4
    assert found["auc"].min() > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"unlabelled": None}, "add `unlabelled`"),
        ({"student": "transformer"}, "starts from a pretrained one"),
        ({"start": "open", "kind": None}, "is for a new model"),
        ({}, "too few for a student"),
    ],
)
def test_what_no_student_can_learn_from_is_refused(tmp_path, options, message):
    texts = save(rows(6, seed=1).select("text"), tmp_path / "texts.csv")
    usual = {"kind": "linear", "label_column": "label", "unlabelled": texts, "student": "linear"}
    with pytest.raises(ComityError, match=message):
        train(rows(90), tmp_path / "a", **usual | options)
