"""Annotation projects."""

revision, down_revision = "2", "1"


def upgrade() -> None:
    pass
