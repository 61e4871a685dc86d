"""The cloud thinned to voxels, which are what masks are lifted to and merged on."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from atres_ros.scene.cloud import Cloud
from atres_ros.scene.geometry import voxel_ids
from atres_ros.scene.render import spacing

MAX_VOXELS = 250_000
MAX_ISLAND_M = 2.6


class Surface:
    def __init__(self, cloud: Cloud, up: np.ndarray) -> None:
        self._valid = cloud.valid
        points = cloud.points[self._valid]
        voxel_m = float(np.clip(np.ptp(np.percentile(points, [5, 95], axis=0), axis=0).max() / 200, 0.005, 0.02))
        while len((cells := voxel_ids(points, voxel_m))[0]) > MAX_VOXELS:
            voxel_m *= 1.25
        self.points, self._voxel_of = points[cells[0]], cells[1]
        self.step_m = max(voxel_m, spacing(self.points) / 2)  # the usual distance between neighbours
        self.floor = _floor(self.points @ up, self.step_m)
        distances, neighbours = KDTree(self.points).query(self.points, 12, distance_upper_bound=3 * self.step_m)
        rows, slots = np.nonzero(np.isfinite(distances))
        self._graph = sparse.csr_array((np.ones(len(rows), bool), (rows, neighbours[rows, slots])))

    def solid(self, voxels: np.ndarray) -> np.ndarray:
        """A lifted mask, as all floor or no floor, less the scraps where its edge fell on the background."""
        on_floor = self.floor[voxels]
        voxels = voxels[on_floor if on_floor.sum() > 0.7 * len(voxels) else ~on_floor]
        if not len(voxels):
            return voxels
        _, piece = connected_components(self._graph[voxels][:, voxels], directed=False)
        sizes = np.bincount(piece)
        return voxels[sizes[piece] >= 0.25 * sizes.max()]

    def islands(self, least: int) -> list[np.ndarray]:
        """The pieces that stand free once the floor is gone, if no larger than furniture is."""
        voxels = np.flatnonzero(~self.floor)
        _, piece = connected_components(self._graph[voxels][:, voxels], directed=False)
        pieces = [voxels[piece == n] for n in np.flatnonzero(np.bincount(piece) >= least)]
        return [island for island in pieces if np.ptp(self.points[island], axis=0).max() < MAX_ISLAND_M]

    def cloud_indices(self, voxels: np.ndarray) -> np.ndarray:
        member = np.zeros(len(self.points), bool)
        member[voxels] = True
        return self._valid[member[self._voxel_of]].astype(np.int32)


def _floor(heights: np.ndarray, step_m: float) -> np.ndarray:
    """The fullest thin level near the bottom, if it holds a fair share of the surface."""
    levels = np.percentile(heights, 0.5) + np.arange(10) * step_m
    counts = [(np.abs(heights - level) < 1.5 * step_m).mean() for level in levels]
    return (heights < levels[np.argmax(counts)] + 1.5 * step_m) & (max(counts) > 0.04)
