"""What the neural kinds and `comity adapt` share: networks, vocabularies and one loop."""
