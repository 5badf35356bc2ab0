"""WhatsApp's "Export chat", from Android and from iPhones."""

import re
from collections.abc import Iterator

from comity.errors import InputError
from comity.tables.exports.messages import Row
from comity.tables.readers.records import batches_of
from comity.tables.source import Batch, OpenFile
from comity.text.decoding import MAX_ROW_LENGTH, split_lines, text_blocks

_DATE = r"\d{1,4}[-/.] ?\d\d?[-/.] ?\d{1,4}\.?"
_CLOCK = r"\d\d?[:.]\d\d(?:[:.]\d\d)?"
_HALF = r"(?:\s?(?P<half>[AaPp])\.?\s?[Mm]\.?)?"
_PREFIX = re.compile(
    rf"[\u200e\u200f]?(?P<iphone>\[)?(?P<date>{_DATE}),?\s(?P<clock>{_CLOCK}){_HALF}"
    r"(?(iphone)\]\s|\s[-–]\s)"
)
# A colon inside quotes, as in `Ana changed the subject to "Re: maps"`, ends no name.
_AUTHOR = re.compile(r'((?:[^:"“]|["“][^:"”]{0,50}["”]){1,100}?)\s?:(?:\s|$)')
_MARKS = "\u200e\u200f\u202a\u202c~ \u202f\xa0"
_NO_WORDS = re.compile(
    r"<Media omitted>|\u200e?(?:This message was deleted|You deleted this message)\.?"
    r"|\u200e(?:image|video|audio|sticker|GIF) omitted|\u200e<attached: \d+-[A-Z]+-[\d-]+\.\w+>"
    r"|\u200eMessages and calls are end-to-end encrypted\. (?:No one outside|Only people) .{1,80}"
)


def is_chat(head: str) -> bool:
    lines = head.lstrip().splitlines()[:200]
    starts = [_PREFIX.match(line) for line in lines]
    return bool(starts and starts[0]) and any(
        start and _AUTHOR.match(start.string, start.end()) for start in starts
    )


def read_chat(source: OpenFile) -> Iterator[Batch]:
    source.is_export = True
    return batches_of(_messages(source), source)


def _messages(source: OpenFile) -> Iterator[Row]:
    for start, lines in _entries(source):
        author = _AUTHOR.match(lines[0])
        text = "\n".join(lines)[author.end() if author else 0 :].rstrip()
        # A line with no author is kept if more lines follow it, since someone wrote those.
        if _NO_WORDS.fullmatch(text) or not (author or "\n" in text):
            source.service_lines += 1
            continue
        half = f" {start['half'].upper()}M" if start["half"] else ""
        time = f"{start['date']} {start['clock'].replace('.', ':')}{half}"
        yield {"time": time, "author": author and author[1].strip(_MARKS), "text": text}


def _entries(source: OpenFile) -> Iterator[tuple[re.Match[str], list[str]]]:
    start, length = None, 0
    lines: list[str] = []
    for block in text_blocks(source.stream, source.encoding):
        for line in split_lines(block):
            if prefix := _PREFIX.match(line if start else line.lstrip()):
                if start:
                    yield start, lines
                start, lines, length = prefix, [prefix.string[prefix.end() :]], 0
            else:
                lines.append(line)
            if (length := length + len(line) + 1) > MAX_ROW_LENGTH:
                raise InputError("a message is too long: a text may have 1 MB at most; split it")
    if start:
        yield start, lines
