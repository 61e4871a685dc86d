"""The public data sets, simulated dialogues, and their metrics."""
