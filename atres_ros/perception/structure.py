"""The floor, the ceiling and the walls, by geometry alone."""

from dataclasses import dataclass

import numpy as np

LEVEL, UPRIGHT = 0.9, 0.3  # bounds on the vertical part of a normal
LEAST_CEILING_M = 1.9
LEAST_WALL_M = (1.0, 1.5)  # its length, and the height that it reaches


@dataclass(frozen=True, eq=False)
class Structure:
    floor_m: float  # the height of the floor, or else of the lowest thing
    parts: list[tuple[str, np.ndarray]]  # a name, and which patches are in it

    def marks(self, name: str, count: int) -> np.ndarray:
        return np.any([np.zeros(count, bool), *(members for label, members in self.parts if label == name)], 0)


def structure(centers: np.ndarray, normals: np.ndarray, areas: np.ndarray) -> Structure:
    """From patches with z up, at a room's scale. A normal faces the room, and is shorter when its patch is not flat."""
    heights, is_level = centers[:, 2], np.abs(normals[:, 2]) > LEVEL
    order = np.argsort(heights)
    bottom, top = np.interp([0.005, 0.995], areas[order].cumsum() / areas.sum(), heights[order])
    floor_m, floor = _fullest(heights, areas * is_level, bottom + np.arange(0, 0.25, 0.02))
    parts = []
    if areas[floor & is_level].sum() > 0.03 * areas.sum():
        parts.append(("floor", (heights < floor_m + 0.02) | (is_level & (heights < floor_m + 0.08))))
    else:
        floor_m = bottom
    ceiling_m, ceiling = _fullest(heights, areas * is_level, top - np.arange(0, 0.4, 0.02))
    if ceiling_m - floor_m > LEAST_CEILING_M and areas[ceiling & is_level].sum() > 0.5:
        parts.append(("ceiling", is_level & (heights > ceiling_m - 0.12)))
    return Structure(floor_m, parts + [("wall", wall) for wall in _walls(centers - [0, 0, floor_m], normals, areas)])


def _fullest(heights: np.ndarray, areas: np.ndarray, levels: np.ndarray) -> tuple[float, np.ndarray]:
    near = np.abs(heights - levels[:, None]) < 0.04
    best = near[np.argmax(near @ areas)]
    return float(np.average(heights[best], weights=areas[best] + 1e-9) if best.any() else levels[0]), best


def _walls(centers: np.ndarray, normals: np.ndarray, areas: np.ndarray) -> list[np.ndarray]:
    """Upright planes, largest first, that are long and high and have next to nothing just behind them."""
    free = (np.abs(normals[:, 2]) < UPRIGHT) & (np.linalg.norm(normals, axis=1) > 0.85)
    seeds = np.flatnonzero(free)[np.argsort(-areas[free])[:400]]
    planes = (np.abs((centers @ normals[seeds].T) - (centers[seeds] * normals[seeds]).sum(1)) < 0.08).T
    planes &= np.abs(normals[seeds] @ normals.T) > 0.8
    walls = []
    while len(seeds) and (sizes := (planes & free) @ areas).max() > 0.6:
        rough = planes[sizes.argmax()] & free
        middle = np.average(centers[rough], 0, areas[rough])
        spread = (centers[rough] - middle)[:, :2] * np.sqrt(areas[rough, None])
        across, along = np.linalg.eigh(spread.T @ spread)[1].T
        across = across * np.sign(areas[rough] @ normals[rough, :2] @ across)
        depth, place = (centers - middle)[:, :2] @ across, (centers - middle)[:, :2] @ along
        wall = free & (np.abs(depth) < 0.06) & (np.abs(normals[:, :2] @ across) > 0.8)
        free &= ~(rough | wall)
        if not wall.any():
            continue
        beside = (place > place[wall].min()) & (place < place[wall].max())
        behind = areas[beside & (depth < -0.25) & (depth > -1.5)].sum()
        is_large = np.ptp(place[wall]) > LEAST_WALL_M[0] and centers[wall, 2].max() > LEAST_WALL_M[1]
        if is_large and behind < 0.6 * areas[wall].sum():
            walls.append(wall)
    return walls
