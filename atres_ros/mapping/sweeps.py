"""Whether a cloud is a lidar's sweep; when sweeps have added up to enough to look for objects again, and where."""

import numpy as np
from scipy.spatial import KDTree

from atres_ros.mapping.points import PointMap
from atres_ros.mapping.sight import Sight, spherical
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.geometry import voxel_ids

GATHERED = 10  # sweeps between two searches, at the least
NEW_M, NEW_CELLS = 0.1, 15  # so many cells of this size, as far from any searched point, are a new surface
CONTEXT_M = 1.5
HIDDEN = 0.1  # the most of a sweep that lies behind its own points: at edges, and where beams graze the floor


def is_sweep(cloud: Cloud) -> bool:
    """Of a cloud in its own frame that is no camera's. A fused one has colour, or hides much of itself from there."""
    if cloud.shape:
        return True
    if cloud.colors is not None or not len(cloud.valid):
        return False
    rows, columns, distance = spherical(cloud.points[cloud.valid])
    nearest = np.full((181, 360), np.inf)
    np.minimum.at(nearest, (rows, columns), distance)
    return bool((distance > 1.1 * nearest[rows, columns] + 0.1).mean() < HIDDEN)


def unsearched(points: PointMap, sight: Sight) -> np.ndarray:
    """The slots around what is new near a sweep; none when there is too little of it."""
    slots = points.within(*sight.bounds)
    fresh, searched = (points.xyz[slots[points.fresh[slots] == flag]] for flag in (True, False))
    if len(fresh) > len(searched):  # a scanner that never repeats itself fills in the same surfaces
        return slots
    cells = fresh[voxel_ids(fresh, NEW_M)[0]]
    new = cells[np.isinf(KDTree(searched, balanced_tree=False).query(cells, distance_upper_bound=NEW_M)[0])]
    if len(new) < NEW_CELLS:
        return slots[:0]
    return slots[np.isfinite(KDTree(new).query(points.xyz[slots], distance_upper_bound=CONTEXT_M)[0])]
