"""Fine-tuning, wrapping and adapting, on tiny random encoders."""

import json
import shutil

import huggingface_hub
import numpy as np
import pytest
import safetensors.numpy
import torch
from tiny_encoder import tiny_encoder
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from comity import Detector
from comity.cli.adapt import command
from comity.data.scheme import Scheme
from comity.errors import InputError
from comity.train.fitting import fit_model
from comity.train.neural.adapt import adapt
from comity.train.neural.ready import wrap
from train.test_neural import CALM, rows

DATA = rows(120)
TEXTS = ["we walked home", "the idiot was late again", "a park"]
QUICK = {"epochs": 1, "fewest_steps": 60, "rate": 0.005}
pytestmark = pytest.mark.usefixtures("short_training")


@pytest.fixture(autouse=True)
def asked(monkeypatch):
    """The names that the hub would have been asked for."""
    names = []

    def download(name, **options):
        names.append(name)
        raise OSError("The hub is out of reach")

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    return names


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return tiny_encoder(tmp_path_factory.mktemp("encoder"), DATA.texts, num_hidden_layers=2)


@pytest.fixture
def comments(tmp_path):
    path = tmp_path / "comments.txt"
    path.write_text("\n".join(" ".join(CALM[a:b]) for a in range(9) for b in range(a + 3, 13)))
    return path


def fit(start, data=DATA, **settings):
    return fit_model(data, data, "transformer", QUICK | settings, start=start and str(start))


def classifier(folder, labels, **config):
    """The folder, and the classifier's own logits for the texts."""
    head, names = "AutoModelForSequenceClassification", dict(enumerate(labels))
    tiny_encoder(folder, DATA.texts, head, id2label=names, initializer_range=0.3, **config)
    inputs = AutoTokenizer.from_pretrained(folder)(TEXTS, padding=True, return_tensors="pt")
    return folder, AutoModelForSequenceClassification.from_pretrained(folder)(**inputs).logits.data


@pytest.mark.parametrize("model_type", ["xlm-roberta", "distilbert"])
def test_other_encoders_learn_and_read_past_their_last_position(tmp_path, model_type):
    scorer = fit(tiny_encoder(tmp_path, DATA.texts, model_type=model_type)).model.scorer
    assert ((scorer(DATA.texts) > 0) == DATA.targets).mean() > 0.95
    calm = " ".join(CALM * 30)
    start, end, whole = scorer([calm, rude := "idiot " * 62, f"{calm} {rude}"])[:, 0]
    assert whole >= end != start


def test_a_ready_classifier_keeps_its_scores_under_our_names(tmp_path):
    labels = ["toxic", "obscene", "identity_hate", "spam"]
    start, logits = classifier(tmp_path / "in", labels, problem_type="multi_label_classification")
    model = wrap(start, tmp_path / "out", {"labels": {"junk": "spam"}})
    scores = Detector(model).score(TEXTS).select("abusive", "profanity", "hate", "junk")
    own = logits.sigmoid().numpy()
    np.testing.assert_allclose(scores.to_numpy(), np.minimum(own, own[:, :1]), atol=1e-4)


def test_a_classifiers_classes_add_up(tmp_path):
    start, logits = classifier(tmp_path, ["hate speech", "normal", "offensive"])
    own = logits.softmax(1).numpy()
    binary = torch.tensor(fit(start, wrap=True).model.scorer(TEXTS))
    np.testing.assert_allclose(binary.sigmoid()[:, 0], 1 - own[:, 1], atol=1e-4)
    data = rows(30, ("", "idiot", "kill"), Scheme("multi-class", ("ok", "rude", "hate"), "ok"))
    fitted = fit(start, data, wrap=True, labels={"rude": "offensive"})
    classes = torch.tensor(fitted.model.scorer(TEXTS)).softmax(1)
    np.testing.assert_allclose(classes, own[:, [1, 2, 0]], atol=1e-4)


def test_nameless_labels_are_never_guessed(tmp_path):
    start, _ = classifier(tmp_path, ["LABEL_0", "LABEL_1"])
    with pytest.raises(InputError, match="Cannot tell which of 'LABEL_0', 'LABEL_1'"):
        fit(start, wrap=True)
    with pytest.raises(InputError, match="has no label 'toxic'"):
        fit(start, wrap=True, labels={"abusive": "toxic"})


def test_what_cannot_be_used_is_refused(encoder, tmp_path, asked):
    for start, settings, message in [
        (None, {}, "give `start`"),
        (tmp_path / "missing", {}, "no such folder"),
        (tmp_path, {}, "no config.json"),
        ("general", {}, "finished Comity model"),
        (encoder, {"wrap": True}, "is no classifier"),
        (encoder, {"layers": 3}, "has 2 layers"),
        ("someone/encoder", {}, "out of reach"),
    ]:
        with pytest.raises(InputError, match=message):
            fit(start, **settings)
    assert asked == ["someone/encoder"]


def test_an_encoders_pickle_and_code_are_left_alone(encoder, tmp_path):
    pickled = shutil.copytree(encoder, tmp_path / "pickled")
    (pickled / "model.safetensors").rename(pickled / "pytorch_model.bin")
    with pytest.raises(InputError, match="no safetensors"):
        fit(pickled)
    custom = shutil.copytree(encoder, tmp_path / "custom")
    (custom / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (custom / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match="custom code"):
        fit(custom)
    assert not (tmp_path / "ran").exists()


def test_adapting_learns_the_texts_and_can_be_fine_tuned(encoder, comments, tmp_path):
    first = adapt(comments, encoder, tmp_path / "first", settings=QUICK | {"frozen": 1})
    assert first.after < 0.9 * first.before
    old, new = (
        safetensors.numpy.load_file(at / "model.safetensors") for at in (encoder, first.path)
    )
    changed = {name for name in old if not np.array_equal(old[name], new[name])}
    assert any("layer.1." in name for name in changed)
    assert not any("layer.0." in name or "embeddings" in name for name in changed)
    again = adapt(comments, first.path, tmp_path / "again", settings={"fewest_steps": 1})
    assert again.before == pytest.approx(first.after)
    scorer = fit(again.path, layers=1).model.scorer
    assert ((scorer(DATA.texts) > 0) == DATA.targets).mean() > 0.95


def test_the_command_gives_a_headless_encoder_a_head_repeatably(comments, tmp_path, capsys):
    start = tiny_encoder(tmp_path / "bare", DATA.texts, "AutoModel")
    for name in "ab":
        command(comments, str(start), tmp_path / name, settings=["fewest_steps=5"])
    printed = capsys.readouterr()
    assert "Perplexity" in printed.out and "no head" in printed.err
    assert len({(tmp_path / name / "model.safetensors").read_bytes() for name in "ab"}) == 1


def test_adapting_overwrites_nothing_and_needs_texts(encoder, comments, tmp_path):
    with pytest.raises(InputError, match="not empty"):
        adapt(comments, encoder, encoder)
    comments.write_text("same\n" * 50)
    with pytest.raises(InputError, match="too few distinct texts"):
        adapt(comments, encoder, tmp_path / "out")
    assert not (tmp_path / "out").exists()
