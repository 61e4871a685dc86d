"""Walls in tiles, so that those between the camera and a marked object can be left out."""

from collections.abc import Sequence

import numpy as np

from atres_ros.scene.geometry import UprightBox
from atres_ros.web.picking import entry_distances

CELL_M = 0.1  # of the grid in which walls are found
WALL_HEIGHT_M = 1.0  # a column of cells that is filled for this much is a wall, or a cupboard
SKIRTING_M = 0.15  # over the floor: this much of a wall stays, to show where it is
TILE_M = 0.5
CORE = 0.8  # the share of a box's sides that must be in view; a wall that only touches the box stays
TESTED_POINTS = 20_000
NO_TILE = -1


class Cutaway:
    def __init__(self, points: np.ndarray) -> None:
        """`points` are (N, 3), with z up. `tiles` gives each its wall tile, or `NO_TILE`."""
        self.tiles = np.full(len(points), NO_TILE)
        if len(points):
            cells = np.floor(points / CELL_M).astype(np.int64)
            columns = _numbered(cells[:, :2])
            filled = np.bincount(columns[np.unique(_numbered(cells), return_index=True)[1]])
            is_wall = filled[columns] * CELL_M >= WALL_HEIGHT_M
            is_wall &= points[:, 2] > np.percentile(points[:, 2], 1) + SKIRTING_M
            self.tiles[is_wall] = _numbered(np.floor(points[is_wall, :2] / TILE_M).astype(np.int64))
        walls = np.flatnonzero(self.tiles != NO_TILE)
        tested = walls[:: len(walls) // TESTED_POINTS + 1]
        self._points, self._tiles = points[tested], self.tiles[tested]

    def hiding(self, boxes: Sequence[UprightBox], eye: np.ndarray) -> set[int]:
        """The tiles with points that stand before one of the boxes, as seen from `eye`."""
        is_before = np.zeros(len(self._points), bool)
        for box in boxes:
            entries = entry_distances(UprightBox(box.pose, CORE * box.size), eye, self._points - eye)
            is_before |= np.isfinite(entries) & (entries > 1)  # each point is at 1 along its own ray
        return set(self._tiles[is_before].tolist())


def _numbered(cells: np.ndarray) -> np.ndarray:
    """A number from 0 for each distinct row of integers."""
    keys = np.zeros(len(cells), np.int64)
    for column in cells.T:
        values, numbers = np.unique(column, return_inverse=True)
        keys = keys * len(values) + numbers
    return np.unique(keys, return_inverse=True)[1]
