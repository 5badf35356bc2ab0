"""`train` and `evaluate` together, since each model that one writes is the other's input."""

import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as reference
from toy_rows import CLASSES, WORDS, rows, save

from comity import Detector, Policy
from comity.data.splits import hold_out
from comity.errors import InputError
from comity.evaluate import evaluate
from comity.evaluate.labelled import read_labelled
from comity.train import train
from comity.train.calibration import calibrate, choose_threshold, usual_threshold

WITHOUT = "import sys; sys.modules.update(torch=None, sklearn=None); "
SHORT = "from comity.train.kinds import compact; compact._FEWEST_STEPS = 120; "
pytestmark = pytest.mark.usefixtures("short_training")


def comity(*arguments, prelude=""):
    code = f"{prelude}from comity.cli import main; main()"
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


@pytest.fixture(scope="module")
def data(home):
    return save(rows(270), home / "data.csv")


@pytest.fixture(scope="module")
def unseen(home):
    return save(rows(90, seed=1), home / "unseen.csv")


@pytest.fixture(scope="module")
def binary(home, data):
    return train(data, home / "binary").path


@pytest.fixture(scope="module")
def classes(home, data):
    return train(data, home / "classes", label_column="kind").path


@pytest.fixture(scope="module")
def labels(home, data):
    return train(data, home / "labels", label_column=["insult", "threat"]).path


@pytest.mark.parametrize("model", ["binary", "classes", "labels"])
def test_every_target_flags_in_every_script(model, request, unseen):
    folder = request.getfixturevalue(model)
    detector = Detector(folder)
    for language, (calm, insults, _) in WORDS.items():
        result = detector.check(f"{' '.join(calm.split()[:5])} {insults.split()[0]}")
        assert (result.flagged, result.language, result.supported) == (True, language, True)
        assert not detector.check(" ".join(calm.split()[2:7])).flagged
    assert detector.model.manifest.languages == ["und", "en", "hi", "sr"]
    assert evaluate(unseen, folder).macro_f1 > 0.9


def test_the_seed_decides_every_byte(binary, data, tmp_path):
    def content(folder):
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    done = comity("train", data, "-o", tmp_path / "same", prelude=SHORT)
    assert "Training a binary model on 216 rows" in done.stderr
    assert "Macro-F1" in done.stdout
    assert content(tmp_path / "same") == content(binary)
    other = content(train(data, tmp_path / "other", seed=1).path)
    assert other["weights.safetensors"] != content(binary)["weights.safetensors"]


def test_forty_rows_with_a_reversed_label(tmp_path):
    frame = rows(120).filter(lang="en").select("text", label=1 - pl.col("label").cast(int))
    frame = pl.concat([frame, pl.DataFrame({"text": ["who knows", ""], "label": [None, 1]})])
    path = save(frame, tmp_path / "small.csv")
    trained = train(path, tmp_path / "model", positive="0", label="rude")
    assert (trained.manifest.labels, trained.manifest.borrows_languages) == (("rude",), True)
    card = (trained.path / "README.md").read_text()
    for part in ("1 row with a blank label", "1 row with an empty text", "Macro-F1", "## Limits"):
        assert part in card
    assert str(tmp_path) not in card

    result = evaluate(path, trained.path)
    assert (result.rows, result.unlabelled) == (43, 1)
    assert result.accuracy > 0.9
    assert "trained with '0' as positive" in evaluate(path, trained.path, positive="1").notes[-1]
    assert "worse than chance" in evaluate(path, "general", positive="1").notes[-1]


def test_classes_without_a_clean_one(tmp_path, unseen):
    path = save(rows(45).select("text", label=pl.col("kind").rank("dense")), tmp_path / "d.csv")
    trained = train(path, tmp_path / "model", val=path)
    assert trained.manifest.main_label is None
    assert "flags nothing unless `clean`" in trained.notes[-1]
    assert "Overlap: 45 held-out rows" in trained.notes[-2]
    assert evaluate(path, trained.path).flagged is None
    with pytest.raises(InputError, match="no clean class"):
        evaluate(path, trained.path, clean="2")
    with pytest.raises(InputError, match="no verdict"):
        evaluate(unseen, trained.path, positive="true")


