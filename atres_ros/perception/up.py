"""Which way is up in sensor data."""

import logging

import numpy as np
from scipy.spatial import KDTree

from atres_ros.scene.frame import Frame
from atres_ros.scene.geometry import AXES, unit, voxel_ids

log = logging.getLogger(__name__)


def normals(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Up to 20,000 points on flat patches of the cloud, and their unsigned normals."""
    voxel_m = np.clip(np.ptp(np.percentile(points, [2, 98], axis=0), axis=0).max() / 150, 0.005, 0.05)
    points = points[voxel_ids(points, voxel_m)[0]]
    sample = points[:: len(points) // 20_000 + 1]
    patches = points[KDTree(points).query(sample, range(1, min(20, len(points)) + 1))[1]]
    patches -= patches.mean(1, keepdims=True)
    spread, axes = np.linalg.eigh(patches.transpose(0, 2, 1) @ patches)
    flat = spread[:, 0] < 0.1 * spread[:, 1]
    return sample[flat], axes[flat, :, 0]


def up_from_cameras(points: np.ndarray, frames: list[Frame]) -> np.ndarray:
    """The commonest surface normal that upright cameras, looking level or down, would call up."""
    sides, tops, forwards = (np.array([frame.pose[:3, axis] for frame in frames]) for axis in range(3))
    hint = unit((-tops - 0.4 * forwards).mean(0))
    _, directions = normals(points)
    directions = directions * np.sign(directions @ hint)[:, None]
    # A camera pitches freely, but hardly rolls.
    upright = (directions @ hint > 0.6) & (np.abs(directions @ sides.T).mean(1) < 0.35)
    if upright.sum() < 0.02 * len(directions) + 10:
        return unit(-tops.mean(0))
    directions = directions[upright]
    trials = directions[:: len(directions) // 300 + 1]
    best = trials[np.argmax((trials @ directions.T > np.cos(0.1)).sum(1) * (trials @ hint))]
    for _ in range(3):
        best = unit(directions[directions @ best > np.cos(0.12)].mean(0))
    axis = max(AXES.values(), key=lambda axis: axis @ best)
    return axis if axis @ best > np.cos(0.03) else best


def up_of_bare_cloud(points: np.ndarray) -> np.ndarray:
    """z, as ROS has it, with a warning when the cloud looks as if it lies on its side."""
    flat, directions = normals(points)

    def floor_share(axis: np.ndarray) -> float:
        heights = flat @ axis
        return float(((heights < np.percentile(heights, 1) + 0.2) & (np.abs(directions @ axis) > 0.95)).mean())

    if len(flat) and floor_share(AXES["z"]) < 0.5 * floor_share(AXES["y"]):
        log.warning("taking z as up, though the cloud looks y up; if it is, set up (--up) to y")
    return AXES["z"]
