"""The map's points, filed by the tile that they lie in, so that a look touches only those around it."""

import numpy as np

from atres_ros.scene.cloud import Cloud
from atres_ros.scene.geometry import voxel_ids

TILE_M = 0.5
THINNED_M = 0.03
NONE = np.zeros(0, np.int32)
Tile = tuple[int, ...]


class PointMap:
    """A point keeps its slot, which is its index in `cloud()`, until it is removed. An empty slot holds NaN."""

    def __init__(self) -> None:
        self.xyz, self.rgb = np.zeros((0, 3)), np.zeros((0, 3), np.uint8)
        self.fresh = np.zeros(0, bool)  # added since objects were last sought there
        self.colored = False
        self._used, self._free = 0, NONE
        self._tiles: dict[Tile, np.ndarray] = {}  # the one that was visited longest ago comes first
        self._thinned: set[Tile] = set()

    def __len__(self) -> int:
        return self._used - len(self._free)

    def cloud(self) -> Cloud:
        """A copy, which later changes leave alone."""
        return Cloud(self.xyz[: self._used].copy(), self.rgb[: self._used].copy() if self.colored else None)

    def select(self, slots: np.ndarray) -> Cloud:
        return Cloud(self.xyz[slots], self.rgb[slots] if self.colored else None)

    def flags(self, slots: np.ndarray) -> np.ndarray:
        """A flag for every slot, set for these."""
        flags = np.zeros(self._used, bool)
        flags[slots] = True
        return flags

    def within(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """The slots of every tile that touches a box."""
        return np.concatenate([NONE, *(self._tiles[tile] for tile in self._touching(low, high))])

    def visit(self, low: np.ndarray, high: np.ndarray) -> None:
        for tile in self._touching(low, high):
            self._tiles[tile] = self._tiles.pop(tile)

    def add(self, cloud: Cloud) -> np.ndarray:
        """Returns the points' slots. Every point must have a reading."""
        count = len(cloud.points)
        reused, self._free = self._free[:count], self._free[count:]
        slots = np.r_[reused, self._used + np.arange(count - len(reused))].astype(np.int32)
        self._used += count - len(reused)
        if self._used > len(self.xyz):
            self.xyz, self.rgb, self.fresh = (
                np.resize(array, (self._used * 3 // 2, *array.shape[1:])) for array in (self.xyz, self.rgb, self.fresh)
            )
        self.xyz[slots], self.rgb[slots], self.fresh[slots] = cloud.points, cloud.display_colors, True
        self.colored |= cloud.colors is not None
        for tile, members in self._by_tile(slots):
            self._tiles[tile] = np.r_[self._tiles.get(tile, NONE), members]
            self._thinned.discard(tile)
        return slots

    def remove(self, slots: np.ndarray) -> None:
        """The slots must be distinct."""
        removed = self.flags(slots)
        for tile, _ in self._by_tile(slots):
            self._tiles[tile] = self._tiles[tile][~removed[self._tiles[tile]]]
            if not len(self._tiles[tile]):
                del self._tiles[tile]
                self._thinned.discard(tile)
        self.xyz[slots], self._free = np.nan, np.r_[self._free, slots].astype(np.int32)

    def surplus(self, limit: int) -> np.ndarray:
        """The slots to remove to get down to `limit`: the oldest tiles are thinned, and dropped once all are thin."""
        excess, spare = len(self) - limit, {}
        for tile, slots in self._tiles.items():
            if excess <= 0:
                break
            if tile not in self._thinned:
                self._thinned.add(tile)
                spare[tile] = np.delete(slots, voxel_ids(self.xyz[slots], THINNED_M)[0])
                excess -= len(spare[tile])
        for tile, slots in self._tiles.items():
            if excess <= 0:
                break
            excess -= len(slots) - len(spare.get(tile, NONE))
            spare[tile] = slots
        return np.concatenate([NONE, *spare.values()])

    def move(self, shift: np.ndarray) -> None:
        slots = np.concatenate([NONE, *self._tiles.values()])
        self.xyz[slots] = self.xyz[slots] @ shift[:3, :3].T + shift[:3, 3]
        self._tiles, self._thinned = dict(self._by_tile(slots)), set()

    def _touching(self, low: np.ndarray, high: np.ndarray) -> list[Tile]:
        tiles = list(self._tiles)
        corners = np.reshape(tiles, (-1, 3)) * TILE_M
        return [tiles[n] for n in np.flatnonzero(((corners <= high) & (corners + TILE_M >= low)).all(1))]

    def _by_tile(self, slots: np.ndarray) -> list[tuple[Tile, np.ndarray]]:
        if not len(slots):
            return []
        cells = np.floor(self.xyz[slots] / TILE_M).astype(np.int64)
        order = np.lexsort(cells.T)
        starts = np.r_[0, np.flatnonzero(np.diff(cells[order], axis=0).any(1)) + 1]
        tiles = map(tuple, cells[order[starts]].tolist())
        return [(tile, part.copy()) for tile, part in zip(tiles, np.split(slots[order], starts[1:]), strict=True)]
