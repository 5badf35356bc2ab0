"""Batches that wait on disk, in a file that may outlive a killed process."""

import json
import os
import shutil
import struct
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import polars as pl

from comity.errors import InputError
from comity.wording import setting

FORMAT = 2
_SIZE_AND_CHECKSUM = struct.Struct("<QI")


class Spool:
    """Records of a JSON note and some frames. One that a crash cut short fails its checksum."""

    def __init__(self, file: IO[bytes], start: int = 0, folder: Path | None = None) -> None:
        self._file, self._start, self.folder = file, start, folder

    @classmethod
    def temporary(cls, parent: Path | None) -> "Spool":
        return cls(tempfile.TemporaryFile(dir=parent))

    @classmethod
    def beside(cls, target: Path, job: str) -> "Spool":
        """In a private folder, with the records that the same `job` left there."""
        name = f".{target.name[:50]}.{zlib.crc32(os.fsencode(target.name)):08x}.unfinished"
        folder = target.with_name(name)
        folder.mkdir(0o700, exist_ok=True)
        rows = folder / "rows"
        if sys.platform != "win32" and (folder.is_symlink() or not _is_ours(folder)):
            raise InputError(
                f"{folder} is not this user's folder; remove it, or change {setting('output')}"
            )
        file = rows.open("a+b")
        if not _lock(file):
            file.close()
            raise InputError(
                f"another scan is writing {target}; wait for it, or change {setting('output')}"
            )
        for draft in set(folder.iterdir()) - {rows}:
            shutil.rmtree(draft) if draft.is_dir() else draft.unlink()
        title = f"comity spool {FORMAT} {job}\n".encode()
        file.seek(0)
        if file.read(len(title)) != title:
            file.truncate(0)
            file.write(title)
        return cls(file, len(title), folder)

    def append(self, note: dict[str, Any], frames: list[pl.DataFrame]) -> None:
        blocks = [frame.write_ipc_stream(None).getbuffer() for frame in frames]
        record = b"".join([json.dumps([note, *map(len, blocks)]).encode(), b"\n", *blocks])
        self._file.write(_SIZE_AND_CHECKSUM.pack(len(record), zlib.crc32(record)))
        self._file.write(record)
        self._file.flush()

    def records(self) -> Iterator[tuple[dict[str, Any], list[pl.DataFrame]]]:
        """The whole records. Once they are read, what is appended follows the last of them."""
        length = self._file.seek(0, os.SEEK_END)
        end = self._file.seek(self._start)
        while end + _SIZE_AND_CHECKSUM.size < length:
            size, checksum = _SIZE_AND_CHECKSUM.unpack(self._file.read(_SIZE_AND_CHECKSUM.size))
            record = self._file.read(min(size, length - end))
            if not record or zlib.crc32(record) != checksum:
                break
            end, at = self._file.tell(), record.index(b"\n") + 1
            note, *sizes = json.loads(record[:at])
            yield note, [pl.read_ipc_stream(record[at : (at := at + size)]) for size in sizes]
        self._file.truncate(self._file.seek(end))

    def clear(self) -> None:
        self._file.truncate(self._file.seek(self._start))

    def close(self, keep: bool) -> None:
        with suppress(OSError):  # On a full disk, the rest of a record is still in the buffer.
            self._file.close()
        if self.folder and not keep:
            shutil.rmtree(self.folder, ignore_errors=True)


def _is_ours(folder: Path) -> bool:
    """Some shared file systems give every file to one user, so a new file shows who we are."""
    with tempfile.TemporaryFile(dir=folder.parent) as probe:
        return folder.stat().st_uid == os.fstat(probe.fileno()).st_uid


def _lock(file: IO[bytes]) -> bool:
    if sys.platform == "win32":
        return True
    import fcntl

    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:  # Any other error is from a file system without locks.
        return not isinstance(error, BlockingIOError)
    return True
