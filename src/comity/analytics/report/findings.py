"""What an analysis found, in plain sentences, each with the posts behind it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import polars as pl

from comity.analytics.classifier import TRUSTED_AUC
from comity.analytics.common.rates import FEWEST_POSTS
from comity.analytics.run import Analysis
from comity.wording import counted

Row = dict[str, Any]
Tables = dict[str, pl.DataFrame]
_SHOWN_POSTS, _SHOWN_CHARACTERS = 5, 500


@dataclass(frozen=True)
class Finding:
    """`lead` is the claim, and `detail` its counts and limits. `section` is an anchor."""

    section: str
    lead: str
    detail: str = ""
    posts: Iterable[Row] = ()


class Evidence:
    """A few of the flagged posts behind a claim, the surest first."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self._flagged = analysis.posts.frame.filter("flagged") if analysis.posts else pl.DataFrame()

    def where(self, *conditions: pl.Expr, **values: object) -> list[Row]:
        return self._shown(self._flagged.filter(True, *conditions, **values))

    def at(self, indices: Iterable[int]) -> list[Row]:
        assert self.analysis.posts
        return self._shown(self.analysis.posts.frame[pl.Series(indices, dtype=pl.UInt32).unique()])

    def attacks(self, **values: object) -> list[Row]:
        assert self.analysis.links is not None
        return self.at(self.analysis.links.filter("attack").filter(**values)["index"])

    def _shown(self, posts: pl.DataFrame) -> list[Row]:
        order = pl.col("attack"), pl.col("score").fill_null(0), -pl.col("row").cast(pl.Int64)
        top = posts.top_k(_SHOWN_POSTS, by=order).sort("time", "row")
        cut = pl.col("text").str.replace(rf"(?s)^(.{{{_SHOWN_CHARACTERS}}}).+", "$1…")
        return top.select("row", "post_id", "author", "time", cut).to_dicts()


def findings(analysis: Analysis) -> list[Finding]:
    evidence, tables = Evidence(analysis), analysis.tables
    writers: dict[str, Callable[[Row, Tables, Evidence], Iterator[Finding]]] = {
        "overall": _amount,
        "attacks": _bullying,
        "intensity": _roles,
        "targeted": _targeted,
        "pile_ons": _pile_ons,
        "bursts": _bursts,
        "communities": _communities,
        "hate_targets": _hate,
        "circles": _circles,
        "parent_exposure": _answers,
        "feed_exposure": _feeds,
        "cascade_comparison": _threads,
        "classifier": _classifier,
    }
    return [
        finding
        for name, write in writers.items()
        if name in tables and tables[name].height
        for finding in write(tables[name].row(0, named=True), tables, evidence)
    ]


def percent(share: float | None) -> str:
    if share is None:
        return "n/a"
    return (
        "<0.1%" if 0 < share < 0.0005 else format(share, ".1%" if 0 < abs(share) < 0.1 else ".0%")
    )


def moment(time: object) -> str:
    if isinstance(time, datetime):
        day = f"{time.day} {time:%b %Y}"
        return f"{day}, {time:%H:%M}" if time.hour or time.minute else day
    if isinstance(time, timedelta):
        minutes, seconds = divmod(int(abs(time.total_seconds())), 60)
        return f"{'-' * (time < timedelta())}{minutes}:{seconds:02} on the clock"
    return "" if time is None else str(time)


def period(burst: Row) -> str:
    start, end = burst["start"], burst["end"]
    if not isinstance(start, datetime):
        return f"in the match or thread {_name(start)}"
    if start.hour or end.hour:
        return f"from {start.day} {start:%b %Y, %H:%M} to {end:%H:%M}" + (
            f" on {end.day} {end:%b}" if end.date() != start.date() else ""
        )
    last = end - timedelta(days=1)
    return f"on {moment(start)}" if last == start else f"from {moment(start)} to {moment(last)}"


def _name(name: str) -> str:
    """Short, and unable to turn the sentence around it from right to left."""
    shown = "".join(character for character in name[:40] if character.isprintable())
    return (shown if shown.isascii() else f"\u2068{shown}\u2069") + "…" * (len(name) > 40)


def _names(names: pl.Series, most: int = 5) -> str:
    shown = [*map(_name, names[:most]), *([f"{len(names) - most:,} more"] * (len(names) > most))]
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def _people(count: int) -> str:
    return "1 person" if count == 1 else f"{count:,} people"


