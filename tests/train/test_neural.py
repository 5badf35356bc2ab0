"""What is particular to char-cnn, word-cnn and bilstm. test_kinds.py holds the shared exam."""

import gzip
import random
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from comity.data.labelled import Labelled
from comity.data.scheme import Scheme
from comity.errors import InputError
from comity.models.folder import Files, write_folder
from comity.models.kinds.neural import NETWORK, UNKNOWN, WindowTokenizer
from comity.models.onnx import Session
from comity.train.fitting import fit_model
from comity.train.neural.classify import Tokenised
from comity.train.neural.export import exported
from comity.train.neural.loop import LoopSettings, batches, optimise, padded, repeatable
from comity.train.neural.networks import Classifier, Filters, Recurrent
from comity.train.neural.vectors import read_vectors
from comity.train.neural.vocabulary import split, tokenizer_of
from comity.train.settings import settings_of

CALM = "the bus was late again and we walked home past a quiet park".split()
BINARY = Scheme("binary", ("abusive",))
QUICK = {"epochs": 1, "fewest_steps": 80, "embedding": 16, "rate": 0.01}


def rows(count, words=("", "idiot"), scheme=BINARY):
    """Each row holds one of the `words`, which is its class."""
    rng, classes = random.Random(count), np.arange(count) % len(words)
    texts = [" ".join(rng.sample([*rng.sample(CALM, 4), words[at]], 5)) for at in classes]
    targets = np.eye(len(words), dtype=np.float32)[classes]
    return Labelled(texts, targets[:, -len(scheme.outputs) :], scheme)


def fit(kind, data=None, **changes):
    data = data or rows(120)
    return fit_model(data, data.only(np.zeros(len(data.texts), bool)), kind, QUICK | changes)


@pytest.fixture(scope="module")
def word_cnn():
    return fit("word-cnn", filters=8, window=16)


@pytest.mark.parametrize(
    "body",
    [
        lambda: Filters(8, (1, 2, 5), 4),
        lambda: Recurrent(8, "lstm", 4, 0, 0),
        lambda: Recurrent(8, "gru", 4, 6, 3),
    ],
)
def test_a_padded_batch_in_torch_equals_each_text_in_onnx(body):
    with repeatable(0, threads=1):
        network = Classifier(torch.randn(30, 8), body(), 3, 0.3).eval()
        windows = [torch.randint(1, 30, (length,)).tolist() for length in (1, 2, 9, 40)]
        together = network(*padded(windows)).detach().numpy()
    alone = Session(exported(network, int8=False))
    np.testing.assert_allclose([alone(ids) for ids in windows], together, atol=1e-5)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 200), st.integers(16, 40))
def test_windows_overlap_and_leave_out_nothing(length, size):
    words = [f"w{at}" for at in range(length)]
    (windows,) = WindowTokenizer(tokenizer_of(words, "word", False), size, False, [0], [0])(
        [" ".join(words)]
    )
    assert all(len(ids) <= size and ids[0] == ids[-1] == 0 for ids in windows)
    pairs = {pair for ids in windows for pair in pairwise(ids)}
    assert all((at + 2, at + 3) in pairs for at in range(length - 1))
    assert {token for ids in windows for token in ids[1:-1]} == set(range(2, length + 2))


def test_abuse_is_found_anywhere_in_a_long_text(word_cnn):
    calm = " ".join(CALM * 200)
    texts = [calm, f"idiot {calm}", f"{calm} idiot {calm}", f"{calm} idiot"]
    assert (word_cnn.model.scorer(texts)[:, 0] > 0).tolist() == [False, True, True, True]


def test_long_texts_teach_too():
    short = rows(60)
    texts = [f"{' '.join(CALM * 3)} {text}" for text in short.texts]
    fitted = fit("word-cnn", Labelled(texts, short.targets, BINARY), filters=8, window=16)
    calm, rude = fitted.model.scorer(["we walked home", "we walked idiot"])[:, 0]
    assert calm < 0 < rude


def test_the_normaliser_can_be_left_out(word_cnn):
    texts = ["we walked idiot", "we walked 1d10t", "-", "\ud800"]
    plain, disguised, *_ = word_cnn.model.scorer(texts)[:, 0]
    assert plain == disguised > 0
    plain, disguised, *odd = fit("word-cnn", filters=8, normalise=False).model.scorer(texts)[:, 0]
    assert plain > 0 > disguised and np.isfinite(odd).all()


def test_typed_words_keep_their_vowel_signs_and_unspaced_scripts_are_cut():
    found = list(split(["तुम मूर्ख हो!", "Don't, ТЫ", "ok你好"], "word", False))
    assert found == [["तुम", "मूर्ख", "हो", "!"], ["don't", ",", "ты"], ["ok", "你", "好"]]
    ids = tokenizer_of("a ж", "character", False).encode("A \nЖ?").ids
    assert ids == [2, 3, 4, UNKNOWN]


