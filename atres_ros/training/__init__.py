"""Training for the network of the 3D-ATRES paper: its data, its losses and its runs."""
