"""Verdicts, follower graphs and pseudonyms: what the analyses start from."""
