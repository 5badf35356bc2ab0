"""The tables of annotation. A change here needs a migration."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
)

from comity.review.schema import metadata

STATES = ("open", "disputed", "agreed", "settled")

projects = Table(
    "projects",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("scheme", JSON, nullable=False),
    Column("per_item", Integer, nullable=False),
    Column("show_scores", Boolean, nullable=False),
)
members = Table(
    "project_members",
    metadata,
    Column("project_id", ForeignKey("projects.id", ondelete="CASCADE"), primary_key=True),
    Column("user_id", ForeignKey("users.id"), primary_key=True),
    Column("senior", Boolean, nullable=False),
)
posts = Table(
    "project_items",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("project_id", ForeignKey("projects.id", ondelete="CASCADE"), nullable=False),
    Column("name", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("extra", JSON, nullable=False),  # The other columns of the table that it came from.
    Index("project_items_by_state", "project_id", "state", "id"),
)
annotations = Table(
    "annotations",
    metadata,
    Column("item_id", ForeignKey("project_items.id", ondelete="CASCADE"), primary_key=True),
    Column("annotator", Text, primary_key=True),  # A name, which may have no account.
    Column("senior", Boolean, primary_key=True),
    Column("answer", JSON(none_as_null=True)),  # Null while the item is only held for them.
    Column("time", Double, nullable=False),
    Index("annotations_by_annotator", "annotator", "time"),
)
