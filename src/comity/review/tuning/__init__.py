"""Changing the model and the policy in service, and what follows for stored items."""
