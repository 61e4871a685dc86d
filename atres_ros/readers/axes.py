"""Which way a tf frame's axes point, which drivers and simulators do not always match with their data."""

import re

import numpy as np

from atres_ros.config import PoseAxes
from atres_ros.scene.render import SENSOR_AXES

# The optical frame's pose in a frame with each kind of axes.
OPTICAL_IN: dict[str, np.ndarray] = dict(zip(("optical", "body", "opengl"), SENSOR_AXES, strict=True))
# A URDF's link, a RealSense-style `camera_depth_frame`, or Gazebo's `model/link/sensor` and `model::link::sensor`.
BODY_NAME = re.compile(r"link|body|_frame$|::|/.*/")
OPTICAL_LINKS = ("depth_camera_link", "rgb_camera_link")  # the Azure Kinect's
LEVEL = 0.3  # the sine of the most that a camera is taken to roll


def may_be_body(frame: str) -> bool:
    return "optical" not in frame and bool(BODY_NAME.search(frame))


def axes_of(frame: str, pose: np.ndarray | None, setting: PoseAxes = "auto") -> str | None:
    """A key of `OPTICAL_IN`, or None if nothing says. `pose` is the frame's in one whose z is up, where known.

    REP 103 gives a frame x forward unless its name says `optical`. Not every driver follows it, so a reading of the
    axes by which the camera is upright comes first.
    """
    if setting != "auto":
        return setting
    if not may_be_body(frame):
        return "optical" if "optical" in frame else None
    if pose is not None:
        x, y, z = pose[2, :3]  # how far each axis points up
        if abs(x) < LEVEL and y < -LEVEL:
            return "optical"
        if abs(y) < LEVEL and z > LEVEL:
            return "body"
    return _by_name(frame) if pose is not None or "link" in frame else None


def _by_name(frame: str) -> str:
    return "body" if may_be_body(frame) and not frame.endswith(OPTICAL_LINKS) else "optical"


def axes_named(camera_pose: np.ndarray) -> str:
    """The axes of a frame in which its camera's optical frame has this pose."""
    return min(OPTICAL_IN, key=lambda name: np.abs(OPTICAL_IN[name] - camera_pose).sum())


def turn_of_cloud(frame: str, axes: str | None, camera_pose: np.ndarray, is_organised: bool) -> np.ndarray:
    """What takes a camera's cloud to the axes of the frame that it names. `camera_pose` is where the cloud shows it."""
    # With no grid, a cloud that was moved into a link, and lies above it, looks like a picture taken upwards.
    if axes is None or not (is_organised or "optical" in frame):
        return np.eye(4)
    if axes_named(camera_pose) == _by_name(frame) == "body":  # they agree, however the camera is mounted
        return np.eye(4)
    return OPTICAL_IN[axes] @ np.linalg.inv(camera_pose)


def between_optical(depth_frame: str, color_frame: str, in_color: np.ndarray) -> np.ndarray:
    """A depth camera's pose in its colour camera's optical frame, from the transform between the frames they name."""
    depth, color = (OPTICAL_IN[_by_name(frame)] for frame in (depth_frame, color_frame))
    return np.linalg.inv(color) @ in_color @ depth
