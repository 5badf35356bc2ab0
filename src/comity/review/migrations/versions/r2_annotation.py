"""Annotation projects."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Double, ForeignKey, Index, Integer, Text

revision, down_revision = "2", "1"


def _owner(table: str) -> ForeignKey:
    return ForeignKey(f"{table}.id", ondelete="CASCADE")


def upgrade() -> None:
    op.create_table(
        "projects",
        Column("id", Integer, primary_key=True),
        Column("name", Text, nullable=False, unique=True),
        Column("scheme", JSON, nullable=False),
        Column("per_item", Integer, nullable=False),
        Column("show_scores", Boolean, nullable=False),
    )
    op.create_table(
        "project_members",
        Column("project_id", Integer, _owner("projects"), primary_key=True),
        Column("user_id", Integer, ForeignKey("users.id"), primary_key=True),
        Column("senior", Boolean, nullable=False),
    )
    op.create_table(
        "project_items",
        Column("id", Integer, primary_key=True),
        Column("project_id", Integer, _owner("projects"), nullable=False),
        Column("name", Text, nullable=False),
        Column("state", Text, nullable=False),
        Column("text", Text, nullable=False),
        Column("extra", JSON, nullable=False),
        Index("project_items_by_state", "project_id", "state", "id"),
    )
    op.create_table(
        "annotations",
        Column("item_id", Integer, _owner("project_items"), primary_key=True),
        Column("annotator", Text, primary_key=True),
        Column("senior", Boolean, primary_key=True),
        Column("answer", JSON),
        Column("time", Double, nullable=False),
        Index("annotations_by_annotator", "annotator", "time"),
    )
