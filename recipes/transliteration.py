"""Learn to spell Indic words in Latin letters, and to read such spellings back.

Word pairs are aligned letter by letter. A letter's spelling is then predicted from its neighbours.
The way back is a table: each Latin spelling of the known words, with its likeliest word.
"""

import random
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path

import numba
import numpy as np
import polars as pl
from wordfreq import get_frequency_dict, top_n_list

SCRIPTS = {
    "hi": 0x900,
    "mr": 0x900,
    "bn": 0x980,
    "ta": 0xB80,
    "te": 0xC00,
    "kn": 0xC80,
    "ml": 0xD00,
}
TABLE_SIZE = 40_000
ENGLISH_SHARE = 0.3  # Of the words in romanised comments.
_LONGEST_PIECE = 4  # The Latin letters that one Indic letter can stand for.
_CONTEXTS = ((1, 2), (1, 1), (0, 1), (0, 0))  # Letters before and after, most telling first.
_ENOUGH = 4
Spellings = list[tuple[str, float]]
Tables = dict[str, dict[str, str]]  # For each romanised language, its words in its own script.


class Romaniser:
    def __init__(self, pairs: list[tuple[str, str]], script: int) -> None:
        letters = [*range(script, script + 0x64), *range(script + 0x70, script + 0x80)]
        self.word = re.compile(f"[{''.join(map(chr, letters))}\u200c\u200d]+")
        self._pieces: dict[tuple[int, str], Counter[str]] = defaultdict(Counter)
        self._known: dict[str, Spellings] = {}
        pairs = [
            (_letters(word), roman)
            for word, roman in pairs
            if self.word.fullmatch(word) and re.fullmatch("[a-z]+", roman)
        ]
        for (word, _), pieces in zip(pairs, _align(pairs, script), strict=True):
            for at, piece in enumerate(pieces):
                for context in _contexts(word, at):
                    self._pieces[context][piece] += 1

    def spellings(self, word: str) -> Spellings:
        """The likeliest few, each with its chance."""
        if word not in self._known:
            letters, best = _letters(word), [("", 1.0)]
            for at in range(len(letters)):
                seen = (self._pieces.get(context) for context in _contexts(letters, at))
                counts = next((own for own in seen if own and own.total() >= _ENOUGH), None)
                if counts:
                    total, choices = counts.total(), counts.most_common(3)
                    longer = [(s + piece, p * n / total) for s, p in best for piece, n in choices]
                    best = sorted(longer, key=lambda each: -each[1])[:5]
            total = sum(chance for _, chance in best)
            self._known[word] = [(spelling, chance / total) for spelling, chance in best]
        return self._known[word]

    def romanise(self, text: str, rng: random.Random) -> str:
        def spell(word: re.Match[str]) -> str:
            spellings, chances = zip(*self.spellings(word[0]), strict=True)
            return rng.choices(spellings, np.square(chances))[0]

        return self.word.sub(spell, text)


@cache
def romaniser(corpora: Path, language: str) -> Romaniser:
    pairs = pl.concat(
        pl.read_parquet(corpora / name / "train.parquet").filter(lang=language)["text", "roman"]
        for name in ("roman-aksharantar", "roman-dakshina")
    )
    borrowed = pl.col("roman").is_in(top_n_list("en", 40_000))  # Not spelt as they sound.
    return Romaniser(pairs.filter(~borrowed).rows(), SCRIPTS[language])


def word_tables(rows: pl.DataFrame, corpora: Path) -> Tables:
    """For each romanised language. Romanised Urdu sounds like Hindi, and is read as that."""
    rows, tables = rows.filter(split="train"), {}
    for language in SCRIPTS:
        tags = [f"{language}-Latn", *["ur-Latn"] * (language == "hi")]
        typed = rows.filter(pl.col("language").is_in(tags))["text"]
        own = rows.filter(language=language)["text"]
        tables |= dict.fromkeys(tags, word_table(romaniser(corpora, language), own, typed))
    return tables


