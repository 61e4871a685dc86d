"""Clouds, frames, scenes and boxes, and the `.atres` format."""
