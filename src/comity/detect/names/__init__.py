"""Judging user names, which have no spaces, and are often a person's real name."""
