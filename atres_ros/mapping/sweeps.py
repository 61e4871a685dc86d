"""Whether a cloud is a lidar's sweep; when sweeps have added up to enough to search for objects again, and where."""

import numpy as np
from scipy.spatial import KDTree

from atres_ros.scene.cloud import Cloud
from atres_ros.scene.geometry import voxel_ids

GATHERED = 10  # sweeps between two searches, at the least
NEW_M, NEW_CELLS = 0.1, 15  # so many cells of this size, as far from any searched point, are a new surface
CONTEXT_M = 1.5  # around a new surface, so that the objects that it belongs to are searched whole
HIDDEN = 0.1  # the most of a sweep that lies behind its own points: at edges, and where beams graze the floor
BEHIND, BEHIND_M = 1.1, 0.1  # the factor and the margin on the nearest range in a direction, beyond which one is hidden


def is_sweep(cloud: Cloud) -> bool:
    """Of a cloud in its own frame that is no camera's. A fused one has colour, or hides much of itself from there."""
    if cloud.shape:
        return True
    if cloud.colors is not None or not len(cloud.valid):
        return False
    x, y, z = (points := cloud.points[cloud.valid]).T
    rows, columns = np.round(np.degrees([np.arctan2(np.hypot(x, y), z), np.arctan2(y, x)])).astype(int) % 360
    distance = np.linalg.norm(points, axis=1)
    nearest = np.full((181, 360), np.inf)  # a pixel for each degree
    np.minimum.at(nearest, (rows, columns), distance)
    return bool((distance > BEHIND * nearest[rows, columns] + BEHIND_M).mean() < HIDDEN)


def unsearched(points: np.ndarray, searched: np.ndarray) -> np.ndarray:
    """The indices of the (N, 3) points around a new surface; none when there is too little of it."""
    fresh, known = points[~searched], points[searched]
    if len(fresh) > len(known):  # a scanner that never repeats itself fills in the same surfaces
        return np.arange(len(points))
    cells = fresh[voxel_ids(fresh, NEW_M)[0]]
    new = cells[np.isinf(KDTree(known, balanced_tree=False).query(cells, distance_upper_bound=NEW_M)[0])]
    if len(new) < NEW_CELLS:
        return np.arange(0)
    return np.flatnonzero(np.isfinite(KDTree(new).query(points, distance_upper_bound=CONTEXT_M)[0]))
