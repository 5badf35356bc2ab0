import hashlib
import json
import os
import random
import subprocess
import sys
import time
from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from commands import comity
from sklearn.metrics import f1_score

from comity import Detector
from comity.errors import InputError
from comity.models.folder import Folder
from comity.report.terms import terms_of
from comity.train.experiment import experiment
from comity.train.experiment.config import read_config
from comity.train.experiment.data import DataFiles, read_data
from comity.train.experiment.latex import latex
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


def test_the_joint_protocol_has_a_mean_under_any_name(folder, few_resamples):
    results = run(folder, 'data = "b.csv"\nkinds = "linear"\n[protocols.x]\nprotocol = "joint"')
    assert sorted(results.table["tested_on"]) == ["en", "mean", "sr"]


def test_cross_lingual_may_test_on_one_language_that_has_no_training_rows(tmp_path, few_resamples):
    for (language,), rows in pl.DataFrame(posts(200)).group_by("language"):
        rows.write_csv(tmp_path / f"{language}.csv")
    config = 'kinds = "linear"\nprotocols = "cross-lingual"\n'
    results = run(tmp_path, config + 'data = { train = "en.csv", test = "sr.csv" }')
    assert results.table["trained_on", "tested_on"].rows() == [("en", "sr")]


@pytest.mark.parametrize("value", ["-1", "1.0"])
def test_a_label_value_may_look_like_any_number(tmp_path, value):
    (tmp_path / "config.toml").write_text(f'data = {{ file = "a.csv", positive = "{value}" }}')
    assert read_config(tmp_path / "config.toml").sources["data"].positive == (value,)


def test_a_users_own_results_are_refused_before_any_training(folder, tmp_path):
    (folder / "config.toml").write_text('data = "b.csv"\nkinds = "linear"')
    (own := tmp_path / "results.csv").write_text("mine")
    status, _, errors = comity("experiment", folder / "config.toml", "-o", tmp_path)
    assert status == 2 and "no record of writing it" in errors
    assert list(tmp_path.iterdir()) == [own] and own.read_text() == "mine"


@pytest.fixture(scope="module")
def paper(folder):
    config = """
        seeds = [0, 1]
        keep_models = true
        protocols = "random"
        [data."a_&_b"]
        file = "a.csv"
        sample = 400
        group_column = "author"
        [kinds.linear]
        [kinds."100%"]
        kind = "stream"
    """
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("comity.train.experiment.cells.RESAMPLES", 40)
        results = run(folder, config, "paper")
    write_results(results, folder / "paper")
    return results, folder / "paper", hashlib.sha256(config.encode()).hexdigest()


def test_the_predictions_lead_back_to_their_rows_and_give_the_tables_figures(folder, paper):
    results, output, _ = paper
    predictions = pl.read_parquet(output / "predictions.parquet")
    source = pl.read_csv(folder / "a.csv")[predictions["row"] - 1]
    assert (
        predictions["text", "language", "group"].rows()
        == source["text", "language", "author"].rows()
    )
    assert ((predictions["true"] == "abusive") == (source["label"] == 1)).all()
    runs = predictions.filter(kind="linear", tested_on="sr").partition_by("seed")
    figures = [f1_score(own["true"], own["predicted"], average="macro") for own in runs]
    line = results.table.filter(kind="linear", tested_on="sr")
    assert line["seeds", "macro_f1", "macro_f1_sd"].row(0) == pytest.approx(
        (2, np.mean(figures), np.std(figures, ddof=1)), abs=1e-4
    )
    for pair in pl.read_csv(output / "comparisons.csv").iter_rows(named=True):
        first, second = results.table.filter(tested_on=pair["tested_on"])["macro_f1"]
        assert pair["difference"] == pytest.approx(first - second, abs=1e-4)
    assert results.comparisons["tested_on"].sort().to_list() == ["en", "mean", "sr"]


def test_a_kept_model_gives_its_predictions_again(paper):
    results, output, _ = paper
    runs = results.predictions.partition_by("model")
    assert len(runs) == len(list(output.glob("models/*"))) == 2 * 2 * 2
    for own in runs[::3]:
        scores = Detector(output / "models" / own["model"][0]).score(own["text"])["abusive"]
        assert scores.to_list() == pytest.approx(own["score_abusive"].to_list(), abs=1e-5)


