"""Lexicons: their entries and files, finding them in text, and inducing them from a corpus."""
