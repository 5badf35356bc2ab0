"""Find the links, phone numbers and e-mail addresses that a policy flags."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from comity.text.letters import INVISIBLES
from comity.text.markup.resolve import resolve
from comity.text.markup.tags import entities
from comity.text.markup.visible import Visible
from comity.types import Reason

CONTACTS = ("phone", "email")
_IN_LABEL = f"[0-9A-Za-z\u00c0-\u04ff０-９Ａ-Ｚａ-ｚ{INVISIBLES}-]"
_DOT = r"(?:[.。．｡]| ?[\[(](?:\.|(?i:dot))[\])] ?)"
_HOST = re.compile(rf"(?:(?i:https?)://|(?<!{_IN_LABEL}))({_IN_LABEL}++(?:{_DOT}{_IN_LABEL}++)++)")
_REST = re.compile(r"""(?::\d+)?(?:[/?#][^\s<>"'()\[\]]*+)?""")
_DOMAIN = re.compile(
    rf"(?:https?://)?(?:\*\.|www\.)?((?:{_IN_LABEL}+\.)+(?!\d){_IN_LABEL}{{2,}})((?:/[^\s*]*)?)\*?"
)
_UNSEEN = str.maketrans("", "", INVISIBLES)
_MOST_LABELS = 10


class Address(NamedTuple):
    start: int
    end: int
    reason: Reason


def is_domain(term: str) -> bool:
    """Such as `wa.me`, or `t.me/joinchat` for only a part of a site."""
    return bool(_DOMAIN.fullmatch(term))


class Addresses:
    """A domain takes in its subdomains."""

    def __init__(self, domains: Iterable[str], contacts: Sequence[str]) -> None:
        self._contacts = contacts
        self._paths: dict[str, dict[str, Reason]] = defaultdict(dict)
        for parts in filter(None, map(_DOMAIN.fullmatch, domains)):
            path, host = parts[2].casefold().rstrip("/"), ".".join(_labels(parts[1]))
            spellings = {host}
            with suppress(UnicodeError):
                spellings |= {(coded := host.encode("idna")).decode(), coded.decode("idna")}
            for spelling in spellings:
                self._paths[spelling][path] = Reason("domain", parts[0])

    def __bool__(self) -> bool:
        return bool(self._paths or self._contacts)

    def find(self, texts: Sequence[str]) -> dict[int, list[Address]]:
        """Those of each text that has any, in order and apart.

        Markup can hide a link's target and disguise an address, so a text is read both ways.
        """
        visibles, found = resolve(texts), {}
        for row, text in enumerate(texts):
            own = list(self._in(text))
            for visible in filter(None, (visibles.get(row), _unescaped(text))):
                own += [
                    Address(visible.starts[start], visible.end(end - 1), reason)
                    for start, end, reason in self._in(visible.text)
                ]
            if own:
                found[row] = _apart(own)
        return found

    def _in(self, text: str) -> Iterator[Address]:
        if self._paths:
            yield from self._links(text)
        if self._contacts:
            from comity.text.masking import find_contacts  # It is slow to import.

            for kind, start, end in find_contacts(text):
                if kind in self._contacts:
                    yield Address(start, end, Reason("contact", kind))

    def _links(self, text: str) -> Iterator[Address]:
        done = 0
        for host in _HOST.finditer(text):
            labels = _labels(host[1])[-_MOST_LABELS:]
            parents = (".".join(labels[at:]) for at in range(len(labels) - 1))
            listed = [pair for each in parents for pair in self._paths.get(each, {}).items()]
            for path, reason in listed if host.start() >= done else ():
                after = text[host.end() : host.end() + len(path) + 1].casefold()
                if after.startswith(path) and not (path and after[len(path) :].isalnum()):
                    rest = _REST.match(text, host.end())
                    done = host.end() + len(rest[0].rstrip(".,;:!?*_~") if rest else "")
                    yield Address(host.start(), done, reason)
                    break


def _unescaped(text: str) -> Visible | None:
    """A browser reads the entities in a link's target too."""
    if "&" not in text or not (edits := list(entities(text))):
        return None
    visible = Visible(text)
    visible.apply(edits)
    return visible


def _labels(host: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", host).translate(_UNSEEN).casefold()
    return re.split(_DOT, plain.strip("-"))


def _apart(found: list[Address]) -> list[Address]:
    kept: list[Address] = []
    for each in sorted(found, key=lambda address: (address.start, -address.end)):
        if not kept or each.start >= kept[-1].end:
            kept.append(each)
    return kept
