"""The floor, the ceiling and the walls, by geometry alone."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

LEVEL, UPRIGHT = 0.9, 0.3  # bounds on the vertical part of a normal
LAYER_M, LAYER_STEP_M = 0.04, 0.02  # a level surface lies within two voxels of its height, which is sought by the voxel
BOTTOM_PERCENTILE, TOP_QUANTILE = 0.5, 0.995  # stray points lie beyond these
FLOOR_SEARCH_M, CEILING_SEARCH_M = 0.25, 0.4  # from the bottom, and from the top
MIN_FLOOR = 0.02  # of the whole surface
FLOOR_M, LEVEL_FLOOR_M = 0.02, 0.08  # any patch under the first is floor, and a level one under the second, as a rug is
MIN_CEILING_M, MIN_CEILING_M2 = 1.9, 0.5  # its height and its area
CEILING_M = 0.12  # a level patch this near it is ceiling

WALL_SEEDS = 800  # the largest upright patches, each of which proposes a plane
FLAT, PARALLEL = 0.85, 0.8  # the least length of a flat patch's mean normal; its least cosine with the wall's
ROUGH_WALL_M, WALL_M = 0.08, 0.06  # from a seed's plane, and from the fitted one
MIN_PLANE_M2 = 0.6
WALL_GAP_M = 1.5  # between two walls in one plane
MIN_WALL_M = (1.0, 1.5)  # its length, and the height that it reaches
# A plane is a cupboard's front if the surface from 0.25 to 1.5 m behind it is over this share of its own.
BEHIND_M, MAX_BEHIND = (0.25, 1.5), 0.6
PARTITION = (2.15, 2.0)  # a plane that reaches this height, with this area, is a wall though a room lies behind it


@dataclass(frozen=True, eq=False)
class Structure:
    parts: list[tuple[str, np.ndarray]]  # a name, and which patches are in it

    def marks(self, name: str, count: int) -> np.ndarray:
        return np.any([np.zeros(count, bool), *(members for label, members in self.parts if label == name)], 0)


def floor_height(heights: np.ndarray, normals_up: np.ndarray) -> float:
    """That of the fullest level surface near the bottom, or else of the lowest thing. Lengths are at a room's scale."""
    bottom, is_level = np.percentile(heights, BOTTOM_PERCENTILE), np.abs(normals_up) > LEVEL
    floor_m, floor = _fullest(heights, 1.0 * is_level, bottom + np.arange(0, FLOOR_SEARCH_M, LAYER_STEP_M))
    return floor_m if (floor & is_level).mean() > MIN_FLOOR else float(bottom)


def structure(centers: np.ndarray, normals: np.ndarray, areas: np.ndarray) -> Structure:
    """From the (N, 3) centres and normals of patches, and their (N,) areas. They are at a room's scale.

    z is the height above the floor. A normal faces the room, and is shorter when its patch is not flat.
    """
    heights, is_level = centers[:, 2], np.abs(normals[:, 2]) > LEVEL
    order = np.argsort(heights)
    top = np.interp(TOP_QUANTILE, areas[order].cumsum() / areas.sum(), heights[order])
    parts = []
    if areas[is_level & (np.abs(heights) < LAYER_M)].sum() > MIN_FLOOR * areas.sum():
        parts.append(("floor", (heights < FLOOR_M) | (is_level & (heights < LEVEL_FLOOR_M))))
    ceiling_m, ceiling = _fullest(heights, areas * is_level, top - np.arange(0, CEILING_SEARCH_M, LAYER_STEP_M))
    if ceiling_m > MIN_CEILING_M and areas[ceiling & is_level].sum() > MIN_CEILING_M2:
        parts.append(("ceiling", is_level & (heights > ceiling_m - CEILING_M)))
    return Structure(parts + [("wall", wall) for wall in _walls(centers, normals, areas)])


def _fullest(heights: np.ndarray, areas: np.ndarray, levels: np.ndarray) -> tuple[float, np.ndarray]:
    near = np.abs(heights - levels[:, None]) < LAYER_M
    best = near[np.argmax(near @ areas)]
    return float(np.average(heights[best], weights=areas[best] + 1e-9) if best.any() else levels[0]), best


def _walls(centers: np.ndarray, normals: np.ndarray, areas: np.ndarray) -> list[np.ndarray]:
    """Upright planes, largest first, that are long and high, and no furniture's front."""
    free = (np.abs(normals[:, 2]) < UPRIGHT) & (np.linalg.norm(normals, axis=1) > FLAT)
    seeds = np.flatnonzero(free)[np.argsort(-areas[free])[:WALL_SEEDS]]
    planes = (np.abs((centers @ normals[seeds].T) - (centers[seeds] * normals[seeds]).sum(1)) < ROUGH_WALL_M).T
    planes &= np.abs(normals[seeds] @ normals.T) > PARALLEL
    walls, members = [], sparse.csr_array(planes, dtype=np.float32)
    while len(seeds) and (sizes := members @ (areas * free)).max() > MIN_PLANE_M2:
        rough = planes[sizes.argmax()] & free
        middle = np.average(centers[rough], 0, areas[rough])
        spread = (centers[rough] - middle)[:, :2] * np.sqrt(areas[rough, None])
        across, along = np.linalg.eigh(spread.T @ spread)[1].T
        across = across * np.sign(areas[rough] @ normals[rough, :2] @ across)
        depth, place = (centers - middle)[:, :2] @ across, (centers - middle)[:, :2] @ along
        wall = free & (np.abs(depth) < WALL_M) & (np.abs(normals[:, :2] @ across) > PARALLEL)
        free &= ~(rough | wall)
        patches = np.flatnonzero(wall)[np.argsort(place[wall])]
        for run in np.split(patches, np.flatnonzero(np.diff(place[patches]) > WALL_GAP_M) + 1) if wall.any() else ():
            beside = (place > place[run[0]]) & (place < place[run[-1]])
            behind = areas[beside & (depth < -BEHIND_M[0]) & (depth > -BEHIND_M[1])].sum()
            area, top_m = areas[run].sum(), centers[run, 2].max()
            is_large = np.ptp(place[run]) > MIN_WALL_M[0] and top_m > MIN_WALL_M[1]
            if is_large and (behind < MAX_BEHIND * area or (top_m > PARTITION[0] and area > PARTITION[1])):
                walls.append(np.isin(np.arange(len(areas)), run))
    return walls
