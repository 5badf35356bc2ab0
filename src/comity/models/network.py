"""The compact network's forward pass. `comity.train.compact.network` is its twin in Torch."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from comity.arrays import CACHE_LINE, Codes, Floats, Ints
from comity.kernels import inline, kernel
from comity.models.features import WINDOW, Features, Windows
from comity.models.simd import HAS_AVX512, LANES, load, prefetch, splat, store, total

WIDTH = LANES  # Of an n-gram's vector. A word has one more value, from the linear path.
HIDDEN = LANES  # Of the GRU, in each direction.
GATES = 3 * HIDDEN
_RESET, _KEEP, _NEW = range(0, GATES, HIDDEN)
POOLED = 4 * HIDDEN + WIDTH + 1
EMPTY_LOGIT = -20.0
LONGEST_EXIT = 24  # In a longer window, calm words could hide an insult from the early exit.
NO_EARLY_EXIT = np.full(2, -1e30, np.float32)
_AHEAD = 128  # The tables are too large for the cache, so rows are asked for this many early.
_GROUP = 16  # Windows that the GRU reads in step, so that none waits for its own last result.
_ROWS = np.arange(_GROUP, dtype=np.int32)
_TILE = 4 if HAS_AVX512 else 2  # As many vectors as have room in the registers for one gate each.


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


class Glance(NamedTuple):
    """What the sums of the windows' words say, before the GRU reads any."""

    vectors: Floats  # Of the distinct words.
    sums: Floats  # For each window.
    logits: Floats  # Filled in for the windows that exit early.
    unsure: Ints  # The other windows.
    languages: Ints


def forward(weights: Weights, features: Features, windows: Windows, explain: bool) -> Outputs:
    vectors, sums, logits, unsure, languages = glance(weights, features, windows)
    read = vectors, features.ids, windows.starts, windows.sizes, sums, unsure
    gru = weights.inputs, weights.recurrent, weights.head, weights.span_head
    return Outputs(logits, languages, _read_windows(*read, logits, explain, *gru))


def glance(weights: Weights, features: Features, windows: Windows) -> Glance:
    tables = weights.vectors, weights.linear, weights.scales
    vectors = _read_words(features.hashes, features.bounds, *tables)
    read = vectors, features.ids, windows.starts, windows.sizes, windows.firsts
    heads = weights.exit_head, weights.exit_cuts, weights.language_head
    return Glance(vectors, *_glance(*read, *heads))


@inline
def _multiply(vectors: Floats, rows: Ints, size: int, matrix: Floats, gates: Floats) -> None:
    """`gates = vectors[rows] @ matrix`, with its bias. It fills whole tiles, so leave room.

    Each row of the matrix is loaded once for a tile. With a tile of two, `c` and `d` compile away.
    """
    last = len(rows) - 1
    for first in range(0, len(rows), _TILE):
        p, q = vectors[rows[first]], vectors[rows[min(first + 1, last)]]
        r, s = vectors[rows[min(first + 2, last)]], vectors[rows[min(first + 3, last)]]
        for gate in range(0, GATES, HIDDEN):
            a = b = c = d = load(matrix, size * GATES + gate)
            for at in range(size):
                row = load(matrix, at * GATES + gate)
                a, b = a + splat(p[at]) * row, b + splat(q[at]) * row
                c, d = c + splat(r[at]) * row, d + splat(s[at]) * row
            store(gates, first * GATES + gate, a)
            store(gates, (first + 1) * GATES + gate, b)
            if _TILE == 4:
                store(gates, (first + 2) * GATES + gate, c)
                store(gates, (first + 3) * GATES + gate, d)


@inline
def _tanh(x: Any, scale: int) -> Any:
    """`tanh(x / scale) / scale`, by Lambert's continued fraction, which is within 1e-4."""
    x = min(max(x, splat(-4.97 * scale)), splat(4.97 * scale))
    square, k = x * x, scale * scale
    above = ((square + splat(378 * k)) * square + splat(17325 * k * k)) * square
    below = ((square + splat(3150 / 28 * k)) * square + splat(62370 / 28 * k * k)) * square
    above, below = above + splat(135135 * k * k * k), below + splat(135135 / 28 * k * k * k)
    return x * above / below * splat(1 / (28 * k))


