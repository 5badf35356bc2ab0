"""Building, splitting, annotating and describing a corpus."""
