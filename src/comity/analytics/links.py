"""Whom each post addresses."""

import polars as pl

from comity.analytics.common.needs import has
from comity.analytics.common.words import HANDLE, OTHERS, URL, YOU

_MOST_MENTIONS = 10
_RETWEET = r"^RT @\w"
_NOBODY = (  # Crowds, placeholders, disguised swearing and times.
    r"^(?:everyone|here|all|channel|user(?:name)?|mention|anonymized_account"
    r"|ss(?:holes?|es|hats?)?|\d{1,4}(?:[ap]m|h)?)$"
)
_HANDLE_AS_SUBJECT = rf"{HANDLE}(?:['’]s| (?:is|was|has|looks|sounds|should|needs|deserves))\b"


def links(posts: pl.DataFrame) -> pl.DataFrame:
    """A row for each post and each other person whom it reaches, as `source` and `target`.

    `kind` is recipient, reply, mention, repost, dialogue (a thread of two people) or turn (the
    previous speaker in a larger one). `aimed` says that the post's words seem meant for the
    target, and `attack` that they attack the target. Only where a post has no verdict on `personal`
    do English pronouns tell that it is about someone else.
    """
    parts = [_named(posts, "recipient", pl.col("recipient"), pl.lit(True))]
    reposted = pl.col("reposted") | pl.col("text").str.contains(_RETWEET)
    about_others = pl.col("text").str.contains(OTHERS) & ~pl.col("text").str.contains(YOU)
    direct = ~reposted & (pl.col("by_personal") | ~about_others)
    posts = posts.with_columns(reposted=reposted, direct=direct)
    mentions = _mentions(posts)
    turned_away = mentions.filter("addressed")["index"].implode()
    to_them = pl.col("direct") & ~pl.col("index").is_in(turned_away)
    if has(posts, "original"):
        parts.append(_named(posts, "repost", _author_of("original"), pl.lit(False)))
    if has(posts, "parent_author"):  # Given where parents lie before the period that is analysed.
        parts.append(_named(posts, "reply", pl.col("parent_author"), to_them))
    elif has(posts, "parent"):
        parts.append(_named(posts, "reply", _author_of("parent"), to_them & pl.col("parent_known")))
    elif has(posts, "thread_id") and not has(posts, "recipient"):
        spoken = posts.with_columns(previous=previous_turns(posts))
        two = pl.col("author").n_unique().over("thread_id") == 2
        kind = pl.when(two).then(pl.lit("dialogue")).otherwise(pl.lit("turn"))
        parts.append(_named(spoken, kind, _author_of("previous"), two & to_them))
    found = (
        pl.concat([*parts, mentions.drop("addressed")])
        .drop_nulls("target")
        .group_by("index", "target", maintain_order=True)
        .agg(pl.first("kind"), pl.any("aimed"))
    )
    own = posts.select("flagged", "attack", "time", "window", "thread_id", source="author")
    return (
        found.with_columns(own[found["index"]])
        .filter(pl.col("source") != pl.col("target"))
        .with_columns(attack=pl.col("aimed") & pl.col("attack"))
    )


def previous_turns(posts: pl.DataFrame) -> pl.Series:
    """For each post, the index of the latest earlier one by someone else in its thread."""
    order = posts.select("index", "thread_id", "time", "author").sort("thread_id", "time", "index")
    opens = pl.col("thread_id").ne_missing(pl.col("thread_id").shift())
    changes = pl.col("author").ne_missing(pl.col("author").shift())
    before = pl.col("index").cast(pl.Int64).shift()
    none = opens | pl.col("thread_id").is_null()
    previous = pl.when(none).then(-1).when(changes).then(before).forward_fill()
    found = order.select("index", previous=previous.cast(pl.UInt32, strict=False))
    return found.sort("index")["previous"]


def names_of(posts: pl.DataFrame, *columns: str) -> dict[str, str]:
    """Whose each name in those columns is, in lower case. A later column wins."""
    names: dict[str, str] = {}
    for column in columns:
        pairs = posts.select(name=column, owner=pl.coalesce("author", column)).drop_nulls().unique()
        names |= {name.lower(): owner for name, owner in pairs.sort("name", "owner").rows()}
    return names


def _author_of(column: str) -> pl.Expr:
    return pl.col("author").gather(pl.col(column))


def _named(
    posts: pl.DataFrame, kind: str | pl.Expr, target: pl.Expr, aimed: pl.Expr
) -> pl.DataFrame:
    named = pl.lit(kind) if isinstance(kind, str) else kind
    return posts.select("index", target=target, kind=named, aimed=aimed)


def _mentions(posts: pl.DataFrame) -> pl.DataFrame:
    """A handle in any letter case is the author who has it, or else a person of its own.

    `addressed` says that the post turns to those whom it mentions, and away from its parent.
    """
    text = pl.col("text")
    found = (
        posts.select("index", "reposted", "direct", "by_personal", "text")
        .filter(text.str.contains("@|u/"))
        .with_columns(text.str.replace_all(URL, "link"))  # Such as youtube.com/@name.
        .with_columns(text.str.replace_all("@<span>", "@"))  # As Mastodon writes a mention.
        .with_columns(
            target=text.str.extract_all(HANDLE).list.head(_MOST_MENTIONS),
            subject=text.str.contains(_HANDLE_AS_SUBJECT) & ~pl.col("by_personal"),
            at_an_end=text.str.contains(rf"^\W*{HANDLE}|{HANDLE}\W*$"),
        )
        .explode("target")
        .drop_nulls("target")
        .with_columns(
            pl.col("target").str.replace(r"^(?:@|u/)", ""),
            retweeted=text.str.contains(_RETWEET) & pl.col("index").is_first_distinct(),
        )
    )
    authors = posts["author"].drop_nulls().unique()
    spelled = names_of(posts, "author", "handle")
    target, lower = pl.col("target"), pl.col("target").str.to_lowercase()
    known = pl.when(target.is_in(authors.implode())).then(target).otherwise(lower.replace(spelled))
    return found.filter(~lower.str.contains(_NOBODY) | lower.is_in(list(spelled))).select(
        "index",
        target=known,
        kind=pl.when("retweeted").then(pl.lit("repost")).otherwise(pl.lit("mention")),
        aimed=pl.col("direct") | (pl.col("subject") & ~pl.col("reposted")),
        addressed=pl.col("at_an_end") | (pl.col("subject") & ~text.str.contains(YOU)),
    )
