"""Connections to platforms and webhooks, their rules, and the outbox of what is to be sent."""
