"""An analysis or a simulation as a page and tables."""
