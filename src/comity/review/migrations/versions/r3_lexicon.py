"""Lexicons under review."""

from alembic import op
from sqlalchemy import Column, Double, ForeignKey, Index, Integer, Text

revision, down_revision = "3", "2"


def upgrade() -> None:
    op.create_table(
        "lexicons",
        Column("id", Integer, primary_key=True),
        Column("name", Text, nullable=False),
        Column("created", Double, nullable=False),
    )
    op.create_table(
        "lexicon_entries",
        Column("lexicon_id", Integer, ForeignKey("lexicons.id"), primary_key=True),
        Column("number", Integer, primary_key=True),
        Column("status", Text, nullable=False),
        Column("words", Text, nullable=False),
        Column("body", Text, nullable=False),
        Column("revision", Integer, nullable=False),
        Column("who", Text),
        Column("time", Double),
        Index("lexicon_entries_by_status", "lexicon_id", "status", "number"),
    )
