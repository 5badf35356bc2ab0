import unicodedata
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from comity.text.normalise import normalise

seeded = settings(derandomize=True, deadline=None, max_examples=300, database=None)
tricky = st.text("ab is1035@$*!.#'/:w \n\u200b\u0301сђ你ा🖕½ﷺ") | st.text()


def read(text):
    return " ".join(normalise([text], placeholders=True).of_text(0))


@pytest.mark.parametrize(
    "disguised",
    [
        "IDIOT",
        "ｉｄｉｏｔ",
        "𝐢𝐝𝐢𝐨𝐭",
        "ɪᴅɪᴏᴛ",
        "ⓘⓓⓘⓞⓣ",
        "ídîöt",
        "id\u200bi\u00ado\u2060t",
        "іdіоt",
        "idιοt",
        "iiiidiiiiot",
        "i d i o t",
        "i.d.i.o.t",
        "i-d-1-o-t",
        "1d10t",
        "id!ot",
        "**idiot**",
    ],
)
def test_disguises_are_undone(disguised):
    assert read(f"what an {disguised} here") == "what an idiot here"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Ђорђе ЉУБИ џеп, шећер", "djordje ljubi dzep , secer"),
        ("Đorđe ljubi džep, šećer", "djordje ljubi dzep , secer"),
        ("@korisnik курва", "@ kurva"),
        ("пидop", "pidor"),
        ("मैं ठीक हूँ।", "मैं ठीक हूँ ."),
        ("நல்ல படம்", "நல்ல படம்"),
        ("你好", "你 好"),
        ("👍🏽👍 ❤️", "👍 ❤"),
        ("ask @someone, or me@example.org", "ask @ , or /"),
        ("see https://example.org/sh1t or www.a55.example", "see / or /"),
        ("@sshole a$$ f**k", "asshole ass f**k"),
        ("455 A55 5pm 1st 10k 7175 $5", "455 a55 5pm 1st 10k 7175 5"),
        ("550e8400-a55e-41d4", "550e8400 a55e 41d4"),
        ("I'm a b c", "i'm abc"),
        ("1 3 5 7", "1 3 5 7"),
        ("bitch.he/she, idiot...and/or", "bitch . he she , idiot . and or"),
        ("http://t.co/a…idiot", "/ . idiot"),
        ("hey!idiot", "hey ! idiot"),
        ("my Oppo A5s", "my oppo a5s"),
        ("you are such a сука", "you are such a suka"),
        ("cono coño", "cono con\u0303o"),
        ("ह.रा.मी है", "हरामी है"),
        ("", ""),
    ],
)
def test_readings(text, words):
    assert read(text) == words


def test_a_word_keeps_the_place_of_its_disguise():
    text = "😀 ﬁne, s t u p i d cafe\u0301"
    words = normalise([text])
    found = [text[start:end] for start, end in zip(words.starts, words.ends, strict=True)]
    assert found == ["😀", "ﬁne", ",", "s t u p i d", "cafe\u0301"]


@seeded
@given(tricky)
def test_offsets_run_forward_inside_the_text(text):
    words = normalise([text])
    assert all(0 <= a < b <= len(text) for a, b in zip(words.starts, words.ends, strict=True))
    assert all(a <= b for a, b in pairwise(words.starts))
    assert all(word and " " not in word for word in words.of_text(0))


@seeded
@given(st.lists(tricky, max_size=6))
def test_a_text_reads_the_same_in_any_batch(texts):
    together = normalise(texts, placeholders=True)
    assert [" ".join(together.of_text(i)) for i in range(len(texts))] == [*map(read, texts)]


@seeded
@given(st.text("aéñčćžšǖ ёйά한국어ज़ड़ொோোが"))
def test_composed_and_decomposed_text_read_alike(text):
    assert read(unicodedata.normalize("NFD", text)) == read(unicodedata.normalize("NFC", text))


@pytest.mark.parametrize("unit", ["a", "a.", "a ", "1 ", "*", "a*", "@", "\u0301", "ा", "ﷺ"])
def test_a_megabyte_of_one_thing_is_read_to_its_end(unit):
    text = unit * (300_000 // len(unit)) + " last word"
    words = normalise([text])
    assert words.ends[-1] == len(text)


def test_characters_that_are_read_as_several_find_room():
    words = normalise(["Maß ﬃ " * 200, "", "ß" * 3, "the end"])
    assert words.of_text(0) == ["mass", "ffi"] * 200
    assert words.of_text(3) == ["the", "end"]


def test_dropping_words_keeps_the_others_in_their_texts():
    words = normalise(["one two", "", "three four five"])
    kept = words.only(np.array([False, True, True, False, True]))
    assert [kept.of_text(i) for i in range(3)] == [["two"], [], ["three", "five"]]
    assert kept.starts.tolist() == [4, 0, 11]


def test_a_batch_that_is_split_in_runs_has_the_same_words(monkeypatch):
    texts = ["you 1d10t", "", "i d i o t", "Ђубре ß", "see www.a.com, @name", "<b>sooo</b>", "a"]
    whole = normalise(texts)
    monkeypatch.setattr("comity.text.splitting._MOST_TEXTS", 2)
    for part, expected in zip(normalise(texts), whole, strict=True):
        assert (part.dtype, part.tolist()) == (expected.dtype, expected.tolist())
