"""The XML of the AbCoSER dictionary (Jokić et al. 2021), with elements for what it leaves out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from xml.etree.ElementTree import Element, SubElement, TreeBuilder, indent, tostring
from xml.parsers import expat

from comity.errors import InputError, within
from comity.lexicon.entries import SHORT_POS, Entry, Example, Frequency, Sense
from comity.lexicon.formats import fields
from comity.lexicon.formats.fields import Notify, escape, number, shown, unescape, whole
from comity.wording import setting

_VERSION = "1"
_DEEPEST = 32


def to_xml(entries: Sequence[Entry]) -> str:
    root = Element("Lexicon", version=_VERSION)
    for entry in entries:
        node = _add(
            root,
            "LexicalEntry",
            id=entry.id,
            lng=entry.language,
            pos=SHORT_POS.get(entry.pos, entry.pos),
            Probability=shown(entry.probability),
            status=entry.status,
        )
        _add(node, "lemma", entry.lemma)
        for kind, forms in (("inflected", entry.forms), ("irregular", entry.irregular)):
            for form in forms:
                _add(node, "Form", form, type=kind)
        for each in entry.frequencies:
            counts = {"count": shown(each.count), "tokens": shown(each.tokens)}
            rate = shown(each.per_million and round(each.per_million, 2))
            _add(node, "Frequency", corpus=each.corpus, **counts, perMillion=rate)
        senses = _add(node, "OffensCategories")
        for sense in entry.senses:
            _add_sense(senses, sense)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'


def _add_sense(parent: Element, sense: Sense) -> None:
    levels = {"Severity": shown(sense.severity), "OffensLevel": shown(sense.offensiveness)}
    node = _add(parent, "OffensCategory", **levels)
    if sense.definition:
        _add(node, "Definition", sense.definition)
    for tag, values in (("Category", sense.categories), ("Link", sense.links)):
        for value in values:
            _add(node, tag, value)
    examples = _add(node, "Examples", type=sense.kind)
    for each in sense.examples:
        place = {"beginIndex": str(each.start), "endIndex": str(each.end), "form": each.form}
        about = {"type": each.kind, "score": shown(each.score), "source": each.source}
        _add(examples, "Example", each.text, **place, **about)


def _add(parent: Element, tag: str, text: str = "", **attributes: str) -> Element:
    node = SubElement(parent, tag, {name: escape(v) for name, v in attributes.items() if v})
    node.text = escape(text)
    return node


def from_xml(data: bytes | str, notify: Notify) -> list[Entry]:
    root = _parse(data)
    if root.tag == "Lexicon" and root.get("version", _VERSION) not in (_VERSION, f"{_VERSION}.0"):
        raise InputError(f"this is format {root.get('version')!r:.20}: upgrade Comity to read it")
    entries = []
    for place, node in enumerate(root.iter("LexicalEntry"), 1):
        with within(f"entry {place:,}"):
            entries.append(_entry(node, notify))
    if not entries and (root.tag != "Lexicon" or len(root)):
        raise InputError("there is no <LexicalEntry>: this XML is not a lexicon")
    return entries


def _parse(data: bytes | str) -> Element:
    """Entities can only be declared in a DTD, and nothing but a DTD names a file to fetch."""
    builder, parser, depth = TreeBuilder(), expat.ParserCreate(), 0

    def refuse(*_: object) -> None:
        raise InputError("a DOCTYPE could expand entities or fetch files: remove it")

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        if (depth := depth + 1) > _DEEPEST:
            raise InputError(f"elements nest over {_DEEPEST} deep: this XML is not a lexicon")
        builder.start(tag, attributes)

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag)

    parser.StartDoctypeDeclHandler = refuse
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.buffer_text = builder.data, True
    try:
        parser.Parse(data, True)
    except InputError:
        raise
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise InputError(
            f"not valid XML ({error}): correct it, or give {setting('encoding')}"
        ) from None
    return builder.close()


def _entry(node: Element, notify: Notify) -> Entry:
    lemma = "".join(_texts(node, "lemma")[:1])
    irregular = _texts(node, "Form[@type='irregular']")
    frequencies = [
        Frequency(
            _get(each, "corpus"),
            whole("count", _get(each, "count")) or 0,
            whole("tokens", _get(each, "tokens")),
        )
        for each in node.findall("Frequency")
    ]
    senses = node.findall("OffensCategories/OffensCategory") + node.findall("OffensCategory")
    return Entry(
        lemma,
        _get(node, "lng"),
        _get(node, "pos"),
        tuple(_text(form) for form in node.findall("Form") if form.get("type") != "irregular"),
        irregular,
        tuple(sense for each in senses for sense in _senses(each, lemma, notify)),
        tuple(frequencies),
        number("Probability", _get(node, "Probability")),
        _get(node, "status") or "accepted",
        _get(node, "id"),
    )


def _senses(node: Element, lemma: str, notify: Notify) -> Iterator[Sense]:
    """One for each type of example."""
    for group in node.findall("Examples") or [Element("Examples")]:
        yield Sense(
            "".join(_texts(node, "Definition")),
            _get(group, "type"),
            fields.categories_in([*_texts(node, "Category"), _get(node, "Category")]),
            number("Severity", _get(node, "Severity")),
            number("OffensLevel", _get(node, "OffensLevel")),
            _texts(node, "Link"),
            tuple(_example(each, lemma, notify) for each in group.findall("Example")),
        )


def _example(node: Element, lemma: str, notify: Notify) -> Example:
    start, end = (whole(name, _get(node, name)) for name in ("beginIndex", "endIndex"))
    return replace(
        fields.example_of(_text(node), (start, end), _get(node, "form") or None, lemma, notify),
        score=number("score", _get(node, "score")),
        kind=_get(node, "type"),
        source=_get(node, "source"),
    )


def _get(node: Element, name: str) -> str:
    return unescape(node.get(name, ""))


def _text(node: Element) -> str:
    return unescape("".join(node.itertext()))


def _texts(node: Element, path: str) -> tuple[str, ...]:
    return tuple(map(_text, node.findall(path)))
