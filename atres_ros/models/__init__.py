"""Pretrained models and checkpoints: where their files are, and which device runs them."""
