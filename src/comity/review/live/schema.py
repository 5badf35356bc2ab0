"""The tables of connections. A change here needs a migration."""

from sqlalchemy import JSON, Boolean, Column, Double, ForeignKey, Index, Integer, Table, Text

from comity.review.schema import metadata

connections = Table(
    "connections",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("state", Text, nullable=False),  # on, paused or removed
    Column("revision", Integer, nullable=False),  # It connects anew when this changes.
    Column("settings", JSON, nullable=False),  # With its secrets.
    Column("rules", JSON, nullable=False),
    Column("cursor", JSON, nullable=False),  # How far it has read, in the platform's own terms.
    Column("health", JSON, nullable=False),
)
origins = Table(
    "origins",
    metadata,
    Column("item_id", ForeignKey("items.id"), primary_key=True),
    Column("connection_id", ForeignKey("connections.id"), nullable=False),
    Column("channel", Text, nullable=False),
    Column("message", Text, nullable=False),
    Column("alias", Text),
    Column("member", Text, nullable=False),
    Column("roles", JSON, nullable=False),
    Column("channels", JSON, nullable=False),
    Index("origins_by_alias", "connection_id", "alias"),
)
outbox = Table(
    "outbox",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("connection_id", ForeignKey("connections.id"), nullable=False),
    Column("item_id", Integer, nullable=False),
    Column("key", Text, nullable=False),  # By which the receiver knows a repeat.
    Column("kind", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("who", Text),  # Whose decision caused it, or nobody's.
    Column("undo", Boolean, nullable=False),  # It reverses an action of its kind.
    Column("undone", Boolean, nullable=False),
    Column("attempts", Integer, nullable=False),  # Counted before each is made.
    Column("created", Double, nullable=False),
    Column("time", Double, nullable=False),  # When it is due, or when it ended.
    Column("note", Text, nullable=False),
    Column("body", Text),  # Of a webhook, until it is delivered.
    Column("member", Text),  # Of a timeout.
    Column("minutes", Integer),
    Column("posted", Text),  # An alert's id on the platform.
    Column("revision", Integer),  # Of the text that an alert quotes.
    Index("outbox_by_state", "connection_id", "state", "time"),
    Index("outbox_by_age", "connection_id", "created"),
    Index("outbox_by_post", "posted"),
    Index("outbox_by_item", "item_id"),
)
clicks = Table(
    "clicks",
    metadata,
    Column("connection_id", ForeignKey("connections.id"), primary_key=True),
    Column("key", Text, primary_key=True),
    Column("entry", Integer),  # The decision that it made.
)
