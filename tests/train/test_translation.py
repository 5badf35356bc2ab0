import json
import shutil

import polars as pl
import pytest
import sentencepiece
import transformers
from commands import comity
from toy_rows import rows, save

from comity import Detector
from comity.errors import InputError
from comity.train import train
from comity.train.experiment.candidate import Candidate
from comity.train.translation import _translator, split_name

pytestmark = [
    pytest.mark.usefixtures("short_training"),
    pytest.mark.filterwarnings("ignore:Recommended"),
]
ENGLISH = pl.DataFrame(
    [
        (f"The {animal} is {state}.", animal == "dog")
        for animal in ("dog", "house")
        for state in "big small old new red green good cold black here".split()
    ],
    ["text", "label"],
    orient="row",
)


@pytest.fixture(scope="module")
def t5(downloaded):
    return f"{downloaded('google-t5/t5-small')}:English:German"


def tiny(folder, family):
    """A random translator with the files and the tokenizer of a real one."""
    folder.mkdir()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(ENGLISH["text"]),
        model_prefix=str(folder.parent / "pieces"),
        vocab_size=26,
        minloglevel=2,
    )
    pieces, vocabulary = str(folder.parent / "pieces.model"), folder.parent / "vocab.json"
    known = [*map(sentencepiece.SentencePieceProcessor(pieces).id_to_piece, range(26)), "<pad>"]
    known += [">>deu<<"] * (family == "marian")
    vocabulary.write_text(json.dumps({piece: at for at, piece in enumerate(known)}))
    if family == "marian":
        tokenizer = transformers.MarianTokenizer(pieces, pieces, str(vocabulary))
    else:
        tokenizer = transformers.M2M100Tokenizer(str(vocabulary), pieces)
    tokenizer.save_pretrained(folder)
    sizes = {"layers": 1, "attention_heads": 1, "ffn_dim": 8}
    sizes = {f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in sizes.items()}
    ids = {"pad_token_id": 26, "decoder_start_token_id": 26, "eos_token_id": 2}
    size = 28 if family == "marian" else 135
    config = transformers.AutoConfig.for_model(family, vocab_size=size, d_model=8, **sizes, **ids)
    transformers.AutoModelForSeq2SeqLM.from_config(config).save_pretrained(folder)
    return folder


def test_it_learns_and_scores_the_translations(t5, tmp_path):
    model = train(ENGLISH, tmp_path / "model", kind="linear", translate=t5).path
    detector = Detector(model)
    dog, house = detector.check_many(["Look at this dog. It is mine", "Look at this house"])
    assert dog.flagged and not house.flagged and dog.language == "en"
    assert all(span.text == dog.text[span.start : span.end] for span in dog.spans) and dog.spans
    beneath = Detector(detector.model.model).score(["Der Hund", "Das Haus"])
    assert beneath["flagged"].to_list() == [True, False]
    assert split_name(t5)[0] not in (model / "README.md").read_text()


def test_augmenting_adds_translated_rows_and_keeps_no_translator(t5, tmp_path):
    data, model = save(ENGLISH, tmp_path / "data.csv"), tmp_path / "model"
    options = "--kind", "linear", "--augment", "translate", "--translate", t5, "-o", model
    assert comity("train", data, *options)[0] == 0
    found = Detector(model).score(["Der Hund", "Das Haus", "the dog", "the house"])
    assert found["flagged"].to_list() == [True, False, True, False]
    assert len(list(model.iterdir())) == 3


