"""A made-up room that can be rearranged, and what a camera or a lidar reads in it."""

from dataclasses import dataclass, replace

import numpy as np

from atres_ros.mapping.inputs import Sweep
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.frame import Camera, Frame
from atres_ros.scene.geometry import AXES, look_along, make_pose, transform, unit

CAMERA = Camera(240, 180, 200, 200, 119.5, 89.5)
LIGHT = unit(np.array([0.5, 0.7, 1]))


@dataclass(frozen=True)
class Block:
    """It stands on the floor."""

    at: tuple[float, float]
    size: tuple[float, float, float]
    color: tuple[int, int, int]

    @property
    def center(self):
        return np.array([*self.at, self.size[2] / 2])

    def moved_to(self, x, y):
        return replace(self, at=(x, y))

    def holds(self, points, margin_m=0.02):
        return (np.abs(points - self.center) <= np.divide(self.size, 2) + margin_m).all(-1)


ROOM = Block((0, 0), (6, 5, 2.6), (205, 200, 190))
RED = Block((0.5, 0.55), (0.3, 0.3, 0.35), (200, 30, 30))
BLUE = Block((1.1, -0.1), (0.35, 0.45, 0.6), (30, 60, 190))
GREEN = Block((-2.2, 1.6), (0.4, 0.4, 0.5), (40, 150, 60))  # behind the camera at `FRONT`


def eye(x, y, target):
    position = np.array([x, y, 1.3])
    return look_along(position, target - position, AXES["z"])


def shift(x=0.0, y=0.0, yaw=0.0):
    cos, sin = np.cos(yaw), np.sin(yaw)
    return make_pose(np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]), np.array([x, y, 0]))


FRONT, SIDE = eye(-1, 0, [0.9, 0, 0.3]), eye(-0.5, -1.2, [0.8, 0.1, 0.3])
BACK = eye(-0.6, 0.4, GREEN.center)


def cast(blocks, origin, rays):
    """For each ray: how far it goes, the colour there, and the block that it meets, or -1 for the room."""
    lengths, colors = [], []
    for block in (ROOM, *blocks):
        half = np.divide(block.size, 2)
        ends = np.array([(block.center + side * half - origin) / (rays + 1e-12) for side in (-1, 1)])
        enters, leaves = ends.min(0), ends.max(0)
        if block is ROOM:
            length, axis = leaves.min(1), leaves.argmin(1)
        else:
            length, axis = enters.max(1), enters.argmax(1)
            length = np.where((length > 0) & (length < leaves.min(1)), length, np.inf)
        lengths.append(length)
        colors.append(np.outer(0.3 + 0.9 * LIGHT[axis], block.color))
    met = np.argmin(lengths, 0)
    return np.min(lengths, 0), np.array(colors)[met, np.arange(len(rays))].astype(np.uint8), met - 1


def picture(blocks, pose, noise_m=0.002, seed=0):
    """The frame, and the block at each of its pixels."""
    shape = CAMERA.height, CAMERA.width
    depth, color, met = cast(blocks, pose[:3, 3], CAMERA.unproject(np.ones(shape)).reshape(-1, 3) @ pose[:3, :3].T)
    depth = depth + np.random.default_rng(seed).normal(0, noise_m, len(depth))
    return Frame(depth.reshape(shape).astype(np.float32), color.reshape(*shape, 3), CAMERA, pose), met.reshape(shape)


def sweep(blocks, x, y):
    """A level lidar of 64 beams, 0.8 m off the floor."""
    pitch, yaw = np.meshgrid(np.radians(np.linspace(-40, 20, 64)), np.radians(np.arange(0, 360, 0.5)), indexing="ij")
    rays = np.stack([np.cos(pitch) * np.cos(yaw), np.cos(pitch) * np.sin(yaw), np.sin(pitch)], -1).reshape(-1, 3)
    pose = make_pose(np.eye(3), np.array([x, y, 0.8]))
    points = transform(pose, rays * cast(blocks, pose[:3, 3], rays)[0][:, None])
    return Sweep(Cloud(points, None, pitch.shape, pose))
