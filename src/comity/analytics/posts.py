"""A user's table as the one frame that every analysis reads."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from comity import Detector
from comity.analytics.common.needs import dated, has
from comity.analytics.common.significance import assumed_fpr
from comity.analytics.preparing import verdicts
from comity.analytics.preparing.error_rates import ErrorRate, error_rate
from comity.arrays import Longs
from comity.data import roles
from comity.data.cells import booleans, trimmed
from comity.data.ids import accounts, identifiers
from comity.errors import InputError
from comity.report.terms import terms_of
from comity.tables.cells import text_of
from comity.tables.columns import choose_text_column
from comity.tables.times import parse_times
from comity.types import OpenReport
from comity.wording import renamed, setting

# Each column of the frame, with its role in a user's table and how its cells are read.
COLUMNS: dict[str, tuple[roles.Role, Callable[[pl.Series], pl.Series]]] = {
    "text": (roles.TEXT, text_of),
    "author": (roles.AUTHOR, accounts),
    "time": (roles.TIME, trimmed),
    "post_id": (roles.ID, identifiers),
    "parent_id": (roles.PARENT, identifiers),
    "thread_id": (roles.THREAD, identifiers),
    "recipient": (roles.RECIPIENT, accounts),
    "repost_of": (roles.REPOST_OF, identifiers),
    "match_id": (roles.MATCH, identifiers),
    "community": (roles.COMMUNITY, trimmed),
    "region": (roles.REGION, trimmed),
    "anonymous": (roles.ANONYMOUS, booleans),
    "handle": (roles.HANDLE, accounts),
    "display_name": (roles.DISPLAY_NAME, trimmed),
    "language": (roles.LANGUAGE, trimmed),
}


@dataclass(frozen=True)
class PostOptions:
    """How to read a table of posts. `columns` names those whose names are unusual.

    Verdicts come from `label_columns`, or else from the columns that `scan` added (unless
    `rescore`), or else from `detector`, which is the bundled one by default. The column
    `decisions` overrules them wherever it is true or false.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    label_columns: Sequence[str] = ()
    positive: Sequence[str] = ()
    day_first: bool | None = None
    detector: Detector | None = None
    rescore: bool = False
    decisions: str | None = None


@dataclass(frozen=True)
class Posts:
    """`frame` has every column of `COLUMNS`, null where the table had none, and the verdicts.

    It adds `row` (in the table, from 1), `index` (in the frame), `parent` and `original` (indices),
    `attack`, and `window`: the day, or the match where time is elapsed. `problems` counts flaws by
    kind, and `fpr` is the assumed false positive rate: the harmless posts that count as attacks.
    `model`, its `terms` and its `error_rate` are given where the model is known.
    """

    frame: pl.DataFrame
    source: Literal["labels", "scan", "model"]
    problems: dict[str, int]
    columns: dict[str, str]
    fpr: float
    model: str = ""
    terms: str = ""
    error_rate: ErrorRate | None = None

    def judged_by(self, detector: Detector) -> "Posts":
        name, terms = detector.model.manifest.name, terms_of(detector.model.folder)
        return replace(self, model=name, terms=terms, error_rate=error_rate(detector))

    def reviewed(self, attack: pl.Series, spam: pl.Series) -> "Posts":
        """With what a person said of each post: true, false, or null for nothing."""
        flagged = self.frame["flagged"]
        frame = self.frame.with_columns(
            attack=(attack.fill_null(self.frame["attack"]) & flagged).fill_null(False),
            confirmed=(attack | spam).fill_null(False),
            not_spam=(~spam).fill_null(False),
        )
        return replace(self, frame=frame)


def prepare(
    table: pl.DataFrame,
    options: PostOptions | None = None,
    progress: OpenReport | None = None,
) -> Posts:
    """Find a table's columns, judge each post and link replies, as every analysis needs.

    Only a column of texts is required. The result's `frame` is what the single analyses take, and
    its `problems` count flaws such as repeated rows and missing parents.
    """
    options = options or PostOptions()
    if options.positive and not options.label_columns:
        raise InputError(
            f"{setting('positive')} names a value of your own labels: "
            f"add {setting('label_columns')}"
        )
    if not table.height:
        raise InputError("the table has a header and no posts; check the export that made it")
    found, cells = _locate(table, options.columns), table.to_dict()
    absent = pl.Series(dtype=pl.String).extend_constant(None, table.height)
    given = {role: cells[found[role]] if role in found else absent for role in COLUMNS}
    times = parse_times(given.pop("time"), options.day_first)
    frame = pl.DataFrame({role: COLUMNS[role][1](given[role]) for role in given})
    frame = frame.with_columns(pl.col("text").fill_null(""), time=times.values)

    source: Literal["labels", "scan", "model"]
    if options.label_columns:
        source = "labels"
        judged = verdicts.from_labels(table, options.label_columns, options.positive)
    elif not options.rescore and verdicts.scanned_columns(table.columns):
        source, judged = "scan", verdicts.from_scan(table, frame["text"], options.detector)
    else:
        detector = options.detector or Detector()
        source, judged = "model", verdicts.from_model(frame["text"], detector, progress)
    if options.decisions:
        judged = verdicts.overruled(judged, booleans(cells[options.decisions]))
    if "language" in judged.columns:
        judged = judged.with_columns(frame["language"].fill_null(judged["language"]))
    frame = frame.with_columns(judged).with_row_index("row", 1)

    if frame["post_id"].drop_nulls().is_duplicated().any():
        same = pl.struct("post_id", "thread_id", "author", "time", "text")
        frame = frame.filter(pl.col("post_id").is_null() | same.is_first_distinct())
    frame, broken = _with_parents(frame.with_row_index("index"))
    problems = {
        "repeated rows": table.height - frame.height,
        **broken,
        "deleted authors": frame["author"].null_count() if "author" in found else 0,
        "missing times": frame["time"].null_count() if "time" in found else 0,
        "blank labels": frame["flagged"].null_count(),
        "empty texts": int((frame["text"] == "").sum()),
    }
    frame = frame.with_columns(window=_window(frame), confirmed=False, not_spam=False)
    posts = Posts(frame, source, problems, found, 0 if source == "labels" else assumed_fpr(frame))
    return posts.judged_by(detector) if source == "model" else posts


