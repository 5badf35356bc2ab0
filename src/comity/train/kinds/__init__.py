"""A trainer for each kind of model: `Settings`, and `fit(job, settings)`, which gives its files."""
