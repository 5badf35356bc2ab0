"""The parts of the `compact` kind: its examples, its tables of n-grams, and its network."""
