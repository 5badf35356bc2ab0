"""What is particular to linear, stream, trees and ensemble, and the options that add rows."""

import json
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from commands import comity
from hypothesis import given, settings
from hypothesis import strategies as st
from toy_rows import rows, save

from comity import Detector
from comity.batch import scan
from comity.cli.options import parse_settings
from comity.cli.train import command
from comity.errors import InputError
from comity.evaluate import evaluate, tune
from comity.evaluate.labelled import read_labelled
from comity.evaluate.measure import measure
from comity.models.grams import hash_grams
from comity.models.kinds.linear import Linear
from comity.text.normalise import normalise
from comity.train import train
from comity.train.augment import unseen, with_noise, with_pseudo_labels
from comity.train.fitting import fit_model
from comity.train.kinds import ensemble, stream
from comity.train.kinds.online import ONLINE_KINDS, fit_online
from comity.train.settings import settings_of

FEW_TREES = {"trees": 30, "rate": 0.3, "topics": 0}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return save(rows(270), tmp_path_factory.mktemp("small") / "data.csv")


@pytest.fixture(scope="module", params=["label", "kind"])
def parts(data, request):
    labelled = read_labelled(data, label_column=request.param)
    held = np.arange(270) >= 210
    return labelled.only(~held), labelled.only(held)


def held_f1(fitted, parts):
    return measure(Detector(fitted.model), parts[1]).macro_f1


def card(trained):
    return (trained.path / "README.md").read_text()


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.text("abц ?", max_size=12), min_size=1), st.integers(0, 4), st.integers(1, 3))
def test_grams_are_those_of_a_plain_count(texts, characters, length):
    (grams,), read = hash_grams(texts, characters, length), normalise(texts)
    for row in range(len(texts)):
        words = read.of_text(row)
        runs = [(f" {word} ", characters) for word in words] + [(tuple(words), length)]
        counts = Counter(
            run[start:end]
            for run, longest in runs
            for start in range(len(run))
            for end in range(start + 1, min(start + longest, len(run)) + 1)
            if run[start:end] != " "
        )
        amounts = grams.amounts[grams.firsts[row] : grams.firsts[row + 1]]
        assert sorted(amounts) == pytest.approx(sorted(1 + np.log(list(counts.values()))))


@pytest.mark.parametrize("learner", ["logistic", "svm", "naive-bayes", "passive-aggressive"])
@pytest.mark.parametrize("weighting", ["bayes", "tfidf"])
def test_every_linear_learner(parts, learner, weighting):
    chosen = {"learner": learner, "weighting": weighting, "balanced": weighting == "tfidf"}
    assert held_f1(fit_model(*parts, "linear", chosen), parts) > 0.9


@pytest.mark.parametrize("learner", ["logistic", "svm"])
def test_a_large_table_takes_the_lean_solver(parts, learner, monkeypatch):
    exact = fit_model(*parts, "linear", {"learner": learner})
    monkeypatch.setattr("comity.train.kinds.linear._MOST_FOR_LIBLINEAR", 0)
    lean = fit_model(*parts, "linear", {"learner": learner})
    assert lean.contents != exact.contents
    assert held_f1(lean, parts) > 0.95


def test_linear_and_stream_score_on_a_bare_install(data, tmp_path):
    train(data, tmp_path, kind="ensemble", settings={"members": ["linear", "stream"]})
    code = (
        "import sys; sys.modules.update(torch=None, sklearn=None, scipy=None, lightgbm=None); "
        "from comity import Detector; "
        "print(Detector(sys.argv[1]).check('what a moron').flagged, 'polars' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path]).split() == [
        b"True",
        b"False",
    ]


@pytest.mark.parametrize("column", ["label", "kind"])
@pytest.mark.parametrize("kind", ["linear", "stream", "trees"])
def test_a_long_text_is_scored_in_stretches_too(tmp_path, kind, column):
    calm = rows(900, seed=7).filter(kind="none")["text"]
    padding = pl.Series([" ".join(calm.sample(row % 4, seed=row)) for row in range(600)])
    data = save(rows(600).with_columns(pl.col("text") + " " + padding), tmp_path / "data.csv")
    chosen = FEW_TREES if kind == "trees" else {}
    trained = train(data, tmp_path / "model", kind=kind, label_column=column, settings=chosen)
    half = " ".join(calm[:60])
    texts = [f"{half} {half}", f"{half} moron idiot {half}"]
    plain, rude = Detector(trained.path).check_many(texts)
    assert (plain.flagged, rude.flagged) == (False, True)
    assert all("moron" in span.text or "idiot" in span.text for span in rude.spans)


