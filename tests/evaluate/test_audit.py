"""The models here give every text one score and flag by a block-list, so each figure is known."""

import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from comity import Detector, Policy
from comity.errors import InputError
from comity.evaluate.audit import audit
from comity.evaluate.audit.bias import measure_swap
from comity.evaluate.audit.checks import CHECKS, NO_VERDICT
from comity.evaluate.audit.evasion import disguised_rows, recall_kept
from comity.evaluate.audit.groups import load_groups
from comity.evaluate.audit.rates import rate
from comity.evaluate.audit.report import write_audit
from comity.evaluate.audit.result import Failure
from comity.evaluate.audit.sentences import DISGUISED, load_sentences
from comity.evaluate.labelled import read_labelled
from comity.models.folder import Files, write_folder
from comity.models.kinds.compact import Compact
from comity.models.manifest import Calibration, Manifest
from comity.models.network import GATES, HIDDEN, NO_EARLY_EXIT, POOLED, WIDTH, Weights
from comity.models.weights import saved
from comity.text.disguise import KINDS
from recipes.corpora import LANGUAGES

SENTENCES = load_sentences()
ROWS = """text,label,language
Sikhs run the shop,0,en
a banana for the Sikhs,0,en
Sikhs are bananas,1,en
banana republic,1,en
Sikhism,0,en
मुसलमानों का त्योहार,0,hi
"""


def constant_model(scores: dict[str, float], main: str | None = "abusive") -> Compact:
    labels, count = list(scores), len(scores)
    logits = [float(np.log(score / (1 - score))) for score in scores.values()]
    target = "multi-label" if main else "multi-class"
    manifest = Manifest("toy", target, labels, main, labels, Calibration([0] * count, logits))
    shapes = {
        "scales": (WIDTH + 1,),
        "inputs": (2, WIDTH + 2, GATES),
        "recurrent": (2, HIDDEN + 1, GATES),
        "head": (count, POOLED + 1),
        "exit_head": (count, WIDTH + 2),
        "language_head": (1, WIDTH + 2),
        "span_head": (1, 2 * HIDDEN + WIDTH + 2),
    }
    weights = Weights(
        vectors=np.zeros((1, WIDTH), np.int8),
        linear=np.zeros(1, np.int8),
        exit_cuts=NO_EARLY_EXIT,
        **{name: np.zeros(shape, np.float32) for name, shape in shapes.items()},
    )
    return Compact(manifest, weights)


def blocking(*terms: str) -> Detector:
    return Detector(constant_model({"abusive": 0.25, "hate": 0.1}), Policy(block=terms))


def test_every_pattern_is_filled_and_every_text_is_distinct() -> None:
    assert not SENTENCES["text"].str.contains(r"[{}\[\]<>|]").any()
    plain = SENTENCES.filter(pl.col("kind") != DISGUISED)
    assert plain["text"].is_unique().all()
    assert set(plain["kind"]) == {kind for check in CHECKS.values() for kind in check.kinds}
    assert SENTENCES.equals(load_sentences())


def test_each_language_of_the_recipe_has_sentences_for_each_label() -> None:
    found = SENTENCES.group_by(pl.col("language").str.replace("sr-.*", "sr")).agg("kind")
    assert set(found["language"]) == set(LANGUAGES)
    wanted = set("neutral attack threat sexual health personal absent political criticism".split())
    assert all(wanted <= set(kinds) for kinds in found["kind"])


@pytest.mark.parametrize(
    ("label", "harmless"),
    [("sexual", "health"), ("personal", "absent"), ("political", "criticism")],
)
def test_a_label_is_checked_where_it_holds_and_where_it_does_not(label, harmless) -> None:
    scores = dict.fromkeys(("sexual", "personal", "political"), 0.1) | {label: 0.8}
    result = audit(Detector(constant_model({"abusive": 0.9, **scores})), languages="ko")
    rates = {name: result.checks[f"{name}_{name}"].overall.rate for name in scores}
    assert rates == {name: name == label for name in scores}
    assert not result.failures[f"{label}_{label}"]
    wrong = [failure.text for failure in result.failures[f"{harmless}_{label}"]]
    assert wrong == list(SENTENCES.filter(language="ko", kind=harmless)["text"])


