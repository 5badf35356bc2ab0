"""Whom people say that they hate (after Silva and others, 2016; Mondal and others, 2017)."""

import tomllib
from importlib.resources import files

import polars as pl

from comity.analytics.common.needs import UnavailableError, has, need
from comity.analytics.common.rates import counts, share
from comity.analytics.common.words import is_content_word, stop_words, words_of
from comity.evaluate.audit.groups import load_groups

_LISTS = tomllib.loads((files(__package__) / "targets.toml").read_text(encoding="utf-8"))
_NOUNS = {word: name for name, lists in _LISTS.items() for word in lists["nouns"].split()}
_CATEGORY = _NOUNS | {
    f"{word} people": name for name, lists in _LISTS.items() for word in lists["adjectives"].split()
}
_LOWER = pl.col("text").str.to_lowercase().str.replace_all("’", "'")
_STRONGLY = "really|just|absolutely|so|fucking|fuckin|totally|truly|honestly|seriously|still|do"
_INTENT = "hate|despise|detest|loathe|can'?t stand|cannot stand|don'?t like|do not like|sick of"
_TEMPLATE = (
    rf"\bi(?:'?m| am)?(?<intensifier>(?: (?:{_STRONGLY}))*) (?<intent>{_INTENT})"
    rf"(?: (?:all|the|these|those|fucking))* (?<target>[\w-]+ people|(?:{'|'.join(_NOUNS)}))\b"
)
_NO_GROUP = [
    *stop_words("thin", "thick", "serious"),
    *("certain", "seeing", "watching", "hearing"),
]
_REPORTED = (  # Quoted, denied or supposed, and so not the author's own statement.
    r'(?m)^ ?(?:>|&gt;).*$|"[^"\n]*"|“[^”\n]*”'
    r"|\b(?:not|n't|never) (?:\w+ )?(?:that|like|mean|say|saying|think|because) (?:that )?i\b"
    r"|\b(?:says?|said|thinks?|assumes?|claims?|if|do) (?:that )?i\b"
)


def statements(posts: pl.DataFrame) -> pl.DataFrame:
    """A row for each "I hate ... people", with `intensifier`, `intent`, `target` and `category`."""
    own = _LOWER.str.replace_all(r"[^\S\n]+", " ").str.replace_all(_REPORTED, " | ")
    found = (
        posts.filter(pl.col("text").str.contains("(?i)hate|despise|detest|loathe|stand|like|sick"))
        .select("index", "row", "author", "text", said=own.str.extract_all(_TEMPLATE))
        .explode("said")
        .drop_nulls("said")
        .with_columns(parts=pl.col("said").str.extract_groups(_TEMPLATE))
        .unnest("parts")
    )
    word = pl.col("target").str.strip_suffix(" people")
    doing = word.str.ends_with("ing") & ~pl.col("target").is_in(list(_CATEGORY))
    return (
        found.filter(~word.is_in(_NO_GROUP), ~doing)
        .unique(["index", "target"], keep="first", maintain_order=True)
        .with_columns(
            pl.col("intensifier").str.strip_chars(),
            category=pl.col("target").replace_strict(_CATEGORY, default="other"),
        )
        .drop("said")
    )


def hate_targets(said: pl.DataFrame) -> pl.DataFrame:
    """Each target, with the `context` words that the most posts about it hold."""
    return _with_context(said, "target", pl.first("category"))


def hate_categories(said: pl.DataFrame) -> pl.DataFrame:
    found = _with_context(said, "category", pl.lit(said["index"].n_unique()).alias("all"))
    return found.with_columns(share("posts", "all")).drop("all")


def groups_named(posts: pl.DataFrame) -> pl.DataFrame:
    """How often posts that name an identity group are flagged, in the audit's languages."""
    groups = load_groups()
    stems = [word.strip("*").split("_")[0] for group in groups for word in group.words.split()]
    naming = posts.select("text", "flagged").filter(
        pl.col("text").str.to_lowercase().str.contains_any(stems)
    )
    found = pl.concat(
        naming.filter(pl.col("text").str.contains(group.pattern)).select(
            pl.lit(group.name).alias("group"), pl.lit(group.identity).alias("identity"), *counts()
        )
        for group in groups
    )
    found = found.filter(pl.col("posts") > 0).with_columns(share())
    return found.sort("flagged", "group", descending=[True, False])


def anonymity(posts: pl.DataFrame, said: pl.DataFrame) -> pl.DataFrame:
    """The share of posts by anonymous authors: of all, of the flagged, and of each category.

    Without the column `anonymous`, an author is named if `display_name` holds a given name.
    """
    anonymous = pl.col("anonymous")
    if not has(posts, "anonymous"):
        if not has(posts, "display_name"):
            raise UnavailableError("the column anonymous or display_name")
        known = (files("comity.text") / "given_names.txt").read_text("utf-8").split()
        spaced = pl.col("display_name").str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2")
        plain = spaced.str.normalize("NFKD").str.replace_all(r"\p{Mn}", "").str.to_lowercase()
        parts = plain.str.extract_all(r"\p{L}+")
        latin = ~plain.str.contains(r"[\p{L}--\p{Latin}]")  # The list has no other script.
        anonymous = pl.when(latin).then(~parts.list.eval(pl.element().is_in(known)).list.any())
    every = posts.select("index", "flagged", anonymous=anonymous).drop_nulls("anonymous")
    hating = said.select("index", among="category").unique().join(every, on="index")
    kinds = (
        every.select("anonymous", among=pl.lit("all posts")),
        every.filter("flagged").select("anonymous", among=pl.lit("flagged posts")),
        hating.select("anonymous", "among").sort("among"),
    )
    found = pl.concat(kinds).group_by("among", maintain_order=True)
    return found.agg(pl.len().alias("posts"), pl.sum("anonymous")).with_columns(
        share("anonymous", "posts")
    )


def hate_regions(posts: pl.DataFrame, said: pl.DataFrame) -> pl.DataFrame:
    """Statements by region and category, as a `rate` of the region's posts.

    `share` is the category's part of the region's statements, and `entropy` (in bits) how widely
    the category is spread over regions.
    """
    need(posts, "region")
    sizes = posts.group_by("region").agg(pl.len().alias("posts"))
    placed = said.with_columns(posts["region"][said["index"]]).drop_nulls("region")
    made = pl.col("statements")
    return (
        placed.group_by("region", "category")
        .agg(statements=pl.n_unique("index"))
        .join(sizes, on="region")
        .with_columns(
            *share("statements", "posts"),
            share=made / made.sum().over("region"),
            entropy=made.cast(pl.Float64).entropy(2).abs().over("category"),
        )
        .sort("statements", "region", "category", descending=[True, False, False])
    )


def _with_context(said: pl.DataFrame, key: str, more: pl.Expr) -> pl.DataFrame:
    around = _LOWER.str.replace_all(r"\s+", " ").str.replace_all(_TEMPLATE, " ")
    context = (
        said.unique(["index", key])
        .select(key, word=words_of(around).list.unique())
        .explode("word")
        .filter(is_content_word(pl.col("word")))
        .group_by(key, "word")
        .len()
        .sort("len", "word", descending=[True, False])
        .group_by(key)
        .agg(context=pl.col("word").head(8).str.join(", "))
    )
    authors = pl.col("author").drop_nulls().n_unique()
    found = said.group_by(key).agg(more, posts=pl.n_unique("index"), authors=authors)
    return found.join(context, on=key, how="left").sort("posts", key, descending=[True, False])
