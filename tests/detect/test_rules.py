"""Languages, addresses, named policies and reasons, with a model whose scores are known."""

import json
import pickle

import pytest
from commands import comity
from scripted_model import Scripted

from comity import Detector, Policy
from comity.errors import InputError

AUDIENCES = """
block = ["spam"]
allow = ["shit"]
[languages.fr]
abusive = 0.9
[policies.children]
allow = []
block = ["beer"]
lexicons = ["words.txt"]
contacts = ["phone"]
thresholds = { abusive = 0.2 }
[policies.adults]
"""


def judge(**rules):
    return Detector(Scripted(), Policy(**rules))


def why(detector, text, **options):
    result = detector.check(text, **options)
    assert detector.score([text], **options)["flagged"][0] == result.flagged
    return result.flagged, [(each.rule, each.name) for each in result.reasons]


@pytest.mark.parametrize(
    ("given", "text", "read_as"),
    [
        ("hi", "kya haal hai", "hi-Latn"),
        ("hi_IN", "क्या हाल है bro https://example.org/a/long/path", "hi"),
        ("HI-latn", "क्या हाल है", "hi-Latn"),
        ("fr-CA", "hello", "fr"),
        ("sw", "[fr]", "fr"),
        (None, "[fr]", "fr"),
    ],
)
def test_a_given_language_replaces_the_identified_one(given, text, read_as):
    assert judge().check(text, given).language == read_as


def test_a_given_language_chooses_the_threshold_and_must_be_a_code():
    detector = judge(languages={"fr": {"abusive": 0.9}}, allow=["hello"])
    assert detector.check("hello 0.7").flagged and not detector.check("hello 0.7", "fr").flagged
    with pytest.raises(InputError, match="give a code"):
        detector.check("hello", "French")


def test_a_given_language_reaches_a_bundled_model():
    texts = ["thank you very much", "बहुत धन्यवाद"] * 400
    frame = Detector(effort="fast").score(texts, "hi")
    assert frame["language"].to_list() == ["hi-Latn", "hi"] * 400


def test_a_threshold_for_hindi_holds_for_what_was_taken_for_romanised_urdu():
    texts = ["[hi-Latn] 0.3", "[ur-Latn] 0.3", "[ur] 0.3"]
    strict = {"hi": {"abusive": 0.2}}
    assert judge(languages=strict).score(texts)["flagged"].to_list() == [True, True, False]
    both = judge(languages=strict | {"ur": {"abusive": 0.8}})
    assert both.score(texts)["flagged"].to_list() == [True, False, False]


def test_the_main_label_stands_in_for_one_that_a_language_lacks():
    detector = judge(thresholds={"abusive": False, "threat": 0.6})
    assert why(detector, "kill") == (True, [("threshold", "threat")])
    assert why(detector, "shit") == (False, [("off", "abusive")])
    assert why(detector, "[fr] kill") == (True, [("stand-in", "threat")])
    assert why(detector, "[fr] 0.55") == (False, [("stand-in", "threat")])
    declined = judge(thresholds=detector.policy.thresholds, languages={"fr": {"threat": False}})
    assert why(declined, "[fr] kill") == (False, [("off", "abusive")])


def test_a_result_says_what_flagged_or_spared_it():
    detector = judge(
        thresholds={"abusive": 0.8}, block=["spam", "crypto*"], allow=["shit", "spam filter"]
    )
    assert why(detector, "hello") == why(detector, "0.3") == (False, [])
    assert why(detector, "kill spam spam cryptos")[1] == [
        ("threshold", "abusive"),
        ("block", "spam"),
        ("block", "crypto*"),
    ]
    assert why(detector, "oh shit") == (False, [("allow", "shit")])
    assert why(detector, "a spam filter") == (False, [("allow", "spam filter")])
    assert why(detector, "a spam filter for cryptos") == (True, [("block", "crypto*")])
    (spared,) = detector.check("0.7").reasons
    assert (spared.score, spared.threshold) == (pytest.approx(0.7), 0.8)
    assert str(spared) == "the threshold of abusive is 0.8"


