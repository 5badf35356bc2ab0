"""Who attacks whom, how often, and when several join in."""

from datetime import timedelta

import polars as pl

from comity.analytics.common.needs import UnavailableError, dated, has
from comity.analytics.common.rates import share
from comity.analytics.common.significance import is_significant

PILE_ON = 3
_PAUSE, _DAY = timedelta(hours=8), timedelta(days=1)


def attacks(links: pl.DataFrame, fpr: float = 0) -> pl.DataFrame:
    """A row for each `source` who attacked a `target`, the most persistent first.

    `returned` counts the attacks in the other direction. `repeated` marks two attacks or more that
    neither false alarms explain, nor answering someone who attacked twice as often.
    """
    aimed = _aimed(links)
    contacts = aimed.group_by("source").agg(contacts=pl.n_unique("target"))
    pairs = (
        aimed.join(aimed.filter("attack"), on=["source", "target"], how="semi")
        .group_by("source", "target")
        .agg(
            messages=pl.len(),
            attacks=pl.sum("attack"),
            first=pl.col("time").filter("attack").min(),
            last=pl.col("time").filter("attack").max(),
        )
        .join(contacts, on="source")
    )
    back = pairs.select(source="target", target="source", returned="attacks")
    pairs = pairs.join(back, on=["source", "target"], how="left")
    pairs = pairs.with_columns(pl.col("returned").fill_null(0))
    unlikely = is_significant(pairs["attacks"], pairs["messages"], fpr, pairs["contacts"])
    repeated = (pl.col("attacks") > 1) & (pl.col("returned") < 2 * pl.col("attacks")) & unlikely
    pairs = pairs.with_columns(repeated=repeated).drop("contacts")
    pairs = pairs if dated(links) else pairs.drop("first", "last")
    return pairs.sort("attacks", "source", "target", descending=[True, False, False])


def pile_ons(links: pl.DataFrame, fpr: float = 0) -> pl.DataFrame:
    """Three or more people who attack one within a day, with no pause of over eight hours.

    Without dates, they do so in one match or thread. They are more than false alarms would give
    among the messages that the target received meanwhile.
    """
    aimed = _aimed(links)
    if dated(links):
        aimed = aimed.drop_nulls("time").sort("target", "time", "index")
        hits = aimed.with_row_index("nth").filter("attack")
        fresh = (pl.col("target") != pl.col("target").shift()) | (pl.col("time").diff() > _PAUSE)
        hits = hits.with_columns(run=fresh.fill_null(True).cum_sum())
        arrivals = pl.col("time").filter(pl.col("source").is_first_distinct())
        together = (arrivals.diff(PILE_ON - 1) <= _DAY).any()
        when = [pl.min("time").alias("start"), pl.max("time").alias("end")]
    elif has(links, "time") or has(links, "thread_id"):
        aimed = aimed.with_columns(run="window" if has(links, "time") else "thread_id")
        hits = aimed.sort("target", "run", "index").with_row_index("nth").filter("attack")
        together, when = pl.lit(True), [pl.first("run").alias("place")]
    else:
        raise UnavailableError("the column time or thread_id")
    several = pl.n_unique("source") >= PILE_ON
    sizes = {"attackers": pl.n_unique("source"), "attacks": pl.len()}
    found = (
        hits.drop_nulls("run")
        .filter(several.over("target", "run"))
        .group_by("target", "run", maintain_order=True)
        .agg(*when, "index", **sizes, messages=pl.max("nth") - pl.min("nth") + 1, together=together)
    )
    return (
        found.filter("together", is_significant(found["attackers"], found["messages"], fpr))
        .drop("run", "together")
        .sort("attackers", "attacks", descending=True, maintain_order=True)
    )


def targeted(links: pl.DataFrame, pairs: pl.DataFrame, fpr: float = 0) -> pl.DataFrame:
    """A row for everyone who was attacked, whether or not they post.

    A `victim` was attacked repeatedly by one person, or by three people in more than a tenth of the
    messages to them, and more than false alarms explain.
    """
    received = _aimed(links).group_by("target").agg(messages=pl.len(), attacks=pl.sum("attack"))
    by = pairs.group_by("target").agg(attackers=pl.len(), repeat_attackers=pl.sum("repeated"))
    found = received.join(by, on="target").with_columns(share("attacks", "messages"))
    many = (pl.col("attackers") >= PILE_ON) & (pl.col("low") > 0.1)
    unlikely = is_significant(found["attacks"], found["messages"], fpr)
    victim = (pl.col("repeat_attackers") > 0) | (many & unlikely)
    return found.with_columns(victim=victim).sort(
        "victim", "attacks", "target", descending=[True, True, False]
    )


def _aimed(links: pl.DataFrame) -> pl.DataFrame:
    aimed = links.filter("aimed")
    if not aimed.height:
        raise UnavailableError(
            "the column author, and post_id with parent_id, or recipient, or @mentions"
        )
    return aimed
