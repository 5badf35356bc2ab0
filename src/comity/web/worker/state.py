"""Small JSON files in the data folder, which several processes read and change."""

import json
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from comity.errors import InputError

FORMAT = 1
_POLL_SECONDS = 0.25
Stamp = tuple[int, int, int] | None


def make_data_folder(path: Path) -> None:
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot use {path} as the data folder ({error.strerror}): name another with --data"
        ) from error


def stamp(path: Path | None) -> Stamp:
    """Differs whenever the file has changed."""
    try:
        status = path.stat() if path else None
    except (OSError, ValueError):
        return None
    return (status.st_ino, status.st_mtime_ns, status.st_size) if status else None


@contextmanager
def polling(look: Callable[[], None]) -> Iterator[None]:
    """Call `look` on a thread, at once and then a few times a second, until the block ends."""

    def poll() -> None:
        while not stopped.is_set():
            look()
            stopped.wait(_POLL_SECONDS)

    stopped = threading.Event()
    threading.Thread(target=poll, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


def read_state(path: Path) -> dict[str, Any]:
    try:
        state: dict[str, Any] = json.loads(path.read_bytes())
        version = state["format"]
    except (FileNotFoundError, NotADirectoryError):
        return {"format": FORMAT}
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror}): check its owner") from error
    except (ValueError, KeyError, TypeError) as error:
        raise damaged(path) from error
    if version != FORMAT:
        raise InputError(f"{path} is in format {version}, which is unknown here: upgrade Comity")
    return state


def damaged(path: Path) -> InputError:
    return InputError(f"{path} is damaged: restore it from a backup, or delete it")


@contextmanager
def changing(path: Path) -> Iterator[dict[str, Any]]:
    """One writer at a time. Readers see the old file or the new one, and an error keeps the old."""
    make_data_folder(path.parent)
    with FileLock(path.with_suffix(".lock")):
        yield (state := read_state(path))
        draft = path.with_suffix(".new")
        with draft.open("w", encoding="utf-8") as file:
            json.dump(state, file, indent=1)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
