"""A place to write a table. A file appears there whole or not at all."""

import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import polars as pl

from comity.errors import InputError
from comity.tables.formats import compression, output_format
from comity.tables.source import STANDARD_STREAM
from comity.types import FilePath
from comity.wording import setting


class OutputError(InputError):
    """The output could not be written, as on a full disk."""


class Output:
    """A file, or standard output without a path. Refuses at once a place that cannot be written.

    `inputs` are the files that it must not replace, and a `table` must have a table's suffix.
    `is_stream` says that what is written cannot be taken back, as with a pipe or a device.
    """

    def __init__(
        self, path: FilePath | None, inputs: Iterable[FilePath] = (), *, table: bool = True
    ) -> None:
        self.path = STANDARD_STREAM if path is None else Path(path)
        self.is_standard = self.path == STANDARD_STREAM
        with self.reporting():
            if not self.is_standard and self.path.is_dir():
                raise InputError(
                    f"{path} is a folder; name a file, such as {self.path / 'out.csv'}"
                )
            self.format = output_format(self.path) if table else "lines"
            self.takes_text = self.format in ("csv", "tsv", "lines")
            exists = not self.is_standard and self.path.exists()
            if exists and not os.access(self.path, os.W_OK):
                raise PermissionError("the file is read-only")
            self.is_stream = self.is_standard or (exists and not self.path.is_file())
            self.target = Path(os.path.realpath(self.path))
            if not self.is_stream:
                tempfile.TemporaryFile(dir=self.target.parent).close()
        for source in inputs:
            if self._is_same_file(source):
                raise InputError(
                    f"the output would overwrite {source}; "
                    f"name another file with {setting('output')}"
                )

    def _is_same_file(self, path: FilePath) -> bool:
        with suppress(OSError):
            own = os.fstat(sys.stdout.fileno()) if self.is_standard else self.path.stat()
            other = os.fstat(0) if Path(path) == STANDARD_STREAM else Path(path).stat()
            return os.path.samestat(own, other) and not (self.is_stream and not own.st_size)
        return False

    @contextmanager
    def open(self, drafts: Path | None = None) -> Iterator[IO[bytes]]:
        """`drafts` is the folder for the unfinished file, if not the output's own."""
        with self.reporting(), self._raw(drafts) as raw, compression(self.path, raw, "wb") as sink:
            yield sink

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except (OSError, pl.exceptions.PolarsError) as error:
            cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
            raise OutputError(
                f"cannot write {'standard output' if self.is_standard else self.path}: {cause}; "
                f"give {setting('output')} a file in a folder that exists, is writable and has room"
            ) from None

    @contextmanager
    def _raw(self, drafts: Path | None) -> Iterator[IO[bytes]]:
        if self.is_standard:
            sys.stdout.flush()
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif self.is_stream:
            with self.path.open("wb") as stream:
                yield stream
        else:
            draft = (drafts or self.target.parent) / f".comity-{secrets.token_hex(4)}.part"
            try:
                with draft.open("xb") as stream:
                    if self.target.exists():
                        shutil.copymode(self.target, draft)
                    yield stream
                    stream.flush()
                    os.fsync(stream.fileno())
                draft.replace(self.target)
            finally:
                draft.unlink(missing_ok=True)
