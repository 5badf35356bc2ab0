"""The models of spread, and the interventions, that `simulation` runs."""
