"""A lexicon as a table with a row for each sense, and HurtLex's tables."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace

from comity.errors import InputError, within
from comity.lexicon.entries import Entry, Example, Frequency, Sense
from comity.lexicon.formats import fields
from comity.lexicon.formats.fields import (
    Notify,
    escape,
    joined,
    number,
    parted,
    shown,
    unescape,
    whole,
)

LEMMA_COLUMNS = ("lemma", "term", "word", "phrase", "terms", "words", "expression", "keyword")
SENSE_COLUMNS = (
    *("definition", "kind", "categories", "severity", "offensiveness", "links", "examples"),
)
COLUMNS = (
    *("lemma", "language", "pos", "forms", "irregular", "status", "probability", "keyness", "id"),
    *("sense", *SENSE_COLUMNS),
)
_OTHER_NAMES = {
    **{"lang": "language", "lng": "language", "part_of_speech": "pos", "class": "kind"},
    **{"category": "categories", "example": "examples", "link": "links"},
}
_FREQUENCY = re.compile(r"(count|tokens|per_million)_in_(.*)", re.DOTALL)
_HURTLEX = {
    "ps": ("ethnic slurs", "ethnicity"),
    "rci": ("places", "ethnicity"),
    "pa": ("professions", "class"),
    "ddf": ("physical disability", "disability"),
    "ddp": ("cognitive disability", "disability"),
    "dmc": ("moral defects", "behavior"),
    "is": ("poverty", "class"),
    "or": ("plants", "other"),
    "an": ("animals", "other"),
    "asm": ("male genitalia", "other"),
    "asf": ("female genitalia", "other"),
    "pr": ("prostitution", "gender"),
    "om": ("homosexuality", "sexual orientation"),
    "qas": ("possibly negative", "other"),
    "cds": ("derogatory", "other"),
    "re": ("crime", "behavior"),
    "svp": ("deadly sins", "behavior"),
}

Row = Mapping[str, str]


def name_of(heading: str) -> str:
    heading = heading.strip()
    return heading if _FREQUENCY.match(heading) else re.sub(r"[\s-]+", "_", heading.lower())


def to_rows(entries: Sequence[Entry]) -> tuple[list[str], list[dict[str, str]]]:
    """The headings, and the rows."""
    corpora = sorted({each.corpus for entry in entries for each in entry.frequencies})
    measures = ("per_million", "count", "tokens")
    headings = [_heading(measure, corpus) for measure in measures for corpus in corpora]
    rows = []
    for entry in entries:
        row = entry_cells(entry) | {"keyness": _rounded(entry.keyness)}
        for each in entry.frequencies:
            values = _rounded(each.per_million), shown(each.count), shown(each.tokens)
            for measure, value in zip(measures, values, strict=True):
                row[_heading(measure, each.corpus)] = value
        senses = enumerate(map(sense_cells, entry.senses), 1)
        rows += [row | {"sense": str(place)} | cells for place, cells in senses] or [row]
    return [*COLUMNS[:-1], *headings, COLUMNS[-1]], rows


def _heading(measure: str, corpus: str) -> str:
    return f"{measure}_in_{escape(corpus)}".replace("\n", "\\u000a")


def entry_cells(entry: Entry) -> dict[str, str]:
    names = "lemma", "language", "pos", "status", "id"
    marks = _marks_between_forms(entry.lemma)
    return {name: escape(getattr(entry, name)) for name in names} | {
        "forms": joined(entry.forms, marks),
        "irregular": joined(entry.irregular, marks),
        "probability": shown(entry.probability),
    }


def _marks_between_forms(lemma: str) -> str:
    """People also type commas, which a form has only where its lemma does."""
    return "|" + "".join(mark for mark in ",;" if mark not in lemma)


def sense_cells(sense: Sense) -> dict[str, str]:
    examples = [
        {name: value for name, value in asdict(each).items() if value not in (None, "")}
        for each in sense.examples
    ]
    return {
        "definition": escape(sense.definition),
        "kind": escape(sense.kind),
        "categories": joined(sense.categories),
        "severity": shown(sense.severity),
        "offensiveness": shown(sense.offensiveness),
        "links": joined(sense.links),
        "examples": escape(json.dumps(examples, ensure_ascii=False)) if examples else "",
    }


def from_rows(
    headings: Sequence[str], rows: Iterable[Sequence[str]], notify: Notify
) -> list[Entry]:
    names = list(map(name_of, headings))
    lemma = next((name for name in LEMMA_COLUMNS if name in names), None)
    if lemma is None:
        raise InputError("no column is called 'lemma': give the column of words that name")
    names[names.index(lemma)] = "lemma"
    hurtlex = {"category", "stereotype", "level"} <= set(names)
    if not hurtlex:
        names = [_OTHER_NAMES.get(name, name) for name in names]
        if unknown := [n for n in names if n and n not in COLUMNS and not _FREQUENCY.match(n)]:
            notify(f"left out the columns {', '.join(map(repr, unknown))}, which a lexicon lacks")
    if twice := [name for name in COLUMNS if names.count(name) > 1]:
        raise InputError(f"two columns hold the {twice[0]}: remove one")
    groups: list[dict[float, Entry]] = []
    latest: dict[tuple[str, ...], dict[float, Entry]] = {}
    for line, cells in enumerate(rows, 1):
        row = dict(zip(names, map(str.strip, cells), strict=True))
        if not any(row.values()):
            continue
        with within(f"row {line:,} ({row['lemma']!r:.40})"):
            entry = _from_hurtlex(row) if hurtlex else read_entry(row)
            place = number("sense", row.get("sense", ""))
        key = entry.lemma, entry.language, entry.pos, "" if hurtlex else entry.id
        if not entry.senses:
            groups.append({0: entry})
            continue
        if key not in latest or place in latest[key]:
            groups.append({})
            latest[key] = groups[-1]
        latest[key][1e9 + line if place is None else place] = entry
    return [_merged([group[place] for place in sorted(group)]) for group in groups]


def read_entry(row: Row) -> Entry:
    lemma = unescape(row.get("lemma", ""))
    frequencies = [
        Frequency(unescape(found[2]), count, whole(name, row.get(f"tokens_in_{found[2]}", "")))
        for name, cell in row.items()
        if (found := _FREQUENCY.match(name)) and found[1] == "count"
        if (count := whole(name, cell)) is not None
    ]
    has_sense = any(row.get(name) for name in ("sense", *SENSE_COLUMNS))
    return Entry(
        lemma,
        row.get("language", "").strip().replace("_", "-"),
        unescape(row.get("pos", "")),
        parted(row.get("forms", ""), _marks_between_forms(lemma)),
        parted(row.get("irregular", ""), _marks_between_forms(lemma)),
        (read_sense(row, lemma),) if has_sense else (),
        tuple(frequencies),
        number("probability", row.get("probability", "")),
        row.get("status", "").lower() or "accepted",
        unescape(row.get("id", "")),
    )


def read_sense(row: Row, lemma: str) -> Sense:
    return Sense(
        unescape(row.get("definition", "")),
        unescape(row.get("kind", "")),
        fields.categories_in(parted(row.get("categories", ""))),
        number("severity", row.get("severity", "")),
        number("offensiveness", row.get("offensiveness", "")),
        parted(row.get("links", "")),
        _examples(row.get("examples", ""), lemma),
    )


def _examples(cell: str, lemma: str) -> tuple[Example, ...]:
    """JSON, as it is written, or else plain sentences."""
    if not cell.startswith("[{"):
        return tuple(fields.example_of(t, (None, None), None, lemma) for t in parted(cell))
    try:
        return tuple(
            Example(
                fields.whole_characters(each.get("text", "")),
                whole("start", str(each["start"])) or 0,
                whole("end", str(each["end"])) or 0,
                number("score", str(each.get("score", ""))),
                *(fields.whole_characters(each.get(name, "")) for name in ("kind", "source")),
            )
            for each in json.loads(unescape(cell))
        )
    except InputError:
        raise
    except (ValueError, KeyError, AttributeError, RecursionError):
        raise InputError(
            'the examples are damaged: write sentences, or [{"text": …, "start": …, "end": …}]'
        ) from None


def _from_hurtlex(row: Row) -> Entry:
    """Its inclusive entries come from every sense of a word, so they are only proposed."""
    code, level, name = (row.get(column, "") for column in ("category", "level", "id"))
    kind, category = _HURTLEX.get(code, (code, "other"))
    stereotype = ", a stereotype" * (row.get("stereotype") == "yes")
    prefix = re.sub("[^a-z].*", "", name.lower(), flags=re.DOTALL)
    return Entry(
        row.get("lemma", ""),
        "en" if prefix == "simple" else prefix * (len(prefix) in (2, 3)),
        row.get("pos", ""),
        senses=(Sense(f"HurtLex {name}: {code}, {level}{stereotype}", kind, (category,)),),
        status="accepted" if level == "conservative" else "proposed",
        id=name,
    )


def _merged(rows: list[Entry]) -> Entry:
    """Where the rows of an entry disagree, a rejection wins, and then an acceptance."""
    if len(rows) == 1:
        return rows[0]
    return replace(
        rows[0],
        forms=tuple(form for row in rows for form in row.forms),
        irregular=tuple(form for row in rows for form in row.irregular),
        senses=tuple(sense for row in rows for sense in row.senses),
        frequencies=tuple(each for row in reversed(rows) for each in row.frequencies),
        status=min((row.status for row in rows), key=("rejected", "accepted", "proposed").index),
    )


def _rounded(value: float | None) -> str:
    return "" if value is None else shown(round(value, 2))
