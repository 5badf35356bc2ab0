"""The one exam that every kind of model sits."""

import json
from functools import cache

import numpy as np
import polars as pl
import pytest
from tiny_encoder import tiny_encoder
from toy_rows import CLASSES, WORDS, rows, save

from comity import Detector, Policy
from comity.batch import scan
from comity.errors import ModelError
from comity.evaluate import evaluate
from comity.evaluate.labelled import read_labelled
from comity.models.folder import Files, write_folder
from comity.models.kinds import KINDS
from comity.train import train
from comity.train.fitting import fit_model

NETWORK = {"epochs": 1, "fewest_steps": 120, "embedding": 16, "rate": 0.02}
QUICK = {
    "compact": {},
    "linear": {},
    "trees": {"trees": 20, "rate": 0.3, "topics": 2},
    "stream": {},
    "char-cnn": NETWORK | {"filters": 32},
    "word-cnn": NETWORK | {"filters": 16},
    "bilstm": NETWORK | {"hidden": 16},
    "transformer": {"epochs": 1, "fewest_steps": 80, "rate": 0.005},
    "embedding": {},
    "llm": {"model": "toy", "shots": 2},
    "ensemble": {"members": ["linear", "stream"]},
}
TEXTS = [*rows(18, seed=2)["text"], "", "?", "🙂", "\ud83d", "we all went home " * 40 + "moron"]
pytestmark = pytest.mark.usefixtures("short_training", "toy_judge")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("kinds")
    partly = pl.when(pl.int_range(pl.len()) % 5 > 0).then("threat")
    save(rows(270).with_columns(threat=partly), home / "data.csv")
    save(rows(90, seed=1), home / "unseen.csv")
    tiny_encoder(home / "encoder", rows(270)["text"].to_list())
    return home


@pytest.fixture(scope="module", params=KINDS)
def kind(request):
    return request.param


def start_of(kind, home):
    return str(home / "encoder") if kind == "transformer" else None


@cache
def trained(kind, home, *columns):
    return train(
        home / "data.csv",
        home / "-".join([kind, *columns]),
        kind=kind,
        label_column=columns,
        start=start_of(kind, home),
        settings=QUICK[kind],
    ).path


def scores(detector, texts=TEXTS):
    return detector.score(texts).select(detector.labels).to_numpy()


@pytest.mark.parametrize("columns", [("label",), ("kind",), ("insult", "threat")], ids="+".join)
def test_it_learns_each_target_in_each_script(kind, home, columns):
    result = evaluate(home / "unseen.csv", trained(kind, home, *columns), label_column=columns)
    assert result.languages.keys() == WORDS.keys()
    assert min(each.macro_f1 for each in result.languages.values()) > 0.85


def test_classes_share_one_probability(kind, home):
    frame = Detector(trained(kind, home, "kind")).score(TEXTS)
    assert frame.select(CLASSES).sum_horizontal().to_numpy() == pytest.approx(1, abs=1e-5)
    assert frame["abusive"].to_numpy() == pytest.approx(1 - frame["none"].to_numpy(), abs=1e-5)


def test_the_seed_decides_and_saving_changes_nothing(kind, home, tmp_path, monkeypatch):
    monkeypatch.setattr("comity.train.kinds.compact._FEWEST_STEPS", 5)
    monkeypatch.setattr("comity.train.kinds.embedding._FEWEST_TEXTS_SEEN", 0)
    brief = {name: 5 if name == "fewest_steps" else value for name, value in QUICK[kind].items()}
    data = read_labelled(home / "unseen.csv")
    held = np.arange(len(data.texts)) >= 72
    parts = data.only(~held), data.only(held)
    first, again, other = (
        fit_model(*parts, kind, brief, seed=seed, start=start_of(kind, home))
        for seed in (1, 1, 2**32 - 1)
    )
    assert first.contents == again.contents != other.contents
    write_folder(tmp_path, Files(first.model.manifest, first.contents), "")
    np.testing.assert_array_equal(scores(Detector(tmp_path)), scores(Detector(first.model)))


def test_a_batch_scores_as_its_texts_do_alone(kind, home):
    detector = Detector(trained(kind, home, "label"))
    alone = [[*detector.check(text).scores.values()] for text in TEXTS[-9:]]
    np.testing.assert_allclose(scores(detector)[-9:], alone, atol=1e-4)
    assert detector.score([]).height == 0
    assert not detector.check("").flagged


