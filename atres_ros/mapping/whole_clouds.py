"""A cloud that is a whole map, such as a scanner's or a SLAM system's."""

import numpy as np
from scipy.spatial import KDTree

from atres_ros.errors import InputError
from atres_ros.mapping.inputs import Sweep
from atres_ros.mapping.settings import MapConfig
from atres_ros.readers.units import IF_MILLIMETRES
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.geometry import voxel_ids

MIN_POINTS = 100  # for objects to be sought
OTHER_M, OTHER_SHARE = 0.1, 0.02  # a cloud differs once this share of it is this far from the last


def kept_part(data: Cloud | Sweep, limits: MapConfig, range_m: float) -> Cloud:
    """The points in the workspace and, for a lidar, in range. A map has no sensor to be far from."""
    cloud = data.cloud if isinstance(data, Sweep) else data
    kept = limits.holds(cloud.points)
    if isinstance(data, Sweep):
        kept &= np.linalg.norm(cloud.points - cloud.sensor_pose[:3, 3], axis=1) <= range_m
    if not kept.any() and len(cloud.valid):
        where = "in the workspace (map.min_x to map.max_z) and in range"
        raise InputError(f"the cloud has no point {where}; {IF_MILLIMETRES}")
    if kept.sum() < MIN_POINTS:
        raise InputError(f"the cloud has {kept.sum()} valid points; finding objects takes at least {MIN_POINTS}")
    return cloud.select(np.flatnonzero(kept))


def clouds_differ(a: Cloud, b: Cloud) -> bool:
    """No point of either may be NaN."""
    first, second = (points[voxel_ids(points, OTHER_M / 2)[0]] for points in (a.points, b.points))
    return any(
        np.isinf(KDTree(known).query(points, distance_upper_bound=OTHER_M)[0]).sum() > OTHER_SHARE * len(points)
        for known, points in ((first, second), (second, first))
    )
