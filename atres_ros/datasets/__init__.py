"""The public data sets, and generated rooms."""
