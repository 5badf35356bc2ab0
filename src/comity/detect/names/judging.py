"""A name is as bad as its worst reading, unless that reading turns out to be a person's name.

A model that meets a strange word alone can only guess from its spelling, and guesses that `Shital`
is rude. So a reading that the model flags has two appeals, which any model can hear: it is read
again without the people's names that are known, and again as someone giving their name.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import compress, groupby

from comity.detect.names.people import are_names
from comity.detect.names.splitting import Reading, as_written, is_english, readings
from comity.errors import InputError
from comity.types import MAX_NAME_LENGTH, Reason, Result

Check = Callable[[list[str]], Iterable[Result]]
_SOMEONE, _INTRODUCTION = "Alex", "My name is {}"
_MOST_WORDS = 4  # In a person's name.


def judge_names(names: Sequence[str], check: Check, has_lists: bool) -> list[Result]:
    if any(len(name) > MAX_NAME_LENGTH for name in names):
        raise InputError(f"A name is over {MAX_NAME_LENGTH} characters: check it as a text")
    ways = {name: readings(name) for name in names}
    whole = {name: as_written(name) if has_lists else [] for name in ways}
    read = _checked(check, (each.text for name in ways for each in ways[name] + whole[name]))
    appeals = {
        each: _appeals(each)
        for own in ways.values()
        for each in own
        if read[each.text].flagged and not read[each.text].listed
    }
    heard = _checked(check, (text for own in appeals.values() for text in own))

    def verdict(reading: Reading) -> Result:
        for text, person in appeals.get(reading, {}).items():
            if not heard[text].flagged:
                reasons = [Reason("name", person)]
                return replace(heard[text], text=reading.name, spans=[], reasons=reasons)
        result = read[reading.text]
        return replace(result, text=reading.name, spans=list(map(reading.in_name, result.spans)))

    def worst(name: str) -> Result:
        listed = [each for each in whole[name] if read[each.text].listed]
        return max(map(verdict, ways[name] + listed), key=_gravity)

    return list(map(worst, names))


def _checked(check: Check, texts: Iterable[str]) -> dict[str, Result]:
    distinct = list(dict.fromkeys(texts))
    return dict(zip(distinct, check(distinct), strict=True))


def _appeals(reading: Reading) -> dict[str, str]:
    """Texts that clear the reading if they are not flagged, each with the person's name."""
    found, words = {}, reading.unjoined().words
    if any(named := are_names(words)):
        runs = groupby(zip(named, words, strict=True), key=lambda pair: pair[0])
        kept = [_SOMEONE if is_name else " ".join(word for _, word in run) for is_name, run in runs]
        alone = all(is_name or word.isdigit() for is_name, word in zip(named, words, strict=True))
        found["" if alone else " ".join(kept)] = " ".join(compress(words, named))
    words = [word for word in reading.words if not word.isdigit()]
    spelt_out = all(word.isalpha() or not word.isascii() for word in words)
    strange = any(len(word) > 2 and not is_english(word) for word in words)
    if strange and spelt_out and len(words) <= _MOST_WORDS:
        person = " ".join(word.capitalize() for word in words)
        found[_INTRODUCTION.format(person)] = person
    return found


def _gravity(result: Result) -> tuple[bool, bool, bool, float]:
    highest = max((score or 0 for score in result.scores.values()), default=0)
    return result.flagged, result.listed, bool(result.reasons), highest
