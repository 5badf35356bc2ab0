"""Decoding and normalising text, and disguising it as evaders do."""
