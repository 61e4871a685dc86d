"""Training the 3D-ATRES network: its data, its losses and its runs."""
