"""An entry's fields as people write them, in a cell, an attribute or a form."""

import re
from collections.abc import Callable, Iterable

from comity.errors import InputError
from comity.lexicon.entries import Example

Notify = Callable[[str], None]
_UNSAFE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff\ufffe\uffff]|\A\s|\s\Z|\\(?=u[0-9a-f]{4})"
    r"|\A'(?=[=+\-@])"  # Readers take this quote for a guard against formulas.
)
_ESCAPED = re.compile(r"\\u(?!d[89a-f])([0-9a-f]{4})")


def escape(text: str) -> str:
    """Write as `\\u001b` what XML forbids, and the spaces at either end, which readers trim."""
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def unescape(cell: str) -> str:
    cell = cell.strip()
    return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), cell) if "\\" in cell else cell


def joined(items: Iterable[str], marks: str = "|") -> str:
    escapes = {ord(mark): f"\\u{ord(mark):04x}" for mark in marks}
    return " | ".join(escape(item).translate(escapes) for item in items)


def parted(cell: str, marks: str = "|") -> tuple[str, ...]:
    return tuple(unescape(item) for item in re.split(f"[{marks}]", cell) if item.strip())


def categories_in(names: Iterable[str]) -> tuple[str, ...]:
    """`Sexual_orientation, Behaviour` names two."""
    parts = (part for name in names for part in re.split("[,;]", name.lower()))
    spaced = (" ".join(re.split(r"[\s_-]+", part.strip())) for part in parts if part.strip())
    return tuple(name.replace("behaviour", "behavior") for name in spaced)


def number(what: str, cell: str) -> float | None:
    try:
        return float(cell.replace(",", ".")) if cell.strip() else None
    except ValueError:
        raise InputError(f"{what} is {cell[:60]!r}: give a number") from None


def whole(what: str, cell: str) -> int | None:
    if not re.fullmatch(r"\s*(\d{1,16}([.,]0{1,2})?)?\s*", cell):
        raise InputError(f"{what} is {cell[:60]!r}: give a whole number, in digits alone")
    return None if (value := number(what, cell)) is None else int(value)


def shown(value: float | None) -> str:
    return "" if value is None else repr(value).removesuffix(".0")


def example_of(
    text: str,
    place: tuple[int | None, int | None],
    form: str | None,
    lemma: str,
    notify: Notify = lambda note: None,
) -> Example:
    """Offsets that miss `form` move to where it is. Without any, the lemma's word is marked."""
    start, end = place
    if start is not None and end is not None and form in (None, text[start:end]):
        return Example(text, start, end)
    pattern = re.escape(form) if form else rf"(?<!\w){re.escape(lemma)}\w*"
    found = list(re.finditer(pattern, text, re.IGNORECASE))
    if not found and form:
        raise InputError(f"{form[:60]!r} is not in the example {text[:60]!r}: correct one of them")
    if not found:
        return Example(text, 0, 0)
    best = min(found, key=lambda each: abs(each.start() - (start or 0)))
    if start is not None:
        notify(f"moved the offsets of {form!r} from {start}-{end} to {best.start()}-{best.end()}")
    return Example(text, *best.span())


def whole_characters(text: str) -> str:
    """JSON and Turtle can spell an emoji as two halves, and so also half an emoji."""
    try:
        return text.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError:
        raise InputError(f"{text[:60]!a} holds half a character: remove it") from None