def test_the_record_has_versions_settings_and_hashes(folder, paper):
    record = json.loads((paper[1] / "run.json").read_text())
    assert record["versions"]["numpy"] == np.__version__
    assert list(record["config"]["sha256"].values()) == [paper[2]]
    digest = hashlib.sha256((folder / "a.csv").read_bytes()).hexdigest()
    assert list(record["data"]["a_&_b"]["sha256"].values()) == [digest]
    assert "learner" in record["kinds"]["linear"]


def test_the_latex_escapes_names_and_marks_what_is_best_and_what_is_worse(paper):
    results, output, _ = paper
    assert r"on a\_\&\_b (random)" in (output / "results.tex").read_text()
    assert "| Training rows |" in str(results)
    figures = pl.when(kind="linear").then(0.9).otherwise(0.75)
    known = replace(
        results,
        table=results.table.with_columns(macro_f1=figures, macro_f1_sd=0.012),
        comparisons=results.comparisons.with_columns(significant=pl.col("tested_on") == "mean"),
    )
    best, other = r"$\mathbf{90.0}_{\pm 1.2}$", r"$75.0_{\pm 1.2}$"
    assert latex(known).partition("\\midrule\n")[2].splitlines()[:3] == [
        rf"linear & {best} & {best} & {best} \\",
        rf"100\% & {other} & {other} & $75.0^{{\dagger}}_{{\pm 1.2}}$ \\",
        r"\bottomrule",
    ]


def test_the_report_has_an_error_browser(paper):
    results, output, _ = paper
    page = (output / "report.html").read_text()
    wrong = results.predictions.filter(seed=0, correct=False)
    assert wrong.height and all(text in page for text in wrong["text"])
    assert "Where linear and 100% differ" in page
    assert all(f">{title}</span>" in page for title in ("Language", "Length", "Group"))


def test_a_sample_keeps_each_languages_and_classs_share(folder):
    whole, sample, again = (
        read_data("a", DataFiles("a.csv", sample=size), folder, ()) for size in (None, 200, 200)
    )
    assert len(sample.rows.texts) == 200 and sample.rows.texts == again.rows.texts
    counts = [Counter(each.cells["language", "label"].rows()) for each in (whole, sample)]
    assert all(abs(count / 3 - counts[1][key]) < 1 for key, count in counts[0].items())


def test_river_models_and_a_starting_model_take_part(folder, few_resamples):
    config = """
        data = "a.csv"
        protocols = "joint"
        keep_models = true
        [kinds.hoeffding-tree]
        [kinds.compact]
        from = "general"
        augment = true
    """
    results = run(folder, config)
    assert "'hoeffding-tree' cannot be saved" in results.notes[-1]
    (kept,) = folder.glob("out/models/*")
    assert terms_of(Folder(kept)) == terms_of(Folder("general"))
    assert Detector(kept).check("tea rain moron").flagged
    means = results.table.filter(tested_on="mean")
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
        ('[data]\nfile = "a.csv"\nsample = 0', "10 rows at least"),
        ('[data]\nfile = "a.csv"\ngroup_column = "team"', "team"),
        ('data = "a.csv"\nmetric = "luck"', "one of macro_f1, weighted_f1"),
    ],
)
def test_a_mistake_stops_it_before_any_training(folder, config, message):
    with pytest.raises(InputError, match=message):
        run(folder, config, "refused")
    assert not (folder / "refused").exists()


@pytest.mark.parametrize("names", [["none", "rude"], ["none", "rude", "spam"]])
def test_label_shift_allows_for_the_test_rows_class_shares(tmp_path, few_resamples, names):
    rng = random.Random(0)

    def rows(count, shares):
        for label in rng.choices(names, shares[: len(names)], k=count):
            hint = label if rng.random() < 0.4 else rng.choice(names)
            yield {"text": " ".join([hint, *rng.choices(CALM["en"], k=6)]), "label": label}

    pl.DataFrame(rows(3000, [1, 1, 1])).write_csv(tmp_path / "train.csv")
    pl.DataFrame(rows(1500, [12, 1, 1])).write_csv(tmp_path / "test.csv")
    data = '[data.a]\ntrain = "train.csv"\ntest = "test.csv"\nclean = "none"'
    config = f'kinds = "linear"\nprotocols = ["monolingual", "label-shift"]\n{data}'
    write_results(run(tmp_path, config), tmp_path / "out")
    results = pl.read_csv(tmp_path / "out/results.csv")
    accuracy = dict(results.select("protocol", "accuracy").iter_rows())
    assert accuracy["label-shift"] > accuracy["monolingual"] + 0.1
