"""Scoring items and putting them in the store."""

import hashlib
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
import orjson
import sqlalchemy as sa

from comity.arrays import Floats
from comity.detect.detector import Detector
from comity.detect.policy import Policy
from comity.errors import InputError
from comity.review.moderation import search
from comity.review.schema import NOT_ERASED, items
from comity.review.store import Store, by_post_id, last_id, one_of
from comity.review.tuning import scored_with
from comity.wording import setting

if TYPE_CHECKING:
    import polars as pl

SAMPLED_ONE_IN = 50
LONGEST_ID, LONGEST_URL, LONGEST_CONTEXT = 500, 2000, 50_000
WEB_ADDRESS = r"^https?://[^\s\x00]+$"  # A page links to it, and any other kind could run a script.
BATCH = 1000
DECIMALS = 4  # Of a stored score.
Outcome = Literal["created", "exists", "conflict"]
undecided_state = sa.case(  # That of a stored item on which no decision stands.
    (items.c.deleted.is_not(None), "deleted"),
    (items.c.flagged | items.c.must_review, "flagged"),
    (items.c.drawn, "sampled"),
    else_="passed",
)


class NewItem(NamedTuple):
    post_id: str
    text: str
    author: str | None = None
    time: float | None = None
    parent_id: str | None = None
    thread_id: str | None = None
    context: str | None = None
    url: str | None = None
    edited: float | None = None
    policy: str | None = None
    given_language: str | None = None


class Scored(NamedTuple):
    """The columns of an item that follow from its id, the model and the policy."""

    flagged: bool
    score: float
    doubt: float
    language: str
    labels: str
    scores: str
    lot: int


_COLUMNS = (*NewItem._fields, *Scored._fields, "state", "drawn", "words", "received", "upload")
_DETAILS = ("author", "time", "parent_id", "thread_id", "context", "url")


def add_items(
    store: Store,
    detector: Detector,
    new: Sequence[NewItem],
    scored: Sequence[Scored] | None = None,
    upload: int | None = None,
) -> list[Outcome]:
    """All of them or none. An id that is already stored keeps its item.

    That is a conflict if the stored text is another one.
    """
    new = [without_nul(item) for item in new]
    scored = scored or score(detector, new)
    words = search.words_of([item.text for item in new])
    with store.write() as db:
        return insert_items(db, detector, new, scored, words, upload)


def insert_items(
    db: sa.Connection,
    detector: Detector,
    new: Sequence[NewItem],
    scored: Sequence[Scored],
    words: Sequence[str],
    upload: int | None = None,
) -> list[Outcome]:
    outcomes: list[Outcome] = []
    rows, now = [], time.time()
    named = [item.post_id for item in new] + [item.parent_id for item in new if item.context]
    known = by_post_id(db, items.c.text, named)
    for item, own, spelt in zip(new, scored, words, strict=True):
        if item.post_id in known:
            outcomes.append("exists" if known[item.post_id] in (item.text, None) else "conflict")
            continue
        if item.context and known.get(item.parent_id or "", "") is None:  # An erased parent.
            item = item._replace(context=None)
        drawn = own.lot // 1000 % SAMPLED_ONE_IN == 0  # Not the last digits, which HELD_OUT uses.
        rows.append((*item, *own, state_of(own.flagged, drawn), drawn, spelt, now, upload))
        known[item.post_id] = item.text
        outcomes.append("created")
    if rows:
        last = last_id(db, items)
        _insert(db, rows)
        search.index(db, last + 1)
        scored_with.note(db, detector, every_item=not last)
    return outcomes


def fill_in(store: Store, known: Sequence[NewItem]) -> int:
    """Give stored items the details that they lack, and count those that gained any."""
    given = {item.post_id: without_nul(item) for item in known}
    with store.write() as db:
        parents = one_of(db, items.c.post_id, [item.parent_id for item in known if item.context])
        erased = set(db.scalars(sa.select(items.c.post_id).where(parents, ~NOT_ERASED)))
        query = sa.select(*items.c["id", "post_id", *_DETAILS]).where(NOT_ERASED)
        changes = []
        for row in db.execute(query.where(one_of(db, items.c.post_id, list(given)))):
            item, old = given[row.post_id], row._asdict()
            new = item._replace(context=None) if item.parent_id in erased else item
            full = {
                name: getattr(new, name) if old[name] is None else old[name] for name in _DETAILS
            }
            if not full.items() <= old.items():
                changes.append(full | {"item": row.id})
        if changes:
            db.execute(items.update().where(items.c.id == sa.bindparam("item")), changes)
    return len(changes)


