"""The floor, the ceiling and the walls, by geometry alone."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

LEVEL, UPRIGHT = 0.9, 0.3  # bounds on the vertical part of a normal
LEAST_FLOOR = 0.02  # of the whole surface
LEAST_CEILING_M = 1.9
WALL_SEEDS = 800
PARTITION = (2.15, 2.0)  # a plane that reaches this height, with this area, is a wall though a room lies behind it
WALL_GAP_M = 1.5  # between two walls in one plane
LEAST_WALL_M = (1.0, 1.5)  # its length, and the height that it reaches


@dataclass(frozen=True, eq=False)
class Structure:
    parts: list[tuple[str, np.ndarray]]  # a name, and which patches are in it

    def marks(self, name: str, count: int) -> np.ndarray:
        return np.any([np.zeros(count, bool), *(members for label, members in self.parts if label == name)], 0)


def floor_height(heights: np.ndarray, normals_up: np.ndarray) -> float:
    """That of the fullest level surface near the bottom, or else of the lowest thing. Lengths are at a room's scale."""
    bottom, is_level = np.percentile(heights, 0.5), np.abs(normals_up) > LEVEL
    floor_m, floor = _fullest(heights, 1.0 * is_level, bottom + np.arange(0, 0.25, 0.02))
    return floor_m if (floor & is_level).mean() > LEAST_FLOOR else float(bottom)


def structure(centers: np.ndarray, normals: np.ndarray, areas: np.ndarray) -> Structure:
    """From patches at a room's scale, with z the height above the floor.

    A normal faces the room, and is shorter when its patch is not flat.
    """
    heights, is_level = centers[:, 2], np.abs(normals[:, 2]) > LEVEL
    order = np.argsort(heights)
    top = np.interp(0.995, areas[order].cumsum() / areas.sum(), heights[order])
    parts = []
    if areas[is_level & (np.abs(heights) < 0.04)].sum() > LEAST_FLOOR * areas.sum():
        parts.append(("floor", (heights < 0.02) | (is_level & (heights < 0.08))))
    ceiling_m, ceiling = _fullest(heights, areas * is_level, top - np.arange(0, 0.4, 0.02))
    if ceiling_m > LEAST_CEILING_M and areas[ceiling & is_level].sum() > 0.5:
        parts.append(("ceiling", is_level & (heights > ceiling_m - 0.12)))
    return Structure(parts + [("wall", wall) for wall in _walls(centers, normals, areas)])


def _fullest(heights: np.ndarray, areas: np.ndarray, levels: np.ndarray) -> tuple[float, np.ndarray]:
    near = np.abs(heights - levels[:, None]) < 0.04
    best = near[np.argmax(near @ areas)]
    return float(np.average(heights[best], weights=areas[best] + 1e-9) if best.any() else levels[0]), best


def _walls(centers: np.ndarray, normals: np.ndarray, areas: np.ndarray) -> list[np.ndarray]:
    """Upright planes, largest first, that are long and high, and no furniture's front."""
    free = (np.abs(normals[:, 2]) < UPRIGHT) & (np.linalg.norm(normals, axis=1) > 0.85)
    seeds = np.flatnonzero(free)[np.argsort(-areas[free])[:WALL_SEEDS]]
    planes = (np.abs((centers @ normals[seeds].T) - (centers[seeds] * normals[seeds]).sum(1)) < 0.08).T
    planes &= np.abs(normals[seeds] @ normals.T) > 0.8
    walls, members = [], sparse.csr_array(planes, dtype=np.float32)
    while len(seeds) and (sizes := members @ (areas * free)).max() > 0.6:
        rough = planes[sizes.argmax()] & free
        middle = np.average(centers[rough], 0, areas[rough])
        spread = (centers[rough] - middle)[:, :2] * np.sqrt(areas[rough, None])
        across, along = np.linalg.eigh(spread.T @ spread)[1].T
        across = across * np.sign(areas[rough] @ normals[rough, :2] @ across)
        depth, place = (centers - middle)[:, :2] @ across, (centers - middle)[:, :2] @ along
        wall = free & (np.abs(depth) < 0.06) & (np.abs(normals[:, :2] @ across) > 0.8)
        free &= ~(rough | wall)
        patches = np.flatnonzero(wall)[np.argsort(place[wall])]
        for run in np.split(patches, np.flatnonzero(np.diff(place[patches]) > WALL_GAP_M) + 1) if wall.any() else ():
            beside = (place > place[run[0]]) & (place < place[run[-1]])
            behind = areas[beside & (depth < -0.25) & (depth > -1.5)].sum()
            area, top_m = areas[run].sum(), centers[run, 2].max()
            is_large = np.ptp(place[run]) > LEAST_WALL_M[0] and top_m > LEAST_WALL_M[1]
            if is_large and (behind < 0.6 * area or (top_m > PARTITION[0] and area > PARTITION[1])):
                walls.append(np.isin(np.arange(len(areas)), run))
    return walls
