"""A transformer cut into stages, so that a sequence which one of them clears goes no further."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from comity.arrays import Flags, Floats, Longs, Places
from comity.kernels import kernel
from comity.models.folder import ENCODER_STAGES, Files
from comity.models.manifest import NEVER
from comity.models.network import EMPTY_LOGIT
from comity.models.onnx import Session

_START = 0  # The token that opens a sequence.
_GROUP_TOKENS = 8192  # About the most whose states are held between two stages.


class Sequences(NamedTuple):
    """The tokens of some passages, end to end. A passage is nearly always one sequence."""

    ids: Longs
    words: Places  # The word at which each token begins, and then the count of words.
    firsts: Places  # Each sequence's first token, and then the count of tokens.
    cuts: Places  # Each sentence's first word, and then the count of words.
    passages: Places  # Of each sequence.
    first_words: Places  # Of each passage, and then the count of words.
    ceilings: Floats  # For each passage, the first logit under which an early stage clears it.


class _Alike(NamedTuple):
    """Equally long sequences need no padding, and so none affects another."""

    members: Places
    inputs: NDArray[Any]
    scored: Flags


class Stages:
    """Each stage gives every token a logit for each output and one as evidence, and a state for
    the next stage. A sentence's odds are the mean of its tokens' odds."""

    def __init__(self, files: Files) -> None:
        self._sessions = [Session(files.read(n)) for n in ENCODER_STAGES if n in files.names]
        self._width = len(files.manifest.outputs) + 1

    def read(self, sequences: Sequences, to_the_end: bool) -> tuple[Floats, Floats | None]:
        """Each word's logits, which are its sentence's and then its own as evidence.

        `to_the_end` changes no logit, and also gives the sum of each passage's last states.
        """
        words, firsts, cuts = sequences.words, sequences.firsts, sequences.cuts
        logits, sums = np.full((cuts[-1], self._width), EMPTY_LOGIT, np.float32), None
        ceilings = self._ceilings(sequences.ceilings[sequences.passages])
        for group in _groups(sequences):
            # A whole group passes a stage before the next, so that the cache holds its weights.
            for session, limits in zip(self._sessions, ceilings, strict=True):
                onward = []
                for members, inputs, scored in group:
                    by_token, states = session.run(inputs)
                    _score(by_token, members, limits, words, firsts, cuts, scored, logits)
                    if to_the_end:
                        onward.append(_Alike(members, states, scored))
                    elif not scored.all():
                        onward.append(_Alike(members[~scored], states[~scored], scored[~scored]))
                group = onward
            for members, states, _ in group:
                if sums is None:
                    sums = np.zeros((len(sequences.ceilings), states.shape[2]), np.float32)
                np.add.at(sums, sequences.passages[members], states.sum(axis=1))
        return logits, sums

    def _ceilings(self, exits: Floats) -> Floats:
        """A row for each stage. One without an exit clears nothing, and the last everything."""
        ceilings = np.full((len(self._sessions), len(exits)), -NEVER, np.float32)
        ceilings[: exits.shape[1]] = exits.T[: len(ceilings)].clip(-NEVER)
        ceilings[-1] = NEVER
        return ceilings


def _groups(sequences: Sequences) -> Iterator[list[_Alike]]:
    lengths = np.diff(sequences.firsts)
    order = lengths.argsort(kind="stable")
    lengths = lengths[order]
    groups = lengths.cumsum() // _GROUP_TOKENS
    # Both only rise, so their sum changes where either does.
    changes = np.flatnonzero(np.diff(lengths + groups, prepend=-1, append=-1)).tolist()
    group: list[_Alike] = []
    for start, end in pairwise(changes):
        members = order[start:end]
        ids = _opened(sequences.ids, sequences.firsts, members)
        group.append(_Alike(members, ids, np.zeros(len(members), bool)))
        if end == len(order) or groups[end] > groups[start]:
            yield group
            group = []


@kernel
def _opened(ids: Longs, firsts: Places, members: Places) -> Longs:
    length = firsts[members[0] + 1] - firsts[members[0]]
    batch = np.full((len(members), length + 1), _START, np.int64)
    for row, token in np.ndindex(len(members), length):
        batch[row, token + 1] = ids[firsts[members[row]] + token]
    return batch


@kernel
def _score(
    by_token: Floats,
    members: Places,
    ceilings: Floats,
    words: Places,
    firsts: Places,
    cuts: Places,
    scored: Flags,
    logits: Floats,
) -> None:
    """Score each member that is not yet `scored`, if all its sentences are under its ceiling."""
    for row, member in enumerate(members):
        if not scored[row]:
            own = words[firsts[member] : firsts[member + 1] + 1]
            scored[row] = _by_word(by_token[row, 1:], own, cuts, ceilings[member], logits)


@kernel
def _by_word(by_token: Floats, words: Places, cuts: Places, ceiling: float, logits: Floats) -> bool:
    """Raise each word's `logits`, if every sentence's first is under `ceiling`, and say if so."""
    evidence = by_token.shape[1] - 1
    first_cut, last_cut = np.searchsorted(cuts, words[0] + 1), np.searchsorted(cuts, words[-2] + 1)
    cuts = cuts[first_cut - 1 : last_cut + 1]  # Of the sentences that these tokens touch.
    tokens = np.searchsorted(words[:-1], cuts)
    means = np.full((len(cuts) - 1, evidence), EMPTY_LOGIT, np.float32)
    for output, sentence in np.ndindex(evidence, len(means)):
        first, last = tokens[sentence], tokens[sentence + 1]
        odds = 0.0
        for token in range(first, last):
            odds += np.exp(np.float64(by_token[token, output]))
        if last > first:
            means[sentence, output] = max(np.log(odds / (last - first)), EMPTY_LOGIT)
        if output == 0 and means[sentence, 0] >= ceiling:
            return False
    for sentence, output in np.ndindex(means.shape):
        for word in range(cuts[sentence], cuts[sentence + 1]):
            logits[word, output] = max(logits[word, output], means[sentence, output])
    for token in range(len(by_token)):
        # A token may cover several characters of a script that has no spaces.
        for word in range(words[token], min(max(words[token + 1], words[token] + 1), cuts[-1])):
            logits[word, evidence] = max(logits[word, evidence], by_token[token, evidence])
    return True
