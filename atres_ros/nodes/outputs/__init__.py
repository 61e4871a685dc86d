"""The topics that the grounding node publishes."""
