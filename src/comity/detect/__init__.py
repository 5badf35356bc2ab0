"""The detector, its evidence and its policy."""
