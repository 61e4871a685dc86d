"""A scan as an occupancy grid: where the floor is, where the robot can drive, and what blocks a line of sight.

Everything is in the level frame of `Space`.
"""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from atres_ros.floorplan.space import Space

CELL_M = 0.1
HEIGHT_M = 2.0  # of the grid, from the floor
WALL_M = 0.45  # of a column of cells that holds points, for it to be a wall or the side of tall furniture
BORDER_M = 1.5  # of unknown cells round the cloud
RADIUS_M = 50.0  # from the robot; it bounds the grid's memory
CAMERA_TO_BASE_M = 0.6  # a camera may be held this far from floor that its carrier stands on


class Occupancy:
    """Arrays of cells have the shape (x, y)."""

    def __init__(self, space: "Space", step_m: float) -> None:
        """What is lower than `step_m` is floor."""
        scene = space.scene
        poses = [keyframe.frame.pose for keyframe in scene.keyframes if keyframe.kind == "photo"]
        # (N, 2): where the camera has been, in order.
        self.track = (np.reshape([pose[:3, 3] for pose in poses], (-1, 3)) @ scene.turn.T)[:, :2]
        middle = self.track[-1] if poses else np.median(space.points[:, :2], 0)
        points = space.points[(np.abs(space.points[:, :2] - middle) < RADIUS_M).all(1)]
        extent = np.r_[points[:, :2], middle[None]]
        self.origin = np.r_[extent.min(0) - BORDER_M, space.floor_m]
        self.shape = tuple(((np.ptp(extent, axis=0) + 2 * BORDER_M) / CELL_M).astype(int) + 1)
        heights = points[:, 2] - space.floor_m
        self.has_floor = np.zeros(self.shape, bool)
        self.has_floor[self.cells(points[np.abs(heights) < step_m])] = True
        is_raised = (heights >= step_m) & (heights < HEIGHT_M)
        self._voxels = np.zeros((*self.shape, round(HEIGHT_M / CELL_M) + 1), bool)  # the top layer stays empty
        self._voxels[(*self.cells(points[is_raised]), (heights[is_raised] / CELL_M).astype(int))] = True
        self._drivable: dict[tuple[float, float], np.ndarray] = {}

    def cells(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The indices of the cells under (..., 2) or (..., 3) points; the nearest cell for one outside the grid."""
        index = np.clip(((points[..., :2] - self.origin[:2]) / CELL_M).astype(int), 0, np.subtract(self.shape, 1))
        return index[..., 0], index[..., 1]

    def centers(self, marked: np.ndarray) -> np.ndarray:
        """(N, 2): the middles of the marked cells."""
        return np.asarray(self.origin[:2] + (np.argwhere(marked) + 0.5) * CELL_M)

    def is_blocked(self, height_m: float) -> np.ndarray:
        """The cells that hold a point between the floor and this height."""
        return np.asarray(self._voxels[..., : max(round(height_m / CELL_M), 1)].any(-1))

    @cached_property
    def is_wall(self) -> np.ndarray:
        """The cells of tall upright surfaces, even where furniture hides their foot, with small gaps closed."""
        from scipy import ndimage

        return np.asarray(ndimage.binary_dilation(self._voxels.sum(-1) * CELL_M >= WALL_M))

    def is_filled(self, points: np.ndarray, above_m: float) -> np.ndarray:
        """(N,): whether the cloud has a point at each of (N, 3) points, or up to this far above it."""
        layers = self._layers(points[:, 2:] + np.arange(0, above_m, CELL_M))
        x, y = self.cells(points)
        return np.asarray(self._voxels[x[:, None], y[:, None], layers].any(1))

    @cached_property
    def is_floor(self) -> np.ndarray:
        """Where floor was seen. The gaps between far readings are closed."""
        from scipy import ndimage  # late: slow to import, and object lists never need it

        return np.asarray(self.has_floor | ndimage.binary_closing(self.has_floor, np.ones((3, 3))))

    def drivable(self, radius_m: float, height_m: float) -> np.ndarray:
        """The cells that a robot can drive to from the camera's track. With no track, all that it fits in."""
        if (radius_m, height_m) not in self._drivable:
            from scipy import ndimage

            # A camera does not see the floor right under it.
            is_known = self.is_floor | (self.distance_to_track < CAMERA_TO_BASE_M)
            fits = is_known & (ndimage.distance_transform_edt(~self.is_blocked(height_m)) * CELL_M > radius_m + 1e-6)
            parts, _ = ndimage.label(fits, np.ones((3, 3)))
            driven = np.unique(parts[fits & (self.distance_to_track < CAMERA_TO_BASE_M)])
            self._drivable[radius_m, height_m] = np.isin(parts, driven) if len(driven) else fits
        return self._drivable[radius_m, height_m]

    @cached_property
    def distance_to_track(self) -> np.ndarray:
        """In metres, from each cell to the nearest place of the camera; infinite with no track."""
        from scipy import ndimage

        if not len(self.track):
            return np.full(self.shape, np.inf)
        is_off = np.ones(self.shape, bool)
        is_off[self.cells(self.track)] = False
        return np.asarray(ndimage.distance_transform_edt(is_off) * CELL_M)

    def is_clear(self, eyes: np.ndarray, aims: np.ndarray) -> np.ndarray:
        """(E, A): whether no point of the cloud lies between (E, 3) eyes and (A, 3) aims. Unknown space is clear."""
        offsets = aims - eyes[:, None]
        length = np.linalg.norm(offsets, axis=-1, keepdims=True)
        offsets *= np.maximum(1 - CELL_M / np.maximum(length, 1e-6), 0)  # the aim's own voxel does not hide it
        shares = np.linspace(0, 1, int(1.5 * length.max() / CELL_M) + 2)[:, None]
        samples = eyes[:, None, None] + shares * offsets[:, :, None]
        return ~self._voxels[(*self.cells(samples), self._layers(samples[..., 2]))].any(-1)

    def _layers(self, heights: np.ndarray) -> np.ndarray:
        return np.clip(((heights - self.origin[2]) / CELL_M).astype(int), 0, self._voxels.shape[-1] - 1)