def test_texts_as_long_as_those_in_training_are_scored_whole(parts):
    long = replace(parts[0], texts=[f"{text} " * 60 for text in parts[0].texts])
    assert fit_model(*parts, "stream").model.manifest.long_text == 200
    assert fit_model(long, parts[1], "stream").model.manifest.long_text == 360


def test_a_stream_scores_each_row_before_it_learns_it(parts):
    texts, targets = parts[0].texts, parts[0].targets
    whole, stepwise = (stream.Learner(targets.shape[1], stream.Settings()) for _ in range(2))
    logits = whole.learn(texts, targets)
    stepwise.learn(texts[:100], targets[:100])
    assert not logits[0].any()
    assert Linear(stepwise.weights)(texts[100:101])[0] == pytest.approx(logits[100], abs=1e-5)
    assert stepwise.learn(texts[100:], targets[100:]) == pytest.approx(logits[100:], abs=1e-5)


def test_a_stream_that_forgets_follows_drift():
    texts = ["walrus", "good day"] * 400
    targets = np.array([1, 0] * 300 + [0, 1] * 100, np.float32)[:, None]
    steady, forgetful = (
        ((stream.Learner(1, chosen).learn(texts, targets) > 0) == targets).sum()
        for chosen in (stream.Settings(), stream.Settings(forgetting=0.05))
    )
    assert forgetful > steady


def test_a_stream_goes_on_from_an_earlier_model(data, tmp_path):
    model = tmp_path / "model"
    assert "Prequential results" in card(train(data, model, kind="stream"))
    later = rows(90, seed=3).with_columns(pl.col("text").str.replace("idiot|moron", "walrus"))
    train(save(later, tmp_path / "later.csv"), model, start=model)
    texts = ["the walrus went home", "the moron went home", "we all went home"]
    assert Detector(model).score(texts)["flagged"].to_list() == [True, True, False]
    for options, message in [
        ({"label_column": "kind"}, "same labels"),
        ({"positive": "0"}, "opposite"),
        ({"start": "general"}, "is a compact model"),
    ]:
        with pytest.raises(InputError, match=message):
            train(data, tmp_path / "other", kind="stream", **{"start": model} | options)


def test_a_stream_does_not_go_on_without_its_correction(data, tmp_path):
    model = train(data, tmp_path / "model", kind="stream").path
    train(rows(12), model, kind="correction", start=model)
    with pytest.raises(InputError, match="has a correction"):
        train(data, model, start=model)


def test_a_streams_figures_for_several_labels_are_those_of_evaluate():
    targets = np.array([[1, 1], [1, 0], [0, 0], [0, np.nan]], np.float32)
    logits = np.array([[1, -1], [1, -1], [-1, -1], [-1, 1]], np.float32)
    section = stream.prequential_section(logits, targets, "multi-label")
    assert section.split()[-6:] == ["all", "|", "0.750", "|", "0.500", "|"]


@pytest.mark.parametrize("kind", ONLINE_KINDS)
def test_rivers_trees(parts, kind):
    fitted = fit_online(*parts, kind, {"trees": 2, "grace": 20, "topics": 0})
    assert held_f1(fitted, parts) > 0.7
    assert "| all " in fitted.sections["Prequential results"]


@pytest.mark.parametrize("learner", ["boosting", "forest"])
def test_trees_keep_their_word_list_and_rank_it(tmp_path, learner):
    english = save(rows(270).filter(lang="en"), tmp_path / "data.csv")
    (words := tmp_path / "violent.txt").write_text("kill\nstab\n")
    chosen = FEW_TREES | {"learner": learner, "ngrams": False, "word_lists": str(words)}
    trained = train(english, tmp_path / "m", kind="trees", label_column="threat", settings=chosen)
    words.unlink()
    assert evaluate(english, trained.path, label_column="threat").accuracy == 1
    assert "violent.txt" in card(trained) and str(tmp_path) not in card(trained)
    assert "list_violent" in "".join(card(trained).split("| Importance |")[1].splitlines()[:5])


