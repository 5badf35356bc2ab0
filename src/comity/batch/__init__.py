"""Scoring whole files, on this machine or on a Dask cluster."""

from comity.batch.options import Options
from comity.batch.run import scan
from comity.batch.summary import Summary

__all__ = ["Options", "Summary", "scan"]
