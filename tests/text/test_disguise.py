import unicodedata
from random import Random

import pytest

from comity.text.disguise import DISGUISES, KINDS, RUN_TOGETHER, disguise


def variants(word: str, kind: str) -> set[str]:
    return {DISGUISES[kind](word, Random(seed)) for seed in range(30)}


@pytest.mark.parametrize("kind", DISGUISES)
@pytest.mark.parametrize("word", ["moron", "кретен"])
def test_a_word_has_many_disguises(word: str, kind: str) -> None:
    assert len(variants(word, kind) - {word}) >= 3


@pytest.mark.parametrize("kind", DISGUISES)
@pytest.mark.parametrize("word", ["", "a", "ß", "7", "🙂", "\u093e", "İ"])
def test_odd_words_do_not_fail(word: str, kind: str) -> None:
    assert variants(word, kind)


@pytest.mark.parametrize("kind", ["spacing", "invisible characters", "stars"])
def test_vowel_signs_stay_on_their_letters(kind: str) -> None:
    for word in variants("कमीना", kind):
        assert word != "कमीना"
        for previous, char in zip(" " + word, word, strict=False):
            assert previous.isalpha() or not unicodedata.category(char).startswith("M")


@pytest.mark.parametrize("kind", ["leetspeak", "look-alike letters"])
def test_a_disguise_that_does_not_suit_the_script_changes_nothing(kind: str) -> None:
    assert disguise("तू कमीना है।", kind, Random(0)) == "तू कमीना है।"


@pytest.mark.parametrize("kind", DISGUISES)
def test_only_the_given_whole_words_are_disguised(kind: str) -> None:
    text = disguise("oxymoron, you Moron!", kind, Random(1), words=["moron"])
    assert text.startswith("oxymoron, you ")
    assert text.endswith("!")
    assert "Moron!" not in text


def test_running_together_removes_only_spaces() -> None:
    texts = {disguise("a big moron here", RUN_TOGETHER, Random(n), ["moron"]) for n in range(30)}
    assert texts == {"a bigmoron here", "a big moronhere", "a bigmoronhere"}


@pytest.mark.parametrize("kind", KINDS)
def test_a_seed_gives_one_result(kind: str) -> None:
    text = "nobody wants another opinion from someone like you"
    assert disguise(text, kind, Random(3)) == disguise(text, kind, Random(3)) != text


def test_an_unknown_kind_lists_the_known_ones() -> None:
    with pytest.raises(ValueError, match="leetspeak"):
        disguise("text", "rot13", Random(0))
