"""The cloud thinned to voxels, which are the network's points."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from atres_ros.scene.cloud import Cloud
from atres_ros.scene.geometry import level, local_planes, square_up, voxel_ids
from atres_ros.scene.graph import unique_pairs

MAX_VOXELS = 150_000
COARSER = 1.15  # the factor on the voxel size, while there are too many
NEIGHBOURS = 16  # give a normal; the nearer half may be joined by an edge
GRID_SLACK = 1.15  # the distance to the fourth neighbour on a surface, in steps of its grid
EDGE_STEPS = 2.5  # the longest edge


class Surface:
    """Every array has a row for each voxel."""

    def __init__(self, cloud: Cloud, up: np.ndarray, voxel_m: float) -> None:
        self._valid, self._count = cloud.valid, len(cloud.points)
        points = cloud.points[self._valid]
        while len((cells := voxel_ids(points, voxel_m))[0]) > MAX_VOXELS:
            voxel_m *= COARSER
        self.samples, self.voxel_of = points[cells[0]], cells[1]  # a sample is a point of the cloud itself
        self.points = self._mean(points)
        self.colors = self._mean(cloud.display_colors[self._valid]) / 255
        distances, neighbours = KDTree(self.points).query(self.points, range(1, min(NEIGHBOURS, len(self.points)) + 1))
        step_m = max(voxel_m, float(np.median(distances[:, :5].max(1))) / GRID_SLACK)  # between neighbours
        self.normals = local_planes(self.points, neighbours)[0]  # unsigned
        rows, slots = np.nonzero(distances[:, 1 : NEIGHBOURS // 2] < EDGE_STEPS * step_m)
        self.edges = unique_pairs(np.column_stack([rows, neighbours[rows, slots + 1]]))[0]
        self.turn = square_up(level(up), self.normals)

    def _mean(self, values: np.ndarray) -> np.ndarray:
        sums = np.column_stack([np.bincount(self.voxel_of, column) for column in values.T])
        return sums / np.bincount(self.voxel_of)[:, None]

    def members(self, masks: Sequence[np.ndarray | None]) -> np.ndarray:
        """(M, 2): a mask's position, and a voxel that is mostly in it. Masks are indices into the cloud."""
        voxel_of = np.full(self._count, -1)
        voxel_of[self._valid] = self.voxel_of
        sizes, members = np.bincount(self.voxel_of), [np.empty((0, 2), int)]
        for n, mask in enumerate(masks):
            held, counts = np.unique(voxel_of[mask], return_counts=True)
            share = counts / sizes[held] * (held >= 0)
            own = held[share >= min(0.5, share.max(initial=0))]
            members.append(np.column_stack([np.full(len(own), n), own]))
        return np.concatenate(members)

    def cloud_indices(self, member: np.ndarray) -> np.ndarray:
        """The cloud's points in the voxels that a boolean array marks."""
        return self._valid[member[self.voxel_of]].astype(np.int32)