def test_spans_mark_the_abusive_word(kind, home):
    pairs = [(calm.split(), insults.split()[0]) for calm, insults, _ in WORDS.values()]
    texts = [" ".join([*calm[:2], insult, *calm[2:5]]) for calm, insult in pairs]
    results = Detector(trained(kind, home, "label")).check_many(texts)
    for result, (_, insult) in zip(results, pairs, strict=True):
        assert result.flagged
        assert insult in max(result.spans, key=lambda span: span.score).text
        assert all(span.text == result.text[span.start : span.end] for span in result.spans)


def test_abuse_is_found_anywhere_in_a_long_text(kind, home):
    calm, rude = "the match was long today " * 200, "you idiot moron idiot " * 2
    texts = [calm, rude + calm, calm + rude + calm, calm + rude]
    plain, *others = Detector(trained(kind, home, "label")).check_many(texts)
    for result in others:
        assert result.flagged
        assert result.scores["abusive"] > plain.scores["abusive"]


@pytest.mark.parametrize("kind", ["compact", "linear"])
def test_it_names_the_language_and_supports_only_its_own(kind, home):
    english = pl.read_csv(home / "data.csv").filter(lang="en").drop("lang")
    start = start_of(kind, home)
    model = train(
        english,
        home / "english",
        kind=kind,
        label_column="label",
        start=start,
        settings=QUICK[kind],
    )
    texts = ["we all went home today", "Nous sommes tous rentrés à la maison hier soir"]
    found = [(each.language, each.supported) for each in Detector(model.path).check_many(texts)]
    assert found == [("en", True), ("fr", False)]


def test_it_learns_from_decisions(kind, home, tmp_path):
    calm = rows(450, seed=3).filter(lang="en", kind="none")
    decisions = calm.select("text", abusive=pl.col("text").str.contains("match"))
    base = trained(kind, home, "label")
    before, after = (
        Detector(base),
        Detector(train(decisions, tmp_path, kind="correction", start=base).path),
    )
    result = after.check("we all went home match")
    assert result.flagged and not before.check(result.text).flagged
    assert "match" in [span.text for span in result.spans]
    assert "moron" in after.check("we all went home moron").spans[0].text
    np.testing.assert_allclose(scores(after, ["xyq vvk"]), scores(before, ["xyq vvk"]), atol=1e-5)


def test_a_policy_allows_and_blocks(kind, home):
    detector = Detector(trained(kind, home, "label"), Policy(allow=["moron"], block=["match"]))
    texts = [
        "we all went home moron",
        "and we all went home idiot moron",
        "the match was long today",
    ]
    results = list(detector.check_many(texts))
    assert [result.flagged for result in results] == [False, True, True]
    assert not any("moron" in span.text for result in results for span in result.spans)


def test_it_scans(kind, home, tmp_path):
    detector = Detector(trained(kind, home, "label"))
    scan(home / "unseen.csv", tmp_path / "out.parquet", detector=detector)
    found = pl.read_parquet(tmp_path / "out.parquet")
    np.testing.assert_allclose(found["abusive"], scores(detector, found["text"])[:, 0], atol=1e-4)


def test_the_folder_names_its_kind_and_holds_only_data(kind, home):
    folder = trained(kind, home, "label")
    assert json.loads((folder / "manifest.json").read_text())["kind"] == kind
    assert f"`{kind}`" in (folder / "README.md").read_text()
    suffixes = {path.suffix for path in folder.iterdir()}
    assert suffixes <= {".json", ".md", ".safetensors", ".onnx", ".txt"}


def test_a_damaged_file_is_named(kind, home, tmp_path):
    files = sorted(trained(kind, home, "label").iterdir(), key=lambda path: path.stat().st_size)
    files.sort(key=lambda path: path.name not in ("README.md", "manifest.json"))  # No checksums.
    for path in files:
        (tmp_path / path.name).write_bytes(path.read_bytes()[: -1 if path == files[-1] else None])
    with pytest.raises(ModelError, match=files[-1].name):
        Detector(tmp_path).check("idiot")