def _range(row: Row) -> str:
    return f"{percent(row['low'])} to {percent(row['high'])}"


def _amount(row: Row, tables: Tables, evidence: Evidence) -> Iterator[Finding]:
    lead = f"{row['flagged']:,} of {counted(row['judged'], 'post')}"
    lead += f" {'is' if row['flagged'] == 1 else 'are'} flagged as abusive: {percent(row['rate'])}."
    detail = f"The likely range is {_range(row)}."
    if swearing := row["flagged"] - int(tables["flagged_posts"]["attack"].sum()):
        detail += (
            f" Of the flagged posts, {row['flagged'] - swearing:,} read as attacks and"
            f" {swearing:,} as swearing, quoting or milder hostility."
        )
    yield Finding("overview", lead, detail, evidence.where())


def _bullying(_: Row, tables: Tables, evidence: Evidence) -> Iterator[Finding]:
    bullies = tables["users"].filter(role="bully")["author"]
    pairs = tables["attacks"].filter("repeated", pl.col("source").is_in(bullies.implode()))
    if pairs.height:
        top, sources = pairs.row(0, named=True), pairs["source"].unique(maintain_order=True)
        said = evidence.analysis.links
        guessed = " With no reply links, the target is a guess from conversations of two."
        guessed *= said is not None and "dialogue" in said["kind"]
        source, target = _name(top["source"]), _name(top["target"])
        yield Finding(
            "people",
            f"{_people(len(sources))} may be bullying someone: {_names(sources)}.",
            f"Each attacked one person more than once. {source} did so most: {top['attacks']:,} of"
            f" their {top['messages']:,} messages to {target} read as attacks.{guessed}",
            evidence.attacks(source=top["source"], target=top["target"]),
        )


def _roles(_: Row, tables: Tables, evidence: Evidence) -> Iterator[Finding]:
    users = tables["users"]
    judged, aggressors = users["role"].count(), users.filter(role="aggressor")["author"]
    scope = (
        f"{judged:,} of {counted(users.height, 'author')} have the five posts needed for a role."
    )
    if len(aggressors):
        lead = f"{_people(len(aggressors))} clearly posted attacks, with no sign of bullying one"
        lead += f" person: {_names(aggressors, 3)}."
        yield Finding("people", lead, scope, evidence.where(author=aggressors[0]))
    elif "bully" not in users["role"]:
        yield Finding("people", "Nobody stands out as a bully or an aggressor.", scope)
    if len(spammers := users.filter(role="spammer")["author"]):
        assert evidence.analysis.posts
        own = evidence.analysis.posts.frame.filter(author=spammers[0])["index"]
        lead = f"{counted(len(spammers), 'account')} may be spamming: {_names(spammers, 3)}."
        detail = "The signs are near copies or many hashtags, which a harmless bot shows too."
        yield Finding("people", lead, detail, evidence.at(own))


def _targeted(top: Row, tables: Tables, evidence: Evidence) -> Iterator[Finding]:
    if len(victims := tables["targeted"].filter("victim")["target"]):
        yield Finding(
            "targeted",
            f"{_people(len(victims))} may need support: {_names(victims)}.",
            f"Of them, {_name(top['target'])} was attacked most: {top['attacks']:,} times in"
            f" {top['messages']:,} messages, by {_people(top['attackers'])}.",
            evidence.attacks(target=top["target"]),
        )


def _pile_ons(top: Row, tables: Tables, evidence: Evidence) -> Iterator[Finding]:
    count = tables["pile_ons"].height
    largest = "In the largest, " if count > 1 else ""
    when = f"starting on {moment(top['start'])}" if "start" in top else f"in {_name(top['place'])}"
    yield Finding(
        "targeted",
        f"{counted(count, 'pile-on')}, in which several attacked one person.",
        f"{largest}{top['attackers']:,} people attacked {_name(top['target'])}, {when}.",
        evidence.at(top["index"]),
    )


def _bursts(top: Row, tables: Tables, evidence: Evidence) -> Iterator[Finding]:
    timed, count = isinstance(top["start"], datetime), tables["bursts"].height
    inside = pl.col("window") == top["start"]
    if timed:
        inside = pl.col("time").is_between(top["start"], top["end"], "left")
    detail = f"{top['flagged']:,} of {top['judged']:,} posts were flagged ({percent(top['rate'])}),"
    detail += f" against the usual {percent(top['usual_rate'])}."
    if about := ", ".join(filter(None, [top["hashtags"], top["words"]])):
        detail += f" Words that stood out: {about}."
    more = f", and in {counted(count - 1, 'smaller burst')}" * (count > 1)
    yield Finding("time", f"Abuse surged {period(top)}{more}.", detail, evidence.where(inside))