def read_texts(detector: Detector, new: Sequence[Any], language: str | None) -> "pl.DataFrame":
    return detector.score([item.text for item in new], language)


def score(
    detector: Detector, new: Sequence[Any], read: "Callable[..., pl.DataFrame]" = read_texts
) -> list[Scored]:
    """For new items or stored ones, each under its own policy and in its given language."""
    groups: dict[tuple[Detector, str | None], list[int]] = defaultdict(list)
    for at, item in enumerate(new):
        groups[detector_for(detector, item), item.given_language].append(at)
    found: dict[int, Scored] = {}
    for (named, language), places in groups.items():
        own = [new[at] for at in places]
        found.update(zip(places, _columns(named, own, read(named, own, language)), strict=True))
    return [found[at] for at in range(len(new))]


def detector_for(detector: Detector, item: Any) -> Detector:
    """The main policy takes over from a named one that has been removed."""
    is_named = detector.policy and item.policy in detector.policy.policies
    return detector.named(item.policy) if is_named else detector


def _columns(detector: Detector, new: Sequence[Any], frame: "pl.DataFrame") -> list[Scored]:
    import polars as pl

    main = main_label(detector)
    lots = [int(text_id(item.post_id)[:13], 16) for item in new]
    rounded = frame.select(
        pl.col(label).cast(pl.Float64).round(DECIMALS) for label in detector.labels
    )
    found = [
        pl.when(pl.col(label) >= min(threshold(detector, label) or 0.5, 0.5)).then(pl.lit(label))
        for label in detector.labels
    ]
    labels = rounded.select("," + pl.concat_str(found, separator=",", ignore_nulls=True) + ",")
    scores = rounded[main].fill_null(0).to_numpy()
    columns = (
        frame["flagged"].to_list(),
        scores.tolist(),
        sampling_key(scores, (np.array(lots) + 0.5) / 16**13).tolist(),
        frame["language"].to_list(),
        labels.to_series().to_list(),
        [orjson.dumps(row).decode() for row in rounded.iter_rows(named=True)],
        lots,
    )
    return list(map(Scored, *columns))


def sampling_key(scores: Floats, uniform: np.ndarray[Any, Any]) -> Floats:
    """Sorting by this draws items at random, with more weight where the model is unsure.

    Taking strictly the least sure teaches less than chance, for it never meets a confident miss.
    """
    spread = np.maximum(scores * (1 - scores), 1e-4)
    return np.asarray(-np.log(uniform) / spread**0.3)


def main_label(detector: Detector) -> str:
    if detector.main_label is None:
        raise InputError(
            f"This model has no class that means abusive: serve another with {setting('model')}"
        )
    return detector.main_label


def threshold(detector: Detector, label: str, language: str = "") -> float | None:
    """Where a label flags a text in that language, or in those without a threshold of their own."""
    return (detector.policy or Policy()).thresholds_in(language, detector.model.manifest).get(label)


def state_of(flagged: bool, drawn: bool) -> str:
    return "flagged" if flagged else "sampled" if drawn else "passed"


def text_id(*parts: object) -> str:
    """An id for an item that came without one."""
    return hashlib.blake2b(orjson.dumps(parts), digest_size=12).hexdigest()


def without_nul(item: NewItem) -> NewItem:
    """PostgreSQL cannot store that character."""
    if "\0" not in "".join([part for part in item if isinstance(part, str)]):
        return item
    parts: list[Any] = [p.replace("\0", "\ufffd") if isinstance(p, str) else p for p in item]
    return NewItem(*parts)


def _insert(db: sa.Connection, rows: list[tuple[Any, ...]]) -> None:
    """By each driver's own bulk path."""
    target = f"items ({', '.join(_COLUMNS)})"
    if db.dialect.name == "sqlite":
        db.exec_driver_sql(f"INSERT INTO {target} VALUES ({', '.join('?' * len(_COLUMNS))})", rows)
        return
    with db.connection.cursor().copy(f"COPY {target} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)
