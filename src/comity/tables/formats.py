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
from typing import IO, Any, Literal, TypeVar

from comity.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Format = Literal["csv", "tsv", "jsonl", "parquet", "xlsx", "lines"]
InputFormat = Format | Literal["json", "whatsapp", "wordpress", "archive"]
_Named = TypeVar("_Named")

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
INPUTS: dict[str, InputFormat] = {
    **FORMATS,
    ".json": "json",
    ".js": "json",
    ".xml": "wordpress",
    ".zip": "archive",
}
# As Reddit's dumps are packed.
_LONG_WINDOW: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}


def _open_zstd(raw: IO[bytes], mode: Literal["rb", "wb"]) -> Any:
    return zstd.open(raw, "rb", options=_LONG_WINDOW) if mode == "rb" else zstd.open(raw, "wb")


_COMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": partial(gzip.open, compresslevel=6),
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": _open_zstd,
}
DAMAGED_STREAM = (OSError, EOFError, lzma.LZMAError, zstd.ZstdError, zlib.error)


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in _COMPRESSORS


def names_table(path: Path) -> bool:
    """Whether a file in a folder is taken for a table. A Reddit dump has only `.zst`."""
    return _suffix(path) in (*FORMATS, ".json") or (not _suffix(path) and path.suffix == ".zst")


def input_format(path: Path) -> InputFormat:
    """What the name says. The first bytes tell more of `json` and `lines`."""
    inner = path.with_suffix("") if is_compressed(path) else path
    return _look_up(path, inner.suffix.lower(), INPUTS, "lines")


def output_format(path: Path) -> Format:
    return _look_up(path, _suffix(path), FORMATS, "csv")


def _look_up(path: Path, suffix: str, known: dict[str, _Named], bare: _Named) -> _Named:
    if suffix and suffix not in known:
        raise InputError(
            f"{path}: unknown file type '{suffix}'; use {', '.join(known)}, "
            f"alone or followed by {', '.join(_COMPRESSORS)}"
        )
    return known.get(suffix, bare)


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
