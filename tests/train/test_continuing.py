import random

import polars as pl
import pytest
from commands import comity

from comity import Detector
from comity.errors import ComityError
from comity.evaluate import evaluate
from comity.report.terms import terms_of
from comity.train import train

OPENINGS = ["well", "honestly", "today", "I think", "they say", "look", "so", "maybe", "right"]
SUBJECTS = ["the match", "this map", "our team", "that song", "the update", "my garden", "lunch"]
ENDINGS = ["was fine", "starts at noon", "needs more work", "looks new", "is over", "went well"]
ELSEWHERE = ["you are a worthless idiot", "I will kill you", "तू एक नंबर का हरामी है", "ćuti, budalo"]
pytestmark = pytest.mark.usefixtures("short_training")


def sentences(count, seed, word=None):
    rng = random.Random(seed)
    for _ in range(count):
        parts = [rng.choice(each) for each in (OPENINGS, SUBJECTS, ENDINGS)]
        if word:
            parts.insert(rng.randint(0, 3), word)
        yield " ".join(parts)


def write(path, rows, columns=("text", "label")):
    pl.DataFrame(rows, schema=list(columns), orient="row").write_csv(path)
    return path


@pytest.fixture(scope="module")
def adapted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapted")
    rows = [(text, 0) for text in (*sentences(200, 0), *sentences(20, 1, "fucking"))]
    rows += [(text, 1) for text in sentences(15, 2, "zorblat")]
    rows += [("Immigrants should not be allowed to vote here", 0)]
    notes = []
    train(write(folder / "d.csv", rows), folder / "model", start="general", notify=notes.append)
    return folder, notes


def test_it_learns_a_new_slur_and_shows_it(adapted):
    results = list(Detector(adapted[0] / "model").check_many(sentences(20, 7, "zorblat")))
    assert all(result.flagged for result in results)
    assert {span.text for result in results for span in result.spans} == {"zorblat"}


def test_it_learns_what_a_community_allows(adapted):
    texts = list(sentences(20, 8, "fucking"))
    assert Detector().score(texts)["flagged"].mean() > 0.8
    assert Detector(adapted[0] / "model").score(texts)["flagged"].mean() < 0.2


def test_it_keeps_the_rest(adapted):
    old, new = (Detector(model).score(ELSEWHERE) for model in ("general", adapted[0] / "model"))
    assert new["flagged"].all()
    assert (old["abusive"] - new["abusive"]).abs().max() < 0.1
    assert old["language"].equals(new["language"])


def test_one_decision_corrects_a_text_that_the_second_reader_judged(adapted):
    decided = "Immigrants should not be allowed to vote here"
    detector = Detector(adapted[0] / "model")
    assert Detector().check(decided).flagged
    assert not detector.check(decided).flagged
    assert detector.check("Muslims are a disease on this country").flagged


def test_a_text_scores_the_same_alone_and_in_a_batch(adapted):
    detector = Detector(adapted[0] / "model")
    texts = ["", "zorblat", " ".join(sentences(30, 3)) + " zorblat", *sentences(5, 4), "", "ok"]
    alone = [detector.check(text).scores["abusive"] for text in texts]
    assert detector.score(texts)["abusive"].to_list() == pytest.approx(alone, abs=1e-5)


def test_the_card_compares_old_and_new_and_keeps_the_terms(adapted):
    card = (adapted[0] / "model" / "README.md").read_text()
    assert adapted[1][-1] in card
    assert "| old " in card
    assert "non-commercial" in card
    assert evaluate(adapted[0] / "d.csv", adapted[0] / "model").accuracy == 1


def test_false_alarms_alone_are_enough_and_an_adapted_model_adapts_again(adapted, tmp_path):
    rows = [("you absolute idiot", 0, None), ("that boss is a bastard", 0, 0)]
    data = write(tmp_path / "more.csv", rows, ("text", "abusive", "insult"))
    train(data, tmp_path / "again", start=adapted[0] / "model")
    texts = [rows[0][0], rows[1][0], "so lunch zorblat is over"]
    assert Detector(tmp_path / "again").score(texts)["flagged"].to_list() == [False, False, True]


