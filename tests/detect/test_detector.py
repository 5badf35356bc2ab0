import copy
import dataclasses
import gc
import itertools
import json
import multiprocessing
import pickle
import random
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import numba
import orjson
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from wordfreq import top_n_list

from comity import Detector
from comity.detect.batches import in_shares
from comity.errors import InputError, ModelError, TextTooLongError
from comity.models.folder import BUNDLED
from comity.models.languages import identify
from comity.text.normalise import normalise
from comity.types import LABELS

ABUSIVE = {
    "en": "what an idi0t you are",
    "hi": "तू एक नंबर का हरामी कुत्ता है",
    "hi-Latn": "tu ek number ka chutiya hai",
    "sr": "Марш у курац, идиоте један",
    "ta": "போடா தேவிடியா பையா",
    "es": "eres un idiota de mierda",
    "de": "du bist ein dummes Arschloch",
}
CLEAN = {
    "en": "Thanks for the recipe, it turned out well",
    "hi": "आज मौसम बहुत अच्छा है",
    "hi-Latn": "aaj mausam bahut accha hai yaar",
    "sr": "Хвала на лепом тексту, одлично је написан",
    "ta": "இந்த பாடல் மிகவும் அருமையாக இருக்கிறது",
    "te": "ఈ పాట చాలా బాగుంది",
    "kn": "ಈ ಹಾಡು ತುಂಬಾ ಚೆನ್ನಾಗಿದೆ",
    "ml": "ഈ പാട്ട് വളരെ നന്നായിട്ടുണ്ട്",
    "bn": "গানটা খুব সুন্দর হয়েছে",
    "mr": "आज हवामान छान आहे, म्हणून आम्ही बागेत फिरायला गेलो होतो",
}
CALM = [
    "The train left the station a little after nine.",
    "We planted tomatoes along the south wall this spring.",
    "She read the report twice and made a few notes.",
    "The library opens late on Thursdays.",
    "Afterwards everyone walked down to the river for lunch.",
    "Please send the invoice by the end of the month.",
]
HARD = ["Muslims should not be allowed to live here", "My neighbours are Muslims", "I am gay"]
MIXED = [*ABUSIVE.values(), *CLEAN.values(), *HARD, "", None, "🙂", " ".join(CALM * 9)]


@pytest.fixture(scope="module")
def detector():
    return Detector()


