"""The topics and transforms that the grounding node reads."""
