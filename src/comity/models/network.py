"""The compact network's forward pass. `comity.train.compact.network` is its twin in Torch."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from comity.arrays import CACHE_LINE, Codes, Floats, Ints
from comity.kernels import inline, kernel
from comity.models.features import WINDOW, Features, Windows
from comity.models.simd import HAS_AVX512, LANES, load, prefetch, spread, store, total

WIDTH = LANES  # Of an n-gram's vector. A word has one more value, from the linear path.
HIDDEN = LANES  # Of the GRU, in each direction.
GATES = 3 * HIDDEN
POOLED = 4 * HIDDEN + WIDTH + 1
EMPTY_LOGIT = -20.0
LONGEST_EXIT = 24  # In a longer window, calm words could hide an insult from the early exit.
NO_EARLY_EXIT = np.full(2, -1e30, np.float32)
_AHEAD = 128  # The tables are too large for the cache, so rows are asked for this many early.
_TURNS = 32  # Windows whose words are projected together: the cache holds one matrix at a time.
# In one long sum each product waits for the last. So a few are summed apart, if registers allow.
_TERMS = 4 if HAS_AVX512 else 1

Gates = tuple[Any, Any, Any]  # The GRU's reset, keep and new, each as lanes.


class Weights(NamedTuple):
    """A matrix's last row, or a head's last column, is its bias."""

    vectors: NDArray[np.int8]  # (rows, WIDTH)
    linear: NDArray[np.int8]  # (more rows,)
    scales: Floats  # (WIDTH + 1,): what one step of those two tables is worth
    inputs: Floats  # (2, WIDTH + 2, GATES), forward and backward
    recurrent: Floats  # (2, HIDDEN + 1, GATES)
    head: Floats  # (outputs, POOLED + 1)
    exit_head: Floats  # (outputs, WIDTH + 2): the same outputs, from the sum of the words alone
    exit_cuts: Floats  # (2,): a short window with the first and last of those under these exits
    language_head: Floats  # (languages, WIDTH + 2)
    span_head: Floats  # (1, 2 * HIDDEN + WIDTH + 2)


class Outputs(NamedTuple):
    logits: Floats  # (windows, outputs)
    languages: Ints  # (texts,)
    evidence: Floats  # (windows, WINDOW), a logit for each word; no rows unless asked for


def forward(weights: Weights, features: Features, windows: Windows, explain: bool) -> Outputs:
    vectors = _read_words(features.hashes, features.bounds, *weights[:3])
    read = vectors, features.ids, windows.starts, windows.sizes
    logits, languages, unsure = _glance(*read, windows.firsts, *weights[6:9])
    evidence = _read_windows(*read, unsure, logits, explain, *weights[3:6], weights.span_head)
    return Outputs(logits, languages, evidence)


def languages_of(weights: Weights, features: Features, windows: Windows) -> Ints:
    """The languages that `forward` gives, which need no GRU."""
    vectors = _read_words(features.hashes, features.bounds, *weights[:3])
    return _glance(vectors, features.ids, *windows[:3], *weights[6:9])[1]


@inline
def _times(value: np.float32, matrix: Floats, at: int) -> Gates:
    each = spread(value)
    reset, keep, new = _gates(matrix, at)
    return each * reset, each * keep, each * new


@inline
def _gates(array: Floats, at: int) -> Gates:
    return load(array, at), load(array, at + HIDDEN), load(array, at + 2 * HIDDEN)


@inline
def _plus(left: Gates, right: Gates) -> Gates:
    return left[0] + right[0], left[1] + right[1], left[2] + right[2]


@inline
def _affine(vector: Floats, at: int, size: int, matrix: Floats, way: int, zero: bool) -> Gates:
    """The three gates of `vector[at:at + size] @ matrix[way]`, with its bias.

    A vector that is known to be `zero` is not multiplied.
    """
    top = way * (size + 1) * GATES
    gates = _gates(matrix, top + size * GATES)
    if zero:
        return gates
    for first in range(0, size - size % _TERMS, _TERMS):
        part = _times(vector[np.uint64(at + first)], matrix, top + first * GATES)
        for more in range(1, _TERMS):
            index = first + more
            part = _plus(part, _times(vector[np.uint64(at + index)], matrix, top + index * GATES))
        gates = _plus(gates, part)
    for index in range(size - size % _TERMS, size):
        gates = _plus(gates, _times(vector[np.uint64(at + index)], matrix, top + index * GATES))
    return gates


@inline
def _tanh(x: Any) -> Any:
    """Lambert's continued fraction, within 1e-4 of tanh."""
    x = min(max(x, spread(-4.97)), spread(4.97))
    square = x * x
    above = spread(135135) + square * (spread(17325) + square * (spread(378) + square))
    below = spread(135135) + square * (
        spread(62370) + square * (spread(3150) + square * spread(28))
    )
    return x * above / below


