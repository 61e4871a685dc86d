"""Score the objects of a scene against what was said."""
