"""From a caller's texts to checked strings, and a batch of them shared out between threads."""

import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from comity.errors import InputError, TextTooLongError
from comity.models.stopping import until
from comity.types import MAX_TEXT_BYTES

if TYPE_CHECKING:
    import polars as pl

T = TypeVar("T")
Batch: TypeAlias = "list[str] | pl.Series"  # A column becomes strings one share at a time.

LARGEST_BATCH = 8192
_THREADS: int = vars(numba.config)["NUMBA_NUM_THREADS"]  # Every core, unless that variable is set.
_SMALLEST_SHARE, _LARGEST_SHARE = 5_000, 800_000  # The characters that one thread takes at a time.
_CALLER = threading.local()
_OVERHEAD = 8  # What a text costs beyond its characters.


def iterate(texts: Iterable[str | None]) -> Iterator[str | None]:
    if isinstance(texts, str | bytes):
        raise InputError("Expected many texts, and got one: pass a list, or use check")
    kind = type(texts)  # A pandas Series gives its values as attributes too, so ask its class.
    if isinstance(texts, Mapping):
        raise InputError(
            'Expected texts, and got a mapping: pass its column, as data["text"], or data.values()'
        )
    if hasattr(kind, "columns") or hasattr(kind, "column_names") or hasattr(kind, "schema"):
        raise InputError('Expected texts, and got a table: pass its column, as frame["text"]')
    if hasattr(kind, "to_pylist"):  # Arrow, whose items are not strings.
        column: Any = texts
        starts = range(0, len(column), LARGEST_BATCH)
        return chain.from_iterable(column.slice(at, LARGEST_BATCH).to_pylist() for at in starts)
    return iter(texts)


def as_strings(texts: list[str | None], done: int = 0) -> list[str]:
    """A missing text, which pandas spells NaN, is an empty one."""
    if set(map(type, texts)) == {str}:
        return cast(list[str], texts)
    strings = [text if isinstance(text, str) else "" for text in texts]
    if not all(strings):
        for index, text in enumerate(texts):
            if not isinstance(text, str) and str(text) not in ("None", "nan", "<NA>"):
                raise InputError(
                    f"Text {done + index + 1} is {type(text).__name__}: convert it to a string"
                )
    return strings


def in_shares(work: Callable[[list[str]], T], texts: Batch, done: int = 0) -> list[T]:
    """What `work` gives for each of one or more runs of the texts, which follow `done` others."""
    if isinstance(texts, list):
        if len(texts) < _SMALLEST_SHARE // _OVERHEAD and sum(map(len, texts)) < _SMALLEST_SHARE:
            return [work(texts)]
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    else:
        lengths = texts.str.len_chars().to_numpy().astype(np.int64)
    for index in np.flatnonzero(lengths > MAX_TEXT_BYTES // 4).tolist():
        if len(texts[index].encode(errors="surrogatepass")) > MAX_TEXT_BYTES:
            raise TextTooLongError(done + index)
    cuts, context = _cuts(lengths), copy_context()  # The context says when to stop.
    abandoned = threading.Event()

    def run(cut: tuple[int, int]) -> T:
        share = texts[cut[0] : cut[1]]
        strings = share if isinstance(share, list) else share.to_list()
        return context.copy().run(until, abandoned, lambda: work(strings))

    if len(cuts) < 3:
        return [run((0, len(texts)))]
    try:
        return list(_pool().map(run, pairwise(cuts)))
    finally:
        abandoned.set()


def _pool() -> ThreadPoolExecutor:
    """Each calling thread keeps its own, so none waits for another. A forked child makes its own.

    New threads for each call would take turns at glibc's arenas, and fill every one of them.
    """
    if getattr(_CALLER, "process", None) != os.getpid():
        _CALLER.process, _CALLER.pool = os.getpid(), ThreadPoolExecutor(_THREADS)
    return cast(ThreadPoolExecutor, _CALLER.pool)


def _cuts(lengths: NDArray[np.int64]) -> list[int]:
    """As many shares for each thread. Large ones are quicker, as a share's distinct words are
    read once, but the last are a third of the size, so that the threads end together."""
    costs = lengths + _OVERHEAD
    total = int(costs.sum())
    turns = max(math.ceil(total / (_LARGEST_SHARE * _THREADS) + 2 / 3), 2)
    count = min(turns * _THREADS, total // _SMALLEST_SHARE)
    sizes = np.where(np.arange(count) < count - _THREADS, 3, 1)
    starts = costs.cumsum().searchsorted(total * (sizes.cumsum() - sizes) // sizes.sum())
    return sorted({*starts.tolist(), len(lengths)})
