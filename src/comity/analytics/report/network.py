"""A picture of the part of a network where the aggression is."""

from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from comity.analytics.run import Analysis
from comity.arrays import Doubles

WIDTH, HEIGHT = 760, 480
_MOST_PEOPLE, _MOST_NAMES, _MOST_PLAIN_LINKS, _MARGIN = 48, 24, 250, 36


def picture(analysis: Analysis) -> dict[str, Any] | None:
    """`people` and `links`: the worst pairs or best-known aggressors, and their neighbours."""
    graph, tables = analysis.graph, analysis.tables
    if graph is None:
        return None
    none = pl.DataFrame(schema={"source": pl.String, "target": pl.String, "attacks": pl.UInt32})
    pairs = tables.get("attacks", none).select(none.columns)
    victims = tables["targeted"].filter("victim") if "targeted" in tables else none
    everyone = tables["network"].with_columns(
        victim=pl.col("author").is_in(victims["target"].implode())
    )
    worst = pairs.head(_MOST_PEOPLE // 3)
    involved = everyone.filter(pl.col("author").is_in([*worst["source"], *worst["target"]]))
    if not involved.height:
        involved = everyone.sort("aggressive", "pagerank", descending=True).head(_MOST_NAMES)
    core = graph.places(involved["author"])
    near = graph.undirected[core].sum(axis=0)
    near[core] = 0
    around = np.lexsort((-everyone["pagerank"].to_numpy(), -near))[: _MOST_PEOPLE - len(core)]
    places = np.concatenate([core, around[near[around] > 0]])
    people, both = everyone[places], graph.undirected[places][:, places]

    ends = {side: pl.col(side).replace_strict(people["author"], range(len(places)), default=None)
            for side in ("source", "target")}  # fmt: skip
    hits = pairs.with_columns(**ends).drop_nulls().head(_MOST_PLAIN_LINKS).rows()
    pull = both.toarray() / np.maximum(both.sum(axis=1), 1)[:, None]
    for one, other, _ in hits:
        pull[one, other] += 0.5
    spots = _layout(pull + pull.T)
    rank = people["pagerank"].to_numpy()
    radius = 4 + 8 * np.sqrt(rank / rank.max())
    plain = sparse.triu(both).tocoo()
    lines = [(*pair, 0) for pair in zip(plain.row, plain.col, strict=True)][:_MOST_PLAIN_LINKS]
    links = []
    for one, other, attacks in [*lines, *hits]:
        step = spots[other] - spots[one]
        tip = spots[other] - step / np.linalg.norm(step) * (radius[other] + 2)
        links.append({"start": spots[one].round(1), "end": tip.round(1), "attacks": attacks})
    placed = people.with_columns(x=spots[:, 0].round(1), y=spots[:, 1].round(1), radius=radius)
    return {"people": _with_names(placed), "links": links, "width": WIDTH, "height": HEIGHT}


def _with_names(people: pl.DataFrame) -> list[dict[str, Any]]:
    """Name those who matter, where the name covers no other."""
    rows = people.sort("attacks", "pagerank", descending=True).to_dicts()
    named: list[dict[str, Any]] = []
    for row in rows:
        row["named"] = (
            (row["aggressive"] or row["victim"])
            and len(named) < _MOST_NAMES
            and all(abs(row["x"] - n["x"]) > 48 or abs(row["y"] - n["y"]) > 14 for n in named)
        )
        if row["named"]:
            named.append(row)
    return rows


def _layout(pull: Doubles) -> Doubles:
    """Fruchterman and Reingold's forces, with gravity so that separate groups stay in view."""
    spots = np.random.default_rng(0).normal(size=(len(pull), 2)) * 3
    for heat in np.linspace(1, 0.01, 300):
        apart = spots[:, None] - spots[None]
        distance = np.linalg.norm(apart, axis=2).clip(0.05)
        force = 1 / distance**2 - 0.25 * pull * distance
        move = (apart * force[..., None]).sum(axis=1) - spots * (0.8, 1.4)
        spots += move * heat / np.linalg.norm(move, axis=1, keepdims=True).clip(heat * 4)
    spots = (spots - spots.min(axis=0)) / np.ptp(spots, axis=0).clip(1e-9)
    return np.asarray(_MARGIN + spots * (WIDTH - 2 * _MARGIN, HEIGHT - 2 * _MARGIN))