@pytest.mark.parametrize("key", ["domains", "block"])
@pytest.mark.parametrize(
    ("text", "link"),
    [
        ("see https://wa.me/9198.", "https://wa.me/9198"),
        ("[here](HTTP://chat.WA.me:80/1)", "HTTP://chat.WA.me:80/1"),
        ('<a href="http://wa&#46;me/1">here</a>', "http://wa&#46;me/1"),
        ("https://example.org/out?to=https://wa.me/1", "https://wa.me/1"),
        ("https://example.org@wa.me/1", "wa.me/1"),
        ("加我wa。me/1", "wa。me/1"),
        ("wa[dot]me", "wa[dot]me"),
        ("https://t.me/joinchat/x", "https://t.me/joinchat/x"),
        ("https://notwa.me https://wa.me.example.org https://t.me/joinchatter", None),
    ],
)
def test_a_link_to_a_domain_is_flagged_and_censored(key, text, link):
    detector = judge(**{key: ["wa.me", "t.me/joinchat"]})
    result = detector.check(text)
    assert (result.flagged, [span.text for span in result.spans]) == (
        bool(link),
        [link][: bool(link)],
    )
    assert not link or ("me" not in detector.censor(text) and result.reasons[-1].rule == "domain")


def test_a_domain_in_another_alphabet_matches_its_punycode():
    assert judge(domains=["пример.рф"]).check("http://xn--e1afmkfd.xn--p1ai/").flagged


def test_phone_numbers_and_addresses():
    detector = judge(contacts=["phone", "email"])
    text = "kill +91 98765 43210 or ana@example.org"
    assert why(detector, text)[1][1:] == [("contact", "phone"), ("contact", "email")]
    assert detector.censor(text) == "**** *** ***** ***** or ***************"
    harmless = "On 12.03.2024 order 9876543210 cost 1 200 000, see https://example.org/9876543210"
    assert not detector.check(harmless).flagged
    assert not judge(contacts=["phone"]).check("ana@example.org").flagged


def test_a_star_at_either_end_of_a_term():
    detector = judge(block=["*word*", "*ling", "*big dea*"])
    texts = ["Passw0rds", "word", "darling's", "sobig deal", "lingo", "wor d", "bigger deal"]
    assert detector.score(texts)["flagged"].to_list() == [True] * 4 + [False] * 3


def test_a_named_policy_inherits_what_it_does_not_change(tmp_path):
    (tmp_path / "words.txt").write_text("turnip\n")
    (path := tmp_path / "policy.toml").write_text(AUDIENCES)
    main = Detector(Scripted(), path)
    texts = ["spam", "beer", "turnip", "shit", "[fr] 0.3", "call 98765 43210"]
    usual = [True] + [False] * 5
    for detector, flags in (main, usual), (main.named("adults"), usual):
        assert detector.score(texts)["flagged"].to_list() == flags
    assert main.named("children").score(texts)["flagged"].all()
    assert pickle.loads(pickle.dumps(main.policy)) == main.policy
    with pytest.raises(InputError, match="choose from 'children', 'adults'"):
        main.named("kids")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('domains = "wa.me"', "must be a list"),
        ('domains = ["whatsapp"]', "is no domain"),
        ('contacts = ["fax"]', "choose from 'phone', 'email'"),
        ('block = ["spam.example.com"]', "goes in domains"),
        ("policies = 1", "one table for each name"),
        ("[policies.a.policies.b]", "one table for each name"),
        ("[policies.a]\nabusive = 0.2", r"\[policies.a\]: abusive is not part"),
        ("[policies.a.thresholds]\ntoxic = 0.2", r"\[policies.a\]: .* label 'toxic'"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    (path := tmp_path / "policy.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        Detector(Scripted(), path)


def test_the_command(tmp_path):
    (path := tmp_path / "policy.toml").write_text('[policies.children]\nblock = ["beer"]')
    check = "check", "--effort", "fast", "--policy", path, "--policy-name", "children"
    assert "the blocked term 'beer'" in comity(*check, "a beer")[1]
    result = json.loads(comity(*check, "--names", "--json", "--language", "fr", "BeerFan")[1])
    assert (result["language"], result["spans"][0]["text"]) == ("fr", "Beer")
    (rows := tmp_path / "rows.csv").write_text("text,label\nhave a beer,1\nthank you,0\n")
    scanned = comity("scan", rows, *check[1:], "--language", "fr")[1]
    assert "have a beer,1,true,fr," in scanned and "thank you,0,false,fr," in scanned
    measured = json.loads(comity("evaluate", rows, *check[1:], "--language", "fr", "--json")[1])
    assert (measured["recall"], list(measured["languages"])) == (1, ["fr"])
