import random
from itertools import pairwise

import pytest

from comity.models.passages import LONGEST_PASSAGE, joined, passages, sentence_cuts, spell
from comity.text.normalise import normalise


def spelt(text, language):
    return spell(text, normalise([text], placeholders=True), 0, language)


@pytest.mark.parametrize(
    ("text", "language", "read"),
    [
        ("Désolé, je suis en retard.", "fr", "désolé, je suis en retard."),
        ("you ídíót", "en", "you idiot"),
        ("Здраво, кућо", "sr", "zdravo, kuco"),
        ("Привет, **друг**", "ru", "привет, друг"),
        ("ask @bob or see https://a.example now", "en", "ask or see now"),
        ("你好 世界 ok", "zh", "你好世界 ok"),
    ],
)
def test_words_are_spelt_as_the_encoder_knows_them(text, language, read):
    assert "".join(joined(spelt(text, language))).strip() == read


def test_a_fragment_joins_its_neighbour():
    assert sentence_cuts("no . we went home . ok".split()) == [0, 7]
    assert sentence_cuts("we went home . they stayed".split()) == [0, 4, 6]


@pytest.mark.parametrize("seed", range(20))
def test_passages_cover_each_word_once(seed):
    rng = random.Random(seed)
    words = rng.choices(["word", "", "."], [rng.randint(1, 200), 1, 1], k=rng.randint(1, 400))
    found = list(passages(words))
    assert (found[0][0], found[-1][-1]) == (0, len(words))
    assert all(earlier[-1] == later[0] for earlier, later in pairwise(found))
    assert all(start < end for cuts in found for start, end in pairwise(cuts))
    assert max(cuts[-1] - cuts[0] for cuts in found) <= LONGEST_PASSAGE
