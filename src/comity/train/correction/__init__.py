"""Adapting a model of any kind to decisions, without Torch. `run` puts the parts together."""
