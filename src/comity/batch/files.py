"""From files, folders and patterns to a list of files, in an order that is the same each time."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from comity import images
from comity.batch.options import Options
from comity.errors import InputError
from comity.tables import TableReader
from comity.tables.columns import NoColumnError
from comity.tables.exports.archives import is_export_folder
from comity.tables.formats import FORMATS, names_table
from comity.tables.source import STANDARD_STREAM
from comity.types import FilePath
from comity.wording import counted

_NOT_DATA = (".", "_", "~$")  # Hidden files, Spark's markers and Excel's locks.


def is_image(path: Path) -> bool:
    return path.suffix.lower() in images.SUFFIXES


def find_files(names: Iterable[FilePath], notes: list[str], options: Options) -> list[Path]:
    """A line is added to `notes` for each folder or pattern with files that are left out."""
    files = []
    for name in names:
        if not os.fspath(name):
            raise InputError("a file's name is empty; name a file, a folder or a pattern")
        path = Path(name)
        if path != STANDARD_STREAM and os.path.isdir(path):  # noqa: PTH112 (Path.is_dir can raise)
            files += _readable(path, _walk(path), notes, options)
        elif re.search(r"[*?\[]", str(path)) and not os.path.lexists(path):
            files += _readable(path, _matches(path), notes, options)
        else:
            files.append(path)
    if not files:
        raise InputError("there is nothing to scan; name at least one file")
    return files


def _matches(pattern: Path) -> Iterator[Path]:
    for match in glob.iglob(str(pattern.expanduser()), recursive=True):  # noqa: PTH207
        path = Path(match)
        if not path.name.startswith(_NOT_DATA) or pattern.name.startswith(_NOT_DATA):
            yield from _walk(path) if path.is_dir() else [path]


def _walk(folder: Path) -> Iterator[Path]:
    """A link to a folder is given as it is, and not followed, for it may lead in a circle."""
    try:
        if is_export_folder(folder):
            yield folder
            return
        entries = [entry for entry in folder.iterdir() if not entry.name.startswith(_NOT_DATA)]
        for entry in entries:
            yield from _walk(entry) if entry.is_dir() and not entry.is_symlink() else [entry]
    except OSError as error:
        raise InputError(
            f"cannot read {folder}: {error.strerror}; check that you may list it"
        ) from None


def _readable(
    origin: Path, found: Iterable[Path], notes: list[str], options: Options
) -> list[Path]:
    paths = set(found)
    files = {path for path in paths if _has_rows(path, options)}
    if not files:
        raise InputError(
            f"{origin} has no file to scan; check the path, and that the files are images "
            f"or end in {', '.join([*FORMATS, '.json'])}"
        )
    if others := paths - files:
        notes.append(
            f"{origin}: skipped {counted(len(others), 'file')} with no rows or of another type, "
            f"such as {min(others).name}"
        )
    return sorted(files, key=_natural_order)


def _has_rows(path: Path, options: Options) -> bool:
    if path.is_dir():
        return not path.is_symlink()
    if not ((names_table(path) or is_image(path)) and path.is_file() and path.stat().st_size):
        return False
    if path.suffix.lower() == ".json":  # Settings and metadata lie beside many a table.
        try:
            next(
                iter(TableReader(path, text_column=options.text_column, encoding=options.encoding))
            )
        except NoColumnError:
            return False
    return True


def _natural_order(path: Path) -> tuple[list[str], Path]:
    """`part-2` comes before `part-10`."""
    return [re.sub("[0-9]+", lambda run: run[0].zfill(20), part) for part in path.parts], path
