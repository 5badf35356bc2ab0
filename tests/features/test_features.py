"""The named features, as a command and as a scikit-learn transformer."""

import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from toy_rows import rows, save
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from comity.cli.features import command
from comity.data.numbers import read_numbers
from comity.errors import InputError
from comity.features import NamedFeatures
from comity.features.extract import Extractor, Options
from comity.features.pieces import pieces_of

LIWC = """%
1\tswear
2\tfamily (Family)
%
darn*\t1
mother\t2
son of a gun\t1\t2
like\t(02 134)125/464\t2
"""


def features(*texts, **options):
    return Extractor.learn(texts, Options(**{"topics": 0} | options)).frame(texts)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", {"characters": 0, "words": 0, "reading_ease": 0, "capitals": 0, "sentiment": 0}),
        (
            "The cat sat. The cat came home!",
            {"words": 7, "sentences": 2, "type_token_ratio": 5 / 7, "lix": 3.5}
            | {"reading_ease": 206.835 - 1.015 * 3.5 - 84.6, "punctuation": 2, "exclamations": 1},
        ),
        ("a little table", {"reading_ease": 206.835 - 1.015 * 3 - 84.6 * 5 / 3}),
        ("GO away @BOB", {"capitals": 2 / 6, "capital_words": 1, "mentions": 1, "words": 2}),
        (
            "#one #दो #3 a@b.com https://x.org/@me?#top",
            {"hashtags": 2, "mentions": 0, "links": 1, "questions": 0},
        ),
        ("👨‍👩‍👧 👍🏽👍 🇷🇸", {"emoji": 4, "words": 0}),
        ("I don’t like you or him", {"first_person": 1, "second_person": 1, "negations": 1}),
        ("sit on the mat", {"third_person": 0, "negations": 0}),
        ("On i ja ne znamo", {"third_person": 1, "first_person": 1, "negations": 1}),
        ("Ты не прав", {"second_person": 1, "negations": 1}),
        ("तू हरामी है। नहीं", {"profane_near_you": 1, "negations": 1, "sentences": 2}),
        ("you are an 1d10t", {"profane": 1, "profane_near_you": 1}),
        ("you came, but the bus was sh*t", {"profane": 1, "profane_near_you": 0}),
        ("a classic assessment in Scunthorpe", {"profane": 0}),
        ("so scared and furious 😡", {"fear": 1, "anger": 2, "joy": 0}),
    ],
)
def test_worked_values(text, expected):
    assert features(text).select(list(expected)).row(0, named=True) == pytest.approx(expected)


def test_sentiment_is_vaders():
    text = "This is NOT good at all :("
    assert features(text)["sentiment"][0] == pytest.approx(
        SentimentIntensityAnalyzer().polarity_scores(text)["compound"]
    )


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.text() | st.sampled_from(["you", "idiot", "😡", "\ud83d"]), max_size=5))
def test_a_texts_features_are_finite_and_its_own(texts):
    extractor = Extractor.learn(texts, Options(topics=2))
    together = Extractor.from_json(extractor.to_json()).frame(texts)
    assert np.isfinite(together.to_numpy()).all()
    for row, text in enumerate(texts):
        assert extractor.frame([text]).row(0) == pytest.approx(together.row(row))


@settings(deadline=None, derandomize=True)
@given(st.text("ab \n"))
def test_pieces_lose_only_spaces(text):
    _, pieces = pieces_of([text], 4)
    assert "".join("".join(pieces).split()) == "".join(text.split())
    assert all(len(piece) <= 4 for piece in pieces)


def test_word_lists(tmp_path):
    (tmp_path / "My words.txt").write_text("blockhead\nblock*\n")
    (tmp_path / "liwc.dic").write_text(LIWC, newline="\r\n", encoding="utf-8-sig")
    lists = tuple(map(str, sorted(tmp_path.iterdir())))
    texts = "you blockhead", "darned son of a gun, like mother", "a blokhead"
    assert features(*texts, word_lists=lists).select("^list_.*$").to_dict(as_series=False) == {
        "list_my_words": [1, 0, 0],
        "list_my_words_near_you": [1, 0, 0],
        "list_liwc": [0, 4, 0],
        "list_liwc_swear": [0, 2, 0],
        "list_liwc_family": [0, 3, 0],
        "list_liwc_near_you": [0, 0, 0],
    }
    assert features(*texts, word_lists=lists, distance=1)["list_my_words"].to_list() == [1, 0, 1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("darn\t1", "two lines of %"),
        ("%\n1\ta\n%\ndarn\t7", "line 4"),
        ("%\n%\n", "no terms"),
        ("café", "save it as UTF-8"),
    ],
)
def test_a_faulty_dictionary(tmp_path, content, message):
    (tmp_path / "a.dic").write_text(content, "cp1252")
    with pytest.raises(InputError, match=message):
        features("a", word_lists=(str(tmp_path / "a.dic"),))


