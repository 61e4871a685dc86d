"""Which way is up in sensor data."""

import logging

import numpy as np
from scipy.spatial import KDTree

from atres_ros.scene.frame import Frame
from atres_ros.scene.geometry import AXES, unit, voxel_ids

log = logging.getLogger(__name__)
MIN_TILT, MAX_TILT = np.radians([3, 45])  # of a bare cloud's floor, between which it is levelled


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
    best = _commonest(directions[upright], hint)
    axis = max(AXES.values(), key=lambda axis: axis @ best)
    return axis if axis @ best > np.cos(0.03) else best


def up_of_bare_cloud(points: np.ndarray) -> np.ndarray:
    """z, as ROS has it, or the normal of a floor that is tilted from it. Warns when another axis looks likelier."""
    flat, directions = normals(points)
    if not len(flat):
        return AXES["z"]

    def floor(axis: np.ndarray) -> float:
        """The share of the surface that lies level at the bottom, for each metre of height: rooms are low."""
        heights = flat @ axis
        low, high = np.percentile(heights, [1, 99])
        return float(((heights < low + 0.2) & (np.abs(directions @ axis) > 0.95)).mean() / max(high - low, 2))

    def levelled(axis: np.ndarray) -> np.ndarray:
        facing = directions * np.sign(directions @ axis)[:, None]
        if len(near := facing[facing @ axis > np.cos(MAX_TILT)]) < 0.05 * len(facing):
            return axis
        tilted = _commonest(near, axis)
        return tilted if tilted @ axis < np.cos(MIN_TILT) and floor(tilted) > 1.3 * floor(axis) else axis

    ups = {name: levelled(AXES[name]) for name in ("z", "y", "-y")}
    likeliest = max(ups, key=lambda name: floor(ups[name]) * (1.3 if name == "z" else 1))
    if likeliest != "z":
        log.warning("taking z as up, though the cloud looks %s up; if it is, set perception.up (--up)", likeliest)
        return AXES["z"]
    if (tilt := np.degrees(np.arccos(ups["z"][2]))) > 0:
        log.info("the floor is tilted by %.0f degrees; to take z as up anyway, set perception.up (--up)", tilt)
    return ups["z"]


def _commonest(directions: np.ndarray, hint: np.ndarray) -> np.ndarray:
    """The middle of the densest bunch of directions, favouring those near the hint."""
    trials = directions[:: len(directions) // 300 + 1]
    best = trials[np.argmax((trials @ directions.T > np.cos(0.1)).sum(1) * (trials @ hint))]
    for _ in range(3):
        best = unit(directions[directions @ best > np.cos(0.12)].mean(0))
    return best
