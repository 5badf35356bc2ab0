"""Accounts, items, decisions, settings and jobs."""

from alembic import op
from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    Text,
    text,
)

revision, down_revision = "1", None

_QUOTING = text("context IS NOT NULL")
_REFUSAL = "'Decisions are append-only'"
_BY_DIALECT = {
    "sqlite": [
        f"CREATE TRIGGER no_{change} BEFORE {change} ON decisions "
        f"BEGIN SELECT RAISE(ABORT, {_REFUSAL}); END"
        for change in ("update", "delete")
    ],
    "postgresql": [
        "CREATE INDEX search ON items USING gin (array_to_tsvector(string_to_array(words, ' ')))",
        "CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql "
        f"AS $$ BEGIN RAISE EXCEPTION {_REFUSAL}; END $$",
        "CREATE TRIGGER no_change BEFORE UPDATE OR DELETE ON decisions "
        "FOR EACH ROW EXECUTE FUNCTION refuse_change()",
    ],
}


def upgrade() -> None:
    op.create_table(
        "users",
        Column("id", Integer, primary_key=True),
        Column("name", Text, nullable=False, unique=True),
        Column("role", Text, nullable=False),
        Column("password", Text, nullable=False),
        Column("active", Boolean, nullable=False),
    )
    op.create_table(
        "logins",
        Column("token", Text, primary_key=True),
        Column("user_id", Integer, ForeignKey("users.id"), nullable=False),
        Column("expires", Double, nullable=False),
        Column("notice", Text),
    )
    op.create_table(
        "invitations",
        Column("token", Text, primary_key=True),
        Column("role", Text, nullable=False),
        Column("user_id", Integer, ForeignKey("users.id")),
        Column("expires", Double, nullable=False),
    )
    op.create_table(
        "guesses",
        Column("name", Text, primary_key=True),
        Column("count", Integer, nullable=False),
        Column("time", Double, nullable=False),
    )
    op.create_table(
        "items",
        Column("id", Integer, primary_key=True),
        Column("post_id", Text, nullable=False, unique=True),
        Column("state", Text, nullable=False),
        Column("score", Double, nullable=False),
        Column("doubt", Double, nullable=False),
        Column("flagged", Boolean, nullable=False),
        Column("drawn", Boolean, nullable=False),
        Column("language", Text, nullable=False),
        Column("labels", Text, nullable=False),
        Column("decision_id", Integer),
        Column("lot", BigInteger, nullable=False),
        Column("time", Double),
        Column("received", Double, nullable=False),
        Column("author", Text),
        Column("parent_id", Text),
        Column("thread_id", Text),
        Column("scores", Text, nullable=False),
        Column("words", Text),
        Column("text", Text),
        Column("context", Text),
        Index("items_by_score", "state", "score", "id", "language", "labels"),
        Index("items_by_doubt", "state", "doubt", "id", "language", "labels"),
        Index("items_by_author", "author", "state", "score", "id", "language", "labels"),
        Index("items_by_language", "language", "state", "id", "score", "doubt", "labels"),
        Index("items_quoting", "parent_id", sqlite_where=_QUOTING, postgresql_where=_QUOTING),
    )
    op.create_table(
        "decisions",
        Column("id", Integer, primary_key=True),
        Column("item_id", Integer, ForeignKey("items.id"), nullable=False),
        Column("verdict", Text, nullable=False),
        Column("labels", JSON, nullable=False),
        Column("who", Text, nullable=False),
        Column("time", Double, nullable=False),
        Column("replaces", Integer),
        Column("undo", Boolean, nullable=False),
        Index("decisions_by_item", "item_id"),
        Index("decisions_by_who", "who", "id"),
    )
    op.create_table(
        "claims",
        Column("item_id", Integer, ForeignKey("items.id"), primary_key=True),
        Column("user_id", Integer, ForeignKey("users.id"), nullable=False, unique=True),
        Column("expires", Double, nullable=False),
    )
    op.create_table(
        "skips",
        Column("user_id", Integer, ForeignKey("users.id"), primary_key=True),
        Column("item_id", Integer, ForeignKey("items.id"), primary_key=True),
    )
    op.create_table(
        "settings",
        Column("name", Text, primary_key=True),
        Column("value", JSON, nullable=False),
    )
    op.create_table(
        "jobs",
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
    for statement in _BY_DIALECT[op.get_bind().dialect.name]:
        op.execute(statement)
