"""Which parts of a scan's floor and furniture tops no keyframe has shown. Everything is in the level frame of `Space`.

A spot is seen if a camera had a clear view of a small object's place there. A scan without photographs, such as a fused
cloud, has seen the spots that it has points at.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from atres_ros.floorplan.occupancy import CELL_M
from atres_ros.floorplan.space import Space, tree
from atres_ros.scene.keyframes import StoredKeyframe

if TYPE_CHECKING:
    from scipy.spatial import KDTree

PROBE_M = 0.12  # over a surface: the top of a small object
PROBE = np.array([0, 0, PROBE_M])
MAX_RANGE_M = 4.0  # farther off, a mug is a few pixels wide
DEPTH_ERROR = 0.03  # as a share of the range, beyond half a cell
POINT_WITHIN_M = 0.2  # of a probe, for a cloud to show the spot under it
FILLED_M = 0.5  # a cell with a point below this height is taken up by furniture or a wall
FRONTIER_M = 1.5  # how far unseen floor is followed from floor that was seen or driven on
TABLE_M = 0.9  # where this height is unseen too, the floor may hold unknown furniture
MIN_TOP_M, TOP_HEIGHTS_M = (
    0.3,
    (0.2, 1.6),
)  # a top that can hold things: its least width, and its heights over the floor
LAYER_M = 0.06  # the thickness of a top's points
FLAT_SHARE = 0.25  # of a footprint, that the fullest layer must cover to be a top
AS_FULL = 0.8  # of layers that are this nearly the fullest, the highest is the top
TILE_M = 1.6  # a larger patch is divided, so that one view takes in each part


@dataclass(frozen=True, eq=False)
class Patch:
    """Connected unseen cells of the floor or of one top."""

    points: np.ndarray  # (N, 3): the middle of each cell, on the surface
    area_m2: float
    row: int | None = None  # of the object whose top it is
    is_unknown: bool = False  # of floor: what is over it is unseen too

    @property
    def center(self) -> np.ndarray:
        """(3,): the point nearest to its centroid."""
        return np.asarray(self.points[np.linalg.norm(self.points - self.points.mean(0), axis=1).argmin()])


class Coverage:
    """Of one scanned scene. Each part is worked out when it is first read."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._photos = [keyframe for keyframe in space.scene.keyframes if keyframe.kind == "photo"]

    def is_seen(self, probes: np.ndarray) -> np.ndarray:
        """(N,), for (N, 3) points."""
        if not self._photos:
            return np.asarray(np.isfinite(self._cloud.query(probes, distance_upper_bound=POINT_WITHIN_M)[0]))
        points, seen = (probes @ self._space.scene.turn).astype(np.float32), np.zeros(len(probes), bool)
        for keyframe in self._photos:
            waiting = np.flatnonzero(~seen)
            seen[waiting[_shown(keyframe, points[waiting])]] = True
        return seen

    @cached_property
    def floor(self) -> list[Patch]:
        """Shadows of furniture, and the floor beyond the edges of what was seen."""
        from scipy import ndimage  # late: slow to import, and object lists never need it

        grid, height = self._space.occupancy, self._space.floor_m
        is_open, steps = ~(grid.is_blocked(FILLED_M) | grid.is_wall), round(FRONTIER_M / CELL_M)
        is_known = (grid.is_floor | (grid.distance_to_track == 0)) & is_open
        is_near = ndimage.binary_dilation(is_known, iterations=steps, mask=is_open)
        # A sliver along a wall hides little, and a thread through a gap in a wall's points leads nowhere.
        unseen = ndimage.binary_opening(self._is_unseen(is_near, height + PROBE_M), np.ones((3, 3)))
        unseen = ndimage.binary_propagation(
            ndimage.binary_dilation(is_known, iterations=2, mask=is_open) & unseen, mask=unseen
        )
        unknown = ndimage.binary_opening(self._is_unseen(unseen, height + TABLE_M), np.ones((3, 3)))
        return [
            Patch(np.c_[part, np.full(len(part), height)], len(part) * CELL_M**2, is_unknown=marked is unknown)
            for marked in (unknown, unseen & ~unknown)
            for part in _tiles(marked, grid.centers(marked))
        ]

    def _is_unseen(self, marked: np.ndarray, height_m: float) -> np.ndarray:
        """Which of the occupancy grid's marked cells are unseen at a height."""
        flat, unseen = self._space.occupancy.centers(marked), np.zeros_like(marked)
        unseen[marked] = ~self.is_seen(np.c_[flat, np.full(len(flat), height_m)])
        return unseen

    @cached_property
    def tops(self) -> list[Patch]:
        """Of tables, shelves, seats and the like."""
        from scipy import ndimage

        space, grids = self._space, {}
        for row, item in enumerate(space.scene.objects):
            if item.is_whole and space.is_solid[row] and (height := self._top_of(row)) is not None:
                center, half, axes = (part[row] for part in space.boxes)
                x, y = (np.arange(CELL_M / 2 - reach, reach, CELL_M) for reach in half[:2])
                flat = center[:2] + np.stack(np.meshgrid(x, y, indexing="ij"), -1) @ axes
                grids[row] = np.dstack([flat, np.full(flat.shape[:2], height)])
        if not grids:
            return []
        probes = np.concatenate([cells.reshape(-1, 3) for cells in grids.values()]) + PROBE
        seen = self.is_seen(probes) | space.occupancy.is_filled(probes, FILLED_M)  # such as by a backrest or a monitor
        patches, ends = [], np.cumsum([cells[..., 0].size for cells in grids.values()])
        for (row, cells), own in zip(grids.items(), np.split(seen, ends[:-1]), strict=True):
            unseen = ndimage.binary_opening(~own.reshape(cells.shape[:2]), np.ones((2, 2)))
            patches += [Patch(part, len(part) * CELL_M**2, row) for part in _tiles(unseen, cells[unseen])]
        return patches

    @cached_property
    def _cloud(self) -> "KDTree":
        return tree(self._space.points)

    def _top_of(self, row: int) -> float | None:
        """The height of an object's widest level layer, if that can hold things."""
        space = self._space
        size = 2 * space.boxes[1][row, :2]
        if size.min() < MIN_TOP_M or space.tops[row] - space.floor_m < TOP_HEIGHTS_M[0]:
            return None
        points = space.scene.level_extent(space.scene.objects[row])
        voxels = np.floor((points - points.min(0)) / (CELL_M, CELL_M, LAYER_M)).astype(int)
        filled = np.zeros(voxels.max(0) + 1, bool)
        filled[tuple(voxels.T)] = True
        counts = filled.sum((0, 1))
        height = points[:, 2].min() + (np.flatnonzero(counts >= AS_FULL * counts.max())[-1] + 0.5) * LAYER_M
        is_flat = counts.max() * CELL_M**2 > FLAT_SHARE * size.prod()
        return float(height) if is_flat and TOP_HEIGHTS_M[0] < height - space.floor_m < TOP_HEIGHTS_M[1] else None


