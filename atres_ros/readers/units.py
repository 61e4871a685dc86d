"""Lengths in another unit become metres. With the unit `auto`, those that cannot be metres are refused."""

import logging
from dataclasses import replace

import numpy as np

from atres_ros.config import Unit
from atres_ros.errors import InputError
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.geometry import make_pose, voxel_ids
from atres_ros.scene.scene import Scene

log = logging.getLogger(__name__)
METRES = {"auto": 1.0, "m": 1.0, "cm": 0.01, "mm": 0.001}
MAX_WIDTH_M, MAX_GAP_M, MAX_OBJECT_M = 300, 0.5, 20
ADVICE = "set perception.unit (--unit) to mm, cm or m"
IF_MILLIMETRES = "if it is in millimetres, set perception.unit (--unit) to mm"


def cloud_in_metres(cloud: Cloud, unit: Unit) -> Cloud:
    if (scale := METRES[unit]) == 1:
        return cloud
    return replace(cloud, points=cloud.points * scale, sensor_pose=pose_in_metres(cloud.sensor_pose, unit))


def pose_in_metres(pose: np.ndarray, unit: Unit) -> np.ndarray:
    return make_pose(pose[:3, :3], pose[:3, 3] * METRES[unit])


def boxes_in_metres(scene: Scene, unit: Unit) -> Scene:
    """Of an object list."""
    if unit == "auto" and scene.objects and (size := np.median([o.size.max() for o in scene.objects])) > MAX_OBJECT_M:
        raise InputError(f"half of its objects are over {size:.0f} m long; {ADVICE}")
    scale = METRES[unit]
    objects = tuple(replace(item, center=item.center * scale, size=item.size * scale) for item in scene.objects)
    viewpoint = None if scene.viewpoint is None else pose_in_metres(scene.viewpoint, unit)
    return replace(scene, objects=objects, viewpoint=viewpoint)


def width_of(points: np.ndarray) -> float:
    """Along the widest axis, without stray points."""
    return float(np.ptp(np.percentile(points, [2, 98], axis=0), axis=0).max())


def check_metres(points: np.ndarray, unit: Unit) -> None:
    """Of a cloud's valid points, or a camera's positions."""
    if unit != "auto" or not len(points):
        return
    if (width := width_of(points)) > MAX_WIDTH_M:
        raise InputError(f"it is {width:.6g} m across; {ADVICE}")
    # A small thing in millimetres is no wider than a building, but far more sparse.
    if width > 30 and 1000 < len(points) < 2e6 and len(voxel_ids(points, MAX_GAP_M)[0]) > 0.8 * len(points):
        raise InputError(f"it is {width:.0f} m across, with about {MAX_GAP_M} m or more between points; {ADVICE}")


def check_precision(points: np.ndarray, unit: Unit) -> None:
    """Map coordinates that went through float32 have lost their detail for good."""
    sample = points[:: len(points) // 1000 + 1]
    with np.errstate(all="ignore"):
        rounded = sample.astype(np.float32)
        step_m = float(np.spacing(np.median(np.abs(rounded), 0).max())) * METRES[unit]
    if step_m > 0.01 and np.array_equal(rounded, sample):
        cause = f"float32 is good to only {step_m:.2g} m this far from the origin; save it as double, or less an offset"
        if step_m > 0.1:
            raise InputError(cause)
        log.warning("the cloud's %s", cause)
