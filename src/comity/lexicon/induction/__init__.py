"""Proposing entries from a labelled corpus."""
