import io
import pickle
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from comity import Detector, Policy
from comity.errors import InputError
from comity.lexicon import matcher as matching
from comity.lexicon.entries import Entry
from comity.lexicon.matcher import WAYS, Matcher
from comity.lexicon.matching.sieve import Sieve
from comity.web.settings import Settings
from comity.web.worker.live import Live


def forms(matcher, text):
    found = matcher.find([text])
    return [text[start:end] for start, end in zip(found.starts, found.ends, strict=True)]


@pytest.fixture(scope="module")
def english():
    words = "idiot,loser,slut,nigger,fuck,bitch,butt,twat,moron,kick ass,god damn,crypto*,femdom,🖕"
    return Matcher(words.split(","), "en", distance=1)


@pytest.fixture(scope="module")
def serbian():
    return Matcher("budala,piča,sisati,pederčina,picka,kuče,đubre,ПЕДЕР".split(","), "sr")


@pytest.mark.parametrize(
    ("form", "lemma", "way"),
    [
        ("IDIOT", "idiot", "listed"),
        ("idiot’s", "idiot", "listed"),
        ("1d\u200b10t", "idiot", "listed"),
        ("і.d.і.о.t", "idiot", "listed"),
        ("𝐢𝐝𝐢𝐨𝐭", "idiot", "listed"),
        ("🖕", "🖕", "listed"),
        ("bitches", "bitch", "inflected"),
        ("kicks asses", "kick ass", "inflected"),
        ("kicked   ass", "kick ass", "inflected"),
        ("cryptocoins", "crypto*", "prefix"),
        ("idioooooot", "idiot", "stretched"),
        ("s1ut", "slut", "leetspeak"),
        ("ni99er", "nigger", "leetspeak"),
        ("f**k", "fuck", "masked"),
        ("idoit", "idiot", "misspelt"),
        ("bxtches", "bitch", "misspelt"),
    ],
)
def test_an_entry_is_found_with_its_offsets(english, form, lemma, way):
    (row,), (entry,), (start,), (end,), (how,) = english.find(["", f"ﬁne 😀 you {form} there"])
    assert (row, start, end) == (1, 10, 10 + len(form))
    assert (english.entries[entry].lemma, WAYS[how]) == (lemma, way)


@pytest.mark.parametrize(
    "text",
    [
        "idiom idiotic Scunthorpe encrypto",
        "a batch on the pitch, a bigger closer, a looser slot",
        "thats my feedom",
        "Mr Moran and Moroni",
        "but* f*** siut",
        "good damn",
        "kick. Ass",
        "@idiot http://idiot.example.com",
    ],
)
def test_innocent_words_are_left_alone(english, text):
    assert forms(english, text) == []


def test_serbian_in_either_script_with_or_without_diacritics(serbian):
    words = "будало budalama pedercine pičke picke djubre ђубрета pederi kuče".split()
    assert forms(serbian, ", ".join(words)) == words


def test_a_diacritic_can_make_another_word(serbian):
    assert forms(serbian, "pića, пића, pica, šišati, kuće, kuce") == []
    assert forms(Matcher(["piča"]), "pića pica piča") == ["pica", "piča"]


@pytest.mark.parametrize("language", ["", "en"])
def test_stretching_hides_no_entry_and_makes_none(language):
    matcher = Matcher("ass butt god loser raper tranny nipple idiot".split(), language)
    assert forms(matcher, "buuut sooo asssuming gooood looserrr raaapper l.o.o.s.e.r") == []
    hidden = "trannnny nipppple loserrr idi000t"
    assert forms(matcher, hidden) == hidden.split()


def test_two_edits_anywhere_after_the_first_letter():
    assert forms(Matcher(["motherfucker"], "en", 2), "mutherfuckez") == ["mutherfuckez"]


PIECES = st.lists(st.sampled_from([*"sl1i9gt*' ", "oo", "ooo", "'s", "slot"]), max_size=7)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(PIECES.map("".join).filter(str.strip)), st.lists(PIECES.map("".join)))
def test_the_sieve_loses_no_match(terms, texts):
    matcher, texts = Matcher([*terms, "slot", "gloog"]), [*texts, *terms, "s1ooot's 9loo9 s**t"]
    sifted = matcher.find(texts)
    with mock.patch.object(Sieve, "passes", lambda _, words: words.ends > 0):
        assert np.array_equal(matcher.find(texts), sifted)


def test_other_scripts():
    assert forms(Matcher(["कुत्ता"], "hi"), "कुत्तों को कुत्ते") == ["कुत्तों", "कुत्ते"]
    assert forms(Matcher(["傻逼"]), "你是傻逼吗") == ["傻逼"]


def test_without_a_dictionary_only_long_words_may_be_misspelt():
    matcher = Matcher(["bitch", "bastard"], distance=1)
    assert forms(matcher, "batch bitches basterd") == ["basterd"]


def test_listed_forms_count_and_rejected_entries_do_not():
    entries = [Entry("idiot", "en", irregular=("eejit",)), Entry("fool", status="rejected"), "c++"]
    matcher = Matcher(entries, inflect=False)
    assert forms(matcher, "eejit idiots fool c") == ["eejit"]
    assert matcher.skipped == ["c++"]


def test_a_hashtag_does_not_match_the_bare_word():
    matcher = Matcher(["#ban", "#go home", "cats"])
    assert forms(matcher, "ban Cats, #Ban, go home, #go home #cats") == [
        *("Cats", "Ban", "go home", "cats")
    ]


def test_a_masked_term_is_no_prefix():
    assert forms(Matcher(["f***"]), "fine f***") == ["f***"]


