"""A made-up community with planted bullies, whose texts are drawn from given pools."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
import polars as pl

START = datetime(2025, 3, 1, tzinfo=UTC).timestamp()
DAYS, CIRCLE_SIZE = 60, 50


class Community(NamedTuple):
    posts: pl.DataFrame
    edges: pl.DataFrame
    bullies: set[str]
    victims: set[str]


def plant(
    everyday: Sequence[str],
    abuse: Sequence[str],
    people: int,
    posts: int,
    edges: int = 0,
    attacks: tuple[int, int] = (4, 12),
    seed: int = 0,
) -> Community:
    """One person in fifty bullies another, with a number of replies or mentions in `attacks`.

    Activity is log-normal. Seven posts in ten are replies, mostly inside a circle of fifty.
    """
    random = np.random.default_rng(seed)
    names = pl.Series([f"user{number:0{len(str(people))}}" for number in range(people)])
    activity = random.lognormal(0, 1, people)
    activity /= activity.sum()
    author = np.concatenate([np.arange(people), random.choice(people, posts - people, p=activity)])
    time = random.uniform(0, DAYS * 86_400, posts)
    circle = np.where(random.random(posts) < 0.85, author, random.permutation(author))
    order = np.lexsort((time, circle // CIRCLE_SIZE))
    author, time, circle = author[order], time[order], circle[order] // CIRCLE_SIZE
    parent = np.arange(posts) - random.geometric(0.3, posts)
    parent[(random.random(posts) < 0.3) | (parent < 0) | (circle[parent] != circle)] = -1
    text = pl.Series(everyday)[random.integers(len(everyday), size=posts)]

    settled = np.flatnonzero(np.bincount(author) >= 5)
    bullies, victims = random.choice(settled, (2, people // CIRCLE_SIZE), replace=False)
    pair = np.repeat(
        np.arange(len(bullies)), random.integers(*attacks, len(bullies), endpoint=True)
    )
    by_author, counts = np.argsort(author, kind="stable"), np.bincount(author)
    own = (counts.cumsum() - counts)[victims[pair]] + random.integers(counts[victims[pair]])
    answered, mentions = by_author[own], random.random(len(pair)) < 0.3
    insults = pl.Series(abuse)[random.integers(len(abuse), size=len(pair))]
    insults = ("@" + names[victims[pair]] + " " + insults).zip_with(pl.Series(mentions), insults)
    parent = np.concatenate([parent, np.where(mentions, -1, answered)])
    root = np.where(parent < 0, np.arange(len(parent)), parent)
    while (root != root[root]).any():
        root = root[root]
    time = np.concatenate([time, time[answered] + random.uniform(60, 7200, len(pair))])
    table = pl.DataFrame(
        {
            "post_id": np.arange(len(parent)) + 1,
            "parent_id": pl.Series(parent + 1).replace(0, None),
            "thread_id": root + 1,
            "author": names[np.concatenate([author, bullies[pair]])],
            "time": (START + time).astype(int),
            "text": pl.concat([text, insults]),
        }
    )
    source = random.integers(people, size=edges)
    nearby = source // CIRCLE_SIZE * CIRCLE_SIZE + random.integers(CIRCLE_SIZE, size=edges)
    popular = random.choice(people, edges, p=activity)
    target = np.where(random.random(edges) < 0.6, nearby % people, popular)
    follows = pl.DataFrame({"source": names[source], "target": names[target]})
    return Community(table.sort("time"), follows, set(names[bullies]), set(names[victims]))
