"""The stage through cameras that are not plain pinholes, and a measure of whether a frame shows the stage."""

import numpy as np
from stage import BLUE, RED, ROOM, cast, eye

from atres_ros.scene.frame import Camera, Frame
from atres_ros.scene.geometry import make_pose

SMALL = Camera(96, 72, 80, 80, 47.5, 35.5)
BLOCKS = (RED, BLUE)
LAP = [eye(0.8 + 1.7 * np.cos(angle), 1.6 * np.sin(angle), [0.8, 0.2, 0.2]) for angle in np.linspace(2, 4.4, 6)]
OPTICAL_IN_BODY = np.array([[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
OPTICAL_IN_OPENGL = np.diag([1.0, -1, -1, 1])
BESIDE = make_pose(np.eye(3), np.array([0.1, 0, 0]))  # a colour camera in its depth camera's frame


def shot(pose, camera=SMALL, k1=0.0, fisheye=False):
    """What the camera sends: distorted, if its lens has a `k1` or is an equidistant fisheye."""
    rays = camera.unproject(np.ones((camera.height, camera.width))).reshape(-1, 3)
    seen = rays[:, :2].copy()
    for _ in range(40 if k1 else 0):
        rays[:, :2] = seen / (1 + k1 * (rays[:, :2] ** 2).sum(1, keepdims=True))
    if fisheye:
        angle = np.linalg.norm(seen, axis=1, keepdims=True)
        rays[:, :2] = seen * np.tan(angle) / angle
    depth, color, _ = cast(BLOCKS, pose[:3, 3], rays @ pose[:3, :3].T)
    shape = camera.height, camera.width
    return Frame(depth.reshape(shape).astype(np.float32), color.reshape(*shape, 3), camera, pose)


def millimetres(frame, per_metre=1000):
    return (frame.depth * per_metre).round().astype("<u2")


def assert_shows_the_stage(frame, colored=0.93):
    """Its points lie on the stage's surfaces, and have their colours."""
    cloud = frame.cloud()
    cloud = cloud.select(cloud.valid)
    assert len(cloud.points) > 0.8 * frame.depth.size
    outside = [(np.abs(cloud.points - b.center) - np.divide(b.size, 2)).max(1) for b in (ROOM, *BLOCKS)]
    assert np.percentile(np.abs(outside).min(0), 95) < 0.03
    if colored:
        true = cast(BLOCKS, frame.pose[:3, 3], cloud.points - frame.pose[:3, 3])[1]
        right = np.abs(cloud.colors.astype(int) - true).max(1) < 25
        on_blocks = np.abs(outside).argmin(0) > 0
        assert right.mean() > colored and right[on_blocks].mean() > 0.85