def test_topics_part_two_subjects():
    texts = ["goal match referee", "match goal", "oven flour butter", "flour oven"] * 3
    shares = features(*texts, "unheard", topics=2).select("topic_1", "topic_2").to_numpy()
    assert sorted(shares[[0, 2]].round(2).tolist()) == [[0, 1], [1, 0]]
    assert not shares[-1].any()


def test_numbers_are_plain_or_blank():
    cells = pl.Series("n", [" 12 ", "1e3", "", None, "N/A", "TRUE", "-0.5"])
    assert read_numbers(cells).to_list() == [12, 1000, None, None, None, 1, -0.5]
    for cell in ("1,234", "inf", "many"):
        with pytest.raises(InputError, match=f"'n' holds '{cell}'"):
            read_numbers(pl.Series("n", ["1", cell]))


def test_the_transformer_in_a_pipeline():
    data = rows(60).filter(pl.col("lang") == "en")
    pipeline = clone(make_pipeline(NamedFeatures(topics=2), LogisticRegression(max_iter=500)))
    texts, labels = data["text"].to_list(), data["insult"].to_list()
    assert pipeline.fit(texts, labels).score(texts, labels) == 1


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frames_numbers_join_the_features(frame):
    data = frame({"who": ["a", "b"], "text": ["hello", None], "links": [3, None]})
    found = NamedFeatures(topics=0).set_output(transform="polars").fit_transform(data)
    assert found.columns[-1] == "links_2"
    assert found.select("words", "links_2").fill_nan(None).rows() == [(1, 3), (0, None)]


def test_the_command_keeps_the_table(tmp_path, capsys):
    data = save(rows(30).with_columns(followers=pl.lit("007")), tmp_path / "data.csv")
    command(data, tmp_path / "out.csv")
    before, after = (pl.read_csv(path, infer_schema=False) for path in (data, tmp_path / "out.csv"))
    assert after.select(before.columns).equals(before)
    assert after["words"][:2].to_list() == ["5", "6"]
    assert "topic_1: " in capsys.readouterr().err
    with pytest.raises(InputError, match="overwrite"):
        command(data, data)


def test_a_table_without_rows(tmp_path):
    command(save(rows(3).clear(), tmp_path / "data.csv"), tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv").select("text", "words").is_empty()


def test_without_spacy(monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    with pytest.raises(InputError, match="pip install spacy"):
        features("a", spacy="en_core_web_sm")


@pytest.fixture
def pipeline(tmp_path, monkeypatch):
    """The name of a spaCy pipeline that has learnt one sentence, and counts as installed."""
    import spacy

    spacy.util.fix_random_seed(0)
    toy = spacy.blank("en")
    for part in ("morphologizer", "parser", "ner"):
        toy.add_pipe(part, config={"min_action_freq": 1} if part == "parser" else {})
    truth = {
        "pos": "PROPN VERB ADP PROPN PUNCT".split(),
        "heads": [1, 1, 1, 2, 1],
        "deps": "nsubj ROOT prep pobj punct".split(),
        "entities": [(14, 19, "GPE")],
    }
    examples = [spacy.training.Example.from_dict(toy.make_doc("Anna lives in Paris."), truth)]
    optimiser = toy.initialize(lambda: examples)
    for _ in range(40):
        toy.update(examples, sgd=optimiser)
    toy.to_disk(tmp_path / "toy")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(spacy.util, "get_installed_models", lambda: ["toy"])
    return "toy"


def test_with_spacy(pipeline):
    found = features("Anna lives in Paris.", "", spacy=pipeline)
    assert found.select("pos_propn", "dep_nsubj", "entity_gpe").rows() == [(2, 1, 1), (0, 0, 0)]
    with pytest.raises(InputError, match="No spaCy pipeline 'os'"):
        features("a", spacy="os")
