"""Platforms' exports: finding the messages in them, and saying what their fields mean."""
