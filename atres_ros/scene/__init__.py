"""Clouds, frames, scenes and boxes; reading and saving them."""
