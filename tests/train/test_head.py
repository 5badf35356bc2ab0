"""A correction's head, on a model whose encoder knows which made-up words mean the same."""

import random
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import toy_rows
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer, models, pre_tokenizers

from comity import Detector
from comity.errors import ComityError
from comity.evaluate.labelled import read_labelled
from comity.evaluate.measure import measure
from comity.models.encoders import PassageEncoder
from comity.models.folder import ENCODER, TOKENIZER, WEIGHTS, Files, Folder, write_folder
from comity.text.normalise import normalise
from comity.train import train
from comity.train.correction.reading import only_rows, read_rows

CALM = "the match was long today and we all went home with some friends after dinner".split()
rng = random.Random(0)
WORDS = ["".join(rng.choices("bdfgklmnprstvz", k=7)) for _ in range(400)]
RUDE, KIND = WORDS[:200], WORDS[200:]
HINDI = ["तू एक नंबर का हरामी है", "आज मौसम बहुत अच्छा है"]


def comments(words):
    return [" ".join([*random.Random(word).sample(CALM, 7), word]) for word in words]


def decided(rows):
    """No made-up word comes twice, so its letters teach nothing."""
    texts = comments(RUDE[rows] + KIND[rows])
    return pl.DataFrame({"text": texts, "label": np.arange(len(texts)) < len(texts) // 2})


def encoder_files(outputs):
    pieces = ["<s>", "<pad>", "</s>", "<unk>", *CALM, *WORDS]
    ids = {piece: at for at, piece in enumerate(pieces)}
    tokenizer = Tokenizer(models.WordLevel(ids, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    states = np.random.default_rng(0).normal(1, 0.3, (len(pieces), 8))
    states[:, 0] += 3 * np.isin(pieces, RUDE)
    tables = {"logits": np.full((len(pieces), outputs + 1), -3), "states": states}
    graph = helper.make_graph(
        [helper.make_node("Gather", [f"{name}.table", "ids"], [name]) for name in tables],
        "encoder",
        [helper.make_tensor_value_info("ids", TensorProto.INT64, [None, None])],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in tables],
        [numpy_helper.from_array(v.astype("f4"), f"{k}.table") for k, v in tables.items()],
    )
    network = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    return {ENCODER: network.SerializeToString(), TOKENIZER: tokenizer.to_str().encode()}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home, bundled = tmp_path_factory.mktemp("head"), Folder("open")
    contents = {WEIGHTS: bundled.read(WEIGHTS), **encoder_files(len(bundled.manifest.outputs))}
    write_folder(home / "base", Files(replace(bundled.manifest, word_tables={}), contents), "")
    train(decided(slice(100)), home / "model", start=home / "base")
    return home


def accuracy(model, **options):
    unseen = decided(slice(100, None))
    return (Detector(model, **options).score(unseen["text"])["flagged"] == unseen["label"]).mean()


def test_it_learns_what_words_mean(home):
    assert accuracy(home / "base") < 0.6
    assert accuracy(home / "model") > 0.9
    assert "the encoder's sense" in (home / "model/README.md").read_text()


@pytest.mark.parametrize("val", [None, decided(slice(100, None))])
def test_the_encoder_reads_each_row_once_and_a_few_at_a_time(home, tmp_path, monkeypatch, val):
    counts, read = [], PassageEncoder.read

    def counting(self, texts, *rest):
        counts.append(len(texts))
        return read(self, texts, *rest)

    monkeypatch.setattr(PassageEncoder, "read", counting)
    monkeypatch.setattr("comity.train.correction.reading._STEP_SECONDS", 0.02)
    trained = train(decided(slice(100)), tmp_path, start=home / "base", val=val)
    assert sum(counts) == (200 if val is None else 400) and max(counts) < 50
    texts = decided(slice(None))["text"]
    stepwise, at_once = (Detector(each).score(texts) for each in (tmp_path, home / "model"))
    assert stepwise["abusive"].to_list() == pytest.approx(at_once["abusive"].to_list(), abs=0.01)
    if val is not None:
        again = measure(Detector(tmp_path), read_labelled(val))
        assert (trained.held_out.confusion, trained.held_out.auc) == (again.confusion, again.auc)


def test_a_part_of_a_reading_is_the_reading_of_that_part(home, monkeypatch):
    monkeypatch.setattr("comity.train.correction.reading._STEP_SECONDS", 0.02)
    texts = [f"@ana **{n}** " + "What a day. " * (n % 30) for n in range(60)]
    data = read_labelled(pl.DataFrame({"text": texts, "label": [0, 1] * 30}))
    model, rows = Detector(home / "base").model.with_states(), np.arange(60) % 7 < 2
    part, texts = only_rows(read_rows(model, data), data, rows), data.only(rows).texts
    alone = model.predict(texts, normalise(texts))
    for name in ("words", "features", "windows", "languages", "window_languages"):
        np.testing.assert_equal(getattr(part, name), getattr(alone, name))
    for name in ("logits", "window_logits", "states"):
        assert getattr(part, name) == pytest.approx(getattr(alone, name), abs=1e-4)
    np.testing.assert_equal(read_rows(model, data).words, normalise(data.texts))


def test_other_labels_and_languages_stay(home):
    old, new = (Detector(home / name) for name in ("base", "model"))
    assert new.labels == old.labels
    assert new.score(["", *HINDI]).equals(old.score(["", *HINDI]))


def test_a_text_unlike_the_rows_keeps_its_score(home):
    old, new = (Detector(home / name) for name in ("base", "model"))
    texts = ["nobody expects rain before Tuesday", "we all know the fucking idiot was a bastard"]
    before, after = (each.score(texts)["abusive"] for each in (old, new))
    assert after[0] == pytest.approx(before[0], abs=0.01)
    assert after[1] >= before[1] - 0.01


def test_a_fast_effort_does_without_states(home):
    scores = Detector(home / "model", effort="fast").score(decided(slice(100, None))["text"])
    assert 0.25 < scores["abusive"].median() < 0.75


def test_a_text_scores_the_same_alone_and_in_a_batch(home):
    detector, rude = Detector(home / "model"), comments(RUDE[150:153])
    texts = ["", *rude, ". ".join(comments(KIND[:30])), rude[0], "@you", *HINDI]
    alone = [detector.check(text) for text in texts]
    scores = detector.score(texts)["abusive"].to_list()
    assert scores == pytest.approx([each.scores["abusive"] for each in alone], abs=1e-5)
    assert all(each.spans for each in alone if each.flagged)


def test_a_later_decision_outweighs_the_head_and_keeps_it(home, tmp_path):
    text = comments(RUDE[150:151])[0]
    train(pl.DataFrame({"text": [text], "label": [0]}), tmp_path, start=home / "model")
    assert Detector(home / "model").check(text).flagged
    assert not Detector(tmp_path).check(text).flagged
    assert accuracy(tmp_path) > 0.85


def test_a_model_that_is_right_already_gets_no_head(tmp_path):
    options = {"label_column": "label"}
    train(toy_rows.rows(270), tmp_path / "base", kind="linear", **options)
    train(toy_rows.rows(90, seed=1), tmp_path / "model", start=tmp_path / "base", **options)
    assert "It has no head" in (tmp_path / "model/README.md").read_text()


def test_a_model_without_states_learns_as_much_as_a_new_one(tmp_path):
    def rows(count):
        sides = [rng.choice([RUDE, KIND]) for _ in range(count)]
        texts = [" ".join(rng.sample(side, 2) + rng.sample(CALM, 5)) for side in sides]
        return pl.DataFrame({"text": texts, "label": [side is RUDE for side in sides]})

    toy = pl.DataFrame({"text": comments(WORDS[:40]), "label": [0, 1] * 20})
    train(toy, tmp_path / "base", kind="linear")
    taught, unseen = rows(300), rows(200)
    results = [
        train(taught, tmp_path / name, val=unseen, **options).held_out.auc
        for name, options in [("a", {"start": tmp_path / "base"}), ("b", {"kind": "linear"})]
    ]
    assert results[0] > max(results[1] - 0.02, 0.85)
    assert "with a linear model of these rows." in (tmp_path / "a/README.md").read_text()


def test_an_embedding_learns_classes_from_the_states(home, tmp_path):
    train(decided(slice(100)), tmp_path / "a", kind="embedding", start=home / "base")
    assert accuracy(tmp_path / "a") > 0.9
    assert not Detector(tmp_path / "a").check("").flagged
    with pytest.raises(ComityError, match="has no encoder that gives its states"):
        train(decided(slice(100)), tmp_path / "b", kind="embedding", start=tmp_path / "a")
