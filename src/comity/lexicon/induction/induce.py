"""Propose a lexicon from a labelled corpus."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np
import polars as pl

from comity.arrays import Flags
from comity.errors import InputError
from comity.lexicon.dictionary import Dictionary, dictionary_of
from comity.lexicon.entries import MAX_TERM_LENGTH, Entry, Example, Frequency, Sense
from comity.lexicon.induction.candidates import (
    Candidate,
    Judge,
    abusive_first,
    by_keyness,
    by_marks,
    is_ordinary,
    lemmatised,
    sizes_of,
)
from comity.lexicon.induction.gdex import example_at
from comity.lexicon.induction.marks import Mark
from comity.lexicon.matcher import Matcher
from comity.lexicon.spelling import keys_of, lower
from comity.lexicon.word_table import batches, word_table
from comity.text.masking import mask
from comity.wording import setting

_CLITICS = ("*", "'s", "’s")  # The matcher reads past these.
_MOST_SENTENCES = 200  # Examples are chosen from so many of an entry's uses.


def induce(
    texts: Sequence[str],
    abusive: Iterable[bool],
    marks: Sequence[Mark] = (),
    *,
    language: str = "",
    reference: Iterable[str | None] | None = None,
    min_count: int | None = None,
    limit: int | None = None,
    examples: int = 3,
    function_words: Iterable[str] = (),
    judge: Judge | None = None,
) -> list[Entry]:
    """Entries from `marks`, or without any from keyness, the best supported first.

    `min_count` is the fewest abusive posts that must hold an entry; its default grows with the
    corpus. Keyness leaves out `function_words` and words that are common in `reference`, and puts
    first those that `judge` finds abusive by themselves. Frequencies count what the matcher finds.
    """
    flags = np.fromiter(abusive, bool)
    if len(flags) != len(texts):
        raise InputError(f"there are {len(texts):,} texts and {len(flags):,} labels: give one each")
    if not marks and (flags.all() or not flags.any()):
        raise InputError(
            f"keyness needs both abusive and other posts: add some, or check {setting('positive')}"
        )
    dictionary = dictionary_of(language)
    words = lemmatised(texts, dictionary)
    candidates = (
        by_marks(texts, pl.concat(words), marks, min_count)
        if marks
        else by_keyness(texts, words, flags, min_count)
    )
    candidates = _without_starred(
        [c for c in candidates if len(c.lemma) <= MAX_TERM_LENGTH], language
    )
    if not marks:
        plain, keys = set(keys_of(list(function_words))), keys_of([c.lemma for c in candidates])
        candidates = [c for c, key in zip(candidates, keys, strict=True) if key not in plain]
        candidates = abusive_first(candidates, judge) if judge and candidates else candidates
    entries = [_bare_entry(each, language, dictionary) for each in candidates]
    matcher = Matcher(entries)
    found = matcher.find(texts)
    abusive_size, other_size = sizes_of(words, flags)
    in_reference = _frequencies(matcher, reference)
    order = found.entries.argsort(kind="stable")
    bounds = found.entries[order].searchsorted(np.arange(len(entries) + 1))
    proposed: list[Entry] = []
    for number, (entry, candidate) in enumerate(zip(entries, candidates, strict=True)):
        own = order[bounds[number] : bounds[number + 1]]
        rows = found.texts[own]
        posts, hits = np.unique(rows), own[flags[rows]]
        if not len(own) or len(proposed) == limit or not candidate.is_usually_marked(len(posts)):
            continue
        counts = (
            Frequency("abusive", len(hits), abusive_size),
            Frequency("other", len(own) - len(hits), other_size),
            *in_reference[number : number + 1],
        )
        if not marks and in_reference and is_ordinary(counts[0], counts[-1]):
            continue
        uses = zip(*(column[hits[:_MOST_SENTENCES]].tolist() for column in found), strict=True)
        spans = candidate.marks or [Mark(row, start, end) for row, _, start, end, _ in uses]
        share = round(float(flags[posts].mean()), 3)
        senses = []
        for group in _by_kind(spans):
            marked = min(1, len({mark.post for mark in group}) / len(posts))
            quoted = _examples(texts, flags, group, language)[:examples]
            senses.append(_sense(group, round(marked, 3) if marks else share, quoted))
        name = f"{language.split('-')[0].upper()}{len(proposed) + 1:04}" if language else ""
        proposed.append(
            replace(entry, senses=tuple(senses), frequencies=counts, probability=share, id=name)
        )
    return _without_personal_data(proposed)


def _without_personal_data(entries: list[Entry]) -> list[Entry]:
    """A lexicon is made to be published. Each side of a form is masked alone, to keep offsets."""
    examples = [each for entry in entries for sense in entry.senses for each in sense.examples]
    sides = [side for each in examples for side in (each.text[: each.start], each.text[each.end :])]
    masked = dict(zip(sides, mask(pl.Series(sides, dtype=pl.String)), strict=True))

    def hidden(each: Example) -> Example:
        before, after = masked[each.text[: each.start]], masked[each.text[each.end :]]
        start, end = len(before), len(before + each.form)
        return replace(each, text=before + each.form + after, start=start, end=end)

    def quoting(sense: Sense) -> Sense:
        return replace(sense, examples=tuple(map(hidden, sense.examples)))

    return [replace(entry, senses=tuple(map(quoting, entry.senses))) for entry in entries]


def _without_starred(candidates: list[Candidate], language: str) -> list[Candidate]:
    """`sh*t` joins `shit`, if that is there too."""
    masked = [each for each in candidates if "*" in each.lemma]
    plain = [each for each in candidates if "*" not in each.lemma]
    if not masked:
        return candidates
    found = Matcher([each.lemma for each in plain], language).find([each.lemma for each in masked])
    joined = set()
    for row, entry, start, end, _ in zip(*found, strict=True):
        if (each := masked[row]).lemma not in joined and end - start == len(each.lemma):
            plain[entry].spellings.update(each.spellings)
            plain[entry].marks += each.marks
            joined.add(each.lemma)
    return [each for each in candidates if each.lemma not in joined]


def _bare_entry(candidate: Candidate, language: str, dictionary: Dictionary | None) -> Entry:
    """A form is regular if the dictionary gives it, or without one, if it extends the lemma."""
    lemma, spell = candidate.lemma, dictionary.spell if dictionary else lower
    seen = [spell(each) for each, _ in candidate.spellings.most_common()]
    seen = [form for form in seen if form != spell(lemma) and len(form) <= MAX_TERM_LENGTH]
    if dictionary:
        parts = spell(lemma).split()
        known = {form for part in parts for form in (part, *dictionary.inflections(part))}
        regular = [form for form in seen if known.issuperset(form.split())]
    else:
        regular = [form for form in seen if form.startswith(lemma) and "*" not in form]
    irregular = [form for form in seen if form not in regular and not form.endswith(_CLITICS)]
    return Entry(lemma, language, "", tuple(regular), tuple(irregular), status="proposed")


def _frequencies(matcher: Matcher, texts: Iterable[str | None] | None) -> list[Frequency]:
    if texts is None:
        return []
    counts, size = np.zeros(len(matcher.entries), np.int64), 0
    for batch in batches(texts):
        counts += np.bincount(matcher.find(batch).entries, minlength=len(counts))
        size += word_table(batch).height
    return [Frequency("reference", count, size) for count in counts.tolist()]


def _by_kind(marks: Sequence[Mark]) -> list[list[Mark]]:
    """A sense for each class that annotators gave. Marks without one join the commonest."""
    groups = defaultdict(list)
    for mark in marks:
        groups[mark.sense.kind].append(mark)
    unclassed = groups.pop("", [])
    first, *rest = sorted(groups.values(), key=len, reverse=True) or [[]]
    return [first + unclassed, *rest] if marks else []


def _sense(marks: list[Mark], offensiveness: float, examples: list[Example]) -> Sense:
    severities = [mark.sense.severity for mark in marks if mark.sense.severity]
    categories = Counter(name for mark in marks for name in mark.sense.categories)
    return Sense(
        kind=marks[0].sense.kind,
        categories=tuple(name for name, _ in categories.most_common()),
        severity=round(fmean(severities), 2) if severities else None,
        offensiveness=offensiveness,
        examples=tuple(examples),
    )


def _examples(
    texts: Sequence[str], abusive: Flags, marks: list[Mark], language: str
) -> list[Example]:
    """The best first, and each sentence once."""
    sentences: dict[str, Example] = {}
    for post, start, end, *_ in marks[:_MOST_SENTENCES]:
        source = "abusive" if abusive[post] else "other"
        example = example_at(texts[post], start, end, language, source)
        sentences.setdefault(example.text.lower(), example)
    return sorted(sentences.values(), key=lambda example: -(example.score or 0))
