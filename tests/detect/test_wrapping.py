import json
import random
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from wrappers import WRAPPERS

from comity import Detector, Policy
from comity.data.numbers import attach, numbers_of
from comity.errors import InputError
from comity.models.occlusion import Occlusion
from comity.models.passages import spell
from comity.text.normalise import normalise

CASES = (Path(__file__).parent.parent / "cases.jsonl").read_text("utf-8").splitlines()
PLAIN = [
    text
    for text in (json.loads(line)["text"] for line in CASES)
    if 0 < len(text) < 80 and text[0].isalnum() and set(text).isdisjoint('<>[]&*_~|`§@/"\n')
]
TEXTS = ["Fuck you", "I will kill you", *random.Random(0).sample(PLAIN, 40)]


@pytest.fixture(scope="module")
def detector():
    return Detector(effort="fast")


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_a_wrapper_changes_no_score(detector, wrap):
    plain, wrapped = detector.score(TEXTS), detector.score(map(wrap, TEXTS))
    assert 0 < plain["flagged"].sum() < len(TEXTS)
    assert wrapped["flagged"].to_list() == plain["flagged"].to_list()
    assert wrapped["abusive"].to_list() == pytest.approx(plain["abusive"].to_list(), abs=1e-4)


def test_a_handle_counts_only_as_a_word_of_the_sentence(detector):
    assert detector.check("you are an @idiot").flagged
    thanks = detector.check("thanks").scores
    for name in "idiot", "dick_smith", "sshah", "user":
        assert detector.check(f"@{name} thanks").scores == thanks


@pytest.mark.parametrize(
    ("text", "censored"),
    [
        ("<a href='/x'>red</a> <i>turnip</i>!", "<a href='/x'>###</a> <i>######</i>!"),
        ("<p>a red&nbsp;tur<b>n</b>&#105;p</p>", "<p>a ###&nbsp;###<b>#</b>##</p>"),
        ("[red](https://example.org) **turnip**", "[###](https://example.org) **######**"),
        ("_red_ https://example.org/a turnip", "_###_ https://example.org/a ######"),
        ("§4red [b]turnip[/b] <@123>", "§4### [b]######[/b] <@123>"),
        ('<img alt="red turnip">', '<img alt="### ######">'),
    ],
)
def test_censor_leaves_markup_whole(text, censored):
    detector = Detector(policy=Policy({"abusive": False}, block=["red turnip"]), effort="fast")
    assert detector.censor(text, "#") == censored


def test_a_blocked_hashtag_is_found_in_markup():
    detector = Detector(policy=Policy({"abusive": False}, block=["#turnip"]), effort="fast")
    texts = ['<a href="/t">#<span>turnip</span></a>', "<span>turnip</span>"]
    assert detector.score(texts)["flagged"].to_list() == [True, False]


def test_the_encoder_gets_accents_from_entities():
    text = "<p>un d&eacute;<b>bile</b></p>"
    assert spell(text, normalise([text]), 0, "fr") == ["un", "débile"]


def test_a_scorer_of_strings_gets_what_is_seen_with_its_numbers(detector):
    seen = []

    def scorer(texts):
        seen.extend(zip(texts, numbers_of(texts, ["likes"])[:, 0].tolist(), strict=True))
        rude = np.array([[9 if "Turnip" in text else -9] for text in texts], np.float32)
        return rude.repeat(len(detector.model.manifest.outputs), axis=1)

    text = "<p>@bob You <b>Tur</b>nip! https://example.org</p>"
    texts = attach([text], pl.DataFrame({"likes": [3.0]}))
    (result,) = Detector(Occlusion(detector.model.manifest, scorer)).check_many(texts)
    assert seen[0] == ("You Turnip!", 3)
    assert [span.text for span in result.spans] == ["Tur</b>nip"]


@pytest.mark.parametrize("table", [dict, pl.DataFrame, pl.LazyFrame, pd.DataFrame, pa.table])
def test_a_table_is_refused_and_not_read_as_its_column_names(detector, table):
    for method in detector.score, lambda texts: list(detector.check_many(texts)):
        with pytest.raises(InputError, match="pass its column"):
            method(table({"text": ["Fuck you"]}))


@pytest.mark.parametrize(
    "column",
    [
        pa.array,
        lambda texts: pa.array(texts).dictionary_encode(),
        lambda texts: pa.chunked_array([texts[:1], texts[1:]], pa.large_string()),
        lambda texts: pd.Series(texts, index=["columns", "schema", "to_pylist"]),
        pl.Series,
    ],
)
def test_a_column_of_any_library_is_read(detector, column):
    texts = ["Fuck you", None, "Thanks a lot"]
    assert detector.score(column(texts)).equals(detector.score(texts))
    assert list(detector.check_many(column(texts))) == list(detector.check_many(texts))
