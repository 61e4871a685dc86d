"""Generated data, the networks that learn from it, and their checkpoints."""
