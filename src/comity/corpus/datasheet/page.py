"""A corpus's data sheet as one page."""

import math
from typing import Any

import polars as pl

from comity.corpus.datasheet.describe import ABUSIVE, ALL, UNLABELLED, Datasheet
from comity.report import charts
from comity.report.page import render

_SHOWN = 15
_BINS = 20


def page_of(sheet: Datasheet) -> str:
    return render(__package__, "corpus.html", sheet=sheet, **_figures(sheet))


def _figures(sheet: Datasheet) -> dict[str, Any]:
    posts, length = sheet.posts.sort("kind", maintain_order=True), pl.col("characters")
    labelled = posts.filter(~pl.col("kind").is_in([ALL, UNLABELLED]))
    sizes = {"posts": pl.len(), "median": length.median(), "mean": length.mean()}
    copies = labelled.group_by("copy").agg(pl.n_unique("kind"))
    return {
        "rows": posts.height,
        "copies": posts.height - posts["copy"].n_unique(),
        "conflicts": (copies["kind"] > 1).sum(),
        "unmasked": posts["unmasked"].sum(),
        "mixed": (posts["mixing"] > 0.2).mean(),
        "abusive": (labelled["kind"] == ABUSIVE).mean(),
        "labelled": labelled.height,
        "sizes": posts.group_by("kind", maintain_order=True).agg(**sizes, longest=length.max()),
        "lengths": _lengths(posts),
        "groups": {
            name: _shares(posts, name)
            for name in ("language", "script", "chosen_by")
            if name in posts
        },
        "authors": _authors(posts) if "author" in posts and posts["author"].count() else None,
        "times": _times(posts.drop_nulls("time")) if "time" in posts else None,
    }


def _lengths(posts: pl.DataFrame) -> str:
    """The last bin takes the longest hundredth as well."""
    width = max(1, math.ceil((posts["characters"].quantile(0.99) or 0) / _BINS))
    bins = (pl.col("characters") // width).clip(0, _BINS) * width
    counts = posts.group_by("kind", bins).len()
    grid = posts.select("kind").unique().join(counts.select("characters").unique(), how="cross")
    share = pl.col("len").fill_null(0) / pl.sum("len").over("kind")
    shares = grid.join(counts, on=["kind", "characters"], how="left").with_columns(share=share)
    named = shares.rename({"share": "share of posts"}).sort("kind", "characters")
    return charts.lines(named, "characters", "share of posts", "kind", form=".0%")


def _shares(posts: pl.DataFrame, column: str) -> pl.DataFrame:
    kind = pl.col("kind")
    abusive = (kind == ABUSIVE).filter(~kind.is_in([ALL, UNLABELLED])).mean()
    groups = posts.group_by(name=pl.col(column).fill_null("none")).agg(
        posts=pl.len(), abusive=abusive
    )
    return groups.sort("posts", "name", descending=[True, False]).head(_SHOWN)


def _authors(posts: pl.DataFrame) -> dict[str, Any]:
    abusive = (pl.col("kind") == ABUSIVE).sum()
    authors = posts.drop_nulls("author").group_by("author").agg(posts=pl.len(), abusive=abusive)
    tenth, own, bad = math.ceil(authors.height / 10), authors["posts"], authors["abusive"]
    return {
        "count": authors.height,
        "median": own.median(),
        "most": own.max(),
        "top": tenth,
        "top_share": int(own.top_k(tenth).sum()) / int(own.sum()),
        "abusive": (bad > 0).sum(),
        "top_abusive_share": int(bad.top_k(tenth).sum()) / max(int(bad.sum()), 1),
    }


def _times(posts: pl.DataFrame) -> dict[str, Any]:
    first, last = posts.select(first=pl.min("time"), last=pl.max("time")).row(0)
    days = (last - first).days
    step, unit = ("1h", "hour") if days < 3 else ("1d", "day") if days < 180 else ("1mo", "month")
    title = f"posts per {unit}"
    counts = posts.group_by("kind", pl.col("time").dt.truncate(step)).len(title)
    periods = pl.datetime_range(pl.min("time"), pl.max("time"), step).alias("time")
    grid = counts.select(periods).join(counts.select("kind").unique(), how="cross")
    counts = grid.join(counts, on=["kind", "time"], how="left").fill_null(0)
    chart = charts.lines(counts.sort("kind", "time"), "time", title, "kind", form=",")
    return {"first": first, "last": last, "chart": chart}