def word_table(speller: Romaniser, texts: Iterable[str], typed: Iterable[str]) -> dict[str, str]:
    """From Latin spellings to the words of `texts`, in the normaliser's form.

    A spelling that is likelier to be an English word is left out, and one that occurs in `typed`,
    which are real romanised comments, is kept before any other.
    """
    counts = Counter(_letters(word) for text in texts for word in speller.word.findall(text))
    total, english = counts.total(), get_frequency_dict("en")
    real = {word for text in typed for word in re.findall("[a-z]+", text.lower())}
    best: dict[str, tuple[float, str]] = {}
    by_sound: dict[str, tuple[float, str]] = {}
    for word, count in counts.most_common(TABLE_SIZE):
        for usual, chance in speller.spellings(word):
            mass = count / total * chance
            by_sound[_sound(usual)] = max(by_sound.get(_sound(usual), (0, "")), (mass, word))
            for spelling, share in _as_typed(usual).items():
                best[spelling] = max(best.get(spelling, (0, "")), (mass * share, word))
    for spelling in real - best.keys():
        if len(spelling) > 3 and _sound(spelling) in by_sound:
            mass, word = by_sound[_sound(spelling)]
            best[spelling] = mass / 20, word
    kept = [
        spelling
        for spelling in sorted(best, key=lambda each: (each not in real, -best[each][0], each))
        if len(spelling) > 1 and best[spelling][0] > ENGLISH_SHARE * english.get(spelling, 0)
    ]
    return {spelling: best[spelling][1] for spelling in sorted(kept[:TABLE_SIZE])}


def _as_typed(spelling: str) -> Mapping[str, float]:
    """People in a hurry write long vowels short, and drop the nasal at a word's end."""
    short = spelling.replace("aa", "a").replace("ee", "i").replace("oo", "u")
    hurried = (
        re.sub("(?<=[aeiou][ei])n$|(?<=hi)n$", "", short),
        short.replace("v", "w"),
        short.replace("chh", "ch").replace("ph", "f"),
        re.sub("(?<=^[^aeiou])a(?=[^aeiou])", "", short),
    )
    return dict.fromkeys(hurried, 0.05) | {short: 0.4} | {spelling: 1.0}


def _sound(spelling: str) -> str:
    plain = spelling.replace("ee", "i").replace("oo", "u").translate(str.maketrans("qwz", "kvj"))
    return re.sub(r"(.)\1+", r"\1", re.sub("(?<=[bdgkt])h", "", plain))


def _letters(word: str) -> str:
    """Without the joiners and dots that the normaliser drops."""
    dropped = "\u200c\u200d\u093c\u09bc\u0cbc"
    return unicodedata.normalize("NFD", word).translate(dict.fromkeys(map(ord, dropped)))


def _contexts(word: str, at: int) -> Iterator[tuple[int, str]]:
    padded = f"^{word}$$"
    for rank, (before, after) in enumerate(_CONTEXTS):
        yield rank, padded[at + 1 - before : at + 2 + after]


def _align(pairs: list[tuple[str, str]], script: int) -> list[list[str]]:
    """Each letter's piece of the spelling, by expectation maximisation."""
    ids: dict[str, int] = {}
    lattices = [
        (
            np.array([ord(letter) - script for letter in word]),
            np.array(
                [
                    [
                        ids.setdefault(roman[at : at + size], len(ids))
                        for size in range(_LONGEST_PIECE + 1)
                    ]
                    for at in range(len(roman) + 1)
                ]
            ),
        )
        for word, roman in pairs
    ]
    chances = np.tile([0.3 ** abs(len(piece) - 1) for piece in ids], (128, 1))
    for _ in range(6):
        counts = np.full_like(chances, 1e-6)
        sizes = [_expect(*lattice, chances, counts) for lattice in lattices]
        chances = counts / counts.sum(axis=1, keepdims=True)
    return [
        [
            roman[end - size : end]
            for size, end in zip(own.tolist(), own.cumsum().tolist(), strict=True)
        ]
        for (_, roman), own in zip(pairs, sizes, strict=True)
    ]


@numba.njit
def _expect(
    letters: np.ndarray, pieces: np.ndarray, chances: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """Add one pair's expected counts, and give the size of each piece in a likely alignment."""
    length, last = len(letters), len(pieces) - 1
    onward, back = np.zeros((length + 1, last + 1)), np.zeros((length + 1, last + 1))
    onward[0, 0] = back[length, last] = 1
    for letter in range(length - 1, -1, -1):
        for at in range(last + 1):
            for size in range(min(_LONGEST_PIECE, last - at) + 1):
                chance = chances[letters[letter], pieces[at, size]]
                back[letter, at] += chance * back[letter + 1, at + size]
    sizes, reached = np.zeros(length, np.int64), 0
    for letter in range(length if back[0, 0] else 0):
        best = 0.0
        for at in range(last + 1):
            for size in range(min(_LONGEST_PIECE, last - at) + 1):
                step = onward[letter, at] * chances[letters[letter], pieces[at, size]]
                onward[letter + 1, at + size] += step
                share = step * back[letter + 1, at + size] / back[0, 0]
                counts[letters[letter], pieces[at, size]] += share
                if at == reached and share > best:
                    best, sizes[letter] = share, size
        reached += sizes[letter]
    return sizes
