import numpy as np

from comity.models.evidence import Suspects, mark_words
from comity.models.features import WINDOW
from comity.text.normalise import normalise


def marked(text, scores, verdict=0.9, clear=0.0, sentences=None):
    words = normalise([text])
    evidence = np.zeros((1, WINDOW), np.float32)
    evidence[0, : len(scores)] = scores
    places = (np.array([each], np.int32) for each in (0, len(scores), 0))
    suspects = Suspects(*places, evidence, np.float32([verdict]), np.float32([clear]))
    sentences = np.float32(sentences or [0] * len(scores))
    weights = mark_words(words.codes, words.bounds, suspects, sentences, 0.6, 0.5)
    return [word for word, weight in zip(words.of_text(0), weights, strict=True) if weight]


def test_a_word_is_marked_beside_one_that_is_not_much_better():
    assert marked("one two three", [0.4, 0.25, 0.1]) == ["one", "two"]
    assert marked("one two three", [0.95, 0.25, 0.6]) == ["one", "three"]


def test_only_a_decisive_window_has_evidence_that_is_faint():
    assert marked("one two", [0.01, 0.05]) == ["two"]
    assert marked("one two", [0.01, 0.05], verdict=0) == []


def test_punctuation_is_no_evidence():
    assert marked("one, two", [0.2, 0.9, 0.01]) == ["one"]


def test_without_a_clear_word_the_worst_sentence_is_marked():
    text, sentences = "we met. go away now", [-3, -3, -3, 2, 2, 2]
    faint, clear = [0.02, 0.01, 0, 0.01, 0.01, 0.01], [0.02, 0.01, 0, 0.01, 0.9, 0.01]
    assert marked(text, faint, clear=0.8, sentences=sentences) == ["go", "away", "now"]
    assert marked(text, clear, clear=0.8, sentences=sentences) == ["away"]
