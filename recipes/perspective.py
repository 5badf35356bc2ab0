"""Map a model's scores onto Perspective's scale, and report how often the two agree.

Usage: python -m recipes.perspective CORPORA [--refit]

Only Perspective's own scores in `wiki-context` are read, and never its human labels. The map is
fitted on the rows rated with context, and measured on the others.
"""

import json
from pathlib import Path

import numpy as np
import polars as pl
import typer

from comity import Detector
from comity.arrays import Floats
from comity.models.folder import BUNDLED, BUNDLED_NAMES, MANIFEST

CUTS = (0.5, 0.8, 0.85, 0.9)
KNOTS = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95)


def paired_scores(detector: Detector, corpora: Path, fitting: bool) -> tuple[Floats, Floats]:
    columns = ["text", "perspective_score", "rated_with_context"]
    rows = pl.read_parquet(corpora / "wiki-context/test.parquet", columns=columns)
    rows = rows.filter(rated_with_context=fitting)
    return detector.score(rows["text"])["abusive"].to_numpy(), rows["perspective_score"].to_numpy()


def match_quantiles(ours: Floats, theirs: Floats) -> list[list[float]]:
    """Knots at which both sides flag the same share of comments.

    A regression would pull high scores toward the mean, and a client's cut of 0.9 would then
    flag next to nothing.
    """
    knots = [[0.0, 0.0]]
    for score in KNOTS:
        own = round(float(np.quantile(ours, np.mean(theirs < score))), 5)
        if knots[-1][0] < own < 1:
            knots.append([own, score])
    return [*knots, [1.0, 1.0]]


def fit_scale(detector: Detector, corpora: Path) -> list[list[float]]:
    return match_quantiles(*paired_scores(detector, corpora, fitting=True))


def report(name: str, corpora: Path) -> None:
    detector = Detector(name)
    raw, theirs = paired_scores(detector, corpora, fitting=False)
    ours = np.interp(raw, *zip(*detector.model.manifest.perspective_scale, strict=True))
    for cut in CUTS:
        we, they = ours >= cut, theirs >= cut
        counts = [they.sum(), we.sum(), (we & they).sum(), (raw >= cut).sum()]
        cells = [f"`{name}`", cut, f"{np.mean(we == they):.2%}", *counts]
        print("|", " | ".join(map(str, cells)), "|")


def main(corpora: Path, refit: bool = False) -> None:
    """With --refit, first write a new map into each bundled model's manifest."""
    for name in BUNDLED_NAMES if refit else ():
        path, scale = BUNDLED / name / MANIFEST, fit_scale(Detector(name), corpora)
        fields = json.loads(path.read_bytes()) | {"perspective_scale": scale}
        fields["checksums"] = fields.pop("checksums")
        path.write_text(json.dumps(fields, indent=1, ensure_ascii=False) + "\n", "utf-8")
    print(
        "| Model | Cut | Same verdict | Perspective flags | Comity flags | Both | Without the map |"
    )
    print("|---" + "|---:" * 6 + "|")
    for name in BUNDLED_NAMES:
        report(name, corpora)


if __name__ == "__main__":
    typer.run(main)