@pytest.mark.parametrize(
    ("family", "languages", "prefix"), [("marian", "::deu", ">>deu<< "), ("m2m_100", ":en:de", "")]
)
def test_other_families_and_a_folder_that_stands_alone(family, languages, prefix, tmp_path):
    folder = tiny(tmp_path / "translator", family)
    with pytest.raises(InputError, match="after its name"):
        train(ENGLISH, tmp_path / "model", kind="linear", translate=str(folder))
    translator = _translator(*split_name(f"{folder}{languages}"))
    assert translator._prefix == prefix
    if not prefix:
        forced = translator._model.generation_config.forced_bos_token_id
        assert forced == translator._tokenizer.get_lang_id("de")
    train(ENGLISH, tmp_path / "model", kind="linear", translate=[f"{folder}{languages}"] * 2)
    shutil.rmtree(folder)
    scores = Detector(tmp_path / "model").score(["The dog.", "", "\ud83d"])["abusive"]
    assert scores.is_between(0, 1).all()


def test_weights_that_could_be_a_pickle_are_refused(tmp_path):
    folder = tiny(tmp_path / "translator", "marian")
    index = {"weight_map": {"model.shared.weight": "pickled.model"}}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    with pytest.raises(InputError, match="other weights"):
        train(ENGLISH, tmp_path / "model", kind="linear", translate=f"{folder}::deu")


def test_the_default_kind_translates_and_can_be_corrected(t5, tmp_path):
    base = train(ENGLISH, tmp_path / "base", translate=t5).path
    corrected = train(ENGLISH, tmp_path / "corrected", start=base).path
    found = Detector(corrected).check_many(["Look at this dog", "Look at this house"])
    assert [result.flagged for result in found] == [True, False]
    assert (corrected / "translation.json").exists()


def test_a_stream_that_goes_on_keeps_its_translator(t5, tmp_path):
    base = train(ENGLISH, tmp_path / "base", kind="stream", translate=t5).path
    later = ENGLISH.with_columns(pl.col("text").str.replace("dog", "cat"))
    detector = Detector(train(later, tmp_path / "later", start=base).path)
    found = detector.score(["The dog is here.", "The cat is here.", "The house is here."])
    assert found["flagged"].to_list() == [True, True, False]
    beneath = Detector(detector.model.model).score(["Katze", "cat"])["abusive"]
    assert beneath[0] > beneath[1]
    with pytest.raises(InputError, match="is for a new model"):
        train(later, tmp_path / "other", start=base, translate=t5)


def test_both_run_in_an_experiment(t5, tmp_path):
    save(ENGLISH, tmp_path / "data.csv")
    kind = f'kind = "linear"\ntranslate = "{t5}"'
    (tmp_path / "plan.toml").write_text(
        f'data = "data.csv"\n[kinds.first]\n{kind}\n[kinds.more]\n{kind}\naugment = "translate"'
    )
    status, _, complaint = comity("experiment", tmp_path / "plan.toml", "-o", tmp_path / "out")
    assert status == 0, complaint
    assert pl.read_csv(tmp_path / "out/results.csv")["accuracy"].to_list() == [1, 1]


def test_augment_alone_still_means_noise(tmp_path):
    data = save(rows(45), tmp_path / "data.csv")
    calls = [(data, "--augment"), ("--augment", data), ("--augment", "noise", data), (data,)]
    weights = []
    for call in calls:
        assert comity("train", "--kind", "linear", "-o", tmp_path / "model", *call)[0] == 0
        weights.append((tmp_path / "model/weights.safetensors").read_bytes())
    assert weights[0] == weights[1] == weights[2] != weights[3]


def test_mistakes(tmp_path):
    command = "train", save(rows(45), tmp_path / "data.csv"), "-o", tmp_path / "model"
    assert "name one with --translate" in comity(*command, "--augment", "translate")[2]
    assert "no such folder" in comity(*command, "--translate", tmp_path / "lost")[2]
    assert "drop --from" in comity(*command, "--translate", tmp_path, "--from", "open")[2]


def test_an_experiment_finds_a_translator_beside_its_config(tmp_path):
    (tmp_path / "t5").mkdir()
    (tmp_path / "t5/config.json").touch()
    found = Candidate.of("linear", {"translate": "t5:German:English"}, tmp_path)
    assert found.preparation.models == (f"{tmp_path / 't5'}:German:English",)
    assert found.files == (tmp_path / "t5/config.json",)
