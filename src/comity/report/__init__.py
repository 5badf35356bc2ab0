"""Reports as HTML pages that load nothing from the network."""
