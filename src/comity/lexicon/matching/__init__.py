"""The parts of `Matcher`, and matching a whole table."""
