"""Which of a model's languages a caller's tag, or a table of a policy, stands for."""

import re
from collections.abc import Sequence

import numpy as np

from comity.arrays import Flags, Ints
from comity.errors import InputError
from comity.text.normalise import Words
from comity.types import UNKNOWN_LANGUAGE
from comity.wording import setting

# In Latin letters these are one language to a reader, so a model cannot tell them apart.
TWINS = {"hi-Latn": "ur-Latn", "ur-Latn": "hi-Latn"}
_TAG = re.compile(r"[a-z]{2,3}(-[a-z0-9]{1,8}){0,6}", re.IGNORECASE | re.ASCII)
_OTHER_ALPHABETS = range(0x370, 0x1E00)  # From Greek to the scripts of India and beyond.


def covering(tag: str) -> list[str]:
    """The languages whose thresholds hold for this one, with the closest last."""
    tags = (TWINS[tag], tag) if tag in TWINS else (tag,)
    return [each for own in tags for each in (own.split("-")[0], own)]


def is_tag(language: str) -> bool:
    return bool(_TAG.fullmatch(language))


def candidates(language: str | None, known: Sequence[str]) -> list[int]:
    """A given language's place among those `known`, and then that of its romanised form.

    There is none for a language that the model lacks, which it is then left to identify.
    """
    if language is None or language in ("", UNKNOWN_LANGUAGE):
        return []
    if not is_tag(tag := str(language).lower().replace("_", "-")):
        raise InputError(
            f"{setting('language')} is {language!r:.40}: give a code such as hi or pt-BR"
        )
    places, bare = {own.lower(): at for at, own in enumerate(known)}, tag.split("-")[0]
    forms = [tag] if tag != bare and tag in places else [bare, f"{bare}-latn"]
    return [places[form] for form in forms if form in places]


def by_script(places: Sequence[int], words: Words) -> Ints | None:
    """One of the `candidates` for each text."""
    if not places:
        return None

    def count(letters: Flags) -> Ints:
        return np.diff(np.append(0, letters.cumsum())[words.bounds[words.firsts]])

    codes = words.codes
    latin = count((codes >= ord("a")) & (codes <= ord("z")))
    other = count((codes >= _OTHER_ALPHABETS.start) & (codes < _OTHER_ALPHABETS.stop))
    return np.where(latin > other, places[-1], places[0]).astype(np.int32)