def test_nothing_to_find_or_to_search():
    assert Matcher([]).count(["a"]).tolist() == [0]
    assert len(Matcher(["a"]).find([]).texts) == 0


WORD = st.sampled_from(["ab", "cd", "ef"])


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.lists(WORD, min_size=1, max_size=3), max_size=5),
    st.lists(st.lists(WORD, max_size=6), max_size=4),
)
def test_it_agrees_with_a_plain_search(phrases, texts):
    expected = {
        (row, entry, 3 * at, 3 * (at + len(phrase)) - 1)
        for row, words in enumerate(texts)
        for entry, phrase in enumerate(phrases)
        for at in range(len(words))
        if words[at : at + len(phrase)] == phrase
    }
    found = Matcher(map(" ".join, phrases)).find([" ".join(words) for words in texts])
    assert sorted(zip(*found[:4], strict=True)) == sorted(expected)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.text(max_size=30), st.text(max_size=30))
def test_offsets_are_true_among_any_characters(english, before, after):
    assert "idiots" in forms(english, f"{before}  ,  idiots  ,  {after}")


def test_batches_make_no_difference(english, monkeypatch):
    texts = ["you idiot", "", "kick", "ass", "morons kick ass"] * 5
    whole = english.find(texts)
    monkeypatch.setattr(matching, "_BATCH_CHARACTERS", 7)
    assert np.array_equal(english.find(texts), whole)


@pytest.fixture(scope="module")
def model():
    return Detector().model


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "food.csv").write_text(
        "lemma,language,severity,categories,status\n"
        "turnip,en,4,class,accepted\nparsnip,en,1,other,accepted\nradish,en,5,other,proposed\n"
    )
    (tmp_path / "fine.txt").write_text("# Our own words\nturnip soup\n")
    return tmp_path


@pytest.mark.parametrize(
    ("rules", "flagged"),
    [
        ('lexicons = ["food.csv"]', "turnips|parsnip|turnip soup"),
        ('lexicons = ["food.csv"]\ninflect = false', "parsnip|turnip soup"),
        ('lexicons = ["food.csv"]\ndistance = 1', "turnips|parsnip|turnip soup|parsnpi"),
        ('[[lexicons]]\npath = "food.csv"\nmin_severity = 3', "turnips|turnip soup"),
        (
            '[[lexicons]]\npath = "food.csv"\ncategories = ["other"]\nproposed = true',
            "parsnip|radish",
        ),
        ('lexicons = ["food.csv", {path = "fine.txt", action = "allow"}]', "turnips|parsnip"),
        ('block = ["turnip"]\nlanguage = "en"', "turnips|turnip soup"),
    ],
)
def test_a_policy_names_lexicons(model, folder, rules, flagged):
    (folder / "policy.toml").write_text(f"{rules}\n[thresholds]\nabusive = false")
    texts = ["turnips", "parsnip", "radish", "turnip soup", "parsnpi"]
    results = Detector(model, folder / "policy.toml").check_many(texts)
    assert "|".join(result.text for result in results if result.flagged) == flagged


def test_a_server_follows_a_lexicon(folder):
    (folder / "policy.toml").write_text("")
    live = Live(Settings(data=folder, policy=folder / "policy.toml"))
    for name, content, flagged in (
        ("policy.toml", 'lexicons = ["new.txt"]', False),
        ("new.txt", "turnip", True),
        ("new.txt", "", True),
        ("new.txt", "cabbage", False),
    ):
        (folder / name).write_text(content)
        live.refresh()
        assert live.detector.check("turnip").flagged == flagged


def test_an_allowed_word_does_not_cover_a_masked_one(model):
    assert Detector(model, Policy(allow=["duck"], block=["dick"])).check("d*ck").flagged


def test_a_policy_carries_its_lexicons(model, folder):
    path = folder / "fine.txt"
    policy = Policy(lexicons=[path])
    path.write_text("cabbage\n")
    assert repr(Policy(lexicons=[path])) != repr(policy)
    path.unlink()
    copy = pickle.load(io.BytesIO(pickle.dumps(policy)))
    assert Detector(model, copy).censor("more turnip soup") == "more ****** ****"


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ('lexicons = "food.csv"', "must be a list"),
        ('lexicons = ["none.csv"]', "cannot read .*none.csv"),
        ("lexicons = [3]", "path is 3"),
        ('lexicons = [{action = "allow"}]', "has no path"),
        ('lexicons = [{path = "food.csv", severity = 3}]', "min_severity"),
        ('lexicons = [{path = "food.csv", action = "hide"}]', "block, allow"),
        ('lexicons = [{path = "food.csv", categories = ["veg"]}]', "is no category"),
        ('lexicons = [{path = "fine.txt", min_severity = 3}]', "no entry has a severity of 3"),
        ('block = ["a"]\ndistance = 3', "0, 1 or 2"),
        ('block = ["a"]\nlanguage = "serbian"', "no language code"),
        ('[thresholds]\nlexicons = ["food.csv"]', "above the first table"),
    ],
)
def test_a_mistake_about_lexicons_is_named(model, folder, rules, message):
    (folder / "policy.toml").write_text(rules)
    with pytest.raises(InputError, match=message):
        Detector(model, folder / "policy.toml")


def test_a_policy_with_a_word_list_needs_no_heavy_library(folder):
    script = (
        "import sys; from comity import Policy;"
        "assert Policy(block=['a'], lexicons=['fine.txt']).matchers()[1];"
        "assert not {'polars', 'rdflib', 'rich', 'torch'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], cwd=folder, check=True)
