"""Charts as inline SVG, drawn by Vega-Lite with no browser, that suit light and dark pages.

A column's name is its axis title. Columns `low` and `high`, if there are any, give intervals.
"""

import json
import sys
from collections.abc import Mapping
from typing import Any

import polars as pl
import vl_convert
from markupsafe import Markup

Spec = dict[str, Any]
COLOURS = ("#3b86b8", "#e0703a", "#3f9e78", "#a072c4", "#c9a227", "#d0608f", "#7d8a96", "#49b2c2")
_RENDERER_ADDRESSES = 128 << 30  # V8 reserves 64 GB, and aborts the process if it cannot.
_INK = "currentColor"
_TEXT = {"labelColor": _INK, "titleColor": _INK, "labelFontSize": 12, "titleFontSize": 12}
_CONFIG = {
    "background": None,
    "font": "system-ui, sans-serif",
    "view": {"stroke": None},
    "mark": {"color": COLOURS[0]},
    "range": {"category": COLOURS},
    "axis": {
        **_TEXT,
        **dict.fromkeys(("gridColor", "domainColor", "tickColor"), _INK),
        **{"gridOpacity": 0.12, "domainOpacity": 0.3, "tickOpacity": 0.3, "labelLimit": 240},
        "titleFontWeight": 500,
    },
    "legend": {**_TEXT, "orient": "top", "title": None, "labelLimit": 240, "columns": 4},
    "header": _TEXT,
}


def draw(spec: Spec, label: str) -> Markup:
    """Any Vega-Lite chart whose data is inline. `label` is what a screen reader says."""
    svg = vl_convert.vegalite_to_svg({"config": _CONFIG, **spec}, allowed_base_urls=[])
    figure = Markup('<figure class="chart" role="img" aria-label="{}">{}</figure>')
    return figure.format(label, Markup(svg))


def _can_draw() -> bool:
    if sys.platform == "win32":
        return True
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return limit == resource.RLIM_INFINITY or limit >= _RENDERER_ADDRESSES


def _shown(spec: Spec, label: str, frame: pl.DataFrame, *names: str | None) -> Markup:
    """The chart, or its numbers where the renderer cannot run."""
    if _can_draw():
        return draw(spec, label)
    columns = [name for name in dict.fromkeys([*names, "low", "high"]) if name in frame.columns]
    rows = [
        Markup("").join(Markup(f"<{tag}>{{}}</{tag}>").format(_cell(cell)) for cell in row)
        for tag, own in (("th", [columns]), ("td", frame[columns].rows()))
        for row in own
    ]
    return Markup(
        '<figure class="chart"><details><summary>{}, as numbers: charts cannot be drawn under '
        "this limit on virtual memory</summary><table><tr>{}</tr></table></details></figure>"
    ).format(label, Markup("</tr><tr>").join(rows))


def _cell(value: object) -> object:
    return f"{value:.4g}" if isinstance(value, float) else "" if value is None else value


def bars(
    frame: pl.DataFrame, name: str, value: str, series: str | None = None, *, form: str = ",~r"
) -> Markup:
    """A horizontal bar for each row, in order. `form` is a d3 number format, such as `.0%`."""
    place: Spec = {"y": _field("x", None, "nominal", sort=None)}
    colour: Spec = {}
    if series:
        place["yOffset"] = colour["color"] = _field("series", None, "nominal", sort=None)
    length = _field("y", value, "quantitative", axis={"format": form, "tickCount": 6})
    layers = [{"mark": {"type": "bar", "cornerRadiusEnd": 2}, "encoding": {"x": length, **colour}}]
    if "low" in frame.columns:
        ends = {"x": _field("low", value, "quantitative"), "x2": {"field": "high"}}
        layers.append({"mark": {"type": "rule", "color": _INK}, "encoding": ends})
    size = {"width": 460, "height": {"step": 14 if series else 24}}
    spec = {**_data(frame, name, value, series), **size, "encoding": place, "layer": layers}
    return _shown(spec, f"Bar chart of {value} by {name}", frame, name, series, value)


def lines(
    frame: pl.DataFrame,
    x: str,
    y: str,
    series: str | None = None,
    *,
    form: str = ",~r",
    zero: bool = True,
    log_x: bool = False,
) -> Markup:
    """`x` holds numbers, dates or times, which are shown in UTC."""
    timed = frame[x].dtype.is_temporal()
    scale: Spec = {"type": "utc" if timed else "log" if log_x else "linear"}
    if log_x:
        scale["nice"] = False  # Or the axis would start at a power of ten.
    kind, title = ("temporal", None) if timed else ("quantitative", x)
    shared = {"x": _field("x", title, kind, scale=scale, axis={"tickCount": 8})}
    if series:
        shared["color"] = _field("series", None, "nominal", sort=None)
    axis: Spec = {"scale": {"zero": zero}, "axis": {"format": form, "tickCount": 5}}
    line = {"type": "line", "point": frame[x].n_unique() <= 40}
    layers = [{"mark": line, "encoding": {"y": _field("y", y, "quantitative", **axis)}}]
    if "low" in frame.columns:
        band = {"y": _field("low", y, "quantitative", **axis), "y2": {"field": "high"}}
        layers.insert(0, {"mark": {"type": "area", "opacity": 0.18}, "encoding": band})
    spec = {**_data(frame, x, y, series), "width": 620, "height": 220}
    spec |= {"encoding": shared, "layer": layers}
    return _shown(spec, f"Line chart of {y} by {x}", frame, x, series, y)


def heatmap(frame: pl.DataFrame, column: str, row: str, value: str, *, form: str = ",~r") -> Markup:
    """A shaded cell, with its number, for each row of the frame."""
    place = {
        "x": _field("x", column, "nominal", sort=None, axis={"orient": "top", "labelAngle": 0}),
        "y": _field("series", row, "nominal", sort=None),
    }
    shade = _field("y", None, "quantitative", legend=None, scale={"range": [0.06, 0.7]})
    number = _field("y", None, "quantitative", format=form)
    layers = [
        {"mark": "rect", "encoding": {"opacity": shade}},
        {"mark": {"type": "text", "color": _INK, "fontSize": 12}, "encoding": {"text": number}},
    ]
    size = {"width": {"step": 84}, "height": {"step": 32}}
    spec = {**_data(frame, column, value, row), **size, "encoding": place, "layer": layers}
    return _shown(spec, f"Table of {value} by {row} and {column}", frame, row, column, value)


def _field(name: str, title: str | None, kind: str, **more: object) -> Spec:
    return {"field": name, "title": title, "type": kind, **more}


def _data(frame: pl.DataFrame, x: str, y: str, series: str | None) -> Mapping[str, object]:
    """Under fixed names, because Vega reads a dot or a bracket in a field's name as a path."""
    place = pl.col(x).dt.epoch("ms") if frame[x].dtype.is_temporal() else pl.col(x)
    named = {"x": place, "y": pl.col(y)} | ({"series": pl.col(series)} if series else {})
    rows = frame.select(*{"low", "high"}.intersection(frame.columns), **named)
    return {"data": {"values": json.loads(rows.write_json())}}
