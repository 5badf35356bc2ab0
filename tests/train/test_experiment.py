import os
import random
import subprocess
import sys
import time

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import f1_score

from comity.errors import InputError
from comity.train.experiment import experiment
from comity.train.experiment.config import read_config
from comity.train.experiment.data import read_data
from comity.train.experiment.protocols import PROTOCOLS
from comity.train.experiment.report import write_results

RUDE = {"en": ["idiot", "moron", "scum"], "sr": ["будало", "кретену", "стоко"]}
CALM = {
    "en": "tea rain music garden river bread window lamp paper train".split(),
    "sr": "чај киша музика башта река хлеб прозор лампа папир воз".split(),
}


def posts(count, seed=0):
    rng = random.Random(seed)
    for row in range(count):
        language, label = rng.choice(["en", "sr"]), rng.random() < 0.4
        words = rng.choices(CALM[language], k=4) + [rng.choice(RUDE[language])] * label
        yield {
            "text": " ".join(rng.sample(words, len(words))),
            "label": int(label != (rng.random() < 0.05)),
            "language": language,
            "author": f"user{rng.randrange(40)}",
            "time": 1_700_000_000 + 3600 * row,
        }


@pytest.fixture
def few_resamples(monkeypatch):
    monkeypatch.setattr("comity.train.experiment.cells.RESAMPLES", 40)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("experiment")
    pl.DataFrame(posts(600)).write_csv(folder / "a.csv")
    names = pl.col("label").replace_strict({0: "none", 1: "<b>rude"})
    other = pl.DataFrame(posts(200, 1)).with_columns(names)
    other.with_columns(
        label=pl.when(pl.row_index() % 9 == 0).then(pl.lit("=spam")).otherwise("label")
    ).write_csv(folder / "b.csv")
    (folder / "typo.csv").write_text((folder / "a.csv").read_text() + "tea,l,en,user1,0\n")
    return folder


def run(folder, config, output="out"):
    (folder / "config.toml").write_text(config)
    return experiment(folder / "config.toml", folder / output)


def trials(folder, protocol):
    (folder / "config.toml").write_text(f'data = "a.csv"\nkinds = "linear"\n[protocols.{protocol}')
    plan = read_config(folder / "config.toml")
    data = read_data("a", plan.sources["a"], folder, ())
    return data, list(next(iter(plan.protocols.values())).trials(data, [], [0]))


@pytest.mark.parametrize("name", sorted(PROTOCOLS.keys() - {"cross-dataset", "few-shot"}))
def test_no_protocol_tests_on_what_it_trained_on(folder, name):
    for trial in trials(folder, f"{name}]")[1]:
        for test in trial.tests.values():
            assert test.texts
            assert set(test.texts).isdisjoint(trial.training.texts + trial.held.texts)


def test_each_split_keeps_its_promise(folder):
    def cells(name, column):
        data, (trial, _) = trials(folder, f"{name}]")
        rows = data.cells.filter(pl.col("text").is_unique())
        parts = trial.training, *trial.tests.values()
        return [rows.filter(pl.col("text").is_in(part.texts))[column] for part in parts]

    before, after = cells("chronological", "time")
    assert before.max() < after.min()
    some, others = cells("by-author", "author")
    assert set(some).isdisjoint(others)
    for trial in trials(folder, "unbalanced]")[1]:
        assert trial.training.targets.mean() == pytest.approx(1 / 6, abs=0.01)
    data, folds = trials(folder, "k-fold]\nfolds = 3")
    assert sorted(text for fold in folds for text in fold.tests["all"].texts) == sorted(
        data.rows.texts
    )
    shots = trials(folder, "few-shot]\nsizes = [2, 25]")[1]
    assert len(shots) == 2 * 2 * 5
    for trial in shots:
        assert (len(trial.training.texts), len(trial.held.texts)) == (trial.shots, 0)
        assert set(trial.training.targets.ravel()) == {0, 1}


