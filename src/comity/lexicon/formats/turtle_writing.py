"""A lexicon as OntoLex-Lemon in Turtle, with lexicog, FrAC and NIF."""

import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from decimal import Decimal

from comity.lexicon.entries import Entry, Example, Frequency, Sense
from comity.lexicon.spelling import in_latin

PREFIXES = {
    **{name: f"http://www.w3.org/ns/lemon/{name}#" for name in ("ontolex", "lime", "lexicog")},
    "frac": "http://www.w3.org/ns/lemon/frac#",
    "lexinfo": "http://www.lexinfo.net/ontology/3.0/lexinfo#",
    "nif": "http://persistence.uni-leipzig.org/nlp2rdf/ontologies/nif-core#",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "dct": "http://purl.org/dc/terms/",
    "dcmitype": "http://purl.org/dc/dcmitype/",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
    "comity": "urn:comity:lexicon:1:",  # What the standards lack. The number is the format's.
}
_LEXINFO = (
    *("noun", "verb", "adjective", "adverb", "interjection", "pronoun", "properNoun"),
    *("numeral", "particle", "preposition", "conjunction", "determiner"),
)

Property = tuple[str, str]
Corpora = dict[tuple[str, int | None], str]


def to_turtle(entries: Sequence[Entry]) -> str:
    """Names are relative, so they take the address at which the file is published."""
    corpora: Corpora = {}
    names, by_language = list(_names(entries)), defaultdict(list)
    body: list[str] = []
    for name, entry in zip(names, entries, strict=True):
        by_language[entry.language or "und"].append(name)
        body += _entry(name, entry, corpora)
    head = [
        _node(
            f":lexicon-{language}",
            "lime:Lexicon",
            ("lime:language", _text(language)),
            *(("lime:entry", name) for name in members),
        )
        for language, members in (by_language or {"und": []}).items()
    ]
    articles = (("lexicog:entry", f"{name}-article") for name in names)
    head.append(_node(":dictionary", "lexicog:LexicographicResource", *articles))
    for (title, tokens), name in corpora.items():
        total = "" if tokens is None else _frequency(tokens)
        titled = "dct:title", _text(title)
        head.append(_node(name, "dcmitype:Collection", titled, ("frac:total", total)))
    prefixes = "".join(f"@prefix {name}: <{iri}> .\n" for name, iri in PREFIXES.items())
    return "\n".join([f"@prefix : <#> .\n{prefixes}", *head, *body])


def _names(entries: Iterable[Entry]) -> Iterator[str]:
    seen: Counter[str] = Counter()
    for entry in entries:
        plain = unicodedata.normalize("NFKD", in_latin(entry.lemma).replace("đ", "dj"))
        name = "_".join(re.findall("[a-z0-9]+", plain.encode("ascii", "ignore").decode()))[:60]
        name = name or "entry"
        seen[name] += 1
        yield f":{name}-{seen[name]}"


def _entry(name: str, entry: Entry, corpora: Corpora) -> Iterator[str]:
    language = entry.language or "und"

    def form(written: str, *more: Property) -> str:
        return _blank("ontolex:Form", ("ontolex:writtenRep", _text(written, language)), *more)

    def observed(title: str, tokens: int | None) -> Property:
        return "frac:observedIn", corpora.setdefault((title, tokens), f":corpus_{len(corpora) + 1}")

    def frequency(each: Frequency) -> Property:
        rate = "comity:perMillion", _decimal(each.per_million and round(each.per_million, 2))
        return "frac:frequency", _frequency(each.count, observed(each.corpus, each.tokens), rate)

    senses = {f"{name}-sense{place}": sense for place, sense in enumerate(entry.senses, 1)}
    kind = "MultiWordExpression" if len(entry.lemma.split()) > 1 else "Word"
    yield _node(
        name,
        f"ontolex:LexicalEntry, ontolex:{kind}",
        ("dct:identifier", _text(entry.id)),
        ("lime:language", _text(entry.language)),
        ("lexinfo:partOfSpeech", f"lexinfo:{entry.pos}")
        if entry.pos in _LEXINFO
        else ("comity:partOfSpeech", _text(entry.pos)),
        ("comity:status", _text(entry.status)),
        ("comity:probability", _decimal(entry.probability)),
        ("ontolex:canonicalForm", form(entry.lemma)),
        *(("ontolex:otherForm", form(each)) for each in entry.forms),
        *(
            ("ontolex:otherForm", form(each, ("comity:irregular", "true")))
            for each in entry.irregular
        ),
        *map(frequency, entry.frequencies),
        *(("ontolex:sense", sense) for sense in senses),
    )
    yield _node(f"{name}-article", "lexicog:Entry", ("lexicog:describes", name))
    sizes = {each.corpus: each.tokens for each in entry.frequencies}
    for own, sense in senses.items():
        examples = {f"{own}-example{at}": each for at, each in enumerate(sense.examples, 1)}
        yield _sense(own, sense, examples)
        for each, example in examples.items():
            source = observed(example.source, sizes.get(example.source))
            yield from _example(each, example, source, language)