def test_every_option_of_bilstm_together_learns_from_ten_rows():
    options = {"cell": "gru", "convolution": 8, "capsules": 2, "autoencoder": 1, "focal": 2}
    data = rows(10)
    fitted = fit("bilstm", data, hidden=8, fewest_steps=50, **options)
    assert ((fitted.model.scorer(data.texts) > 0) == data.targets).all()


def test_unknown_labels_teach_nothing():
    data = rows(150, ("", "idiot", "kill"), Scheme("multi-label", ("insult", "threat")))
    data.targets[np.flatnonzero(data.targets[:, 1])[10:], 1] = np.nan
    found = fit("char-cnn", data, filters=16).model.scorer(["we idiot home", "we kill home"]) > 0
    assert found.tolist() == [[True, False], [False, True]]


def test_focal_loss_discounts_easy_rows():
    data = Tokenised(rows(2), WindowTokenizer(tokenizer_of(CALM, "word", True), 16, True))
    logits = torch.tensor([[0.0], [np.log(9)]], dtype=torch.float32)
    wanted = (0.5**2 * -np.log(0.5) + 0.1**2 * -np.log(0.9)) / 2
    assert float(data.loss(logits, [0, 1], focal=2)) == pytest.approx(wanted, rel=1e-4)


def test_training_stops_early_and_keeps_the_best_weights():
    network, seen, losses = torch.nn.Linear(1, 1), [], iter([3, 1, 2, 2, 0])

    def held_loss():
        seen.append(network.bias.item())
        return next(losses)

    plan = LoopSettings(fewest_steps=400)
    history = optimise(network, [1] * 8, lambda _: network.bias.sum(), plan, max, held_loss)
    assert (history.planned, history.taken, history.kept) == (400, 160, 80)
    assert network.bias.item() == seen[1] != seen[-1]


def test_batches_hold_each_row_once_and_few_long_ones():
    lengths = [5] * 2000 + [2000] * 100
    groups = batches(lengths, 64, 0)
    assert sorted(row for group in groups for row in group) == list(range(2100))
    assert max(sum(lengths[row] for row in group) for group in groups) < 13_000


def test_word_vectors_carry_over_to_words_that_training_never_saw(tmp_path):
    rng = np.random.default_rng(0)
    vectors = {word: rng.normal(size=12) for word in [*CALM, "idiot", "lovely"]}
    vectors["Moron"] = vectors["idiot"]
    lines = [f"{word} {' '.join(map(str, vector))} \n" for word, vector in vectors.items()]
    path = tmp_path / "words.vec.gz"
    path.write_bytes(gzip.compress(f"{len(lines)} 12\n{''.join(lines)}".encode()))
    fitted = fit("word-cnn", filters=8, vectors=str(path), freeze_vectors=True)
    seen, unseen = fitted.model.scorer(["we walked idiot", "we walked moron"])[:, 0]
    assert seen == unseen > 0


def test_glove_files_as_they_come(tmp_path):
    path = tmp_path / "glove.txt"
    path.write_bytes(b"\xef\xbb\xbfthe 1 2\r\nThe 3 4\r\n. . . 5 6\r\n\r\nrare 7 8\r\nbus 9 0\r\n")
    found = read_vectors(path, {"the", "bus"}, 0, True)
    assert {word: list(vector) for word, vector in found.items()} == {"the": [1, 2], "bus": [9, 0]}


@pytest.mark.parametrize(
    "content", [b"", b"the 1 2\nbus 1\n", b"the nan 1\n", b"\xba\x16O/\x0c \xff\x00", b"xyz 1 2\n"]
)
def test_a_file_without_useful_vectors_is_refused(tmp_path, content):
    (path := tmp_path / "vectors").write_bytes(content)
    with pytest.raises(InputError, match="give"):
        read_vectors(path, {"the", "bus"}, 10, True)


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        ("char-cnn", "widths", []),
        ("char-cnn", "filters", 10**9),
        ("char-cnn", "rate", 0),
        ("word-cnn", "dropout", 1),
        ("word-cnn", "freeze_vectors", True),
        ("word-cnn", "vectors", "vectors.missing"),
        ("bilstm", "hidden", 0),
        ("bilstm", "window", 2),
    ],
)
def test_a_bad_setting_is_named(kind, name, value):
    with pytest.raises(InputError, match=name):
        settings_of(kind, {name: value})


def test_scoring_needs_no_torch(word_cnn, tmp_path):
    assert NETWORK in word_cnn.contents
    write_folder(tmp_path / "model", Files(word_cnn.model.manifest, word_cnn.contents), "")
    script = (
        "import sys; sys.modules.update(torch=None, transformers=None, onnx=None); "
        "from comity import Detector; assert Detector(sys.argv[1]).check('we idiot').flagged"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "model"], check=True)
