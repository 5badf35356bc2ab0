"""Training and comparing models on uploaded data sets."""
