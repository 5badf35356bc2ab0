"""Bytes to text, in blocks of whole lines."""

import codecs
import os
import re
import tomllib
from collections.abc import Iterator
from io import BufferedIOBase
from pathlib import Path
from typing import IO, Any, cast

import webencodings

from comity.errors import InputError
from comity.wording import has_setting, setting

BLOCK_BYTES = 1 << 20
MAX_ROW_LENGTH = 16 << 20
LINE_END = re.compile(r"\r\n?|\n")


def text_blocks(
    stream: IO[bytes], encoding: str | None, live: bool = False, whole_lines: bool = True
) -> Iterator[str]:
    """Blocks of `whole_lines`, or of any text. A `live` stream's come without waiting for more."""
    read = cast(BufferedIOBase, stream).read1 if live else stream.read
    decoder = webencodings.IncrementalDecoder(_encoding(encoding or "utf-8"), "strict")
    line, rest, more = 1, "", True
    while more:
        data = read(BLOCK_BYTES)
        more = bool(data) if live else len(data) == BLOCK_BYTES
        try:
            text = rest + decoder.decode(data, final=not more)
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += count_lines(error.object[: error.start].decode("latin-1"))
            text = None
        if text is None or (line == 1 and "\0" in text[:2]):
            raise InputError(f"line {line} is not {decoder.encoding.name} text; {_cure()}")
        if text and not more and not text.endswith("\n"):
            text += "\n"
        end = max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1 if whole_lines else len(text)
        block, rest = text[:end], text[end:]
        if block:
            line += count_lines(block)
            yield block
        if len(rest) > MAX_ROW_LENGTH:
            raise InputError(f"line {line} is too long: a text may have 1 MB at most; split it")


def glimpse(head: bytes, encoding: str | None) -> str:
    """The start of a file, for telling its format. Faults are left for `text_blocks` to name."""
    return str(webencodings.decode(head, _encoding(encoding or "utf-8"), "replace")[0])


def read_toml(path: str | os.PathLike[str], what: str) -> dict[str, Any]:
    try:
        return tomllib.loads(webencodings.decode(Path(path).read_bytes(), "utf-8", "strict")[0])
    except OSError as error:
        raise InputError(f"Cannot read the {what} {path}: {error.strerror}") from error
    except UnicodeError as error:
        raise InputError(f"The {what} {path} is not UTF-8: save it as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"The {what} {path} is not valid TOML: {error}") from error


def count_lines(text: str) -> int:
    lone_returns = text.count("\r") - text.count("\r\n") if "\r" in text else 0
    return text.count("\n") + lone_returns


def split_lines(block: str) -> list[str]:
    return (LINE_END.split(block) if "\r" in block else block.split("\n"))[:-1]


def _encoding(name: str) -> object:
    try:
        "".encode(name)  # Refuses codecs that are not for text, such as base64.
    except (LookupError, ValueError):
        raise InputError(f"there is no encoding {name!r}; {_cure()}") from None
    return webencodings.Encoding(name, codecs.lookup(name))


def _cure() -> str:
    if not has_setting("encoding"):
        return "save it as UTF-8"
    return (
        f"name the file's encoding with {setting('encoding')}, such as cp1252, cp1250, "
        "cp1251 or utf-16-le"
    )
