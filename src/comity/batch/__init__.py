"""Scoring whole files."""

from comity.batch.local import Summary, scan

__all__ = ["Summary", "scan"]
