"""A lexicon as a table, as XML and as Turtle."""
