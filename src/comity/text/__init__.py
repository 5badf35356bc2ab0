"""Normalising text, and disguising it as evaders do."""
