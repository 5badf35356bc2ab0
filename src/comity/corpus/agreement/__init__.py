"""How far annotators agree, and one label for each item."""
