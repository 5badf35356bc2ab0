"""Who attacks whom, and how aggression spreads. Each module turns frames into frames."""