def _shown(keyframe: StoredKeyframe, points: np.ndarray) -> np.ndarray:
    """The indices of the scene's (N, 3) points that are in view and in range, with no reading in front of them."""
    frame = keyframe.frame
    local = (points - frame.pose[:3, 3]) @ frame.pose[:3, :3]
    near = np.flatnonzero(local[:, 2] < MAX_RANGE_M)
    indices, rows, columns = frame.camera.project(local[near])
    distance = local[near[indices], 2]
    return np.asarray(near[indices[frame.depth[rows, columns] > distance * (1 - DEPTH_ERROR) - CELL_M / 2]])


def _tiles(marked: np.ndarray, points: np.ndarray) -> list[np.ndarray]:
    """The points of the marked cells of a grid, by connected part, with none longer than `TILE_M`."""
    from scipy import ndimage

    labels, count = ndimage.label(marked)
    waiting, tiles = [points[labels[marked] == n] for n in range(1, count + 1)], []
    while waiting:
        extent = np.ptp((part := waiting.pop())[:, :2], axis=0)
        if extent.max() <= TILE_M:
            tiles.append(part)
        else:
            along = part[:, extent.argmax()]
            is_first = along < (along.min() + along.max()) / 2
            waiting += [part[is_first], part[~is_first]]
    return tiles
