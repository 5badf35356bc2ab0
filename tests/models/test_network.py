import numpy as np
import pytest
import torch

from comity.models.features import LONG_TEXT, STRIDE, WINDOW, cut_windows, featurise
from comity.models.network import LONGEST_EXIT, NO_EARLY_EXIT, WIDTH, forward
from comity.text.normalise import normalise
from comity.train.compact.grams import DROPOUT, Table
from comity.train.compact.network import Network

TEXTS = ["you idiot", "one", "यह फ़िल्म अच्छी है!", "Добар дан свима", "a longer one, " * 30]
TEXTS += [" ".join(f"w{size}x{at}" for at in range(size)) for size in (*range(1, 48, 3), 5, 5, 2)]


@pytest.mark.parametrize("early", [False, True])
def test_the_kernels_compute_what_torch_does(early):
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    network = Network(outputs=3, languages=4, dropout=0).eval()
    tables = Table(500, WIDTH, 0, 0), Table(900, 1, 0, 0)
    for table in tables:
        table.values[:] = rng.integers(-127, 128, table.values.shape) / 100
        table.values[0] = 1.27  # So that int8 holds every value exactly.
    weights = network.export(*tables)
    if early:
        weights = weights._replace(exit_cuts=-NO_EARLY_EXIT)

    words = normalise(TEXTS)
    features, windows = featurise(words), cut_windows(words)
    sums = np.hstack([table.look_up((features.hashes, features.bounds)) for table in tables])
    places = windows.starts + np.minimum(np.arange(WINDOW)[:, None], windows.sizes - 1)
    vectors = torch.from_numpy(sums[features.ids[places]] * (1 - DROPOUT))
    with torch.no_grad():
        full, quick, languages, evidence = network(vectors, torch.from_numpy(windows.sizes).long())

    reading = forward(weights, features, windows, explain=True)
    exited = early & (windows.sizes <= LONGEST_EXIT)[:, None]
    assert reading.logits == pytest.approx(np.where(exited, quick, full), abs=2e-3)
    votes = np.add.reduceat(languages.numpy(), windows.firsts[:-1])
    assert reading.languages.tolist() == votes.argmax(axis=1).tolist()
    for window, size in enumerate([] if early else windows.sizes):
        expected = evidence[:size, window].numpy()
        assert reading.evidence[window, :size] == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("length", [0, 1, WINDOW, WINDOW + 1, 2 * WINDOW, 1000])
def test_windows_overlap_and_cover_every_word(length):
    windows = cut_windows(normalise(["word " * length]))
    assert windows.starts[0] == 0
    assert windows.starts[-1] + windows.sizes[-1] == length
    assert (np.diff(windows.starts) <= STRIDE).all()


def test_a_long_text_gets_a_close_up_of_each_sentence():
    words = normalise(["Short one. Two.", "A calm one. " * 7 + "word " * 28, "a. " * 999])
    windows = cut_windows(words, LONG_TEXT)
    assert np.diff(windows.firsts)[0] == 1
    own = slice(windows.firsts[1], windows.firsts[2])
    assert windows.sizes[own][windows.close_ups[own]].tolist() == [4] * 7 + [5] * 9
