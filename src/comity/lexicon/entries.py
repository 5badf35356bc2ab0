"""What a lexicon holds. A lexicon is a list of entries, each checked as it is made."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from comity.errors import InputError

CATEGORIES = (
    *("race", "behavior", "physical", "sexual orientation", "class"),
    *("gender", "ethnicity", "disability", "religion", "other"),
)
STATUSES = ("proposed", "accepted", "rejected")
SHORT_POS = {"noun": "n", "verb": "v", "adjective": "a", "adverb": "av"}
MAX_TERM_LENGTH = 200
_LONG_POS = {name: pos for pos, short in SHORT_POS.items() for name in (pos, short)}
_LANGUAGE = re.compile(r"[A-Za-z]{2,3}(-[A-Za-z0-9]{1,8})*")
_LINK = re.compile(r'[A-Za-z][A-Za-z0-9+.-]*://[^\s\x00-\x20<>"{}|^`\\\ufffe\uffff]{1,1000}')


@dataclass(frozen=True, slots=True)
class Example:
    """A use of an entry, at `text[start:end]`. `score` is by GDEX; `source` names a corpus."""

    text: str
    start: int
    end: int
    score: float | None = None
    kind: str = ""
    source: str = ""

    def __post_init__(self) -> None:
        if not 0 <= self.start <= self.end <= len(self.text):
            raise InputError(
                f"the offsets {self.start}-{self.end} lie outside the example {self.text[:60]!r}: "
                "count characters from 0"
            )
        _check_range("an example's score", self.score, 0, 1)

    @property
    def form(self) -> str:
        return self.text[self.start : self.end]


@dataclass(frozen=True, slots=True)
class Sense:
    """`kind` is the class of abuse, such as "threat"; `categories` say what it aims at.

    `offensiveness` is the chance that the word offends when it is used in this sense.
    """

    definition: str = ""
    kind: str = ""
    categories: tuple[str, ...] = ()
    severity: float | None = None
    offensiveness: float | None = None
    links: tuple[str, ...] = ()
    examples: tuple[Example, ...] = ()

    def __post_init__(self) -> None:
        for category in self.categories:
            check_choice("category", category, CATEGORIES)
        _check_range("severity", self.severity, 1, 5)
        _check_range("offensiveness", self.offensiveness, 0, 1)
        for link in self.links:
            if not _LINK.fullmatch(link):
                raise InputError(
                    f"the link {link[:60]!r} is no address: "
                    "write it in full, as http://www.wikidata.org/entity/Q3562775"
                )
        _without_repeats(self, "categories", "links")


@dataclass(frozen=True, slots=True)
class Frequency:
    """An entry occurs `count` times among the `tokens` words of a corpus, if its size is known."""

    corpus: str
    count: int
    tokens: int | None = None

    def __post_init__(self) -> None:
        _check_range("a corpus's size", self.tokens, 0, 10**15)
        _check_range("a frequency", self.count, 0, 10**15)

    @property
    def per_million(self) -> float | None:
        return 1e6 * self.count / self.tokens if self.tokens else None


@dataclass(frozen=True, slots=True)
class Entry:
    """A word or a phrase. `forms` are its inflections, and `irregular` its other spellings.

    `probability` is the chance that a text which holds it is abusive.
    """

    lemma: str
    language: str = ""
    pos: str = ""
    forms: tuple[str, ...] = ()
    irregular: tuple[str, ...] = ()
    senses: tuple[Sense, ...] = ()
    frequencies: tuple[Frequency, ...] = ()
    probability: float | None = None
    status: str = "accepted"
    id: str = ""

    def __post_init__(self) -> None:
        for term in (self.lemma, *self.forms, *self.irregular):
            if not term.strip() or len(term) > MAX_TERM_LENGTH:
                raise InputError(
                    f"{term[:60]!r} is no lemma or form: "
                    f"give a word or phrase of up to {MAX_TERM_LENGTH} characters"
                )
        check_language(self.language)
        check_choice("status", self.status, STATUSES)
        _check_range("probability", self.probability, 0, 1)
        _without_repeats(self, "forms", "irregular")
        object.__setattr__(self, "pos", _LONG_POS.get(self.pos.lower().rstrip("."), self.pos))
        if self.frequencies:  # One for each corpus, in the order of their names.
            named = sorted({each.corpus: each for each in self.frequencies}.items())
            object.__setattr__(self, "frequencies", tuple(each for _, each in named))

    @property
    def severity(self) -> float | None:
        """That of its worst sense."""
        return max((sense.severity for sense in self.senses if sense.severity), default=None)

    @property
    def categories(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for sense in self.senses for name in sense.categories))

    @property
    def keyness(self) -> float | None:
        """Kilgarriff's simple maths, of the corpus "abusive" against the corpus "other"."""
        rates = {each.corpus: each.per_million for each in self.frequencies}
        here, there = rates.get("abusive"), rates.get("other")
        return None if here is None or there is None else (here + 1) / (there + 1)


def check_language(language: str) -> None:
    if language and not _LANGUAGE.fullmatch(language):
        raise InputError(f"{language[:60]!r} is no language code: give one such as sr or hi-Latn")


def check_choice(what: str, value: str, choices: Iterable[str]) -> None:
    if value not in choices:
        raise InputError(f"{value!r:.60} is no {what}: choose from {', '.join(choices)}")


def _check_range(what: str, value: float | None, low: int, high: int) -> None:
    if value is not None and not low <= value <= high:
        raise InputError(f"{what} is {value}: give a number from {low} to {high:,}")


def _without_repeats(owner: object, *names: str) -> None:
    for name in names:
        if values := getattr(owner, name):
            object.__setattr__(owner, name, tuple(dict.fromkeys(values)))
