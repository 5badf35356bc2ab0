"""Connectors, which bring a platform's messages into the store and carry out its outbox."""