def test_the_table_has_every_line_and_figures_that_fit_its_matrices(folder, few_resamples):
    results = run(
        folder,
        """
        data = ["a.csv", "b.csv"]
        kinds = ["linear", "stream"]
        [protocols.cross-lingual]
        [protocols.cross-dataset]
        [protocols.joint]
        [protocols.few-shot]
        sizes = [5, 25]
        seeds = [1, 2]
        """,
    )
    table = results.table.filter(data="a", kind="linear")
    matrix = table.filter(protocol="cross-lingual")
    alike = pl.col("trained_on") == pl.col("tested_on")
    assert matrix.filter(alike)["auc"].min() > 0.8 > matrix.filter(~alike)["auc"].max()
    assert table.filter(protocol="cross-dataset")["tested_on"].to_list() == ["a", "b"]
    assert table.filter(protocol="few-shot")["runs"].to_list() == [2] * 6
    *languages, mean = table.filter(protocol="joint")["macro_f1"]
    assert mean == pytest.approx(np.mean(languages), abs=1e-4)
    assert (table["macro_f1_low"] <= table["macro_f1"]).all()
    assert (table["macro_f1"] <= table["macro_f1_high"]).all()

    line = {"data": "b", "kind": "linear", "protocol": "joint", "tested_on": "en"}
    counts = results.confusions.filter(**line)
    pairs = counts["true"].to_list(), counts["predicted"].to_list()
    expected = f1_score(*pairs, average="weighted", sample_weight=counts["rows"].to_list())
    assert results.table.filter(**line)["weighted_f1"].item() == pytest.approx(expected, abs=1e-4)

    page = write_results(results, folder / "out").read_text()
    assert page.count("<svg") == 10
    assert "<b>" not in page
    assert "&lt;b&gt;rude" in page
    assert pl.read_csv(folder / "out" / "results.csv").height == results.table.height
    assert "a, few-shot" in str(results)


def test_river_models_and_a_starting_model_take_part(folder, few_resamples):
    config = """
        data = "a.csv"
        protocols = "joint"
        [kinds.hoeffding-tree]
        [kinds.compact]
        from = "general"
        augment = true
    """
    means = run(folder, config).table.filter(tested_on="mean")
    assert means["kind"].to_list() == ["hoeffding-tree", "compact"]
    assert means["accuracy"][1] > 0.85


def test_a_kinds_files_are_found_beside_the_config_and_a_change_is_noticed(folder):
    (folder / "config.toml").write_text(
        'data = "a.csv"\n[kinds.ensemble]\n'
        'members = ["linear", {kind = "trees", word_lists = ["rude.txt"]}]'
    )
    versions = []
    for moment in (1, 1, 2):
        (folder / "rude.txt").write_text("idiot\n")
        os.utime(folder / "rude.txt", (moment, moment))
        versions.append(read_config(folder / "config.toml").candidates["ensemble"])
    assert versions[0] == versions[1] != versions[2]


def test_a_killed_run_goes_on_and_a_changed_one_starts_afresh(folder):
    config = 'data = "a.csv"\nprotocols = "k-fold"\nseeds = [0]\n[kinds.linear]\n'
    (folder / "config.toml").write_text(config)
    command = [sys.executable, "-m", "comity", "experiment", "config.toml", "-o", "killed"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not list(folder.glob("killed/cells/[!.]*.json")):
            time.sleep(0.01)
        process.kill()
    done = {path: path.stat().st_mtime_ns for path in folder.glob("killed/cells/[!.]*.json")}
    assert 0 < len(done) < 5
    resumed, whole = (run(folder, config, output).table for output in ("killed", "whole"))
    assert done == {path: path.stat().st_mtime_ns for path in done}
    assert resumed["macro_f1", "auc_low"].equals(whole["macro_f1", "auc_low"])
    run(folder, config + 'learner = "logistic"', "whole")
    assert len(list(folder.glob("whole/cells/*"))) == 10


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("", "give data"),
        ("data = [", "not valid TOML"),
        ('data = "a.csv"\nkind = "linear"', "no setting 'kind'"),
        ('data = "a.csv"\nkinds = ["liner"]', "no kind 'liner'"),
        ('data = "a.csv"\nprotocols = "zero"', "no protocol 'zero'"),
        ('data = "a.csv"\nprotocols = ["joint", "cross-dataset"]', "two data sets"),
        ('data = "a.csv"\nprotocols = "few-shot"', "smaller sizes"),
        ('data = "typo.csv"', "too few rows have the class 'l'"),
        ('data = "a.csv"\nkinds = ["linear", "transformer"]', "give from a Hugging Face"),
        ('data = "a.csv"\n[kinds.stream]\nfrom = "general"', "is a compact model"),
        ('data = "absent.csv"', "absent.csv"),
        ('[data]\ntrain = "a.csv"\ntest = "b.csv"', "b.csv.*rude"),
        ('[data]\nfile = "a.csv"\nlanguages = ["hi"]', "no row is in 'hi'"),
        ('[data]\nfile = "a.csv"\npositive = [0, 1]', "only one class"),
        ('[data]\nfile = "a.csv"\nsplit_column = "author"', "use train, val and test"),
    ],
)
def test_a_mistake_stops_it_before_any_training(folder, config, message):
    with pytest.raises(InputError, match=message):
        run(folder, config, "refused")
    assert not (folder / "refused").exists()
