"""Each finding about one person, with the posts on which it stands or falls."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import polars as pl

from comity.analytics.report.phrases import moment, name_of, people
from comity.analytics.run import Analysis
from comity.wording import counted

MOST_CASES = 50  # Of each kind.
Kind = Literal["bully", "aggressor", "spammer", "victim", "pile-on"]
_SOURCES = {
    "label": "Your file of accounts gives this role.",
    "classifier": "They resemble the accounts to which you gave this role.",
}


@dataclass(frozen=True)
class Case:
    """`claim` follows the person's name. `posts` are indices, the strongest first."""

    kind: Kind
    person: str
    claim: str
    posts: list[int]


def cases(analysis: Analysis) -> list[Case]:
    """Those with a role, those who may need support, and pile-ons."""
    if analysis.posts is None:
        return []
    posts, found = analysis.posts.frame, []
    for kind, person, claim, indices in (*_roles(analysis, posts), *_targets(analysis)):
        own = posts[indices.unique()].sort("hostility", "index", descending=[True, False])
        if confirmed := own["confirmed"].sum():
            claim += f" A reviewer confirmed {confirmed:,} of the {counted(own.height, 'post')}."
        found.append(Case(kind, person, claim, own["index"].to_list()))
    return found


def _roles(analysis: Analysis, posts: pl.DataFrame) -> Iterator[tuple[Kind, str, str, pl.Series]]:
    users, hits = analysis.tables["users"], posts.filter("attack")
    for kind in ("bully", "aggressor", "spammer"):
        for user in users.filter(role=kind).head(MOST_CASES).iter_rows(named=True):
            claim = f"{user['attacks']:,} of their {user['posts']:,} posts "
            claim += "reads as an attack." if user["attacks"] == 1 else "read as attacks."
            if source := _SOURCES.get(user.get("role_from", "")):
                claim = source if kind == "spammer" else f"{source} {claim}"
            elif kind == "spammer":
                claim = f"Their {user['posts']:,} posts are near copies, or hold many hashtags."
            elif kind == "bully":
                pairs = analysis.tables["attacks"].filter("repeated", source=user["author"])
                pair = pairs.row(0, named=True)
                claim += f" So do {pair['attacks']:,} of their {pair['messages']:,} messages to"
                claim += f" {name_of(pair['target'])}, who made {pair['returned']:,} in return."
            own = (posts if kind == "spammer" else hits).filter(author=user["author"])
            yield kind, user["author"], claim, own["index"]


def _targets(analysis: Analysis) -> Iterator[tuple[Kind, str, str, pl.Series]]:
    tables = analysis.tables
    if "targeted" not in tables or analysis.links is None:
        return
    hits = analysis.links.filter("attack")
    for row in tables["targeted"].filter("victim").head(MOST_CASES).iter_rows(named=True):
        claim = f"{row['attacks']:,} of the {row['messages']:,} messages to them read as attacks,"
        claim += f" from {people(row['attackers'])}."
        yield "victim", row["target"], claim, hits.filter(target=row["target"])["index"]
    for row in tables.get("pile_ons", pl.DataFrame()).head(MOST_CASES).iter_rows(named=True):
        when = f"from {moment(row['start'])}" if "start" in row else f"in {name_of(row['place'])}"
        claim = f"Posts by {row['attackers']:,} people read as attacks on them, {when}."
        yield "pile-on", row["target"], claim, pl.Series(row["index"])
