"""Simulated dialogues, and the metrics of the public benchmarks."""
