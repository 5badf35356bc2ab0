"""A runtime for each kind. All but `compact` have `load(files)`, which gives a `Scorer`."""
