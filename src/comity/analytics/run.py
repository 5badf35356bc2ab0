"""Run every analysis that the input allows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import polars as pl

from comity.analytics import attacks, exposure, overview, targets
from comity.analytics.beliefs import SEED_ATTACKS, beliefs
from comity.analytics.cascades import cascades, compare_cascades
from comity.analytics.circles import circles, influential, louvain
from comity.analytics.classifier import author_features, classify, follower_gaps, with_learnt_roles
from comity.analytics.common.needs import UnavailableError, has
from comity.analytics.common.rates import rates
from comity.analytics.graph import Graph, measures
from comity.analytics.intensity import intensity
from comity.analytics.links import links
from comity.analytics.posts import Posts
from comity.analytics.preparing.inputs import accounts_in, follows_of
from comity.analytics.preparing.pseudonyms import hide_names, rename
from comity.analytics.roles import AGGRESSIVE, roles
from comity.analytics.vocabulary import SEEDS, consistency
from comity.errors import InputError
from comity.text.personal import Pseudonyms
from comity.wording import setting

_COUNTS = dict.fromkeys(("posts", "flagged", "judged", "attacks"), pl.UInt32)
_NOBODY = pl.DataFrame(schema={"author": pl.String, **_COUNTS, "role": pl.String})
_TERMS_KEPT = 1000


@dataclass
class Analysis:
    """`tables` has the results by name, and `skipped` what each missing analysis needs."""

    posts: Posts | None
    links: pl.DataFrame | None
    follows: pl.DataFrame | None
    accounts: pl.DataFrame
    pseudonymised: bool = False
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    graph: Graph | None = None
    belief_links: str = ""

    @contextmanager
    def attempt(self, title: str) -> Iterator[None]:
        try:
            yield
        except UnavailableError as error:
            self.skipped[title] = error.needs


def analyse(
    posts: Posts | None,
    edges: pl.DataFrame | None = None,
    users: pl.DataFrame | None = None,
    *,
    seed_terms: Sequence[str] = (),
    intensity_threshold: float = 0.5,
    pseudonyms: Pseudonyms | None = None,
) -> Analysis:
    """Run every analysis that the input allows.

    The result's `tables` are Polars frames by name, and `skipped` says what each analysis that
    could not run would need.

    Args:
        posts: What `prepare` gave, or None to analyse only the graph.
        edges: A follower graph, in which `source` follows `target`.
        users: Accounts with an `author` and a `label`, from which roles are learnt.
        seed_terms: Known bullying terms, from which more are found.
        intensity_threshold: The intensity from which an author's day is aggressive.
        pseudonyms: A key with which to replace every name and id.
    """
    if posts is None and edges is None:
        raise InputError(
            f"there is nothing to analyse: name a file of posts, or {setting('edges')}"
        )
    found = Analysis(
        posts,
        None if posts is None else links(posts.frame),
        None if edges is None else follows_of(edges),
        accounts_in(_NOBODY.select("author") if users is None else users),
    )
    if pseudonyms:
        found = _pseudonymised(found, pseudonyms)
    found.tables["users"] = _NOBODY if posts else _without_posts(found.accounts)
    if posts and found.posts and found.links is not None:
        frame = found.posts.frame
        _overview(found, frame)
        _people(found, frame.with_columns(posts.frame["text"]), found.links, intensity_threshold)
        found.tables["users"] = _left_join(found.tables["users"], _strongest_attacks(frame))
        _vocabulary(found, frame, found.links, seed_terms or SEEDS)
        _targets(found, frame)
        _spread(found, frame)
    else:
        found.skipped["Abuse, people, targets of hate, threads and exposure"] = "a file of posts"
    _network(found)
    return found


def _pseudonymised(found: Analysis, key: Pseudonyms) -> Analysis:
    posts, said, follows = found.posts, found.links, found.follows
    if posts and said is not None:
        others = [said["target"], found.accounts["author"], *([] if follows is None else follows)]
        hidden = hide_names(posts.frame, others, key)
        posts = replace(posts, frame=rename(posts.frame, key).with_columns(hidden))
        said = rename(said, key)
    follows = None if follows is None else rename(follows, key)
    return Analysis(posts, said, follows, rename(found.accounts, key).sort("author"), True)


def _without_posts(accounts: pl.DataFrame) -> pl.DataFrame:
    none = {name: pl.lit(0, dtype) for name, dtype in _COUNTS.items()}
    return accounts.select("author").with_columns(**none, role=pl.lit(None, pl.String))


def _overview(found: Analysis, posts: pl.DataFrame) -> None:
    tables = found.tables
    tables["overall"] = rates(posts)
    for name, column in (("languages", "language"), ("communities", "community")):
        with found.attempt(f"Abuse by {column}"):
            tables[name] = overview.by_column(posts, column)
    for name, title, analysis in (
        ("labels", "Kinds of abuse", overview.by_label),
        ("timeline", "Abuse over time", overview.timeline),
        ("bursts", "Bursts", overview.bursts),
        ("hashtags", "Hashtags", overview.hashtags),
        ("topics", "Topics", overview.topics),
    ):
        with found.attempt(title):
            tables[name] = analysis(posts)
    shown = "row", "post_id", "author", "time", "score", "attack", "text"
    tables["flagged_posts"] = posts.filter("flagged").select(shown)


def _people(found: Analysis, posts: pl.DataFrame, said: pl.DataFrame, threshold: float) -> None:
    tables = found.tables
    fpr = found.posts.fpr if found.posts else 0
    with found.attempt("Who is targeted"):
        tables["attacks"] = attacks.attacks(said, fpr)
        tables["targeted"] = attacks.targeted(said, tables["attacks"], fpr)
    with found.attempt("Pile-ons"):
        tables["pile_ons"] = attacks.pile_ons(said, fpr)
    with found.attempt("Roles and intensity"):
        tables["intensity"] = intensity(posts, threshold)
        windows = tables["intensity"].group_by("author")
        means = windows.agg(pl.mean("intensity"), aggressive_windows=pl.sum("aggressive"))
        tables["users"] = _left_join(roles(posts, tables.get("attacks"), fpr), means)
    if "targeted" in tables:
        received = tables["targeted"].select(
            "attackers", "victim", author="target", attacks_received="attacks"
        )
        tables["users"] = _left_join(tables["users"], received).with_columns(
            pl.col("attackers", "attacks_received").fill_null(0), pl.col("victim").fill_null(False)
        )


def _strongest_attacks(posts: pl.DataFrame) -> pl.DataFrame:
    ranked = posts.filter("attack").sort("hostility", descending=True, maintain_order=True)
    return ranked.group_by("author").agg(strongest_attack=pl.first("text"))


def _vocabulary(
    found: Analysis, posts: pl.DataFrame, said: pl.DataFrame, seeds: Sequence[str]
) -> None:
    with found.attempt("Bullying vocabulary"):
        messages = said.filter(pl.col("kind") != "repost")
        texts = posts["text"][messages["index"]]
        learnt = consistency(messages.select("source", "target", texts), seeds)
        terms = learnt.terms.filter(pl.col("seed") | (pl.col("messages") >= 3))
        found.tables["terms"] = terms.head(_TERMS_KEPT)
        found.tables["users"] = _left_join(found.tables["users"], learnt.people)
        if (pairs := found.tables.get("attacks")) is not None:
            scores = learnt.pairs.rename({"score": "vocabulary_score"})
            found.tables["attacks"] = _left_join(pairs, scores, "source", "target")


def _targets(found: Analysis, posts: pl.DataFrame) -> None:
    tables, said = found.tables, targets.statements(posts)
    tables["hate_statements"] = said
    tables["hate_targets"] = targets.hate_targets(said)
    tables["hate_categories"] = targets.hate_categories(said)
    tables["groups"] = targets.groups_named(posts)
    with found.attempt("Anonymous and named authors"):
        tables["anonymity"] = targets.anonymity(posts, said)
    with found.attempt("Regions"):
        tables["regions"] = overview.by_column(posts, "region")
        tables["hate_regions"] = targets.hate_regions(posts, said)


def _spread(found: Analysis, posts: pl.DataFrame) -> None:
    tables = found.tables
    with found.attempt("Threads that open with abuse"):
        tables["cascades"] = cascades(posts, found.follows)
        tables["cascade_comparison"] = compare_cascades(tables["cascades"])
    with found.attempt("Answers to abuse"):
        tables["parent_exposure"] = exposure.after_parent(posts)
    with found.attempt("Aggressive feeds"):
        tables["feed_exposure"] = exposure.after_feed(tables.get("intensity"), found.follows)


def _network(found: Analysis) -> None:
    tables, said = found.tables, found.links
    labels = found.accounts.select("author", "label")
    edges = [part.select("source", "target") for part in (said, found.follows) if part is not None]
    if any(part.height for part in edges):
        found.graph = graph = Graph.of(pl.concat(edges))
        tables["network"] = measures(graph).with_columns(louvain(graph)["circle"])
    else:
        found.skipped["The network"] = (
            f"replies or @mentions between authors, or {setting('edges')}"
        )
    if said is not None and said.height:
        pairs = said.group_by("source", "target").agg(messages=pl.len(), attacks=pl.sum("attack"))
        tables["links"] = pairs.sort("source", "target")
    users = _with_roles(found, _left_join(tables["users"], labels))
    if "network" not in tables:
        tables["users"] = users
        return
    known = users.select("author", "role", *_COUNTS)
    people = _left_join(_left_join(tables["network"], known), labels)
    aggressive = pl.coalesce("role", "label").is_in(AGGRESSIVE).fill_null(False)
    people = people.with_columns(pl.col(*_COUNTS).fill_null(0), aggressive=aggressive)
    with found.attempt("Closeness to aggressors"):
        people = _left_join(people, _beliefs(found, people))
    tables |= {"network": people, "circles": circles(people), "influential": influential(people)}
    shown = {"author", "circle", "pagerank", "belief"}
    tables["users"] = _left_join(users, people.select(n for n in people.columns if n in shown))


def _with_roles(found: Analysis, users: pl.DataFrame) -> pl.DataFrame:
    learnt, labelled = None, has(users, "label")
    with found.attempt("Roles learnt from labelled accounts"):
        features = _left_join(users, found.accounts.drop("label"))
        if found.posts and labelled:
            features = _left_join(features, author_features(found.posts.frame))
        if "network" in found.tables:
            features = _left_join(features, found.tables["network"])
            if found.links is not None and found.links.height and labelled:
                features = _left_join(features, follower_gaps(found.links, found.tables["network"]))
        learnt = classify(features)
        found.tables |= {"classifier": learnt.quality, "classifier_features": learnt.features}
    return with_learnt_roles(users, learnt) if labelled else users.drop("label")


def _beliefs(found: Analysis, people: pl.DataFrame) -> pl.DataFrame:
    """People take up those whom they repost, or else follow, or else answer civilly."""
    said, listens, found.belief_links = found.links, found.follows, "follows"
    if said is not None and (reposts := said.filter(kind="repost")).height:
        listens, found.belief_links = reposts, "reposts"
    elif said is not None and listens is None:
        listens, found.belief_links = said.filter(~pl.col("flagged")), "civil replies"
    assert listens is not None
    people = _left_join(people, listens.group_by(author="source").agg(taken=pl.len()))
    originals = pl.col("posts").cast(pl.Int64)
    if found.belief_links == "reposts":
        originals = (originals - pl.col("taken").fill_null(0)).clip(0)
    seed = pl.col("aggressive") & (
        (pl.col("attacks") >= SEED_ATTACKS) | pl.col("label").is_not_null()
    )
    own = people.select(
        "author", "posts", seed=seed, originals=originals.clip(1 if not found.posts else 0)
    )
    return beliefs(listens, own)


def _left_join(left: pl.DataFrame, right: pl.DataFrame, *keys: str) -> pl.DataFrame:
    return left.join(right, on=keys or "author", how="left", maintain_order="left")
