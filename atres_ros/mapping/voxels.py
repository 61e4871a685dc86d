"""The map's surface: one point in each occupied cell of a fixed grid, and the evidence that adds up on it."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from atres_ros.mapping.range_image import Points
from atres_ros.mapping.tensors import batched_eigh, cell_keys, indices_of, nearest, one_per_cell, sums
from atres_ros.scene.cloud import UNCOLORED, Cloud
from atres_ros.scene.geometry import plane_fits

ROOM_VOXEL_M = 0.02  # lengths elsewhere are for this size, and shrink with the voxels
VOXEL_M = {"room": ROOM_VOXEL_M, "tabletop": 0.005}
VOXEL_M_BY_EXTENT = ((1.6, 0.005), (2.6, 0.01), (np.inf, ROOM_VOXEL_M))
TILE_VOXELS = 32  # the side of the tiles that voxels are filed by
NEIGHBOURS, PLANE_NEIGHBOURS = 6, 16  # kept as edges; used for a normal
NEIGHBOUR_REACH_M = 0.25  # wide enough to link the beams of a sparse lidar
THINNED_M = 0.05  # the spacing in old tiles, once the map is at its limit
FOURTH_NEIGHBOUR = 1.15  # its usual distance on a scanned surface, in voxels
EXTENT_SAMPLE, EXTENT_PERCENTILES = 20_000, [5, 95]  # stray points do not count
Tile = tuple[int, ...]
COLUMNS: dict[str, tuple[tuple[int, ...], torch.dtype]] = {
    "xyz": ((3,), torch.float32),  # the mean of the first readings in the cell; NaN in an empty slot
    "rgb": ((3,), torch.uint8),
    "normal": ((3,), torch.float32),
    "facing": ((), torch.float32),  # the sum of the normal's cosines towards the sensors: its sign orients it
    "roughness": ((), torch.float32),
    "neighbours": ((NEIGHBOURS,), torch.int32),  # slots; a stale one is known by its distance
    "edge_views": ((NEIGHBOURS,), torch.float16),  # keyframes that saw both ends of each edge
    "edge_cuts": ((NEIGHBOURS,), torch.float16),  # of those, the ones with a mask's border across it
    "coverage": ((), torch.float32),  # the sum of the resolutions that keyframes saw it at
    "born": ((), torch.int32),  # the `revision` that added it
    "first_s": ((), torch.float32),  # when it was first and last seen, on the mapper's own clock
    "last_s": ((), torch.float32),
}


def voxel_size(scale: str, points: np.ndarray) -> float:
    """At `auto`, by how far most of the points spread along their longest axis."""
    if scale != "auto":
        return VOXEL_M[scale]
    extent_m = np.ptp(
        np.percentile(points[:: len(points) // EXTENT_SAMPLE + 1], EXTENT_PERCENTILES, axis=0), axis=0
    ).max()
    return next(voxel_m for widest_m, voxel_m in VOXEL_M_BY_EXTENT if extent_m < widest_m)


class VoxelMap:
    """Each column has a row for each slot. A voxel keeps its slot until it is removed; the slot may then be reused.

    Positions are in the grid's frame, which is near the data so that float32 is enough.
    """

    xyz: Tensor
    rgb: Tensor
    normal: Tensor
    facing: Tensor
    roughness: Tensor
    neighbours: Tensor
    edge_views: Tensor
    edge_cuts: Tensor
    coverage: Tensor
    born: Tensor
    first_s: Tensor
    last_s: Tensor

    def __init__(self, voxel_m: float, device: str) -> None:
        self.voxel_m = self.spacing_m = voxel_m  # the spacing is wider in a sparse cloud
        self.colored, self.revision, self.slots_used = False, 0, 0
        for name, (shape, dtype) in COLUMNS.items():
            setattr(self, name, torch.zeros((0, *shape), dtype=dtype, device=device))
        self._none = self._free = torch.zeros(0, dtype=torch.long, device=device)
        self._tiles: dict[Tile, Tensor] = {}  # the one that was added to longest ago comes first
        self._thinned: set[Tile] = set()

    def __len__(self) -> int:
        return self.slots_used - len(self._free)

    @property
    def zoom(self) -> float:
        """The factor that makes a close-up as large as a room, which is what the fitted tables know."""
        return ROOM_VOXEL_M / self.voxel_m

    def points(self, slots: Tensor) -> Points:
        return Points(self.xyz[slots], self.rgb[slots] if self.colored else None)

    def cloud(self, pose: np.ndarray) -> Cloud:
        """A copy with a point for each slot, placed by the grid's pose."""
        xyz = self.xyz[: self.slots_used].cpu().numpy() @ pose[:3, :3].T + pose[:3, 3]
        return Cloud(xyz, self.rgb[: self.slots_used].cpu().numpy().copy() if self.colored else None)

    def flags(self, slots: Tensor) -> Tensor:
        """A flag for every slot, set for these."""
        return self._none.new_zeros(self.slots_used, dtype=torch.bool).index_fill_(0, slots.long(), True)

    def unchanged(self, slots: Tensor, revision: int) -> Tensor:
        """Which slots still hold the voxel that they held at a revision."""
        return self.born[slots] <= revision

    def within(self, low: np.ndarray, high: np.ndarray) -> Tensor:
        """The slots of every tile that touches a box."""
        tiles, side_m = list(self._tiles), TILE_VOXELS * self.voxel_m
        corners = np.reshape(tiles, (-1, 3)) * side_m
        touching = np.flatnonzero(((corners <= high) & (corners + side_m >= low)).all(1))
        return torch.cat([self._none, *(self._tiles[tiles[n]] for n in touching)])

    def around(self, slots: Tensor) -> Tensor:
        """The slots of these ones' tiles, and of the tiles next to those."""
        side_m = TILE_VOXELS * self.voxel_m
        own = (self.xyz[slots[one_per_cell(self.xyz[slots], side_m)]] / side_m).floor().long().cpu().numpy()
        tiles = np.unique((own[:, None] + np.indices((3, 3, 3)).reshape(3, -1).T - 1).reshape(-1, 3), axis=0)
        return torch.cat([self._none, *(self._tiles.get(tuple(tile), self._none) for tile in tiles.tolist())])

    def slots(self) -> Tensor:
        return indices_of(self.xyz[: self.slots_used, 0].isfinite())

    def sample(self, count: int) -> Tensor:
        """About this many slots, from all over the map."""
        slots = torch.arange(0, self.slots_used, self.slots_used // count + 1, device=self.xyz.device)
        return slots[self.xyz[slots, 0].isfinite()]

    def add(
        self, points: Points, nearby: Tensor, time_s: float, margin_m: Callable[[Tensor], Tensor] | None = None
    ) -> Tensor:
        """Fill the empty cells that the points fall in, and return the new slots. `nearby` are the slots around them.

        A point within its `margin_m` of a voxel is that same surface, read with noise, and is left out.
        """
        keys, cell = cell_keys(points.xyz, self.voxel_m).unique(return_inverse=True)
        rgb = points.xyz.new_tensor(UNCOLORED).expand(len(cell), 3) if points.rgb is None else points.rgb.float()
        totals = sums(cell, torch.column_stack([points.xyz, rgb, torch.ones_like(rgb[:, 0])]), len(keys))
        known = self.xyz[nearby]
        empty = ~torch.isin(keys, cell_keys(known, self.voxel_m))
        xyz, rgb = (totals[empty, :6] / totals[empty, 6:]).split(3, 1)
        if margin_m and len(xyz):
            margins = margin_m(xyz)
            new = nearest(xyz, known, 1, float(margins.max()))[0][:, 0] > margins
            xyz, rgb = xyz[new], rgb[new]
        if not len(xyz):
            return self._none
        is_first, slots = not len(self), self._allocate(len(xyz))
        self.revision, self.colored = self.revision + 1, self.colored or points.rgb is not None
        self.xyz[slots], self.rgb[slots], self.born[slots] = xyz, rgb.round().to(torch.uint8), self.revision
        self.first_s[slots] = self.last_s[slots] = time_s
        spacing_m = self._link(slots, torch.cat([nearby, slots]))
        self.spacing_m = max(self.voxel_m, spacing_m) if is_first and not margin_m else self.spacing_m
        for tile, members in self._by_tile(slots):
            self._tiles[tile] = torch.cat([self._tiles.pop(tile, self._none), members])
            self._thinned.discard(tile)
        return slots

    def face(self, slots: Tensor, position: np.ndarray) -> None:
        """Note that a sensor at this position saw these voxels."""
        towards = normalize(self.xyz.new_tensor(position) - self.xyz[slots], dim=1)
        self.facing[slots] += (towards * self.normal[slots]).sum(1)

    def remove(self, slots: Tensor) -> None:
        """The slots must be distinct."""
        removed = self.flags(slots)
        for tile, _ in self._by_tile(slots):
            self._tiles[tile] = self._tiles[tile][~removed[self._tiles[tile]]]
            if not len(self._tiles[tile]):
                del self._tiles[tile]
                self._thinned.discard(tile)
        self.xyz[slots], self.born[slots] = torch.nan, torch.iinfo(torch.int32).max
        self._free = torch.cat([self._free, slots])

    def surplus(self, limit: int) -> Tensor:
        """The slots to remove to keep to a limit: the oldest tiles are thinned first, and then dropped."""
        excess, spare = len(self) - limit, {}
        for tile, slots in self._tiles.items():
            if excess > 0 and tile not in self._thinned:
                self._thinned.add(tile)
                kept = one_per_cell(self.xyz[slots], THINNED_M / self.zoom)
                spare[tile] = slots[torch.ones_like(slots, dtype=torch.bool).index_fill_(0, kept, False)]
                excess -= len(spare[tile])
        for tile, slots in self._tiles.items():
            if excess > 0:
                excess -= len(slots) - len(spare.get(tile, self._none))
                spare[tile] = slots
        return torch.cat([self._none, *spare.values()])

    def _allocate(self, count: int) -> Tensor:
        reused, self._free = self._free[:count], self._free[count:]
        start, self.slots_used = self.slots_used, self.slots_used + count - len(reused)
        slots = torch.cat([reused, torch.arange(start, self.slots_used, device=reused.device)])
        for name in COLUMNS:
            column = getattr(self, name)
            if self.slots_used > len(column):
                spare = column.new_zeros((self.slots_used * 3 // 2 - len(column), *column.shape[1:]))
                setattr(self, name, column := torch.cat([column, spare]))
            column[reused] = 0
        return slots

    def _link(self, slots: Tensor, candidates: Tensor) -> float:
        """Give new voxels their neighbours and normals. Returns the usual distance between neighbours."""
        xyz = self.xyz[slots]
        distances, found = nearest(xyz, self.xyz[candidates], PLANE_NEIGHBOURS, NEIGHBOUR_REACH_M)
        found = candidates[found].where(distances.isfinite(), slots[:, None])
        self.neighbours[slots] = found[:, 1 : NEIGHBOURS + 1].int()
        fits = plane_fits(self.xyz[found] - xyz[:, None], distances.isfinite().float(), batched_eigh)
        self.normal[slots], self.roughness[slots] = fits
        return min(float(distances[:, 4].median()), NEIGHBOUR_REACH_M) / FOURTH_NEIGHBOUR

    def _by_tile(self, slots: Tensor) -> list[tuple[Tile, Tensor]]:
        side_m = TILE_VOXELS * self.voxel_m
        keys, order = cell_keys(self.xyz[slots], side_m).sort(stable=True)
        starts = indices_of(keys.diff(prepend=keys[:1] - 1) != 0)
        tiles = (self.xyz[slots[order[starts]]] / side_m).floor().long().tolist()
        parts = slots[order].tensor_split(starts[1:].tolist())
        return [(tuple(tile), part.clone()) for tile, part in zip(tiles, parts, strict=False)]
