"""The state of one server process: its detector, scoring threads and metrics."""
