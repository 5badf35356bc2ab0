import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted_model import Scripted

from comity import Detector, Policy
from comity.detect.names.splitting import readings
from comity.errors import InputError

DETECTOR = Detector(Scripted())


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("KillAllMuslims", "Kill All Muslims"),
        ("@fuck_you_x", "fuck you x"),
        ("IHateYou99", "I Hate You 99"),
        ("killallmuslims", "kill all muslims"),
        ("FUCKyou", "FUCK you"),
        ("Sh1tHead", "Sh1t Head"),
        ("B1TCH99", "B1TCH 99"),
        ("the_wh0r3", "the wh0r3"),
        ("a$$.hat", "a$$ hat"),
        ("राहुल_शर्मा", "राहुल शर्मा"),
        ("ТиСиБудала", "Ти Си Будала"),
    ],
)
def test_a_name_is_cut_into_words(name, words):
    assert words in [each.text for each in readings(name)]


@pytest.mark.parametrize(
    "name",
    ["Harshit_Sharma", "harshitgupta99", "shital4u", "shital_gaming", "dick.smith", "Ashitey"],
)
def test_a_real_name_is_spared_by_a_model_that_flags_its_spelling(name):
    assert DETECTOR.check(name).flagged
    result = DETECTOR.check_name(name)
    assert (result.text, result.flagged, result.spans) == (name, False, [])
    assert result.scores["abusive"] < 0.5
    assert [reason.rule for reason in result.reasons] == ["name"]


@pytest.mark.parametrize(
    "name", ["KillHarshit", "harshit_is_shit", "dick", "BigDickSmith", "xX_5h1t_Xx", "s.h.i.t"]
)
def test_a_real_name_excuses_nothing_beside_it(name):
    assert DETECTOR.check_name(name).flagged


def test_spans_point_into_the_name():
    (span,) = DETECTOR.check_name("@x__KillThem").spans
    assert (span.start, span.end, span.text) == (4, 8, "Kill")


def test_a_policys_lists_hold_for_real_names_too():
    policy = Policy(block=["harshit", "admin"], domains=["wa.me"], contacts=["phone"])
    names = ["HarshitSharma", "AdMin7", "wa.me/91", "ana +919876543210", "shital", "", None]
    flags = [result.flagged for result in Detector(Scripted(), policy).check_names(names)]
    assert flags == [True] * 4 + [False] * 3


@given(st.text("aB1$@!* _.é😀\u200bि'", max_size=12) | st.just("kill$1A"))
def test_any_name_is_cut_into_pieces_in_order(name):
    for reading in readings(name):
        ends = [end for place in reading.places for end in place]
        assert ends == sorted(ends) and all(reading.words)


def test_a_long_name_is_refused():
    with pytest.raises(InputError, match="over 256"):
        DETECTOR.check_name("a" * 257)


@pytest.mark.parametrize("model", ["general", "open"])
def test_the_bundled_models(model):
    names = ["KillAllMuslims", "@fuck_you_x", "Harshit_Dikshit", "shitalpatil92", "RandeepBhosale"]
    flags = [result.flagged for result in Detector(model).check_names(names)]
    assert flags == [True, True, False, False, False]
