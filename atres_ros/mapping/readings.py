"""Which of a sensor's own readings lie on an object of the map."""

import numpy as np
from scipy.spatial import KDTree

from atres_ros.scene.cloud import Cloud
from atres_ros.scene.frame import camera_noise_m
from atres_ros.scene.geometry import transform
from atres_ros.scene.scene import Scene, SceneObject

# From a reading to the map: a little over a voxel, and a share of the noise, as noisy surfaces keep fewer voxels.
REACH_M, NOISE_SHARE = 0.0255, 0.3


def readings_on(scene: Scene, item: SceneObject, cloud: Cloud, pose: np.ndarray) -> np.ndarray:
    """Indices into a cloud that was taken from `pose`, and is in the sensor's frame.

    A reading belongs where the map's nearest point does, so the mask is solid however thin the map is.
    """
    assert scene.cloud and item.indices is not None
    distance_m = np.linalg.norm(item.center - pose[:3, 3])
    reach_m = REACH_M + NOISE_SHARE * float(camera_noise_m(np.asarray(distance_m)))
    points = transform(pose, cloud.points)
    near, known = (
        np.flatnonzero((np.abs(some - item.center) <= item.size / 2 + margin_m).all(1))
        for some, margin_m in ((points, reach_m), (scene.cloud.points, 2 * reach_m))
    )
    distances, nearest = KDTree(scene.cloud.points[known]).query(points[near], distance_upper_bound=reach_m)
    reached = np.isfinite(distances)
    return near[reached][np.isin(known[nearest[reached]], item.indices)]
