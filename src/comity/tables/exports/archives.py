"""Exports of several files, as a folder or as its zip."""

import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from comity.errors import InputError, within
from comity.tables.exports.messages import Row, names_by_id
from comity.tables.readers.documents import messages_in
from comity.tables.readers.records import batches_of
from comity.tables.source import Batch, OpenFile
from comity.wording import listed

Members = dict[PurePosixPath, Callable[[], IO[bytes]]]
ReadMember = Callable[[OpenFile, Path], Iterator[Batch]]
_SLACK_DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")
_SLACK_MARKS = ("users.json", "channels.json")
# The files with the messages, in the archives of X, Mastodon, Telegram and WhatsApp.
_MAIN = re.compile(r"tweets?(-part\d+)?\.js|outbox\.json|result\.json|(_chat|WhatsApp.*)\.txt")
_TABLES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".txt")


def is_export_folder(path: Path) -> bool:
    is_slack = any((path / mark).is_file() for mark in _SLACK_MARKS) and any(
        _SLACK_DAY.fullmatch(day.name) for day in path.glob("*/*.json")
    )
    return is_slack or any((path / "data" / name).is_file() for name in ("tweets.js", "tweet.js"))


def read_archive(source: OpenFile, read_member: ReadMember) -> Iterator[Batch]:
    source.is_export = True
    with _members(source) as members:
        names = sorted(members)
        days = [name for name in names if _SLACK_DAY.fullmatch(name.name)]
        if days and any(name.name in _SLACK_MARKS for name in names):
            yield from batches_of(_slack_messages(source, members, days), source)
            return
        tables = [name for name in names if name.suffix.lower() in _TABLES]
        main = [name for name in names if _MAIN.fullmatch(name.name)]
        if not main and len(tables) != 1:
            held = listed(map(str, tables)) or "no table"
            raise InputError(f"the archive holds {held}; unpack it, and name the files to read")
        source.notes.append(f"read {listed(map(str, main or tables))} in the archive")
        for name in main or tables:
            with within(name), members[name]() as stream:
                source.stream = stream
                yield from read_member(source, Path(name.name))


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


@contextmanager
def _members(source: OpenFile) -> Iterator[Members]:
    def shown(name: PurePosixPath) -> bool:
        return not any(part.startswith((".", "__MACOSX")) for part in name.parts)

    if source.path and source.path.is_dir():
        paths = (path for glob in ("*.js*", "*/*.js*") for path in source.path.glob(glob))
        found = {PurePosixPath(path.relative_to(source.path).as_posix()): path for path in paths}
        yield {name: partial(_open, path) for name, path in found.items() if shown(name)}
        return
    try:
        with zipfile.ZipFile(source.stream) as archive:
            held = {PurePosixPath(info.filename): info for info in archive.infolist()}
            if any(info.flag_bits & 1 for info in held.values()):
                raise InputError("the archive has a password; unpack it first")
            yield {name: partial(archive.open, info) for name, info in held.items() if shown(name)}
    except (zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError) as error:
        raise InputError(f"not a readable zip file ({error}); download it again") from None


def _slack_messages(source: OpenFile, members: Members, days: list[PurePosixPath]) -> Iterator[Row]:
    def read(name: PurePosixPath) -> Iterator[Row]:
        with within(name), members[name]() as stream:
            yield from messages_in(replace(source, stream=stream))

    names: dict[str, str] = {}
    for person in (row for name in members if name.name == "users.json" for row in read(name)):
        names |= names_by_id([person])
    for done, day in enumerate(days):
        source.fraction_read = done / len(days)
        # A group chat's folder is named after its members.
        channel = "group chat" if day.parent.name.startswith("mpdm-") else day.parent.name
        for message in read(day):
            user = message.setdefault("user", None)
            yield message | {"user_name": names.get(str(user)), "channel": channel}
