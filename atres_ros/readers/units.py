"""Lengths in another unit become metres. Those that cannot be in the unit that is set are refused."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from atres_ros.config import Unit
from atres_ros.errors import InputError
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.geometry import make_pose, voxel_ids
from atres_ros.scene.scene import Scene

log = logging.getLogger(__name__)
METRES = {"auto": 1.0, "m": 1.0, "cm": 0.01, "mm": 0.001}
MAX_WIDTH_M = 300  # a wider cloud must be as flat and as dense as the map of a site is
MAX_SITE_HEIGHT_M = 100  # a room in centimetres is over 200 high
MIN_WIDTH_M = 0.1  # a room in metres that is read as centimetres is narrower
MAX_GAP_M, MAX_STEP_M = 0.5, 5  # between neighbouring points, and between a camera's successive poses
MIN_OBJECT_M, MAX_OBJECT_M = 0.015, 8  # of the median object, whatever it is
MAX_MISFIT = 6  # between objects' lengths and their names' usual ones; the units are 10 or more times apart
AUTO_LENIENCE = 3  # the factor on that when no unit was set
BUILDING_M, COUNTED = 30, (1000, 2e6)  # a wider cloud is checked for gaps, if its number of points is in this range
MAX_LONE = 0.8  # cells of `MAX_GAP_M` for each point, beyond which the points are that far apart
WARNED_STEP_M, REFUSED_STEP_M = 0.01, 0.1  # between float32 coordinates: half a voxel, and a small object
# The longest side of common things, to a factor of about two.
USUAL_LENGTHS_M = {
    name: length
    for length, names in {
        0.1: "apple banana orange can cup mug glass mouse phone remote sponge",
        0.25: "book bottle bowl fork knife spoon plate scissors shoe vase kettle toaster clock",
        0.45: "backpack bag handbag keyboard laptop microwave monitor pillow printer sink bin",
        0.9: "armchair chair stool oven toilet tv television suitcase nightstand cabinet dresser",
        1.8: "bed bench bookshelf couch sofa desk door table person refrigerator fridge wardrobe bicycle",
        5.0: "car van",
        10.0: "bus truck",
    }.items()
    for name in names.split()
}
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
    check_boxes([item.label for item in scene.objects], [item.size for item in scene.objects], unit)
    scale = METRES[unit]
    objects = tuple(replace(item, center=item.center * scale, size=item.size * scale) for item in scene.objects)
    viewpoint = None if scene.viewpoint is None else pose_in_metres(scene.viewpoint, unit)
    return replace(scene, objects=objects, viewpoint=viewpoint)


def check_boxes(labels: Sequence[str], sizes: Sequence[np.ndarray], unit: Unit) -> None:
    """Refuse boxes whose sizes, read in this unit, are not those of what they are called. `m` is not questioned."""
    boxes = [(label, size.max() * METRES[unit]) for label, size in zip(labels, sizes, strict=True) if size.max() > 0]
    if unit == "m" or not boxes:
        return
    read_as = "" if unit == "auto" else f"in {unit}, "
    known = sorted((length / usual, label, length) for label, length in boxes if (usual := _usual_length(label)))
    if 3 * len(known) >= len(boxes):
        # The middle one that is nearer its usual length, so that one stray box of two decides nothing.
        misfit, label, length = min(
            known[(len(known) - 1) // 2], known[len(known) // 2], key=lambda k: abs(np.log(k[0]))
        )
        if misfit > MAX_MISFIT * (AUTO_LENIENCE if unit == "auto" else 1) or (
            unit != "auto" and misfit < 1 / MAX_MISFIT
        ):
            raise InputError(f"{read_as}its {label!r} is {length:.3g} m long; {ADVICE}")
    elif (length := np.median([length for _, length in boxes])) > MAX_OBJECT_M:
        raise InputError(f"{read_as}half of its objects are over {length:.0f} m long; {ADVICE}")
    elif unit != "auto" and length < MIN_OBJECT_M:
        raise InputError(f"{read_as}half of its objects are under {length:.2g} m long; {ADVICE}")


def _usual_length(label: str) -> float | None:
    *others, head = re.findall("[a-z]+", label.lower()) or [""]
    return None if {"toy", "model", "trash", "garbage"} & set(others) else USUAL_LENGTHS_M.get(head)


def width_of(points: np.ndarray) -> float:
    """Along the widest axis, without stray points."""
    return float(_extents(points).max())


def _extents(points: np.ndarray) -> np.ndarray:
    return np.ptp(np.percentile(points[:: len(points) // 50_000 + 1], [2, 98], axis=0), axis=0)


def check_metres(points: np.ndarray, unit: Unit, is_dense: bool = True) -> None:
    """Of a cloud's valid points, as they were given. A mesh's vertices need not be dense."""
    if unit == "m" or not len(points):
        return
    extents = _extents(points) * METRES[unit]
    width, read_as = extents.max(), "" if unit == "auto" else f"in {unit}, "
    if unit != "auto" and 0 < width < MIN_WIDTH_M:
        raise InputError(f"{read_as}it is only {width:.2g} m across; {ADVICE}")
    if width > MAX_WIDTH_M and (extents.min() > MAX_SITE_HEIGHT_M or not is_dense):
        raise InputError(f"{read_as}it is {width:.6g} m across and {extents.min():.0f} m thick; {ADVICE}")
    # A small thing in millimetres is no wider than a building, but far more sparse.
    is_doubtful = width > MAX_WIDTH_M or (width > BUILDING_M and COUNTED[0] < len(points) < COUNTED[1])
    if is_dense and is_doubtful and len(voxel_ids(points, MAX_GAP_M / METRES[unit])[0]) > MAX_LONE * len(points):
        raise InputError(
            f"{read_as}it is {width:.6g} m across, with about {MAX_GAP_M} m or more between points; {ADVICE}"
        )


def check_path(positions: np.ndarray, unit: Unit) -> None:
    """Of a camera's successive positions."""
    steps = np.linalg.norm(np.diff(positions, axis=0), axis=1)
    if unit == "auto" and width_of(positions) > MAX_WIDTH_M and (step := np.median(steps)) > MAX_STEP_M:
        raise InputError(f"the camera moves {step:.6g} m between frames; {ADVICE}")


def check_precision(points: np.ndarray, unit: Unit) -> None:
    """Map coordinates that went through float32 have lost their detail for good."""
    sample = points[:: len(points) // 1000 + 1]
    with np.errstate(all="ignore"):
        rounded = sample.astype(np.float32)
        step_m = float(np.spacing(np.median(np.abs(rounded), 0).max())) * METRES[unit]
    if step_m > WARNED_STEP_M and np.array_equal(rounded, sample):
        cause = f"float32 is good to only {step_m:.2g} m this far from the origin; save it as double, or less an offset"
        if step_m > REFUSED_STEP_M:
            raise InputError(cause)
        log.warning("the cloud's %s", cause)
