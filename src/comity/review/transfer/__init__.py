"""Items and decisions in and out of the store, as files and frames."""
