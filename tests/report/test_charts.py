from datetime import date
from xml.etree import ElementTree

import polars as pl

from comity.report.charts import bars, heatmap, lines

NAMES = ["<script>alert(1)</script>", 'a "b" & [c.d]']
FRAME = pl.DataFrame(
    {"who.is": NAMES, "day": [date(2026, 3, 1), date(2026, 3, 9)], "<share>": [0.25, 0.5]}
).with_columns(low=pl.col("<share>") - 0.1, high=pl.col("<share>") + 0.1)


def texts(chart):
    return list(ElementTree.fromstring(str(chart)).itertext())


def test_names_stay_text():
    for chart in (
        bars(FRAME, "who.is", "<share>", form=".0%"),
        lines(FRAME, "day", "<share>", "who.is"),
        heatmap(FRAME, "who.is", "who.is", "<share>"),
    ):
        assert "<script" not in chart
        assert set(NAMES) <= set(texts(chart))


def test_a_heatmap_shows_its_numbers():
    assert {"25%", "50%"} <= set(texts(heatmap(FRAME, "who.is", "who.is", "<share>", form=".0%")))


def test_no_rows_give_an_empty_chart():
    assert "<share>" in texts(bars(FRAME.clear(), "who.is", "<share>"))