def _sense(name: str, sense: Sense, examples: Collection[str]) -> str:
    """OntoLex allows a sense one reference, so its other links are `seeAlso`."""
    return _node(
        name,
        "ontolex:LexicalSense",
        ("skos:definition", _text(sense.definition)),
        ("comity:kind", _text(sense.kind)),
        *(("comity:category", _text(category)) for category in sense.categories),
        ("comity:severity", _decimal(sense.severity)),
        ("comity:offensiveness", _decimal(sense.offensiveness)),
        *(("ontolex:reference", f"<{link}>") for link in sense.links[:1]),
        *(("rdfs:seeAlso", f"<{link}>") for link in sense.links[1:]),
        *(
            (link, each)
            for link in ("lexicog:usageExample", "frac:attestation")
            for each in examples
        ),
    )


def _example(name: str, example: Example, source: Property, language: str) -> Iterator[str]:
    text, marked = _text(example.text, language) or f'""@{language}', example.end > 0
    yield _node(
        name,
        "lexicog:UsageExample, frac:Attestation",
        ("rdf:value", text),
        ("frac:quotedText", text),
        source,
        ("comity:kind", _text(example.kind)),
        ("comity:gdex", _decimal(example.score)),
        ("frac:locus", f"{name}-locus" if marked else ""),
    )
    if marked:
        yield _node(
            f"{name}-locus",
            "nif:OffsetBasedString",
            *_offsets(example.start, example.end),
            ("nif:anchorOf", _text(example.form) or '""'),
            ("nif:referenceContext", f"{name}-context"),
        )
        whole = "nif:isString", _text(example.text)
        yield _node(f"{name}-context", "nif:Context", *_offsets(0, len(example.text)), whole)


def _offsets(start: int, end: int) -> Iterator[Property]:
    yield "nif:beginIndex", f'"{start}"^^xsd:nonNegativeInteger'
    yield "nif:endIndex", f'"{end}"^^xsd:nonNegativeInteger'


def _frequency(count: int, *more: Property) -> str:
    return _blank(
        "frac:Frequency", ("rdf:value", str(count)), ("frac:unit", "lexinfo:tokens"), *more
    )


def _node(name: str, kinds: str, *properties: Property) -> str:
    return f"{name} a {kinds}" + _listed(" ;\n    ", properties) + " .\n"


def _blank(kind: str, *properties: Property) -> str:
    return f"[ a {kind}{_listed(' ; ', properties)} ]"


def _listed(gap: str, properties: Iterable[Property]) -> str:
    """A property without a value is left out."""
    return "".join(f"{gap}{name} {value}" for name, value in properties if value)


def _text(text: str, language: str = "") -> str:
    """A JSON string is a Turtle string."""
    return text and json.dumps(text, ensure_ascii=False) + (language and f"@{language}")


def _decimal(value: float | None) -> str:
    return "" if value is None else format(Decimal(repr(float(value))), "f")
