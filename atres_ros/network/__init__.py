"""The 3D-ATRES network, and what serves it. `training` trains it."""
