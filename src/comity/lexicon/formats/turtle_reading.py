"""Read OntoLex-Lemon in Turtle. It is parsed from memory, and no address in it is ever opened."""

import logging
import re
from collections import defaultdict
from dataclasses import replace
from typing import Any, Self

from rdflib import Graph, Literal
from rdflib.term import Node

from comity.errors import InputError, within
from comity.lexicon.entries import Entry, Example, Frequency, Sense
from comity.lexicon.formats import fields
from comity.lexicon.formats.fields import Notify, number, whole
from comity.lexicon.formats.turtle_writing import PREFIXES

_LONGEST_PREFIX, _LONGEST_TOKEN = 200, 100_000
_TOKEN = re.compile(
    r"#[^\n]*|\\.|<[^>]*>?"
    r"""|(?P<long>"{3}|'{3})(?:\\.|(?!(?P=long)).)*+(?P=long)?"""
    r"""|"(?:\\.|[^"\\])*+"?|'(?:\\.|[^'\\])*+'?"""
    r"|(?:@|(?<![:\w-]))(?P<directive>prefix|base)\b",
    re.IGNORECASE | re.DOTALL,
)
_ABSOLUTE = re.compile(r"<\w+:")
_LEXINFO_VERSION = re.compile(r"(?<=^http://www\.lexinfo\.net/ontology/)2\.0")
_FORMS = "ontolex:canonicalForm", "ontolex:lexicalForm"


class _Triples(Graph):
    """Keeps what the parser finds in the order of the file, which a graph would forget."""

    def __init__(self) -> None:
        super().__init__()
        self.about: dict[Node, dict[str, dict[Node, None]]] = defaultdict(lambda: defaultdict(dict))

    def add(self, triple: tuple[Node, Node, Node]) -> Self:
        subject, predicate, value = triple
        self.about[subject][_LEXINFO_VERSION.sub("3.0", str(predicate))][value] = None
        return self

    def bind(self, *_: Any, **__: Any) -> None:
        """Prefixes are of no use once they are expanded, and binding many is slow."""

    def each(self, node: Node | None, *names: str) -> list[Node]:
        """The values of properties such as `ontolex:sense`."""
        known = self.about.get(node, {}) if node is not None else {}
        iris = (PREFIXES[prefix] + rest for prefix, rest in (name.split(":") for name in names))
        return list(dict.fromkeys(value for iri in iris for value in known.get(iri, ())))

    def first(self, node: Node | None, *names: str) -> Node | None:
        return next(iter(self.each(node, *names)), None)

    def texts(self, node: Node | None, *names: str) -> list[str]:
        return [fields.whole_characters(str(value)) for value in self.each(node, *names)]

    def text(self, node: Node | None, *names: str) -> str:
        return "".join(self.texts(node, *names)[:1])


def from_turtle(text: str, notify: Notify) -> list[Entry]:
    graph = _parse(text)
    entries = []
    for node in list(graph.about):
        if graph.each(node, *_FORMS):
            with within(f"the entry {_local_name(node)!r:.60}"):
                entries.append(_entry(graph, node, notify))
    if not entries and not any(graph.each(node, "lime:language") for node in graph.about):
        raise InputError("nothing has an ontolex:canonicalForm: this Turtle is not a lexicon")
    return entries


def _check_sizes(text: str) -> None:
    """A long prefix, or a base that builds on the last, is Turtle's way to expand entities."""
    directive = ""
    for found in _TOKEN.finditer(text):
        token = found[0]
        if len(token) > _LONGEST_TOKEN:  # The parser's time grows as the square of its length.
            raise InputError(f"a string is over {_LONGEST_TOKEN:,} characters: close or cut it")
        if directive and token[0] == "<":
            if len(token) > _LONGEST_PREFIX or (directive == "base" and not _ABSOLUTE.match(token)):
                raise InputError(
                    f"the {directive} {token[:40]!r} could expand without end: "
                    f"give a whole address of up to {_LONGEST_PREFIX} characters"
                )
            directive = ""
        directive = (found["directive"] or directive).lower()


