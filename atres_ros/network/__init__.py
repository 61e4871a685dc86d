"""The network of the 3D-ATRES paper, and what serves it."""
