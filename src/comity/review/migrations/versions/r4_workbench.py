"""A moderator holds several items, masked words are indexed, and rows name their upload."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy import Column, Double, ForeignKey, Integer

revision, down_revision = "4", "3"


def upgrade() -> None:
    held = op.get_bind().execute(sa.text("SELECT * FROM claims")).mappings().all()
    op.drop_table("claims")
    claims = op.create_table(
        "claims",
        Column("item_id", Integer, ForeignKey("items.id"), primary_key=True),
        Column("user_id", Integer, ForeignKey("users.id"), nullable=False),
        Column("expires", Double, nullable=False),
    )
    op.bulk_insert(claims, list(map(dict, held)))
    masked = sa.text("replace(words, '*', '') <> words")
    op.create_index("items_masked", "items", ["id"], sqlite_where=masked, postgresql_where=masked)
    for table in ("items", "decisions"):
        op.add_column(table, Column("upload", Integer))