@inline
def _sigmoid(x: Any) -> Any:
    return splat(0.5) + _tanh(x, 2)


@inline
def _head(weights: Floats, row: int, values: Floats, blocks: int) -> np.float32:
    """One row of a head on `values`: some blocks of lanes, the linear path, and the bias."""
    width = blocks * LANES
    products = splat(0)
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
def _prefetch_gram(hashed: np.uint32, table: NDArray[np.int8], linear: NDArray[np.int8]) -> None:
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
    """A vector for each distinct word."""
    count = len(bounds) - 1
    vectors = np.empty((count, WIDTH + 1), np.float32)
    for hashed in hashes[:_AHEAD]:
        _prefetch_gram(hashed, table, linear)
    for word in range(count):
        wide, narrow = splat(0), 0
        for at in range(bounds[word], bounds[word + 1]):
            _prefetch_gram(hashes[np.uint64(min(at + _AHEAD, len(hashes) - 1))], table, linear)
            hashed = hashes[np.uint64(at)]
            wide = wide + load(table, _row(hashed, len(table)) * WIDTH)
            narrow += linear[np.uint64(_row(hashed, len(linear)))]
        share = 1 / np.sqrt(bounds[word + 1] - bounds[word])
        store(vectors, word * (WIDTH + 1), wide * splat(share) * load(scales, 0))
        vectors[word, WIDTH] = narrow * share * scales[WIDTH]
    return vectors


@inline
def _sum_words(vectors: Floats, words: Ints, whole: Floats) -> None:
    wide, narrow = splat(0), 0.0
    for word in words:
        wide, narrow = wide + load(vectors, word * (WIDTH + 1)), narrow + vectors[word, WIDTH]
    store(whole, 0, wide * splat(1 / np.sqrt(len(words))))
    whole[WIDTH] = narrow / np.sqrt(len(words))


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
) -> tuple[Floats, Floats, Ints, Ints]:
    logits = np.full((len(starts), len(exit_head)), EMPTY_LOGIT, np.float32)
    languages, unsure = np.zeros(len(firsts) - 1, np.int32), np.empty(len(starts), np.int32)
    sums, mean = np.empty((len(starts), WIDTH + 1), np.float32), np.empty(WIDTH + 1, np.float32)
    count = 0
    for text in range(len(firsts) - 1):
        if sizes[firsts[text]] == 0:
            continue
        wide, narrow = splat(0), 0.0
        for window in range(firsts[text], firsts[text + 1]):
            start, size, whole = starts[window], sizes[window], sums[window]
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
        store(mean, 0, wide * splat(share))
        mean[WIDTH] = narrow * share
        languages[text] = _likeliest(language_head, mean)
    return sums, logits, unsure[:count], languages


@inline
def _likeliest(head: Floats, values: Floats) -> int:
    best, highest = 0, _head(head, 0, values, 1)
    for row in range(1, len(head)):
        logit = _head(head, row, values, 1)
        best, highest = row if logit > highest else best, max(logit, highest)
    return best


@kernel
def _room(rows: int, width: int) -> Floats:
    """An empty matrix that starts on a cache line, with a tile to spare."""
    size = (rows + _TILE) * width
    room = np.empty(size + CACHE_LINE, np.float32)
    first = -np.int64(room.ctypes.data) % CACHE_LINE // 4
    return room[first : first + size].reshape(-1, width)


@kernel
def _longest_first(windows: Ints, sizes: Ints) -> Ints:
    """A counting sort."""
    places, ordered = np.zeros(WINDOW + 2, np.int32), np.empty_like(windows)
    for window in windows:
        places[sizes[window]] += 1
    for size in range(WINDOW, 0, -1):
        places[size] += places[size + 1]
    for window in windows:
        ordered[places[sizes[window] + 1]] = window
        places[sizes[window] + 1] += 1
    return ordered