def _locate(table: pl.DataFrame, named: Mapping[str, str]) -> dict[str, str]:
    """The table's own name for each of `COLUMNS` that it has."""
    if unknown := named.keys() - COLUMNS.keys():
        raise InputError(
            f"{setting('columns')} cannot name {min(unknown)!r}: choose from {', '.join(COLUMNS)}"
        )
    keys = {role: key for key, (role, _) in COLUMNS.items()}

    def option(role: roles.Role) -> str:
        return setting(f"columns[{keys[role]!r}]")

    given = {COLUMNS[key][0]: name for key, name in named.items()}
    located = roles.locate(table.columns, list(keys), given, option)
    found = {keys[role]: name for role, name in located.items()}
    if "text" not in named:
        with renamed(text_column=option(roles.TEXT).strip("`")):
            found["text"] = choose_text_column(table.to_dict(), None)
    for key, name in list(found.items()):
        if key != "text" and table.schema[name].is_nested():
            if key == "author" or key in named:
                raise InputError(f"the column {name!r} holds lists or objects: flatten it")
            del found[key]  # A usual name, for something else.
    return found


def _window(posts: pl.DataFrame) -> pl.Expr:
    if dated(posts):
        return pl.col("time").dt.date()
    if not has(posts, "time"):
        return pl.lit("all")
    clocks = [name for name in ("match_id", "thread_id") if has(posts, name)]
    return pl.col(clocks[0]) if clocks else pl.format("day {}", pl.col("time").dt.total_days() + 1)


def _with_parents(posts: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, int]]:
    """`parent_known` is false where several posts have its id, and an `orphan`'s is missing."""
    ids = posts.select("index", "post_id", "thread_id").drop_nulls("post_id")
    parents, originals = (_find(posts, ids, column) for column in ("parent_id", "repost_of"))
    parent = parents["index"].cast(pl.Int64).fill_null(-1).to_numpy(writable=True)
    heads = _heads_of_cycles(parent)
    parent[heads] = -1
    orphan = _is_given(posts["parent_id"]) & parents["index"].is_null()
    problems = {
        "duplicate ids": ids.height - ids["post_id"].n_unique(),
        "missing parents": int(orphan.sum()),
        "cycles": len(heads),
    }
    linked = posts.with_columns(
        parent=pl.Series(parent).cast(pl.UInt32, strict=False),
        parent_known=parents["unique"].fill_null(False),
        orphan=orphan,
        original=originals["index"],
        reposted=_is_given(posts["repost_of"]) | originals["index"].is_not_null(),
    )
    return linked, problems


def _is_given(ids: pl.Series) -> pl.Series:
    """Exports write 0 or -1 for no post."""
    return ~ids.is_in(["0", "-1"]).fill_null(True)


def _find(posts: pl.DataFrame, ids: pl.DataFrame, column: str) -> pl.DataFrame:
    """The post that `column` names: in the same thread if there is one, and else anywhere."""
    name = pl.col(column)
    if not has(posts, column):
        none = {"index": pl.lit(None, pl.UInt32), "unique": pl.lit(False)}
        return posts.with_columns(**none).select(list(none))
    bare = name.str.replace(r"^t[13]_", "")  # Reddit puts a post's kind before a parent's id.
    known = name.is_in(ids["post_id"].implode())
    wanted = posts.select("thread_id", post_id=pl.when(known).then(name).otherwise(bare))
    near, far = (
        wanted.join(
            ids.group_by(keys).agg(pl.min("index"), unique=pl.len() == 1),
            on=keys,
            how="left",
            maintain_order="left",
        )
        for keys in (["post_id", "thread_id"], ["post_id"])
    )
    return pl.DataFrame(near[name].fill_null(far[name]) for name in ("index", "unique"))


def _heads_of_cycles(parent: Longs) -> Longs:
    """The first post of each ring of posts that answer one another."""
    children = np.flatnonzero(parent >= 0)
    replies = (np.ones(len(children), bool), (children, parent[children]))
    _, ring = connected_components(
        sparse.csr_array(replies, shape=(len(parent),) * 2), connection="strong"
    )
    inside = children[ring[children] == ring[parent[children]]]
    return np.asarray(inside[np.unique(ring[inside], return_index=True)[1]])
