import subprocess
import sys

import pytest

from comity import Detector, Policy
from comity.errors import InputError

INSULT, SWEARING, HINDI = "you are an idiot", "this cake is fucking great", "tu chutiya hai bhai"


@pytest.fixture(scope="module")
def judge():
    model = Detector().model
    return lambda **rules: Detector(model, Policy(**rules))


def verdicts(detector, *texts):
    flagged = detector.score(texts)["flagged"].to_list()
    assert flagged == [detector.check(text).flagged for text in texts]
    return flagged


def test_thresholds_by_label(judge):
    assert verdicts(judge(), INSULT, SWEARING) == [True, True]
    only_insults = judge(thresholds={"abusive": False, "insult": 0.5})
    assert verdicts(only_insults, INSULT, SWEARING) == [True, False]


def test_a_language_covers_its_romanised_form(judge):
    assert verdicts(judge(), HINDI) == [True]
    assert verdicts(judge(languages={"hi": {"abusive": False}}), HINDI, INSULT) == [False, True]


def test_a_blocked_term_flags_through_disguises(judge):
    detector = judge(block=["pineapple pizza", "crypto*", "Ћевапи"])
    caught = "P1NEAPPLE   pizza", "buy cryptocoins", "volim cevapi", "crypto's up"
    assert verdicts(detector, *caught) == [True] * 4
    assert verdicts(detector, "I like pineapple", "pizza too", "encrypto") == [False] * 3
    assert detector.censor("try pineapple pizza today") == "try ********* ***** today"


def test_an_allowed_term_changes_the_verdict_and_not_the_scores(judge):
    detector = judge(allow=["fucking"])
    assert verdicts(detector, SWEARING, "you fucking idiot", "fucking") == [False, True, False]
    assert detector.check(SWEARING).scores == judge().check(SWEARING).scores
    assert detector.censor("you fucking idiot") == "you fucking *****"
    assert detector.censor("stupid fucking idiot") == "****** fucking *****"


def test_allowed_terms_do_the_same_in_a_batch_as_alone(judge):
    detector = judge(allow=["fucking", "hai"], block=["cake"])
    texts = ["", "fucking", INSULT, SWEARING, "hello", "you fucking idiot", HINDI, INSULT]
    for together, alone in zip(detector.check_many(texts), map(detector.check, texts), strict=True):
        assert (together.flagged, together.spans) == (alone.flagged, alone.spans)


def test_without_terms_no_matcher_is_imported():
    script = (
        "import sys, comity; comity.Detector().check('hello');"
        "assert 'comity.lexicon' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_an_allowed_phrase_beats_a_blocked_word(judge):
    detector = judge(block=["spam"], allow=["spam filter"])
    assert verdicts(detector, "the spam filter works", "more spam") == [False, True]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_policy_file(tmp_path, encoding):
    path = tmp_path / "policy.toml"
    path.write_text('block = ["žaba"]\r\n[languages.en]\r\nabusive = false\r\n', encoding)
    assert verdicts(Detector(policy=path), "zaba", INSULT) == [True, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("block = [", "not valid TOML"),
        pytest.param("distance = " + "1" * 5000, "not valid TOML", id="long number"),
        ("blocked = []", "blocked is not part of a policy"),
        ('block = "word"', "must be a list"),
        ('block = ["spam.example.com"]', "cannot be matched"),
        ('block = ["c++"]', "cannot be matched"),
        ('allow = ["*"]', "cannot be matched"),
        ("[thresholds]\nabusive = 70", "from 0 to 1"),
        ("[thresholds]\nabusive = 0.7\nblock = ['word']", "above the first table"),
        ("[thresholds]\ntoxic = 0.7", "label 'toxic'"),
        ("[languages.hindi]\nabusive = 0.7", "language 'hindi'"),
        ("[languages]\nhi = 0.7", "table of thresholds"),
    ],
)
def test_a_mistake_in_a_policy_is_named(tmp_path, text, message):
    path = tmp_path / "policy.toml"
    path.write_text(text)
    with pytest.raises(InputError, match=message):
        Detector(policy=path)
