"""Map a model's scores onto Perspective's scale, and report how often the two agree.

Usage: python -m recipes.perspective CORPORA [--refit]

Each label's map is fitted on the 2,000 comments of `perspective-scores`. Those are unusually rude,
so the map of `abusive` also has 2,000 everyday comments of `wiki-context`, of which only
Perspective's own scores are read. In the report, each half of the rows is mapped by the other.
"""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import typer

from comity import Detector
from comity.arrays import Floats
from comity.models.folder import BUNDLED, BUNDLED_NAMES, MANIFEST
from comity.models.manifest import Manifest

Pairs = dict[str, tuple[Floats, Floats]]  # For each label, our scores and Perspective's.
COLUMNS = {
    "abusive": "TOXICITY@6",
    "severe": "SEVERE_TOXICITY@2",
    "hate": "IDENTITY_ATTACK",
    "insult": "INSULT",
    "profanity": "PROFANITY",
    "threat": "THREAT",
    "sexual": "SEXUALLY_EXPLICIT",
}
CUTS = (0.5, 0.8)
KNOTS = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95)
EVERYDAY_ROWS = 2000


def paired_scores(detector: Detector, corpora: Path) -> Pairs:
    """For the labels that the model scores in English."""
    everyday = (
        pl.read_parquet(corpora / "wiki-context/test.parquet")
        .filter("rated_with_context")
        .sample(EVERYDAY_ROWS, seed=0)
        .select("text", pl.col("perspective_score").alias(COLUMNS["abusive"]))
    )
    rows = pl.read_parquet(corpora / "perspective-scores/all.parquet")
    rows = pl.concat([rows, everyday], how="diagonal_relaxed")
    rows, pairs = rows.hstack(detector.score(rows["text"])), {}
    for label, column in COLUMNS.items():
        if label in detector.labels and (both := rows.select(label, column).drop_nulls()).height:
            pairs[label] = both[label].to_numpy(), both[column].to_numpy()
    return pairs


def match_quantiles(ours: Floats, theirs: Floats) -> list[list[float]]:
    """Knots at which both sides flag the same share of comments.

    A regression would pull high scores toward the mean, and a client's cut of 0.9 would then
    flag next to nothing.
    """
    knots = [[0.0, 0.0]]
    for score in KNOTS:
        share = np.mean(theirs < score)
        own = float(f"{np.quantile(ours, share):.5g}")
        if 0 < share < 1 and knots[-1][0] < own < 1:
            knots.append([own, score])
    return [*knots, [1.0, 1.0]]


def with_scales(manifest: Manifest, pairs: Pairs) -> Manifest:
    scales = {label: match_quantiles(*pair) for label, pair in pairs.items()}
    main = scales.pop("abusive")
    return replace(manifest, perspective_scale=main, perspective_label_scales=scales)


def report(name: str, pairs: Pairs) -> None:
    for label, (raw, theirs) in pairs.items():
        ours, even = np.empty(len(raw)), np.arange(len(raw)) % 2 == 0
        for half in (even, ~even):
            knots = match_quantiles(raw[~half], theirs[~half])
            ours[half] = np.interp(raw[half], *np.transpose(knots))
        for cut in CUTS:
            we, they = ours >= cut, theirs >= cut
            counts = [they.sum(), we.sum(), (we & they).sum(), (raw >= cut).sum()]
            attribute = COLUMNS[label].partition("@")[0]
            cells = [f"`{name}`", f"`{attribute}`", cut, f"{np.mean(we == they):.1%}", *counts]
            print("|", " | ".join(map(str, cells)), "|")


def main(corpora: Path, refit: bool = False) -> None:
    """With --refit, also write the maps into each bundled model's manifest."""
    print("| Model | Attribute | Cut | Same verdict | Perspective flags | Comity flags |", end="")
    print(" Both | Without the map |\n|---|---" + "|---:" * 6 + "|")
    for name in BUNDLED_NAMES:
        detector, path = Detector(name), BUNDLED / name / MANIFEST
        report(name, pairs := paired_scores(detector, corpora))
        if refit:
            fitted = vars(with_scales(detector.model.manifest, pairs))
            fields = json.loads(path.read_bytes())
            fields |= {key: fitted[key] for key in fitted if key.startswith("perspective_")}
            fields["checksums"] = fields.pop("checksums")
            path.write_text(json.dumps(fields, indent=1, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    typer.run(main)
