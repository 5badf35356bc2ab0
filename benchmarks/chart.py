"""Accuracy against speed, as an SVG file for light and dark pages."""

import re

import polars as pl

from comity.report.charts import COLOURS, draw

TITLE = "Accuracy against speed. Each cross runs from the worst kind of text to the best"
_GREY = "#768089"  # A picture cannot know its page's theme, and this reads on white and on black.
_SHAPES = ("circle", "diamond", "circle", "diamond", "square", "triangle-up")
_COLOURS = [COLOURS[at] for at in (0, 0, 2, 2, 1, 3)]


def chart(names: list[str], accuracy: pl.DataFrame, speed: pl.DataFrame) -> str:
    """`names` are each bundled model's two efforts, and then the two peers."""
    auc, rate = pl.col("auc"), pl.col("rate")
    crosses = (
        accuracy.group_by("model", "english", maintain_order=True)
        .agg(auc.mean(), worst=auc.min(), best=auc.max())
        .join(
            speed.group_by("model").agg(
                rate.log().mean().exp(), slowest=rate.min(), fastest=rate.max()
            ),
            "model",
        )
        .with_columns(
            pl.col("model").str.replace_all("`", ""),
            panel=pl.when("english").then(pl.lit("English")).otherwise(pl.lit("Other languages")),
        )
    )
    models = [name.replace("`", "") for name in names]
    x = {"type": "quantitative", "title": "Texts a second", "scale": {"type": "log"}}
    x["axis"] = {"values": [10**power for power in range(8)], "format": ",d"}
    y = {"type": "quantitative", "title": "AUC", "scale": {"zero": False}, "axis": {"tickCount": 6}}
    centre = {"x": x | {"field": "rate"}, "y": y | {"field": "auc"}}
    arms = (
        centre | {"x": x | {"field": "slowest"}, "x2": {"field": "fastest"}},
        centre | {"y": y | {"field": "worst"}, "y2": {"field": "best"}},
    )
    shape = {"field": "model", "scale": {"domain": models, "range": _SHAPES}}
    point = {"type": "point", "filled": True, "size": 90, "opacity": 1}
    spec = {
        "data": {"values": crosses.to_dicts()},
        "facet": {"column": {"field": "panel", "title": None}},
        "spec": {
            "width": 340,
            "height": 230,
            "encoding": {
                "color": {
                    "field": "model",
                    "scale": {"domain": models, "range": _COLOURS},
                    "legend": {"columns": 6},
                }
            },
            "layer": [
                *({"mark": "rule", "encoding": arm} for arm in arms),
                {"mark": point, "encoding": centre | {"shape": shape}},
            ],
        },
    }
    svg = re.search("<svg.*</svg>", str(draw(spec, TITLE)), re.S)[0]
    return re.sub(r' (aria-\w+|class|role)="[^"]*"', "", svg).replace("currentColor", _GREY) + "\n"
