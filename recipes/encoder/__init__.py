"""Fine-tune the multilingual encoder of the bundled models, and export it."""
