"""From the voxels and the masks that were lifted onto them to whole objects and their parts."""
