"""What an analysis found, in plain sentences, each with the posts behind it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from comity.analytics.classifier import TRUSTED_AUC
from comity.analytics.common.rates import FEWEST_POSTS
from comity.analytics.report.cases import Case, cases
from comity.analytics.report.phrases import Row, moment, name_of, names, people, percent, period
from comity.analytics.run import Analysis
from comity.wording import counted

Tables = dict[str, pl.DataFrame]
_SHOWN_POSTS, _SHOWN_CHARACTERS = 5, 2000


@dataclass(frozen=True)
class Finding:
    """`lead` is the claim, and `detail` its counts and limits. `section` is an anchor."""

    section: str
    lead: str
    detail: str = ""
    posts: Iterable[Row] = ()
    cases: Iterable[Case] = ()


class Evidence:
    """A few of the flagged posts behind a claim, the surest first."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis, self.cases = analysis, cases(analysis)
        self._flagged = analysis.posts.frame.filter("flagged") if analysis.posts else pl.DataFrame()

    def where(self, *conditions: pl.Expr, **values: object) -> list[Row]:
        return self._shown(self._flagged.filter(True, *conditions, **values))

    def at(self, indices: Iterable[int]) -> list[Row]:
        assert self.analysis.posts
        return self._shown(self.analysis.posts.frame[pl.Series(indices, dtype=pl.UInt32).unique()])

    def attacks(self, **values: object) -> list[Row]:
        assert self.analysis.links is not None
        return self.at(self.analysis.links.filter("attack").filter(**values)["index"])

    def during(self, burst: Row) -> list[Row]:
        if isinstance(burst["start"], datetime):
            return self.where(pl.col("time").is_between(burst["start"], burst["end"], "left"))
        return self.where(window=burst["start"])

    def about(self, kind: str, most: int = 5) -> list[Case]:
        return [case for case in self.cases if case.kind == kind][:most]

    def _shown(self, posts: pl.DataFrame) -> list[Row]:
        order = "attack", "hostility", pl.col("score").fill_null(0), -pl.col("row").cast(pl.Int64)
        top = posts.top_k(_SHOWN_POSTS, by=order).sort(order, descending=True)
        cut = pl.col("text").str.replace(rf"(?s)^(.{{{_SHOWN_CHARACTERS}}}).+", "$1…")
        return top.select("row", "post_id", "author", "time", cut).to_dicts()


def findings(evidence: Evidence) -> list[Finding]:
    tables = evidence.analysis.tables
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


def _range(row: Row) -> str:
    return f"{percent(row['low'])} to {percent(row['high'])}"


def _amount(row: Row, tables: Tables, evidence: Evidence) -> Iterator[Finding]:
    lead = f"{row['flagged']:,} of {counted(row['judged'], 'post')}"
    lead += f" {'is' if row['flagged'] == 1 else 'are'} flagged as abusive: {percent(row['rate'])}."
    detail = f"The likely range is {_range(row)}."
    if (attacks := int(tables["flagged_posts"]["attack"].sum())) < row["flagged"]:
        detail += (
            f" Of the flagged posts, {attacks:,} read as attacks. The"
            " rest may swear, quote, or abuse a group or someone absent."
        )
    yield Finding("overview", lead, detail, evidence.where())


def _bullying(_: Row, tables: Tables, evidence: Evidence) -> Iterator[Finding]:
    if len(bullies := tables["users"].filter(role="bully")["author"]):
        lead = f"{people(len(bullies))} may be bullying someone: {names(bullies)}."
        detail = "The sign is more than one attack on the same person."
        if (links := evidence.analysis.links) is not None and "dialogue" in links["kind"]:
            detail += " With no reply links, the target is a guess from conversations of two."
        yield Finding("people", lead, detail, cases=evidence.about("bully"))


def _roles(_: Row, tables: Tables, evidence: Evidence) -> Iterator[Finding]:
    users = tables["users"]
    judged, aggressors = users["role"].count(), users.filter(role="aggressor")["author"]
    scope = (
        f"{judged:,} of {counted(users.height, 'author')} have the five posts needed for a role."
    )
    if len(aggressors):
        lead = f"{people(len(aggressors))} may have attacked others, with no sign of bullying one"
        lead += f" person: {names(aggressors)}."
        yield Finding("people", lead, scope, cases=evidence.about("aggressor"))
    elif "bully" not in users["role"]:
        yield Finding("people", "Nobody stands out as a bully or an aggressor.", scope)
    if len(spammers := users.filter(role="spammer")["author"]):
        lead = f"{counted(len(spammers), 'account')} may be spamming: {names(spammers, 3)}."
        detail = "The signs are near copies or many hashtags, which a harmless bot shows too."
        yield Finding("people", lead, detail, cases=evidence.about("spammer", 3))


def _targeted(_: Row, tables: Tables, evidence: Evidence) -> Iterator[Finding]:
    if len(victims := tables["targeted"].filter("victim")["target"]):
        yield Finding(
            "targeted",
            f"{people(len(victims))} may need support: {names(victims)}.",
            "One person seems to have attacked them repeatedly, or several did.",
            cases=evidence.about("victim"),
        )


def _pile_ons(top: Row, tables: Tables, evidence: Evidence) -> Iterator[Finding]:
    count = tables["pile_ons"].height
    largest = "In the largest, " if count > 1 else ""
    when = (
        f"starting on {moment(top['start'])}" if "start" in top else f"in {name_of(top['place'])}"
    )
    yield Finding(
        "targeted",
        f"{counted(count, 'possible pile-on')}, in which several seem to attack one person.",
        f"{largest}{top['attackers']:,} people addressed {name_of(top['target'])}, {when}.",
        evidence.at(top["index"]),
    )


def _bursts(top: Row, tables: Tables, evidence: Evidence) -> Iterator[Finding]:
    count = tables["bursts"].height
    detail = f"{top['flagged']:,} of {top['judged']:,} posts were flagged ({percent(top['rate'])}),"
    detail += f" against the usual {percent(top['usual_rate'])}."
    if about := ", ".join(filter(None, [top["hashtags"], top["words"]])):
        detail += f" Words that stood out: {about}."
    more = f", and in {counted(count - 1, 'smaller burst')}" * (count > 1)
    yield Finding("time", f"Abuse surged {period(top)}{more}.", detail, evidence.during(top))


def _communities(_: Row, tables: Tables, evidence: Evidence) -> Iterator[Finding]:
    worst = tables["communities"].filter(
        pl.col("low") > tables["overall"]["high"][0], pl.col("flagged") >= FEWEST_POSTS
    )
    if worst.height:
        worst = worst.sort("low", descending=True)
        top = worst.row(0, named=True)
        yield Finding(
            "overview",
            f"Abuse is clearly commoner than average in {names(worst['community'], 3)}.",
            f"In {name_of(top['community'])}, {top['flagged']:,} of {top['judged']:,} posts are"
            f" flagged ({_range(top)}).",
            evidence.where(community=top["community"]),
        )


def _hate(top: Row, tables: Tables, evidence: Evidence) -> Iterator[Finding]:
    said = tables["hate_statements"]
    yield Finding(
        "hate",
        f"In {counted(said['index'].n_unique(), 'post')}, the author seems to say that they hate"
        " or dislike a kind of people.",
        f"The commonest target is “{name_of(top['target'])}”, in {counted(top['posts'], 'post')}.",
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
            f"The possible aggressor who draws most attention is {name_of(top['author'])}.",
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
        lead = f"Your labelled accounts are enough to recognise these roles: {names(good)}."
    yield Finding("learnt", lead, f"This was tested on {quality['accounts'].sum():,} of them.")