def test_trees_read_numeric_columns_where_a_table_has_them(tmp_path):
    age = pl.Series(np.random.default_rng(0).integers(0, 100, 400))
    frame = rows(400).with_columns(age=age, label=pl.col("label") | (age < 30))
    table, model = save(frame, tmp_path / "data.csv"), tmp_path / "model"
    train(table, model, kind="trees", settings=FEW_TREES | {"columns": "age"})
    assert evaluate(table, model).accuracy > 0.97
    alone = Detector(model).score(frame["text"])
    assert alone["abusive"].filter(frame["kind"] == "none").mean() == pytest.approx(0.3, abs=0.15)
    assert alone["flagged"].filter(frame["kind"] != "none").all()
    scan(table, tmp_path / "out.csv", detector=Detector(model))
    assert (pl.read_csv(tmp_path / "out.csv")["flagged"] == frame["label"]).mean() > 0.97
    audited = comity("audit", table, "--model", model, "--language", "fr", "--json", "-o", tmp_path)
    assert json.loads(audited[1])["data"]["misses"]["rate"] < 0.03
    for column in ("label", "followers"):
        with pytest.raises(InputError, match=f"No row has a number in '{column}'"):
            train(table, model, kind="trees", settings={"columns": column})


@pytest.mark.parametrize("method", ["weighted", "average", "vote"])
def test_every_way_to_combine(parts, method):
    members = ["stream", "stream", {"kind": "linear", "learner": "logistic"}]
    fitted = fit_model(*parts, "ensemble", {"members": members, "method": method})
    assert held_f1(fitted, parts) > 0.95
    assert sum(json.loads(fitted.contents["members.json"])["weights"]) == pytest.approx(1, 1e-3)
    first, second = (fitted.contents[f"member-{n}.weights.safetensors"] for n in (1, 2))
    assert first != second


def test_a_member_that_misleads_gets_no_weight(parts):
    right = 4 * parts[1].targets - 2
    assert ensemble._weigh(np.stack([right / 4, -right]), parts[1]).tolist() == [1, 0]


def test_settings_as_people_type_them():
    for typed in ("linear,stream", "[linear, stream]", '["linear", "stream"]'):
        chosen = settings_of("ensemble", parse_settings([f"members={typed}"]))
        assert chosen.members == ("linear", "stream")


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("linear", {"settings": ["learner=bayes"]}, "give one of logistic"),
        ("linear", {"settings": ["characters=0", "words=0"]}, "not both 0"),
        ("linear", {"start": "general"}, "drop `start`"),
        ("trees", {"settings": ["word_lists=absent.txt"]}, "cannot read absent.txt"),
        ("ensemble", {"settings": ["members=linear"]}, "two members"),
        ("ensemble", {"settings": ["members=linear,ensemble"]}, "other than ensemble"),
        ("ensemble", {"settings": ['members=["linear",{kind="stream",a=1}]']}, "no setting 'a'"),
        ("linear", {"data": None}, "needs a labelled table"),
    ],
)
def test_mistakes_write_nothing(data, tmp_path, kind, options, message):
    with pytest.raises(InputError, match=message):
        command(tmp_path / "model", kind=kind, **{"data": data} | options)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("kind", ["linear", "stream", "trees"])
def test_the_smallest_table(tmp_path, kind):
    frame = pl.DataFrame({"text": ["you idiot"] * 5 + ["good day"] * 5, "label": [1] * 5 + [0] * 5})
    trained = train(save(frame, tmp_path / "data.csv"), tmp_path / "model", kind=kind)
    assert evaluate(tmp_path / "data.csv", trained.path).accuracy == 1


def test_a_name_may_hold_a_dot(data, tmp_path):
    assert train(data, tmp_path, kind="linear", name="forum-1.2").manifest.name == "forum-1.2"
    decided = pl.DataFrame({"text": ["you idiot", "good day"], "label": [1, 0]})
    adapted = train(decided, tmp_path, start=tmp_path, name="club-3.4")
    assert adapted.manifest.name == "forum-1.2+club-3.4"