def _parse(text: str) -> _Triples:
    _check_sizes(text)
    graph = _Triples()
    logging.getLogger("rdflib.term").setLevel(logging.ERROR)  # It logs a traceback for a bad date.
    try:
        graph.parse(data=text, format="turtle", publicID="file:///lexicon")
    except Exception as error:  # The parser raises IndexError, AssertionError and more.
        line = f" near line {error.lines + 1:,}" if hasattr(error, "lines") else ""
        raise InputError(
            f"not valid Turtle{line}: {getattr(error, '_why', 'correct it')}"
        ) from None
    return graph


def _entry(graph: _Triples, node: Node, notify: Notify) -> Entry:
    main, *others = graph.each(node, *_FORMS, "ontolex:otherForm")
    lemma, *irregular = graph.texts(main, "ontolex:writtenRep") or [""]
    forms: list[str] = []
    for form in others:
        kind = irregular if graph.text(form, "comity:irregular") == "true" else forms
        kind += graph.texts(form, "ontolex:writtenRep")
    written = graph.first(main, "ontolex:writtenRep")
    tag = written.language if isinstance(written, Literal) and written.language != "und" else ""
    senses = [_sense(graph, each, lemma, notify) for each in graph.each(node, "ontolex:sense")]
    if attested := _examples(graph, node, lemma, notify):
        first = senses[0] if senses else Sense()
        senses[:1] = [replace(first, examples=first.examples + attested)]
    return Entry(
        lemma,
        graph.text(node, "lime:language") or tag or "",
        graph.text(node, "comity:partOfSpeech")
        or _local_name(graph.text(node, "lexinfo:partOfSpeech")),
        tuple(forms),
        tuple(irregular),
        tuple(senses),
        tuple(_frequency(graph, each) for each in graph.each(node, "frac:frequency")),
        number("probability", graph.text(node, "comity:probability")),
        graph.text(node, "comity:status") or "accepted",
        graph.text(node, "dct:identifier"),
    )


def _frequency(graph: _Triples, node: Node) -> Frequency:
    corpus = graph.first(node, "frac:observedIn", "frac:corpus", "rdf:type")
    total = graph.first(corpus, "frac:total")
    size = str(total) if isinstance(total, Literal) else graph.text(total, "rdf:value")
    count = whole("a frequency", graph.text(node, "rdf:value"))
    return Frequency(_title(graph, corpus), count or 0, whole("a corpus's size", size))


def _sense(graph: _Triples, node: Node, lemma: str, notify: Notify) -> Sense:
    return Sense(
        graph.text(node, "skos:definition"),
        graph.text(node, "comity:kind"),
        fields.categories_in(graph.texts(node, "comity:category")),
        number("severity", graph.text(node, "comity:severity")),
        number("offensiveness", graph.text(node, "comity:offensiveness")),
        tuple(graph.texts(node, "ontolex:reference", "rdfs:seeAlso")),
        _examples(graph, node, lemma, notify),
    )


def _examples(graph: _Triples, owner: Node, lemma: str, notify: Notify) -> tuple[Example, ...]:
    examples = []
    for node in graph.each(owner, "lexicog:usageExample", "frac:attestation"):
        locus = graph.first(node, "frac:locus")
        quoted = graph.text(node, "frac:quotedText", "frac:quotation", "rdf:value")
        text = graph.text(graph.first(locus, "nif:referenceContext"), "nif:isString") or quoted
        start, end = (whole(n, graph.text(locus, n)) for n in ("nif:beginIndex", "nif:endIndex"))
        form = graph.text(locus, "nif:anchorOf") or None
        found = (
            fields.example_of(text, (start, end), form, lemma, notify)
            if locus
            else Example(text, 0, 0)
        )
        examples.append(
            replace(
                found,
                score=number("a GDEX score", graph.text(node, "comity:gdex")),
                kind=graph.text(node, "comity:kind"),
                source=_title(graph, graph.first(node, "frac:observedIn")),
            )
        )
    return tuple(examples)


def _title(graph: _Triples, corpus: Node | None) -> str:
    """A corpus that the file does not describe goes by its address."""
    if corpus is None or graph.each(corpus, "dct:title", "rdf:type"):
        return graph.text(corpus, "dct:title")
    address = fields.whole_characters(str(corpus))
    return address.removeprefix("file:///lexicon#")


def _local_name(iri: object) -> str:
    return re.split("[#/]", str(iri))[-1]