def test_other_classes_get_a_new_model_from_the_old_network(tmp_path):
    words = {"none": None, "rude": "idiot", "spam": "discount"}
    rows = [(text, name) for name, word in words.items() for text in sentences(30, 5, word)]
    trained = train(write(tmp_path / "d.csv", rows), tmp_path / "model", start="general")
    assert trained.manifest.outputs == list(words)
    assert trained.held_out.accuracy > 0.9
    assert "non-commercial" in terms_of(trained)

    write(tmp_path / "e.csv", [(text, 1) for text in sentences(9, 6, "zorblat")])
    train(tmp_path / "e.csv", tmp_path / "again", start=tmp_path / "model")
    assert Detector(tmp_path / "again").check("so lunch zorblat is over").flagged


def test_a_setting_trains_the_network_and_keeps_the_encoder_and_the_labels(tmp_path):
    rows = [(text, 1) for text in sentences(30, 5)]
    rows += [(text, 0) for text in sentences(30, 6, "zorblat")]
    data, notes = write(tmp_path / "d.csv", rows), []
    train(
        data, tmp_path / "first", start="general", positive="0", augment=True, notify=notes.append
    )
    assert any("by a correction" in note for note in notes)
    trained = train(data, tmp_path / "second", start=tmp_path / "first", settings={"epochs": 2})
    assert "non-commercial" in terms_of(trained)
    assert "with a compact model of these rows" in (trained.path / "README.md").read_text()
    old = Detector().model.manifest
    assert (trained.manifest.labels, trained.manifest.routings) == (old.labels, old.routings)
    texts = ["so lunch zorblat is over", "so lunch is over"]
    for model in ("first", "second"):
        assert Detector(tmp_path / model).score(texts)["flagged"].to_list() == [True, False]


def test_an_ensemble_has_the_terms_of_its_members(tmp_path):
    rows = [(text, row % 2) for row, text in enumerate(sentences(20, 5))]
    members = ["linear", {"kind": "compact", "from": "general"}]
    data = write(tmp_path / "d.csv", rows)
    trained = train(data, tmp_path / "model", kind="ensemble", settings={"members": members})
    assert "non-commercial" in terms_of(trained)


def test_the_command_names_the_folder_and_gives_each_figure_once(tmp_path):
    rows = [(text, 0) for text in sentences(60, 5)]
    rows += [(text, 1) for text in sentences(30, 6, "zorblat")]
    data = write(tmp_path / "labelled.csv", rows)
    base = train(data, tmp_path / "small", kind="linear").path
    status, output, notes = comity("train", data, "--from", base, "-o", tmp_path / "adapted")
    assert status == 0 and "Adapting small to" in notes
    assert "| old " in output and (output + notes).count("Macro-F1") == 1
    assert "correction" in comity("train", "--help")[1]


def test_validation_rows_that_were_learnt_are_reported(tmp_path):
    data = write(tmp_path / "d.csv", [("you idiot", 0), ("zorblat", 1), ("", 1)])
    notes = train(data, tmp_path / "model", start="general", val=data).notes
    assert "1 row with an empty text" in notes[0]
    assert "Overlap: 2 held-out rows" in notes[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"unlabelled": "more.csv"}, "drop `unlabelled`"),
        ({"settings": {"epoch": 2}}, "no setting 'epoch'"),
        ({"start": "genral"}, "not a model folder.*`kind='transformer'`"),
        ({"kind": "linear"}, "cannot start from another"),
    ],
)
def test_what_cannot_be_gone_on_from_is_refused(adapted, tmp_path, options, message):
    with pytest.raises(ComityError, match=message):
        train(adapted[0] / "d.csv", tmp_path / "m", **{"start": "general"} | options)