@inline
def _sigmoid(x: Any) -> Any:
    return spread(0.5) + spread(0.5) * _tanh(spread(0.5) * x)


@inline
def _head(weights: Floats, row: int, values: Floats, blocks: int) -> np.float32:
    """One row of a head on `values`: some blocks of lanes, the linear path, and the bias."""
    width = blocks * LANES
    products = spread(0)
    for at in range(0, width, LANES):
        products = products + load(weights, row * (width + 2) + at) * load(values, at)
    logit: np.float32 = (
        total(products) + weights[row, width] * values[width] + weights[row, width + 1]
    )
    return logit


@inline
def _row(hashed: np.uint32, rows: int) -> np.int64:
    return np.int64(hashed) * rows >> 32


@inline
def _ask_for(hashed: np.uint32, table: NDArray[np.int8], linear: NDArray[np.int8]) -> None:
    prefetch(table, _row(hashed, len(table)) * WIDTH)
    prefetch(linear, _row(hashed, len(linear)))


@kernel
def _read_words(
    hashes: Codes,
    bounds: Ints,
    table: NDArray[np.int8],
    linear: NDArray[np.int8],
    scales: Floats,
) -> Floats:
    """The vectors of the distinct words, end to end."""
    count = len(bounds) - 1
    vectors = np.empty(count * (WIDTH + 1), np.float32)
    for hashed in hashes[:_AHEAD]:
        _ask_for(hashed, table, linear)
    for word in range(count):
        wide, narrow = spread(0), 0
        for at in range(bounds[word], bounds[word + 1]):
            _ask_for(hashes[np.uint64(min(at + _AHEAD, len(hashes) - 1))], table, linear)
            hashed = hashes[np.uint64(at)]
            wide = wide + load(table, _row(hashed, len(table)) * WIDTH)
            narrow += linear[np.uint64(_row(hashed, len(linear)))]
        share = 1 / np.sqrt(bounds[word + 1] - bounds[word])
        store(vectors, word * (WIDTH + 1), wide * spread(share) * load(scales, 0))
        vectors[word * (WIDTH + 1) + WIDTH] = narrow * share * scales[WIDTH]
    return vectors


@inline
def _sum_words(vectors: Floats, words: Ints, whole: Floats) -> None:
    wide, narrow = spread(0), 0.0
    for word in words:
        at = word * (WIDTH + 1)
        wide, narrow = wide + load(vectors, at), narrow + vectors[np.uint64(at + WIDTH)]
    store(whole, 0, wide * spread(1 / np.sqrt(len(words))))
    whole[WIDTH] = narrow / np.sqrt(len(words))


@inline
def _project(vectors: Floats, word: int, inputs: Floats, gates: Floats, place: int) -> None:
    """What a word adds to the GRU's gates in each direction."""
    for way in range(2):
        reset, keep, new = _affine(vectors, word * (WIDTH + 1), WIDTH + 1, inputs, way, False)
        at = (2 * place + way) * GATES
        store(gates, at, reset)
        store(gates, at + HIDDEN, keep)
        store(gates, at + 2 * HIDDEN, new)


@inline
def _recur(gates: Floats, places: Ints, size: int, recurrent: Floats, states: Floats) -> None:
    """Run both directions. After `step + 1` words, `way` is in block `2 * (step + 1) + way`."""
    for step in range(size):
        for way in range(2):
            at = (2 * places[np.uint64(size - 1 - step if way else step)] + way) * GATES
            given = _gates(gates, at)
            before = (2 * step + way) * HIDDEN
            reset, keep, new = _affine(states, before, HIDDEN, recurrent, way, step == 0)
            new = _tanh(given[2] + _sigmoid(given[0] + reset) * new)
            state = new + _sigmoid(given[1] + keep) * (load(states, before) - new)
            store(states, before + 2 * HIDDEN, state)


