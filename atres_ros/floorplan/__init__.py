"""The scene seen from above: its rooms, where a robot can stand, and where a thing can be put."""
