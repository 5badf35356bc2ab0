"""The community report's findings are confirmed or dismissed."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Double, Integer, Text

revision, down_revision = "6", "5"


def upgrade() -> None:
    op.create_table(
        "finding_reviews",
        Column("id", Integer, primary_key=True),
        Column("kind", Text, nullable=False),
        Column("post_ids", JSON, nullable=False),
        Column("confirmed", Boolean, nullable=False),
        Column("as_of", Double, nullable=False),
        Column("who", Text, nullable=False),
        Column("time", Double, nullable=False),
    )