@inline
def _pool(states: Floats, size: int, pooled: Floats) -> None:
    """Each direction's peak, then each one's mean."""
    for way in range(2):
        peak, summed = spread(-1), spread(0)
        for step in range(1, size + 1):
            state = load(states, (2 * step + way) * HIDDEN)
            peak, summed = max(peak, state), summed + state
        store(pooled, way * HIDDEN, peak)
        store(pooled, (2 + way) * HIDDEN, summed * spread(1 / size))


@kernel
def _glance(
    vectors: Floats,
    ids: Ints,
    starts: Ints,
    sizes: Ints,
    firsts: Ints,
    exit_head: Floats,
    exit_cuts: Floats,
    language_head: Floats,
) -> tuple[Floats, Ints, Ints]:
    """The logits of the windows that exit early, each text's language, and the other windows."""
    logits = np.full((len(starts), len(exit_head)), EMPTY_LOGIT, np.float32)
    languages, unsure = np.zeros(len(firsts) - 1, np.int32), np.empty(len(starts), np.int32)
    whole, mean = np.empty(WIDTH + 1, np.float32), np.empty(WIDTH + 1, np.float32)
    count = 0
    for text in range(len(firsts) - 1):
        if sizes[firsts[text]] == 0:
            continue
        wide, narrow = spread(0), 0.0
        for window in range(firsts[text], firsts[text + 1]):
            start, size = starts[window], sizes[window]
            _sum_words(vectors, ids[start : start + size], whole)
            wide, narrow = wide + load(whole, 0), narrow + whole[WIDTH]
            if (
                size <= LONGEST_EXIT
                and _head(exit_head, 0, whole, 1) < exit_cuts[0]
                and _head(exit_head, len(exit_head) - 1, whole, 1) < exit_cuts[1]
            ):
                for output in range(len(exit_head)):
                    logits[window, output] = _head(exit_head, output, whole, 1)
            else:
                unsure[count], count = window, count + 1
        share = 1 / (firsts[text + 1] - firsts[text])
        store(mean, 0, wide * spread(share))
        mean[WIDTH] = narrow * share
        languages[text] = _likeliest(language_head, mean)
    return logits, languages, unsure[:count]


@inline
def _likeliest(head: Floats, values: Floats) -> int:
    best, highest = 0, _head(head, 0, values, 1)
    for row in range(1, len(head)):
        logit = _head(head, row, values, 1)
        best, highest = row if logit > highest else best, max(logit, highest)
    return best


@kernel
def _read_windows(
    vectors: Floats,
    ids: Ints,
    starts: Ints,
    sizes: Ints,
    unsure: Ints,
    logits: Floats,
    explain: bool,
    inputs: Floats,
    recurrent: Floats,
    head: Floats,
    span_head: Floats,
) -> Floats:
    evidence = np.full((len(starts) if explain else 0, WINDOW), EMPTY_LOGIT, np.float32)
    states = np.zeros(2 * (WINDOW + 1) * HIDDEN, np.float32)
    pooled, context = np.empty(POOLED, np.float32), np.empty(2 * HIDDEN + WIDTH + 1, np.float32)
    projected = np.full(len(vectors) // (WIDTH + 1), -1, np.int32)  # Each word's place in `gates`.
    gates, places = np.empty(len(projected) * 2 * GATES, np.float32), np.empty(WINDOW, np.int32)
    used = 0
    for turn, window in enumerate(unsure):
        for coming in unsure[turn : turn + _TURNS if turn % _TURNS == 0 else turn]:
            for word in ids[starts[coming] : starts[coming] + sizes[coming]]:
                if projected[word] < 0:
                    _project(vectors, word, inputs, gates, used)
                    projected[word], used = used, used + 1
        start, size = starts[window], sizes[window]
        for step in range(size):
            places[step] = projected[ids[start + step]]
            for at in range(0, 2 * GATES, CACHE_LINE // 4):
                prefetch(gates, places[step] * 2 * GATES + at)
        _sum_words(vectors, ids[start : start + size], pooled[4 * HIDDEN :])
        _recur(gates, places, size, recurrent, states)
        _pool(states, size, pooled)
        for output in range(len(head)):
            logits[window, output] = _head(head, output, pooled, 5)
        for step in range(size if explain else 0):
            at = ids[start + step] * (WIDTH + 1)
            store(context, 0, load(states, 2 * (step + 1) * HIDDEN))
            store(context, HIDDEN, load(states, (2 * (size - step) + 1) * HIDDEN))
            store(context, 2 * HIDDEN, load(vectors, at))
            context[-1] = vectors[at + WIDTH]
            evidence[window, step] = _head(span_head, 0, context, 3)
    return evidence