@inline
def _prefetch_row(matrix: Floats, row: int, width: int) -> None:
    for at in range(0, width, CACHE_LINE // 4):
        prefetch(matrix, row * width + at)


@inline
def _recur(
    given: Floats, places: Ints, sizes: Ints, recurrent: Floats, gates: Floats, states: Floats
) -> None:
    """Run one direction over a group of windows, of which the longest come first.

    Window `row` takes its input from `given[places[step, row]]`, to `states[step + 1, row]`.
    """
    active = len(sizes)
    for row in range(active):  # The first state is 0, so its product is the bias.
        for gate in range(0, GATES, HIDDEN):
            store(gates[row], gate, load(recurrent[HIDDEN], gate))
    for step in range(sizes[0]):
        while sizes[active - 1] <= step:
            active -= 1
        if step:
            _multiply(states[step], _ROWS[:active], HIDDEN, recurrent, gates)
        for row in range(active):
            for gate in (_RESET, _KEEP):
                summed = load(given, places[step, row] * GATES + gate) + load(gates[row], gate)
                store(gates[row], gate, _sigmoid(summed))
            _prefetch_row(given, places[step + 1, row], GATES)
        for row in range(active):
            recalled = load(gates[row], _RESET) * load(gates[row], _NEW)
            new = _tanh(load(given, places[step, row] * GATES + _NEW) + recalled, 1)
            state = new + load(gates[row], _KEEP) * (load(states[step, row], 0) - new)
            store(states[step + 1, row], 0, state)


@inline
def _pool(states: Floats, row: int, size: int, way: int, pooled: Floats) -> None:
    """Each direction's peak, then each one's mean."""
    peak, summed = splat(-1), splat(0)
    for step in range(1, size + 1):
        state = load(states[step, row], 0)
        peak, summed = max(peak, state), summed + state
    store(pooled, way * HIDDEN, peak)
    store(pooled, (2 + way) * HIDDEN, summed * splat(1 / size))


@kernel
def _read_windows(
    vectors: Floats,
    ids: Ints,
    starts: Ints,
    sizes: Ints,
    sums: Floats,
    unsure: Ints,
    logits: Floats,
    explain: bool,
    inputs: Floats,
    recurrent: Floats,
    head: Floats,
    span_head: Floats,
) -> Floats:
    """Fill in the `logits` of the `unsure` windows, and give their words' evidence."""
    evidence = np.full((len(starts) if explain else 0, WINDOW), EMPTY_LOGIT, np.float32)
    # What a word gives to the gates in each direction is worked out once, in its row of `given`.
    given, used = (_room(len(vectors), GATES), _room(len(vectors), GATES)), 0
    row_of, fresh = np.full(len(vectors), -1, np.int32), np.empty(_GROUP * WINDOW, np.int32)
    places, gates = np.zeros((2, WINDOW + 1, _GROUP), np.int32), _room(_GROUP, GATES)
    states = _room(WINDOW + 1, _GROUP * HIDDEN).reshape(-1, _GROUP, HIDDEN)
    states[0], pooled = 0, _room(_GROUP, POOLED - 1 + LANES)
    unsure = _longest_first(unsure, sizes)
    lengths = sizes[unsure]
    for first in range(0, len(unsure), _GROUP):
        group, own, count = unsure[first : first + _GROUP], lengths[first : first + _GROUP], 0
        for row, window in enumerate(group):
            _prefetch_row(sums, window, WIDTH + 1)
            prefetch(ids, starts[unsure[min(first + row + _GROUP, len(unsure) - 1)]])
            for step, word in enumerate(ids[starts[window] : starts[window] + own[row]]):
                if row_of[word] < 0:
                    fresh[count], row_of[word], count = word, used + count, count + 1
                    _prefetch_row(vectors, word, WIDTH + 1)
                places[0, step, row] = places[1, own[row] - 1 - step, row] = row_of[word]
                if explain:
                    evidence[window, step] = _head(span_head[:, 2 * HIDDEN :], 0, vectors[word], 1)
        for way in range(2):
            _multiply(vectors, fresh[:count], WIDTH + 1, inputs[way], given[way][used:])
            _recur(given[way], places[way], own, recurrent[way], gates, states)
            for row, size in enumerate(own):
                _pool(states, row, size, way, pooled[row])
                for step in range(size if explain else 0):
                    part = total(load(states[step + 1, row], 0) * load(span_head, way * HIDDEN))
                    evidence[group[row], size - 1 - step if way else step] += part
        used += count
        for row, window in enumerate(group):
            store(pooled[row], 4 * HIDDEN, load(sums[window], 0))
            pooled[row, POOLED - 1] = sums[window, WIDTH]
            for output in range(len(head)):
                logits[window, output] = _head(head, output, pooled[row], 5)
    return evidence