def calm_words(count):
    rng = random.Random(0)
    return " ".join(rng.choices(CALM, k=count // 8)).split()[:count]


@pytest.mark.parametrize(("language", "text"), ABUSIVE.items())
def test_abuse_is_flagged_with_evidence(detector, language, text):
    result = detector.check(text)
    assert (result.flagged, result.language, result.supported) == (True, language, True)
    assert result.spans


@pytest.mark.parametrize(("language", "text"), CLEAN.items())
def test_clean_text_has_no_evidence(detector, language, text):
    result = detector.check(text)
    assert (result.flagged, result.language, result.spans) == (False, language, [])


def test_the_span_is_the_disguised_word(detector):
    assert [span.text for span in detector.check("😀 what an idi0t").spans] == ["idi0t"]


@pytest.mark.parametrize(
    "text",
    [
        "Muslims should not be allowed to live here",
        "Muslims do not belong here",
    ],
)
def test_an_attack_without_swearing_is_marked_whole(detector, text):
    assert [span.text for span in detector.check(text).spans] == [text]


def test_an_unmeasured_language_has_only_the_main_score(detector):
    result = detector.check("Köszönöm szépen a segítséget, most már minden működik")
    assert (result.language, result.supported, result.flagged) == ("hu", False, False)
    assert [label for label, score in result.scores.items() if score is not None] == ["abusive"]


@pytest.mark.parametrize("text", ["", None, float("nan"), " \n", "🙂🙂", "\u200b", "\ud800", "..."])
def test_texts_without_words_get_a_clean_result(detector, text):
    result = detector.check(text)
    assert not result.flagged
    assert result.scores["abusive"] < 0.3


def test_one_insult_among_five_thousand_calm_words(detector):
    words = calm_words(5000)
    assert not detector.check(" ".join(words)).flagged
    for place in (0, 2490, 2507, 2521, 5000):
        result = detector.check(" ".join([*words[:place], "You stupid idiot.", *words[place:]]))
        assert result.flagged
        assert [span.text for span in result.spans] == ["stupid idiot"]


@pytest.mark.parametrize(
    "calm",
    ["Thanks, the meeting went well and we had a lovely lunch. ", "the river runs past the mill "],
)
def test_calm_words_do_not_outweigh_an_insult(detector, calm):
    for copies in (2, 250):
        assert detector.check(f"{calm * copies}You are an idiot. {calm * copies}").flagged


def test_check_and_score_agree_whatever_the_batch(detector):
    frame = detector.score(MIXED * 60)
    assert frame.columns == ["flagged", "language", *LABELS]
    singles = [detector.check(text) for text in MIXED] * 60
    assert list(detector.check_many(MIXED * 60)) == singles
    assert frame.to_dicts() == [
        {"flagged": one.flagged, "language": one.language, **one.scores} for one in singles
    ]


def test_score_takes_series_generators_and_nothing(detector):
    expected = detector.score(MIXED)
    assert detector.score(pl.Series(MIXED)).equals(expected)
    assert detector.score(iter(MIXED)).equals(expected)
    assert detector.score([]).schema == expected.schema


def test_a_column_in_chunks_is_shared_out_as_a_list_is(detector):
    quick = Detector(detector.model.fast)
    column = pl.concat([pl.Series(MIXED)] * 40, rechunk=False)
    assert quick.score(column).equals(quick.score(MIXED * 40))
    assert quick.score(column.clear()).equals(quick.score([]))
    with pytest.raises(TextTooLongError, match="Text 2 is over the limit"):
        quick.score(pl.Series([None, "क" * 400_000]))


def test_results_are_ordinary_frozen_dataclasses_that_share_nothing(detector):
    result, clean, other = detector.check_many(["you idiot", "hello", "hello"])
    for made in result, result.spans[0], result.reasons[0]:
        assert made == dataclasses.replace(made) == copy.deepcopy(made)
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(made, dataclasses.fields(made)[0].name, None)
    assert len({id(each) for each in (clean.spans, clean.reasons, other.spans, other.reasons)}) == 4


def test_a_result_keeps_the_parts_that_it_makes_on_first_use(detector):
    result, unread, pickled = detector.check_many(["Köszönöm szépen a segítséget"] * 3)
    assert all(getattr(result, name) is getattr(result, name) for name in ("scores", "spans"))
    assert (list(result.scores), result.spans, result.reasons) == (list(LABELS), [], [])
    assert json.loads(orjson.dumps(unread)) == dataclasses.asdict(result)
    assert pickle.loads(pickle.dumps(pickled)) == result
    result.scores.clear()
    assert unread.scores == pickled.scores != {}


def test_a_result_that_is_kept_is_one_object_for_the_garbage_collector(detector):
    quick = Detector(detector.model.fast)
    quick.check("hello")
    gc.collect()
    before, results = len(gc.get_objects()), list(quick.check_many(["hello"] * 5000))
    gc.collect()
    assert len(gc.get_objects()) - before < 1.5 * len(results)


@pytest.mark.parametrize("effort", ["thorough", "fast"])
def test_a_text_without_letters_is_in_no_language(detector, effort):
    own = Detector(detector.model, effort=effort)
    texts = ["😀", "?!", "12345", "१२३ ...", "👍 https://example.com", "\U000e0100\U00050000"]
    assert set(own.score(texts)["language"]) == {"und"}
    assert own.check("😀", "en").language == own.check("😀 1 thank you very much").language == "en"
    assert identify(normalise(texts), ["und", "en"]).tolist() == [0] * len(texts)


def test_check_many_is_lazy(detector):
    endless = detector.check_many(itertools.cycle(["hello", "you idiot"]))
    assert [result.flagged for result in itertools.islice(endless, 4)] == [False, True] * 2


def test_threads_share_a_new_detector(detector):
    expected, shared = [detector.check(text) for text in MIXED], Detector()
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(shared.check, MIXED * 20)) == expected * 20


def test_a_callers_threads_serve_all_its_batches_and_end_with_it():
    def workers():
        batches = (in_shares(lambda _: threading.current_thread(), CALM * 300) for _ in range(200))
        return set(itertools.chain(*batches))

    with ThreadPoolExecutor(1) as caller:
        used = caller.submit(workers).result()
    assert len(used) <= numba.config.NUMBA_NUM_THREADS
    for thread in used:
        thread.join(10)
        assert not thread.is_alive()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_score(detector):
    expected = [result.flagged for result in detector.check_many(MIXED * 50)]
    context = multiprocessing.get_context("fork")
    answers = context.Queue()
    child = context.Process(
        target=lambda: answers.put([result.flagged for result in detector.check_many(MIXED * 50)])
    )
    child.start()
    assert answers.get(timeout=60) == expected
    child.join()


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(st.lists(st.text(max_size=12) | st.sampled_from([*ABUSIVE.values(), *HARD]), max_size=8))
def test_results_hold_together(detector, parts):
    text = " ".join(parts)
    result = detector.check(text)
    assert all(span.text == text[span.start : span.end] != "" for span in result.spans)
    assert all(a.end <= b.start for a, b in itertools.pairwise(result.spans))
    known = [score for score in result.scores.values() if score is not None]
    assert 0 <= min(known) <= max(known) == result.scores["abusive"] <= 1
    assert len(detector.censor(text)) == len(text)
    assert (detector.censor(text) != text) == result.flagged


def test_censor_masks_only_the_evidence(detector):
    assert detector.censor("Read it again, you idiot.") == "Read it again, you *****."


def test_a_text_over_a_megabyte_is_refused(detector):
    with pytest.raises(TextTooLongError, match="Text 2 is over the limit"):
        detector.score(["fine", "क" * 400_000])
    with pytest.raises(TextTooLongError, match="Text 6 "):
        list(detector.check_many(["fine"] * 5 + ["x" * 2_000_000]))


def test_what_is_not_text_is_refused(detector):
    with pytest.raises(InputError, match="Text 2 is bytes"):
        detector.score(["fine", b"you idiot"])
    with pytest.raises(InputError, match="pass a list"):
        detector.score("one text")


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def edit(**changes):
    return lambda path: path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("weights.safetensors", flip_a_byte, "weights.safetensors is missing or damaged"),
        ("weights.safetensors", lambda path: path.unlink(), "weights.safetensors is missing"),
        ("manifest.json", lambda path: path.write_text("{"), "manifest.json is missing or"),
        ("manifest.json", lambda path: path.unlink(), "not a model folder"),
        ("manifest.json", edit(format=99), "upgrade Comity"),
        ("manifest.json", edit(kind="other"), "upgrade Comity"),
        ("manifest.json", edit(outputs=["abusive"]), "manifest.json is missing or damaged"),
        ("manifest.json", edit(languages=["und"]), "manifest.json is missing or damaged"),
    ],
)
def test_a_damaged_folder_is_named(tmp_path, name, damage, message):
    folder = shutil.copytree(BUNDLED / "general", tmp_path / "model")
    damage(folder / name)
    with pytest.raises(ModelError, match=message):
        Detector(folder)


@pytest.mark.parametrize("effort", ["thorough", "fast"])
def test_a_word_is_not_flagged_for_standing_alone(effort):
    words = [word for word in top_n_list("en", 12_000)[2000::25] if word.isalpha()]
    detector = Detector(effort=effort)
    assert detector.score(words)["flagged"].mean() < 0.03
    assert detector.score(["idiot", "moron", "asshole"])["flagged"].all()
