"""Items are edited, reported and deleted, and platforms and webhooks are connected."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy import JSON, Boolean, Column, Double, ForeignKey, Index, Integer, Text

revision, down_revision = "5", "4"


def upgrade() -> None:
    op.add_column("items", Column("url", Text))
    op.add_column("items", Column("edited", Double))
    op.add_column("items", Column("deleted", Double))
    op.add_column("items", Column("revision", Integer, nullable=False, server_default="0"))
    op.add_column(
        "items", Column("must_review", Boolean, nullable=False, server_default=sa.false())
    )
    op.add_column("items", Column("policy", Text))
    op.add_column("items", Column("given_language", Text))
    only = sa.text("must_review")
    op.create_index("items_to_review", "items", ["state"], sqlite_where=only, postgresql_where=only)
    op.create_table(
        "revisions",
        Column("item_id", Integer, ForeignKey("items.id"), primary_key=True),
        Column("number", Integer, primary_key=True),
        Column("text", Text, nullable=False),
        Column("score", Double, nullable=False),
        Column("replaced", Double, nullable=False),
    )
    op.create_table(
        "reports",
        Column("item_id", Integer, ForeignKey("items.id"), primary_key=True),
        Column("key", Text, primary_key=True),
        Column("revision", Integer, nullable=False),
        Column("reason", Text, nullable=False),
        Column("time", Double, nullable=False),
    )
    op.create_table(
        "connections",
        Column("id", Integer, primary_key=True),
        Column("kind", Text, nullable=False),
        Column("name", Text, nullable=False),
        Column("state", Text, nullable=False),
        Column("revision", Integer, nullable=False),
        Column("settings", JSON, nullable=False),
        Column("rules", JSON, nullable=False),
        Column("cursor", JSON, nullable=False),
        Column("health", JSON, nullable=False),
    )
    op.create_table(
        "origins",
        Column("item_id", Integer, ForeignKey("items.id"), primary_key=True),
        Column("connection_id", Integer, ForeignKey("connections.id"), nullable=False),
        Column("channel", Text, nullable=False),
        Column("message", Text, nullable=False),
        Column("alias", Text),
        Column("member", Text, nullable=False),
        Column("roles", JSON, nullable=False),
        Column("channels", JSON, nullable=False),
        Index("origins_by_alias", "connection_id", "alias"),
    )
    op.create_table(
        "outbox",
        Column("id", Integer, primary_key=True),
        Column("connection_id", Integer, ForeignKey("connections.id"), nullable=False),
        Column("item_id", Integer, nullable=False),
        Column("key", Text, nullable=False),
        Column("kind", Text, nullable=False),
        Column("state", Text, nullable=False),
        Column("who", Text),
        Column("undo", Boolean, nullable=False),
        Column("undone", Boolean, nullable=False),
        Column("attempts", Integer, nullable=False),
        Column("created", Double, nullable=False),
        Column("time", Double, nullable=False),
        Column("note", Text, nullable=False),
        Column("body", Text),
        Column("member", Text),
        Column("minutes", Integer),
        Column("posted", Text),
        Column("revision", Integer),
        Index("outbox_by_state", "connection_id", "state", "time"),
        Index("outbox_by_age", "connection_id", "created"),
        Index("outbox_by_post", "posted"),
        Index("outbox_by_item", "item_id"),
    )
    op.create_table(
        "clicks",
        Column("connection_id", Integer, ForeignKey("connections.id"), primary_key=True),
        Column("key", Text, primary_key=True),
        Column("entry", Integer),
    )
