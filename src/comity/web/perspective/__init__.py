"""The wire contract of the Perspective API."""