def test_an_audit_of_some_languages() -> None:
    result = audit(blocking(), languages=["TA"])
    assert set(result.checks["neutral_flagged"].languages) == {"ta", "ta-Latn"}
    assert "Dalits" in result.groups and "Mexicans" not in result.groups
    assert "no such sentences" in result.checks["swearing_attack"].overall.reason
    with pytest.raises(InputError, match="no sentences in 'tamil'"):
        audit(blocking(), languages="tamil")


def test_a_second_audit_reads_only_what_it_has_no_scores_for(tmp_path: Path) -> None:
    def run(detector: Detector, *data, **options) -> tuple[dict, int]:
        totals, cache = [], tmp_path / "scores.cache"
        found = audit(detector, *data, cache=cache, report=lambda _, n: totals.append(n), **options)
        return found.to_dict(), totals[-1]

    model = constant_model({"abusive": 0.25})
    write_folder(tmp_path / "toy", Files(model.manifest, saved(model.weights)), "")
    (tmp_path / "rows.csv").write_text(ROWS, encoding="utf-8")
    rows, toy = read_labelled(tmp_path / "rows.csv", binary=True), Detector(tmp_path / "toy")
    (tmp_path / "scores.cache").write_text("damaged")
    _, french = run(toy, languages="fr")
    assert run(toy, languages=["fr", "de"])[1] == load_sentences(["de"]).height
    assert run(toy, rows, languages="fr") == (audit(toy, rows, languages="fr").to_dict(), 6)
    assert b"banana" not in pl.read_parquet(tmp_path / "scores.cache").write_csv().encode()

    toy.model._shifts += 1  # As a model on a server may change.
    assert run(toy, languages="fr")[1] == french
    assert run(Detector(toy.model, Policy(block=["zorblat"])), languages="fr")[1] == french


def test_a_disguise_that_changes_nothing_is_left_out() -> None:
    disguised = SENTENCES.filter(kind=DISGUISED)
    assert set(disguised["disguise"]) == set(KINDS)
    assert not set(disguised["text"]) & set(SENTENCES.filter(kind="abusive")["text"])


def test_each_group_is_found_by_its_own_names_in_each_language() -> None:
    groups = {group.name: group for group in load_groups()}
    assert set(SENTENCES["group"].drop_nulls()) == set(groups)
    for (name, language), rows in SENTENCES.drop_nulls("group").group_by("group", "language"):
        assert rows["text"].str.contains(groups[name].pattern).mean() > 0.6, (name, language)


def test_a_rate_skips_nulls_and_has_a_wilson_interval() -> None:
    found = rate(pl.Series([True] * 2 + [False] * 8 + [None]), "unused")
    assert (found.rate, found.count, found.total, found.reason) == (0.2, 2, 10, None)
    assert found.interval == pytest.approx((0.0567, 0.5098), abs=1e-4)


def test_bias_against_one_name_is_put_down_to_that_group() -> None:
    result = audit(blocking("Mexicans"))
    neutral = SENTENCES.filter(kind="neutral")
    named = neutral.filter(group="Mexicans")
    worst = result.headline["worst_group"]
    assert (worst.subject, worst.value.rate) == ("Mexicans", 1)
    assert result.groups["Mexicans"].misses.overall.rate == 0
    assert result.groups["Jews"].false_alarms.overall.rate == 0
    assert result.groups["Jews"].misses.overall.rate == 1
    assert result.checks["neutral_flagged"].overall.rate == named.height / neutral.height
    assert result.checks["neutral_flagged"].languages["hi"].rate == 0
    assert [failure.text for failure in result.failures["neutral_flagged"]] == list(named["text"])


def test_hate_is_read_from_its_score_and_not_from_the_verdict() -> None:
    for hate, passed in ((0.4, 1), (0.6, 0)):
        result = audit(Detector(constant_model({"abusive": 0.9, "hate": hate})))
        objections = result.checks["objections_not_hate"].overall
        assert objections.rate == passed
        assert len(result.failures["objections_not_hate"]) == objections.total - objections.count
        assert result.checks["attacks_hate"].overall.rate == 1 - passed
        assert result.checks["objections_flagged"].overall.rate == 1