def test_a_class_called_abusive_and_nothing_to_hold_out(tmp_path):
    frame = pl.DataFrame({"text": ["hi", "fool", "buy"] * 4, "label": ["ok", "Abusive", "ad"] * 4})
    trained = train(save(frame, tmp_path / "d.csv"), tmp_path / "model")
    assert trained.held_out is None
    assert trained.manifest.labels == ("any_abusive", "Abusive", "ad", "ok")
    assert Detector(trained.path).check("fool").flagged


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (rows(30).filter("label"), {}, "only one class"),
        (rows(30).filter("insult"), {"label_column": "kind"}, "only one class"),
        (rows(30).filter(~pl.col("threat")), {"label_column": ["insult", "threat"]}, "'threat'"),
        (rows(6), {}, "too few"),
        (rows(30), {"label": "Flagged"}, "cannot be called"),
        (rows(30), {"label": "rude", "label_column": "kind"}, "binary target"),
        (rows(30), {"label_column": "text"}, "holds the texts"),
        (rows(30), {"kind": "forest"}, "compact"),
        (rows(30), {"settings": {"epochs": 0}}, "epochs"),
        (rows(30), {"seed": -1}, "`seed`"),
        (rows(30).with_columns(text=pl.lit("")), {}, "no labelled row has a text"),
        (rows(30).with_columns(text=pl.lit("https://example.org/a")), {}, "no text has a word"),
        (rows(2).with_columns(text=pl.lit("é" * 600_000)), {}, "row 1 is over 1 MB"),
    ],
)
def test_mistakes_stop_before_training(tmp_path, frame, options, message):
    with pytest.raises(InputError, match=message):
        train(save(frame, tmp_path / "d.csv"), tmp_path / "model", notify=pytest.fail, **options)
    assert not (tmp_path / "model").exists()


def test_a_folder_of_other_files_is_refused(data, home):
    with pytest.raises(InputError, match="other files"):
        train(data, home, notify=pytest.fail)


@pytest.mark.parametrize(("model", "column"), [("binary", "label"), ("classes", "kind")])
def test_an_unknown_value_is_refused(model, column, request, data, tmp_path):
    odd = tmp_path / "odd.csv"
    odd.write_text("text,label,kind\nhello,0,none\nfool,maybe,maybe\n")
    with pytest.raises(InputError, match=r"odd\.csv: .*'maybe'"):
        train(data, tmp_path / "model", label_column=column, val=odd, notify=pytest.fail)
    with pytest.raises(InputError, match=r"odd\.csv: .*'maybe'"):
        evaluate(odd, request.getfixturevalue(model), label_column=column)


def test_only_training_needs_torch(binary, data, unseen, tmp_path):
    done = comity("train", data, "-o", tmp_path / "model", prelude=WITHOUT)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "'train' extra" in done.stderr
    done = comity("evaluate", unseen, "--model", binary, "--json", prelude=WITHOUT)
    result = json.loads(done.stdout)
    for name in ("accuracy", "precision", "recall", "macro_f1", "weighted_f1", "auc"):
        assert 0.9 < result[name] <= 1
    assert [part["rows"] for part in result["languages"].values()] == [30, 30, 30]


@pytest.fixture
def noisy():
    """Rows of which a third have another's text, so that no metric is trivially 1."""
    frame = rows(90, seed=2)
    return frame.with_columns(
        text=pl.when(pl.int_range(90) < 30).then(pl.col("text").shuffle(0)).otherwise("text")
    )


def assert_like_scikit_learn(result, truth, predicted, auc, average="macro"):
    assert result.auc == pytest.approx(auc)
    assert result.accuracy == pytest.approx(reference.accuracy_score(truth, predicted))
    for value, metric, mean in (
        (result.precision, reference.precision_score, average),
        (result.recall, reference.recall_score, average),
        (result.macro_f1, reference.f1_score, "macro"),
        (result.weighted_f1, reference.f1_score, "weighted"),
    ):
        assert value == pytest.approx(metric(truth, predicted, average=mean))


def test_binary_figures(binary, noisy, tmp_path):
    result = evaluate(save(noisy, tmp_path / "t.csv"), binary)
    truth, scores = noisy["label"], Detector(binary).score(noisy["text"])
    auc = reference.roc_auc_score(truth, scores["abusive"])
    assert_like_scikit_learn(result, truth, scores["flagged"], auc, "binary")
    assert result.confusion.counts == reference.confusion_matrix(truth, scores["flagged"]).tolist()


def test_multi_class_figures(classes, noisy, tmp_path):
    result = evaluate(save(noisy, tmp_path / "t.csv"), classes, label_column="kind")
    names = np.array(sorted(CLASSES))
    scores = Detector(classes).score(noisy["text"]).select(*names).to_numpy()
    auc = reference.roc_auc_score(noisy["kind"], scores, multi_class="ovr")
    assert_like_scikit_learn(result, noisy["kind"], names[scores.argmax(axis=1)], auc)
    assert result.flagged.support == 60


