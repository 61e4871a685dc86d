"""The cloud thinned to voxels, which are the network's points."""

import numpy as np
from scipy.spatial import KDTree

from atres_ros.scene.cloud import Cloud
from atres_ros.scene.geometry import level, local_planes, square_up, voxel_ids
from atres_ros.scene.graph import unique_pairs

MAX_VOXELS = 150_000


class Surface:
    """Every array has a row for each voxel."""

    def __init__(self, cloud: Cloud, up: np.ndarray, voxel_m: float) -> None:
        self._valid = cloud.valid
        points = cloud.points[self._valid]
        while len((cells := voxel_ids(points, voxel_m))[0]) > MAX_VOXELS:
            voxel_m *= 1.15
        self.voxel_of = cells[1]
        self.points = self._mean(points)
        self.colors = self._mean(cloud.display_colors[self._valid]) / 255
        distances, neighbours = KDTree(self.points).query(self.points, range(1, min(16, len(self.points)) + 1))
        self.step_m = max(voxel_m, float(np.median(distances[:, :5].max(1))) / 1.15)  # between neighbours
        self.normals, self.roughness = local_planes(self.points, neighbours)  # unsigned
        rows, slots = np.nonzero(distances[:, 1:8] < 2.5 * self.step_m)
        self.edges = unique_pairs(np.column_stack([rows, neighbours[rows, slots + 1]]))[0]
        self.turn = square_up(level(up), self.normals)

    def _mean(self, values: np.ndarray) -> np.ndarray:
        sums = np.column_stack([np.bincount(self.voxel_of, column) for column in values.T])
        return sums / np.bincount(self.voxel_of)[:, None]

    def cloud_indices(self, member: np.ndarray) -> np.ndarray:
        """The cloud's points in the voxels that a boolean array marks."""
        return self._valid[member[self.voxel_of]].astype(np.int32)