def test_the_report_before_training(tmp_path):
    frame = rows(30)
    turned = frame[:2].with_columns(pl.col("text").str.to_uppercase(), ~pl.col("label"))
    table = save(pl.concat([frame, frame[5:8], turned]), tmp_path / "data.csv")
    told = []
    val = save(pl.concat([frame[:4], rows(9, seed=5)]), tmp_path / "val.csv")
    train(table, tmp_path / "model", kind="linear", val=val, notify=told.append)
    assert told[-3:] == [
        "Class balance: not abusive 12 (34.3%), abusive 23 (65.7%)",
        "Duplicates: 5 rows with the text of an earlier one; 2 texts with conflicting labels",
        "Overlap: 4 held-out rows with a text that is in training, "
        "which flatters the held-out figures",
    ]


def test_noise_keeps_the_labels(parts):
    plain = parts[0]
    noisy = with_noise(plain, seed=1)
    assert noisy.texts == with_noise(plain, seed=1).texts != with_noise(plain, seed=2).texts
    assert noisy.originals == plain.texts * 2
    assert noisy.languages == plain.languages * 2
    assert (noisy.targets == np.tile(plain.targets, (2, 1))).all()


def test_guesses_are_sure_and_keep_the_balance(parts):
    training, held = parts
    model = fit_model(training, held, "linear").model
    more = with_pseudo_labels(training, held.texts, model)
    truth = dict(zip(held.texts, held.targets.tolist(), strict=True))
    assert more.targets[210:].tolist() == [truth[text] for text in more.texts[210:]] != []
    clean = held.only(held.abusive == 0).texts
    assert len(with_pseudo_labels(replace(training, languages=None), clean, model).texts) <= 210 + 7


def test_unlabelled_texts_teach_new_words(data, tmp_path):
    assert unseen(["New", "OLD", "", "new"], ["old"]) == ["New"]
    texts = rows(300, seed=4).select(pl.col("text").str.replace("idiot", "idiot zzyzx"))
    extra, scores = save(texts, tmp_path / "extra.csv"), []
    for options in ({}, {"unlabelled": extra, "augment": True}):
        trained = train(data, tmp_path / "model", kind="linear", **options)
        scores.append(Detector(trained.path).check("we went zzyzx").scores["abusive"])
    assert scores[1] > scores[0] + 0.2
    assert "model-labelled" in card(trained)
    with pytest.raises(InputError, match="labelled already"):
        train(data, tmp_path / "model", kind="linear", unlabelled=data)


def test_markup_in_the_rows_changes_nothing_that_is_learnt(parts):
    shape = "<p>@bob <b>{}</b> https://example.org</p>"
    wrapped = [replace(part, texts=[*map(shape.format, part.texts)]) for part in parts]
    plain, marked = (fit_model(*own, "trees", FEW_TREES).model for own in (parts, wrapped))
    assert Detector(marked).score(wrapped[1].texts).equals(Detector(plain).score(parts[1].texts))


def test_a_seed_may_come_from_numpy(data, tmp_path):
    plain, other = (
        train(data, tmp_path / name, kind="linear", augment=True, seed=seed)
        for name, seed in (("plain", 1), ("other", np.int32(1)))
    )
    assert card(plain) == card(other)


def test_a_share_is_tuned_on_the_scores_that_a_scan_gives(tmp_path):
    age = pl.Series(np.random.default_rng(0).integers(0, 100, 400))
    frame = rows(400).select("text", age=age, label=age < 30)
    table, model = save(frame, tmp_path / "data.csv"), tmp_path / "model"
    train(table, model, kind="trees", settings=FEW_TREES | {"columns": "age", "ngrams": False})
    tuned = tune(table, policy := tmp_path / "policy.toml", share=0.2, model=model)
    scan(table, tmp_path / "out.csv", detector=Detector(model, policy))
    assert pl.read_csv(tmp_path / "out.csv")["flagged"].sum() == tuned.overall.share.count <= 80