def _communities(_: Row, tables: Tables, evidence: Evidence) -> Iterator[Finding]:
    worst = tables["communities"].filter(
        pl.col("low") > tables["overall"]["high"][0], pl.col("flagged") >= FEWEST_POSTS
    )
    if worst.height:
        worst = worst.sort("low", descending=True)
        top = worst.row(0, named=True)
        yield Finding(
            "overview",
            f"Abuse is clearly commoner than average in {_names(worst['community'], 3)}.",
            f"In {_name(top['community'])}, {top['flagged']:,} of {top['judged']:,} posts are"
            f" flagged ({_range(top)}).",
            evidence.where(community=top["community"]),
        )


def _hate(top: Row, tables: Tables, evidence: Evidence) -> Iterator[Finding]:
    said = tables["hate_statements"]
    yield Finding(
        "hate",
        f"In {counted(said['index'].n_unique(), 'post')}, the author says that they hate or"
        " dislike a kind of people.",
        f"The commonest target is “{_name(top['target'])}”, in {counted(top['posts'], 'post')}.",
        evidence.at(said.filter(target=top["target"])["index"]),
    )


def _circles(_: Row, tables: Tables, evidence: Evidence) -> Iterator[Finding]:
    circles, leaders = tables["circles"], tables["influential"]
    if not evidence.analysis.posts:
        lead = (
            f"The {tables['network'].height:,} accounts form {counted(circles.height, 'circle')}."
        )
        largest = f"The largest has {circles['members'][0]:,} members."
        yield Finding("network", lead, f"A circle's members mostly follow one another. {largest}")
    if leaders.height:
        top = leaders.row(0, named=True)
        yield Finding(
            "network",
            f"The aggressive account that draws most attention is {_name(top['author'])}.",
            f"It is followed or addressed by {counted(top['in_degree'], 'account')}.",
            evidence.where(author=top["author"]) if top["posts"] else (),
        )


def _answers(row: Row, tables: Tables, evidence: Evidence) -> Iterator[Finding]:
    other = tables["parent_exposure"].row(1, named=True)
    lead = "Answers to abuse are not clearly more abusive than other answers."
    detail = f"{percent(row['rate'])} of {row['judged']:,} answers to a flagged post are flagged"
    detail += f", against {percent(other['rate'])} of {other['judged']:,} other answers."
    if row["low"] > other["high"]:
        lead = "Answers to abuse are more often abusive than other answers."
        if (row["odds_low"] or 0) > 1:
            detail += " That holds even when each person is compared with themselves."
        detail += " This is an association, and does not show the cause."
    yield Finding("spread", lead, detail)


def _feeds(row: Row, *_: object) -> Iterator[Finding]:
    found = row["p"] < 0.05 and row["t"] > 0 and (row["slope_low"] or 0) > 0
    yield Finding(
        "spread",
        f"People are {'' if found else 'not clearly '}more aggressive the day after an"
        " aggressive feed.",
        f"This allows for their own conduct the day before, over"
        f" {row['high_days'] + row['low_days']:,} days of posting. It is only an association.",
    )


def _threads(row: Row, *_: object) -> Iterator[Finding]:
    size = "larger than" if row["larger"] > 0.5 else "smaller than"
    lead = f"tend to be {size}" if row["p"] < 0.05 else "do not clearly differ in size from"
    yield Finding(
        "spread",
        f"Threads that open with abuse {lead} others.",
        f"The {row['aggressive']:,} that do have a mean of {row['aggressive_mean']:.1f} posts and a"
        f" median of {row['aggressive_median']:g}, against {row['other_mean']:.1f} and"
        f" {row['other_median']:g}. This is an association.",
    )


def _classifier(_: Row, tables: Tables, evidence: Evidence) -> Iterator[Finding]:
    quality = tables["classifier"]
    good = quality.filter(pl.col("auc") >= TRUSTED_AUC)["role"]
    lead = "Your labelled accounts do not differ enough to tell the roles of others."
    if len(good):
        lead = f"Your labelled accounts are enough to recognise these roles: {_names(good)}."
    yield Finding("learnt", lead, f"This was tested on {quality['accounts'].sum():,} of them.")
