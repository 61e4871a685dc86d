"""The cloud thinned to voxels, which are what masks are lifted to."""

import numpy as np
from scipy.spatial import KDTree

from atres_ros.perception.surfels import local_planes
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.geometry import level, voxel_ids

MAX_VOXELS = 150_000
VOXEL_M = {"room": 0.02, "tabletop": 0.005}


class Surface:
    """Every array has a row for each voxel."""

    def __init__(
        self, cloud: Cloud, up: np.ndarray, scale: str = "auto", least_extent_m: float = 0, voxel_m: float = 0
    ) -> None:
        self._valid = cloud.valid
        points = cloud.points[self._valid]
        extent_m = max(extent(points), least_extent_m)
        by_extent = float(np.interp(extent_m, [1.2, 4], [VOXEL_M["tabletop"], VOXEL_M["room"]]))
        voxel_m = voxel_m or VOXEL_M.get(scale) or by_extent
        self.zoom = VOXEL_M["room"] / voxel_m  # what makes a close-up as large as a room, which the fit knows
        while len((cells := voxel_ids(points, voxel_m))[0]) > MAX_VOXELS:
            voxel_m *= 1.15
        self.voxel_of = cells[1]
        self.points = self._mean(points)
        self.colors = self._mean(cloud.display_colors[self._valid]) / 255
        distances, neighbours = KDTree(self.points).query(self.points, range(1, min(16, len(self.points)) + 1))
        self.step_m = max(voxel_m, float(np.median(distances[:, :5].max(1))) / 1.15)  # between neighbours
        self.normals, self.roughness = local_planes(self.points, neighbours)  # unsigned until views orient them
        rows, slots = np.nonzero(distances[:, 1:8] < 2.5 * self.step_m)
        self.edges = unique_pairs(np.column_stack([rows, neighbours[rows, slots + 1]]))[0]
        self.turn = _squared(level(up), self.normals)

    def _mean(self, values: np.ndarray) -> np.ndarray:
        sums = np.column_stack([np.bincount(self.voxel_of, column) for column in values.T])
        return sums / np.bincount(self.voxel_of)[:, None]

    def cloud_indices(self, member: np.ndarray) -> np.ndarray:
        """The cloud's points in the voxels that a boolean array marks."""
        return self._valid[member[self.voxel_of]].astype(np.int32)


def extent(points: np.ndarray) -> float:
    """How far most of them spread, along the longest axis."""
    return float(np.ptp(np.percentile(points, [5, 95], axis=0), axis=0).max())


def unique_pairs(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each unordered pair once, and where each given one went."""
    keys, inverse = np.unique(pairs.min(1).astype(np.int64) << 32 | pairs.max(1), return_inverse=True)
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF]), inverse


def _squared(turn: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """A levelling rotation, turned about the vertical so that most upright faces look along x or y."""
    x, y = (normals @ turn[:2].T).T
    yaw = np.angle(((x + 1j * y) ** 4).sum()) / 4
    return np.array([[np.cos(yaw), np.sin(yaw), 0], [-np.sin(yaw), np.cos(yaw), 0], [0, 0, 1]]) @ turn
