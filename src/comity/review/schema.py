"""The store's tables. Times are seconds since 1970 in UTC. A change here needs a migration."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    false,
    func,
    select,
    text,
)

UNDECIDED = ("flagged", "sampled", "passed")
VERDICTS = ("abusive", "fine")
STATES = (*UNDECIDED, *VERDICTS, "deleted", "erased")
EDIT, REPORT = "item:edited", "item:reported"  # In place of a name, in an entry that reopens.
_QUOTING = text("context IS NOT NULL")
MASKED = text("replace(words, '*', '') <> words")
MUST_REVIEW = text("must_review")

metadata = MetaData()

users = Table(
    "users",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("role", Text, nullable=False),
    Column("password", Text, nullable=False),
    Column("active", Boolean, nullable=False),
)
logins = Table(
    "logins",
    metadata,
    Column("token", Text, primary_key=True),
    Column("user_id", ForeignKey("users.id"), nullable=False),
    Column("expires", Double, nullable=False),
    Column("notice", Text),
)
invitations = Table(
    "invitations",
    metadata,
    Column("token", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("user_id", ForeignKey("users.id")),  # Set where the link resets a password.
    Column("expires", Double, nullable=False),
)
guesses = Table(
    "guesses",
    metadata,
    Column("name", Text, primary_key=True),
    Column("count", Integer, nullable=False),
    Column("time", Double, nullable=False),
)
items = Table(
    "items",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("post_id", Text, nullable=False, unique=True),
    Column("state", Text, nullable=False),
    Column("score", Double, nullable=False),
    Column("doubt", Double, nullable=False),  # The lowest teaches most.
    Column("flagged", Boolean, nullable=False),
    Column("drawn", Boolean, nullable=False),  # In the random sample, unless it is flagged.
    Column("language", Text, nullable=False),
    Column("labels", Text, nullable=False),  # Those that the model finds, as ",insult,threat,".
    Column("decision_id", Integer),  # The decision that stands.
    Column("lot", BigInteger, nullable=False),  # A hash of the id, for draws that stay the same.
    Column("time", Double),
    Column("received", Double, nullable=False),
    Column("author", Text),
    Column("parent_id", Text),
    Column("thread_id", Text),
    Column("scores", Text, nullable=False),  # JSON.
    Column("words", Text),  # The normalised text, for searching.
    Column("text", Text),
    Column("context", Text),  # The parent comment, where it is not an item itself.
    Column("upload", Integer),  # The job that stored it, if it was uploaded on a page.
    Column("url", Text),
    Column("edited", Double),  # By the platform's clock, which puts edits in order.
    Column("deleted", Double),
    Column("revision", Integer, nullable=False, server_default="0"),
    Column("must_review", Boolean, nullable=False, server_default=false()),  # Whatever its score.
    Column("policy", Text),  # The named policy that judges it.
    Column("given_language", Text),
    # The queue's filters are in its indexes, so that a rare match is found without reading rows.
    Index("items_by_score", "state", "score", "id", "language", "labels"),
    Index("items_by_doubt", "state", "doubt", "id", "language", "labels"),
    Index("items_by_author", "author", "state", "score", "id", "language", "labels"),
    Index("items_by_language", "language", "state", "id", "score", "doubt", "labels"),
    Index("items_quoting", "parent_id", sqlite_where=_QUOTING, postgresql_where=_QUOTING),
    Index("items_masked", "id", sqlite_where=MASKED, postgresql_where=MASKED),
    Index("items_to_review", "state", sqlite_where=MUST_REVIEW, postgresql_where=MUST_REVIEW),
)
NOT_ERASED = items.c.text.is_not(None)
written_at = func.coalesce(items.c.time, items.c.received)
revisions = Table(
    "revisions",
    metadata,
    Column("item_id", ForeignKey("items.id"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("text", Text, nullable=False),
    Column("score", Double, nullable=False),
    Column("replaced", Double, nullable=False),  # When the edit arrived, whatever its date.
)
reports = Table(
    "reports",
    metadata,
    Column("item_id", ForeignKey("items.id"), primary_key=True),
    Column("key", Text, primary_key=True),
    Column("revision", Integer, nullable=False),
    Column("reason", Text, nullable=False),
    Column("time", Double, nullable=False),
)
decisions = Table(
    "decisions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("item_id", ForeignKey("items.id"), nullable=False),
    Column("verdict", Text, nullable=False),
    Column("labels", JSON, nullable=False),
    Column("who", Text, nullable=False),
    Column("time", Double, nullable=False),
    Column("replaces", Integer),
    Column("undo", Boolean, nullable=False),
    Column("upload", Integer),  # The upload that it came with, or that it takes back.
    Index("decisions_by_item", "item_id"),
    Index("decisions_by_who", "who", "id"),
)
LOG = select(decisions, items.c.post_id).join_from(decisions, items)
claims = Table(
    "claims",
    metadata,
    Column("item_id", ForeignKey("items.id"), primary_key=True),
    Column("user_id", ForeignKey("users.id"), nullable=False),
    Column("expires", Double, nullable=False),
)
skips = Table(
    "skips",
    metadata,
    Column("user_id", ForeignKey("users.id"), primary_key=True),
    Column("item_id", ForeignKey("items.id"), primary_key=True),
)
finding_reviews = Table(
    "finding_reviews",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("post_ids", JSON, nullable=False),  # The strongest first.
    Column("confirmed", Boolean, nullable=False),
    Column("as_of", Double, nullable=False),
    Column("who", Text, nullable=False),
    Column("time", Double, nullable=False),
)
settings = Table(
    "settings",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", JSON, nullable=False),
)
jobs = Table(
    "jobs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("who", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("fraction", Double),
    Column("message", Text, nullable=False),
    Column("result", JSON),
    Column("started", Double, nullable=False),
    Column("heartbeat", Double, nullable=False),
)
