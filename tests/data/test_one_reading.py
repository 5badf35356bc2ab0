"""Every command reads a table in the same way."""

import numpy as np
import polars as pl
import pytest
from commands import comity
from toy_rows import rows

from comity.analytics.posts import prepare
from comity.data import roles
from comity.data.copies import NO_WORDS, group_copies, have_copies
from comity.data.ids import accounts, identifiers
from comity.data.labelled import Labelled, read_labels
from comity.data.numbers import numbers_of
from comity.data.scheme import Scheme
from comity.data.splits import hold_out
from comity.evaluate import evaluate
from comity.train import train
from comity.train.augment import with_noise

BINARY = Scheme("binary", ("abusive",), positive=("1",), negative=("0",))
COMMENTS = pl.DataFrame(
    {
        "post_id": ["p1", "p1", "p2"],
        "comment_id": ["c1", "c2", "c3"],
        "author": ["@ana", "[deleted]", "None"],
        "text": ["you idiot", "thanks", "hello"],
    }
)


def test_comments_keep_their_own_ids_in_an_analysis_and_in_the_store(tmp_path):
    COMMENTS.write_csv(source := tmp_path / "comments.csv")
    data, output = tmp_path / "data", tmp_path / "items.csv"
    assert comity("review", "import", source, "--data", data)[0] == 0
    assert comity("review", "export", "--data", data, "-o", output)[0] == 0
    for frame in (prepare(COMMENTS).frame, pl.read_csv(output)):
        assert frame["post_id"].to_list() == ["c1", "c2", "c3"]
        assert frame["thread_id"].to_list() == ["p1", "p1", "p2"]
        assert frame["author"].is_null().to_list() == [False, True, True]
    assert "Erased 1 item" in comity("review", "erase", "--author", "ana", "--data", data)[2]


def test_target_is_a_label_to_training_and_to_a_corpus(tmp_path):
    frame = rows(60).select("text", target=pl.col("label").cast(int))
    frame.write_csv(source := tmp_path / "rows.csv")
    assert read_labels(frame, None, None, None, None).columns[0].column == "target"
    split = "corpus", "split", source, "-o", tmp_path / "parts", "--by", "unbalanced"
    assert comity(*split, "--ratio", "1")[0] == 0


def test_a_role_is_found_in_any_spelling_and_the_likeliest_wins():
    assert roles.AUTHOR.find(["User Name", "Author.ID"]) == "Author.ID"
    assert roles.TIME.find(["text"]) is None


def test_ids_and_who_is_nobody():
    cells = pl.Series(["17.0", " @ana", "[deleted]", "None", "", None, '{"id": 5}', "Nan"])
    assert identifiers(cells).to_list() == ["17", "@ana", None, None, None, None, "5", "Nan"]
    assert accounts(cells).to_list() == ["17", "ana", None, None, None, None, "5", "Nan"]


def test_handles_and_punctuation_make_no_new_text():
    groups = group_copies(["you idiot", "@bob you idiot", "you idiot!", "@bob ?", ""]).tolist()
    assert groups == [1, 1, 1, 2, NO_WORDS]
    assert have_copies(["You idiot!", "you"], ["@bob you idiot"]).tolist() == [True, False]


def test_such_copies_are_held_out_together():
    plain = rows(90)["text"].to_list()
    texts = [form.format(text) for form in ("{}", "@bob {}", "{}!") for text in plain]
    held = hold_out(Labelled(texts, np.zeros((270, 1), np.float32), BINARY)).reshape(3, 90)
    assert held.any() and (held == held[0]).all()


def test_numbers_stay_with_their_rows():
    frame = pl.DataFrame({"text": ["good morning", "stupid idiot"], "label": [0, 1], "n": [3, 4]})
    data = read_labels(frame, None, None, None, None, numeric=["n"]).labelled(BINARY)
    more = with_noise(data, seed=0).plus(Labelled(["new"], data.targets[:1], BINARY))
    found = numbers_of(more.only(np.arange(5) > 0).inputs, ["n"])[:, 0]
    assert found.tolist() == pytest.approx([4, 3, 4, np.nan], nan_ok=True)


def test_a_frame_trains_and_evaluates_as_its_file_does(tmp_path):
    (frame := rows(90)).write_csv(source := tmp_path / "rows.csv")
    folders = [
        train(data, tmp_path / name, kind="linear", name="rows").path
        for name, data in (("a", frame), ("b", source))
    ]
    first, second = ((folder / "manifest.json").read_text() for folder in folders)
    assert first == second
    assert evaluate(frame, folders[0]).macro_f1 == evaluate(source, folders[0]).macro_f1
