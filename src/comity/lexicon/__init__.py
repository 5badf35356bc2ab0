"""Word lists, and finding their entries in text."""
