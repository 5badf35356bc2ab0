"""From a raw export to a masked, deduplicated and sampled corpus."""
