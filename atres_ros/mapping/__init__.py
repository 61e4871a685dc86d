"""The incremental mapper: keyframes, the voxel map, its objects, and the search."""
