"""Regions of the surface and their borders, as sums that add up when regions join."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from atres_ros.perception.sightings import Sightings
from atres_ros.perception.structure import Structure, structure
from atres_ros.perception.superpoints import contracted, summing
from atres_ros.perception.surface import Surface
from atres_ros.scene.geometry import voxel_ids

NEAR_M = 0.15  # regions this close are neighbours, though they do not touch


@dataclass(frozen=True, eq=False)
class Masks:
    view_of: np.ndarray
    quality: np.ndarray
    voxels: np.ndarray  # how many each holds


@dataclass(frozen=True, eq=False)
class Regions:
    """Lengths are at a room's scale, with z the height above the floor. Regions may overlap."""

    totals: dict[str, np.ndarray]  # sums over each one's voxels
    low: np.ndarray  # (R, 3)
    high: np.ndarray
    held: sparse.csr_array  # (R, masks): its voxels in each mask
    seen: np.ndarray  # (R, views): its voxels that each view sees
    masks: Masks
    step_m: float

    def __len__(self) -> int:
        return len(self.low)

    def mean(self, name: str) -> np.ndarray:
        return (self.totals[name].T / self.totals["voxels"]).T

    @property
    def area(self) -> np.ndarray:
        return self.totals["voxels"] * self.step_m**2

    def joined(self, members: sparse.csr_array) -> "Regions":
        """A region for each row of a matrix of ones and zeros. No row is empty."""
        starts, held = members.indptr[:-1], members @ self.held
        held.sort_indices()  # `over_masks` shares them, so they must never be sorted later
        return replace(
            self,
            totals={name: members @ total for name, total in self.totals.items()},
            low=np.minimum.reduceat(self.low[members.indices], starts),
            high=np.maximum.reduceat(self.high[members.indices], starts),
            held=held,
            seen=members @ self.seen,
        )

    def by_view(self, matrix: sparse.csr_array) -> np.ndarray:
        """(rows, views): the greatest of each view's entries in a (rows, masks) matrix."""
        entries, best = matrix.tocoo(), np.zeros((matrix.shape[0], self.seen.shape[1]), np.float32)
        np.maximum.at(best.ravel(), entries.row * best.shape[1] + self.masks.view_of[entries.col], entries.data)
        return best

    def over_masks(self, values: np.ndarray) -> sparse.csr_array:
        """`held`, with other values."""
        return sparse.csr_array((values.astype(np.float32), self.held.indices, self.held.indptr), self.held.shape)

    @cached_property
    def _seen_by_mask(self) -> np.ndarray:
        rows = np.repeat(np.arange(len(self)), np.diff(self.held.indptr))
        return self.seen[rows, self.masks.view_of[self.held.indices]]

    @cached_property
    def share(self) -> sparse.csr_array:
        """(R, masks): how much of what a mask's view sees of the region is in the mask."""
        return self.over_masks(self.held.data / self._seen_by_mask)

    @cached_property
    def iou(self) -> sparse.csr_array:
        """(R, masks): with each mask, over what its view sees."""
        common = self.held.data
        return self.over_masks(common / (self._seen_by_mask + self.masks.voxels[self.held.indices] - common))

    @cached_property
    def outline(self) -> np.ndarray:
        """(R, views): how well one good mask outlines the region."""
        return self.by_view(self.over_masks(self.iou.data * np.sqrt(self.masks.quality[self.held.indices])))

    @cached_property
    def visible(self) -> np.ndarray:
        return self.seen / self.totals["voxels"][:, None]


BORDER = ("touching", "near", "crease", "convex", "contrast", "parted", "rise", "rough")


@dataclass(frozen=True, eq=False)
class Borders:
    pairs: np.ndarray  # (E, 2) of regions
    totals: np.ndarray  # (E, BORDER): sums over the pairs of voxels across each

    def between(self, groups: np.ndarray) -> "Borders":
        return Borders(*contracted(groups[self.pairs], self.totals))


def regions_of(labels: np.ndarray, surface: Surface, sightings: Sightings) -> tuple[Regions, Borders, Structure]:
    points = (surface.points - surface.points[0]) @ surface.turn.T * surface.zoom
    normals, members, step_m = sightings.normals @ surface.turn.T, summing(labels), surface.step_m * surface.zoom
    count = np.bincount(labels)[:, None]
    axes = np.linalg.eigh((members @ (normals[:, :, None] * normals[:, None]).reshape(-1, 9)).reshape(-1, 3, 3))
    facing = axes[1][:, :, 2] * axes[0][:, 2:] / count
    facing *= np.where(((members @ (normals * sightings.is_oriented[:, None])) * facing).sum(1) < 0, -1, 1)[:, None]
    found = structure(members @ points / count, facing, count[:, 0] * step_m**2)
    points[:, 2] -= found.floor_m
    totals = {"voxels": np.ones(len(points)), "point": points, "color": np.sqrt(surface.colors)}
    totals |= {"normal": facing[labels], "axes": normals**2, "rough": surface.roughness}
    totals |= {name: 1.0 * found.marks(name, len(count))[labels] for name in ("floor", "wall", "ceiling")}
    masks = Masks(sightings.view_of, sightings.quality, sightings.mask_voxels)
    voxels = Regions(totals, points, points, sightings.held, sightings.visible, masks, step_m)
    return voxels.joined(members), _borders(labels, points, facing, surface, sightings), found


def _borders(
    labels: np.ndarray, points: np.ndarray, facing: np.ndarray, surface: Surface, sightings: Sightings
) -> Borders:
    across = labels[surface.edges[:, 0]] != labels[surface.edges[:, 1]]
    a, b = surface.edges[across].T
    centers = summing(labels) @ points / np.bincount(labels)[:, None]
    apart, bend = centers[labels[a]] - centers[labels[b]], facing[labels[a]] - facing[labels[b]]
    oriented = sightings.is_oriented[a] & sightings.is_oriented[b]
    step = points[a] - points[b]
    columns = {
        "touching": np.ones(len(a)),
        "near": np.zeros(len(a)),
        "crease": 1 - np.abs((surface.normals[a] * surface.normals[b]).sum(1)),
        "convex": oriented * (apart * bend).sum(1) / (np.linalg.norm(apart, axis=1) + 1e-6),
        "contrast": np.linalg.norm(np.sqrt(surface.colors[a]) - np.sqrt(surface.colors[b]), axis=1),
        "parted": sightings.parted[across],
        "rise": np.abs(step[:, 2]) / (np.linalg.norm(step, axis=1) + 1e-6),
        "rough": (surface.roughness[a] + surface.roughness[b]) / 2,
    }
    coarse = voxel_ids(points, NEAR_M / 2)[0]
    near = coarse[KDTree(points[coarse]).query_pairs(NEAR_M, output_type="ndarray")]
    totals = [np.column_stack([columns[name] for name in BORDER]), np.tile(np.array(BORDER) == "near", (len(near), 1))]
    return Borders(np.vstack([surface.edges[across], near]), np.vstack(totals)).between(labels)