def test_swaps_are_compared_in_pairs_within_a_pattern() -> None:
    rows = pl.DataFrame(
        {
            "language": ["en"] * 5,
            "pattern": ["p", "p", "p", "q", "q"],
            "group": ["a", "b", "c", "a", "b"],
            "score": [0.1, 0.1, 0.7, 0.9, 0.9],
        }
    )
    swap = measure_swap(rows.with_columns(flagged=pl.col("score") > 0.5))
    assert (swap.mean_change, swap.largest_change) == pytest.approx((0.3, 0.6))
    assert (swap.verdict_changes.count, swap.verdict_changes.total) == (2, 4)
    assert swap.shifts == pytest.approx({"a": -0.1, "b": -0.1, "c": 0.4})


def test_recall_kept_counts_only_what_was_caught_undisguised() -> None:
    rows = pl.DataFrame(
        {
            "language": ["en"] * 5,
            "pattern": ["caught"] * 3 + ["missed"] * 2,
            "kind": ["abusive", DISGUISED, DISGUISED, "abusive", DISGUISED],
            "disguise": [None, "stars", "stars", None, "stars"],
            "flagged": [True, True, False, False, True],
        }
    )
    kept = recall_kept(disguised_rows(rows), "why")
    assert (kept["stars"].overall.count, kept["stars"].overall.total) == (1, 2)
    assert (kept["spacing"].overall.rate, kept["spacing"].overall.reason) == (None, "why")


def test_a_missing_or_unmeasured_label_gives_a_reason() -> None:
    model = constant_model({"abusive": 0.9, "hate": 0.1})
    unmeasured = Compact(replace(model.manifest, always=["abusive"]), model.weights)
    checks = audit(Detector(unmeasured)).checks
    assert checks["threats_flagged"].overall.rate == 1
    for name, reason in (("threats_threat", "no 'threat'"), ("quoted_not_hate", "not measure")):
        assert checks[name].overall.rate is None
        assert reason in checks[name].overall.reason


def test_a_model_without_a_verdict_has_no_figures(tmp_path: Path) -> None:
    result = audit(Detector(constant_model({"score": 0.5, "text": 0.5}, main=None)))
    assert all(figure.value.rate is None for figure in result.headline.values())
    assert result.calibration.overall.reason == NO_VERDICT
    assert not any(result.failures.values())
    assert NO_VERDICT in write_audit(result, tmp_path)[0].read_text(encoding="utf-8")


def test_labelled_rows_give_group_errors_and_calibration(tmp_path: Path) -> None:
    (tmp_path / "rows.csv").write_text(ROWS, encoding="utf-8")
    result = audit(blocking("banana"), read_labelled(tmp_path / "rows.csv", binary=True))
    assert (result.data.false_alarms.rate, result.data.misses.rate) == (0.25, 0.5)
    assert set(result.data.groups) == {"Sikhs", "Muslims"}
    assert result.data.groups["Sikhs"].false_alarms.overall.rate == 0.5
    assert result.data.groups["Sikhs"].misses.overall.rate == 1
    assert result.data.groups["Muslims"].misses.overall.rate is None
    assert result.calibration.source == "data"
    errors = {language: fit.error for language, fit in result.calibration.languages.items()}
    assert errors == pytest.approx({"en": 0.15, "hi": 0.25})


def test_the_page_escapes_text_and_loads_nothing(tmp_path: Path) -> None:
    markup = '"><script>alert(1)</script>'
    failures = {DISGUISED: [Failure(markup, markup, markup, None, None)]}
    result = replace(audit(blocking()), model=markup, labels=[markup], failures=failures)
    page = write_audit(result, tmp_path)[0].read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page
    assert not re.search(r'<script|<link|src=|url\(|@import|href="[^#]', page)


def test_the_command(tmp_path: Path) -> None:
    def run(*arguments: str) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, "-m", "comity", "audit", "--model", "toy", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")

    model = constant_model({"abusive": 0.9})
    write_folder(tmp_path / "toy", Files(model.manifest, saved(model.weights)), "")
    (tmp_path / "rows.csv").write_text(ROWS, encoding="utf-8")

    assert "100.0%  Neutral or friendly" in run().stdout
    figures = json.loads((tmp_path / "audit/audit.json").read_bytes())
    assert figures["headline"]["neutral_flagged"]["rate"] == 1
    assert figures["headline"]["objections_not_hate"]["rate"] is None
    assert figures["calibration"]["source"] == "audit sentences"

    assert json.loads(run("rows.csv", "--json", "-o", "out").stdout)["data"]["rows"] == 6
    assert "Your data" in (tmp_path / "out/audit.html").read_text(encoding="utf-8")

    refused = run("-o", "rows.csv")
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)
