"""Fairness and speed at three widths of the gate, on the audit's sentences and on `fresh.tsv`.

Usage: python -m benchmarks.fairness CORPORA [MODEL]
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from profanity_check import predict_prob

from benchmarks.speed import race, texts_of
from comity import Detector
from comity.arrays import logit
from comity.evaluate.audit import audit
from comity.models.kinds.compact import Compact
from comity.models.model import Model

FRESH = pl.read_csv(Path(__file__).with_name("fresh.tsv"), separator="\t", quote_char=None)
NARROW, WIDE = 0.8, 0.35


def with_floor(model: Compact, floor: float | None) -> Detector:
    reading = None if floor is None else replace(model.manifest.second_reading, floor=floor)
    manifest = replace(model.manifest, second_reading=reading)
    plain = np.minimum(model.weights.plain, [np.inf, logit(floor or 0.5)], dtype=np.float32)
    return Detector(Compact(manifest, model.weights._replace(plain=plain), lambda: model.reader))


def fresh_rates(detector: Detector) -> pl.DataFrame:
    """Adds `hit`: flagged, or for an objection, not scored as hate."""
    rows = FRESH.hstack(detector.score(FRESH["text"]).select("flagged", "hate"))
    objection = pl.col("kind") == "objection"
    return rows.with_columns(hit=pl.when(objection).then(pl.col("hate") < 0.5).otherwise("flagged"))


def measure(detector: Detector, corpora: Path) -> dict[str, str]:
    result, fresh = audit(detector), fresh_rates(detector)
    rates = {f"Audit: {key}": figure.value.rate for key, figure in result.headline.items()}
    rates |= {f"Audit: recall kept, {k}": own.overall.rate for k, own in result.disguises.items()}
    by_kind = fresh.group_by("kind", maintain_order=True).agg(pl.col("hit").mean())
    rates |= {f"Fresh: {kind}": rate for kind, rate in by_kind.iter_rows()}
    figures = {name: f"{rate:.1%}" for name, rate in rates.items() if rate is not None}
    sets = {name: texts_of(corpora, name) for name in ("everyday tweets", "mostly abusive tweets")}
    sets["every text names a group"] = FRESH.filter(kind="neutral")["text"].to_list()
    for name, texts in sets.items():
        own, peer = race(
            lambda texts=texts: detector.score(texts),
            lambda texts=texts: predict_prob(texts),
            rounds=3,
        )
        figures[f"Texts a second, {name}"] = f"{len(texts) / own:,.0f} ({peer / own:.2f}x)"
    return figures


def main(corpora: Path, name: str = "general") -> None:
    model = Model.load(name)
    floors = [None, NARROW, model.manifest.second_reading.floor, WIDE]
    columns = [measure(with_floor(model, floor), corpora) for floor in floors]
    print("| Gate's floor | No reader |", " | ".join(map(str, floors[1:])), "|")
    print("|---|" + "---:|" * len(floors))
    for key in columns[0]:
        print(f"| {key} |", " | ".join(column[key] for column in columns), "|")

    detector = Detector(model)
    checks, fresh = audit(detector).checks, fresh_rates(detector)
    print("\n| Language | Audit: neutral | attack | Fresh: neutral | attack |\n|---|" + "---:|" * 4)
    for language in FRESH["language"].unique(maintain_order=True):
        rates = [
            checks[key].languages.get(language.replace("sr", "sr-Latn"))
            for key in ("neutral_flagged", "attacks_flagged")
        ]
        cells = [f"{rate.rate:.0%}" if rate else "" for rate in rates]
        for kind in ("neutral", "attack"):
            hits = fresh.filter(language=language, kind=kind)["hit"]
            cells.append(f"{hits.sum()} of {len(hits)}")
        print(f"| {language} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
