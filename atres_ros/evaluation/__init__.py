"""The public data sets and their metrics."""
