"""What a file's name says about its format and compression."""

import bz2
import gzip
import lzma
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, Literal

from comity.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Format = Literal["csv", "tsv", "jsonl", "parquet", "xlsx", "lines"]

FORMATS: dict[str, Format] = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".xlsx": "xlsx",
    ".txt": "lines",
}
_COMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": partial(gzip.open, compresslevel=6),
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
}
DAMAGED_STREAM = (OSError, EOFError, lzma.LZMAError, zstd.ZstdError, zlib.error)


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in _COMPRESSORS


def names_table(path: Path) -> bool:
    return _suffix(path) in FORMATS


def format_of(path: Path, bare: Format = "lines") -> Format:
    """The format that the suffix names, or `bare` where there is no suffix."""
    suffix = _suffix(path)
    if suffix and suffix not in FORMATS:
        raise InputError(
            f"{path}: unknown file type '{suffix}'; use {', '.join(FORMATS)}, "
            f"alone or followed by {', '.join(_COMPRESSORS)}"
        )
    return FORMATS.get(suffix, bare)


@contextmanager
def compression(path: Path, raw: IO[bytes], mode: Literal["rb", "wb"]) -> Iterator[IO[bytes]]:
    """`raw`, behind the compression that `path` names."""
    if not is_compressed(path):
        yield raw
        return
    with _COMPRESSORS[path.suffix.lower()](raw, mode) as stream:
        yield stream


def _suffix(path: Path) -> str:
    if not is_compressed(path):
        return path.suffix.lower()
    suffix = path.with_suffix("").suffix.lower()
    return ".jsonl" if suffix == ".json" else suffix  # As web corpora name their JSON Lines.
