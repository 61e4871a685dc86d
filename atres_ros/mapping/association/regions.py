"""Regions of the surface and their borders, as sums that add up when regions join."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from atres_ros.scene.graph import contracted

BOX_MARGIN_M = 0.04  # a voxel on each side, so that no side of a box is zero


@dataclass(frozen=True, eq=False)
class Masks:
    view_of: np.ndarray  # (masks,) the view that each is from
    quality: np.ndarray  # (masks,) the segmenter's score, from 0 to 1
    voxels: np.ndarray  # (masks,) how many each holds
    photographed: bool  # whether the pictures are a camera's, and not rendered


@dataclass(frozen=True, eq=False)
class Regions:
    """Lengths are at a room's scale, with z the height above the floor. Regions may overlap."""

    totals: dict[str, np.ndarray]  # sums over each one's voxels
    low: np.ndarray  # (R, 3) metres
    high: np.ndarray
    held: sparse.csr_array  # (R, masks): its voxels in each mask
    seen: np.ndarray  # (R, views): its voxels that each view sees
    masks: Masks
    spacing_m: float
    zoom: float  # the factor that brought it to a room's scale

    def __len__(self) -> int:
        return len(self.low)

    def mean(self, name: str) -> np.ndarray:
        return (self.totals[name].T / self.totals["voxels"]).T

    @cached_property
    def area(self) -> np.ndarray:
        return self.totals["voxels"] * self.spacing_m**2

    @property
    def size(self) -> np.ndarray:
        """(R, 3) metres: each one's box, with its margin."""
        return self.high - self.low + BOX_MARGIN_M

    def joined(self, members: sparse.csr_array, totals: Iterable[str] | None = None) -> "Regions":
        """A region for each row of a matrix of ones and zeros, with all the totals or some. No row is empty."""
        starts, held = members.indptr[:-1], members @ self.held
        held.sort_indices()  # `over_masks` shares them, so they must never be sorted later
        return replace(
            self,
            totals={name: members @ self.totals[name] for name in totals or self.totals},
            low=np.minimum.reduceat(self.low[members.indices], starts),
            high=np.maximum.reduceat(self.high[members.indices], starts),
            held=held,
            seen=members @ self.seen,
        )

    def by_view(self, matrix: sparse.csr_array, combine: np.ufunc = np.maximum) -> np.ndarray:
        """(rows, views): the greatest of each view's entries in a (rows, masks) matrix, or another reduction."""
        result = np.zeros((matrix.shape[0], self.seen.shape[1]), np.float32)
        starts = np.repeat(np.arange(0, result.size, result.shape[1]), np.diff(matrix.indptr))
        combine.at(
            result.ravel(), starts + self.masks.view_of[matrix.indices], matrix.data.astype(np.float32, copy=False)
        )
        return result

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
        """(R, views): the share of the region that each view sees."""
        return self.seen / self.totals["voxels"][:, None]


BORDER = ("touching", "near", "crease", "convex", "contrast", "cut", "rise", "rough")


@dataclass(frozen=True, eq=False)
class Borders:
    pairs: np.ndarray  # (E, 2) of regions
    totals: np.ndarray  # (E, BORDER): sums over the pairs of voxels across each

    def between(self, groups: np.ndarray) -> "Borders":
        return Borders(*contracted(groups[self.pairs], self.totals))
