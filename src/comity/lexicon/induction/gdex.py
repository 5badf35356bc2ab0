"""How well a sentence would serve as a dictionary's example (GDEX, Kilgarriff et al. 2008)."""

import re

import numpy as np

from comity.lexicon.entries import Example
from comity.lexicon.spelling import in_latin
from comity.text.sentences import sentence_around

_ENDS = ".!?…।۔؟。！？"
_BANNED = re.compile(r"[<>|\[\]{}\\^@]|://|\bwww\.", re.IGNORECASE)
_RARE = re.compile(r"[\d#$%&*+/=_~\u2190-\u2bff\U0001f000-\U0001faff]")
_EDGES = f"{_ENDS},;:\"'“”„‘’«»()-–—"
_SERBIAN = "on ona ono oni one njega njemu nje njoj nju njih njima ga mu ih im joj ovaj taj onaj"
_PRONOUNS = {  # Those that point outside the sentence.
    "en": "he she it they him her them his its their this that these those",
    "de": "er sie es ihn ihm ihr ihnen dieser diese dieses",
    "es": "él ella ellos ellas le les esto eso ese esa",
    "fr": "il elle ils elles lui eux cela ça celui celle",
    "hi": "वह वो यह ये वे उसे उसका उसकी उनका उनकी उन्हें इसे इसका इसकी",
    "it": "lui lei loro esso essa questo questa quello quella",
    "pt": "ele ela eles elas lhe lhes isso isto aquilo",
    "ru": "он она оно они его её ему ей их им это этот",
    **dict.fromkeys(("sr", "hr", "bs"), _SERBIAN),
}
_PRONOUN_SETS = {tag: set(in_latin(words).split()) for tag, words in _PRONOUNS.items()}


def gdex(sentence: str, language: str = "") -> float:
    """From 0 to 1. Half is for a whole, clean sentence; half for its length and plainness."""
    tokens = [word for token in sentence.split() if (word := token.strip(_EDGES))]
    opening = sentence.lstrip("\"“„'‘«¿¡")[:1]
    whole = opening.isalpha() and not opening.islower() and sentence.rstrip("\"”’'»")[-1] in _ENDS
    known = _PRONOUN_SETS.get(language.lower().split("-")[0], ())
    pronouns = sum(in_latin(token) in known for token in tokens)
    rare = sum(bool(_RARE.search(token)) for token in tokens)
    length = float(np.interp(len(tokens), (5, 10, 14, 28), (0, 1, 1, 0)))
    penalties = max(0, 1 - 0.1 * rare) * max(0, 1 - 0.1 * pronouns)
    return 0.5 * (whole and not _BANNED.search(sentence)) + 0.5 * length * penalties


def example_at(text: str, start: int, end: int, language: str = "", source: str = "") -> Example:
    """The sentence around `text[start:end]`, with its score."""
    left, right = sentence_around(text, start, end)
    before, after = text[left:start].lstrip(), text[end:right].rstrip()
    sentence = before + text[start:end] + after
    score = round(gdex(sentence, language), 3)
    return Example(sentence, len(before), len(sentence) - len(after), score, source=source)