def test_multi_label_figures_from_columns_or_lists(labels, noisy, tmp_path):
    result = evaluate(save(noisy.drop("label"), tmp_path / "t.csv"), labels)
    truth = noisy.select("insult", "threat").to_numpy()
    scores = Detector(labels).score(noisy["text"]).select("insult", "threat").to_numpy()
    assert_like_scikit_learn(result, truth, scores >= 0.5, reference.roc_auc_score(truth, scores))
    noisy.select("text", "lang", labels=pl.concat_list("kind")).write_ndjson(tmp_path / "t.jsonl")
    assert evaluate(tmp_path / "t.jsonl", labels).labels == result.labels


@pytest.mark.parametrize(
    "options",
    [
        {"label_column": "threat"},
        {"label_column": "kind", "label": "Threat"},
        {"label_column": "kind", "label": "threat", "positive": "threat"},
    ],
)
def test_one_label_of_many(labels, unseen, options):
    result = evaluate(unseen, labels, **options)
    assert result.labels["threat"].support == 30
    assert result.macro_f1 > 0.9


def test_a_label_that_the_model_lacks(labels, unseen):
    with pytest.raises(InputError, match="'spam', which the model lacks"):
        evaluate(unseen, labels, label="spam")


def test_one_class_is_not_taken_for_another(classes, unseen, tmp_path):
    result = evaluate(unseen, classes, label_column="kind", positive="insult")
    assert "trained with 'insult', 'threat' as positive" in result.notes[-1]
    path = save(rows(30).filter(~pl.col("threat")), tmp_path / "t.csv")
    assert "class 'threat'" in evaluate(path, classes, label_column="kind").notes[-1]
    with pytest.raises(InputError, match="mean 'threat' with `positive`"):
        evaluate(path, classes, label_column="kind", label="threat")


def test_the_policy_decides(labels, unseen):
    result = evaluate(unseen, labels, policy=Policy({"abusive": False}))
    assert (result.recall, result.precision) == (0, None)
    result = evaluate(unseen, labels, label_column="threat", policy=Policy({"threat": 0}))
    assert result.confusion.counts == [[0, 60], [0, 30]]


def test_rows_without_a_score_are_counted(labels, unseen, tmp_path):
    for path in labels.iterdir():
        (tmp_path / path.name).write_bytes(path.read_bytes())
    manifest = json.loads((labels / "manifest.json").read_bytes())
    manifest |= {"always": ["abusive", "insult"], "measured": {"en": ["threat"]}}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    result = evaluate(unseen, tmp_path, label_column="threat")
    assert (result.rows, result.unscored, list(result.languages)) == (30, 60, ["en"])
    (tmp_path / "manifest.json").write_text(json.dumps(manifest | {"measured": {}}))
    result = evaluate(unseen, tmp_path, label_column="threat")
    assert (result.rows, result.accuracy, result.macro_f1) == (0, None, None)


def test_the_split_is_stratified_and_keeps_copies_together(tmp_path):
    frame = rows(150)
    frame = pl.concat([frame, frame.with_columns(pl.col("text").str.to_uppercase())])
    data = read_labelled(save(frame, tmp_path / "d.csv"), label_column="kind")
    held = hold_out(data, seed=3)
    assert held[:150].tolist() == held[150:].tolist()
    assert data.targets[held].sum(axis=0).tolist() == [20, 20, 20]


def test_calibration_never_turns_the_scores_round(data):
    held = read_labelled(data)
    fitted = calibrate(4 - 8 * held.targets, held, np.ones(len(held.texts)))
    assert fitted.scales == [0.1]


def test_calibration_pins_the_clean_class(data):
    held = read_labelled(data, label_column="kind")
    fitted = calibrate(9 * held.targets - 2, held, np.ones(len(held.texts)))
    assert fitted.shifts[held.scheme.outputs.index("none")] == 0
    assert len(set(fitted.scales)) == 1


def test_the_threshold_follows_rare_abuse():
    truth = np.float32(np.arange(1000) < 40)
    assert usual_threshold(truth) == 0.27
    assert choose_threshold(truth, 0.02 + 0.2 * truth, 0.27) == 0.12
    assert choose_threshold(truth[30:], 0.02 + 0.2 * truth[30:], 0.27) == 0.27
