"""The HTTP APIs and the pages that `comity serve` gives."""
