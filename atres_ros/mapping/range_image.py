"""A frame or a sweep as a range image, which tells whether a point is seen, seen through or occluded."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from atres_ros.mapping.inputs import Sweep
from atres_ros.mapping.settings import MapConfig
from atres_ros.mapping.tensors import indices_of, transformed
from atres_ros.scene.cloud import UNCOLORED, Cloud
from atres_ros.scene.frame import NEAR_PLANE_M, SLOPE, Camera, Distance, Frame, camera_noise_m
from atres_ros.scene.geometry import transform

FOCAL_PX = 270  # depth is thinned to about this focal length: a pixel is then 4 mm at 1 m, and 2 cm at 5 m
CELL_RAD = 0.035  # the size of the cells that `front` picks one point from
BEAM_GAP_DEG = 2  # the most that a lidar's beams may be apart
LIDAR_ROWS, LIDAR_COLUMNS = 181, 360  # a pixel for each degree of polar angle and of azimuth
LIDAR_NOISE_M, LIDAR_NOISE_PER_M = 0.06, 0.005  # mostly the spread of ranges within such a pixel
RECOLORED = 80  # the least change in a colour channel that is not light or noise
EXPOSURE = (0.4, 2.5)  # the range of the factor between two pictures' brightness
DARK = 10  # added to a pixel's sum of channels, so that black ones give no extreme factor
SMOOTHED = 0.6  # of the noise: neighbouring readings that differ by less are averaged
MIN_SUPPORT = 3  # of the 3 by 3 readings around one; with fewer like it, it is a flying pixel


class Points(NamedTuple):
    xyz: Tensor  # (N, 3) metres
    rgb: Tensor | None = None  # (N, 3) from 0 to 255

    def select(self, which: Tensor | slice) -> "Points":
        return Points(self.xyz[which], None if self.rgb is None else self.rgb[which])


class Visibility(NamedTuple):
    """A flag for each point: bool, (N,). One that the sensor cannot judge has none set."""

    seen: Tensor
    gone: Tensor  # the sensor sees through it
    hidden: Tensor
    recolored: Tensor  # seen, but in another colour


@dataclass(frozen=True, eq=False)
class RangeImage:
    """A camera's depth or a lidar's sweep, as the nearest and farthest reading around each direction."""

    pose: np.ndarray  # (4, 4), of the sensor, in the frame of the points that it is compared with
    camera: Camera | None  # a lidar has a pixel for each degree
    near: Tensor  # (H, W) metres, NaN where there is no reading
    far: Tensor
    readings: Points  # in the sensor's frame, a camera's in pixel order; NaN for those that the map may not keep
    range_m: float

    @classmethod
    def of(cls, data: Frame | Sweep, range_m: float, limits: MapConfig, device: str) -> "RangeImage":
        if isinstance(data, Frame):
            return cls._of_frame(data, range_m, limits, device)
        return cls._of_sweep(data.cloud, range_m, limits, device)

    @classmethod
    def _of_frame(cls, frame: Frame, range_m: float, limits: MapConfig, device: str) -> "RangeImage":
        """Readings beyond the range or the workspace still show that the way to them is clear."""
        frame = thinned(frame, max(1, round(frame.camera.fx / FOCAL_PX)))
        camera, depth = frame.camera, torch.tensor(frame.depth, device=device)
        window = pad(depth, (1, 1, 1, 1), value=torch.nan)
        around = torch.stack([window[y : y + camera.height, x : x + camera.width] for y in range(3) for x in range(3)])
        near, far = around.nan_to_num(torch.inf).amin(0) + 0 * depth, around.nan_to_num(0).amax(0) + 0 * depth
        alike = (around - depth).abs() < SMOOTHED * camera_noise_m(depth) + SLOPE * depth
        support = alike.sum(0)
        depth = around.where(alike, 0).sum(0) / support
        depth[(support < MIN_SUPPORT) | (depth > range_m)] = torch.nan
        x = (torch.arange(camera.width, device=device) - camera.cx) / camera.fx
        y = (torch.arange(camera.height, device=device) - camera.cy) / camera.fy
        xyz = torch.stack([x * depth, y[:, None] * depth, depth], -1).flatten(0, 1)
        rgb = None if frame.color is None else torch.tensor(frame.color, device=device).flatten(0, 1)
        return cls(frame.pose, camera, near, far, Points(_in_workspace(xyz, frame.pose, limits), rgb), range_m)

    @classmethod
    def _of_sweep(cls, cloud: Cloud, range_m: float, limits: MapConfig, device: str) -> "RangeImage":
        pose, cloud = cloud.sensor_pose, cloud.select(cloud.valid)
        xyz = torch.tensor(transform(np.linalg.inv(pose), cloud.points), device=device).float()
        rows, columns, distance = _spherical(xyz)
        bounds = []
        for sign in (1, -1):
            image = xyz.new_full((LIDAR_ROWS * LIDAR_COLUMNS,), torch.inf)
            image = image.scatter_reduce(0, rows * LIDAR_COLUMNS + columns, sign * distance, "amin").view(
                LIDAR_ROWS, LIDAR_COLUMNS
            )
            image = torch.stack([image.roll(n, 1) for n in (-1, 0, 1)]).amin(0)
            # Only a direction with a beam above it and one below can be judged.
            gaps = range(BEAM_GAP_DEG + 1)
            sides = torch.stack([torch.stack([image.roll(way * n, 0) for n in gaps]).amin(0) for way in (1, -1)])
            bounds.append((sign * sides.amin(0)).where(sides.isfinite().all(0), torch.nan))
        xyz[distance > range_m] = torch.nan
        rgb = None if cloud.colors is None else torch.tensor(cloud.colors, device=device)
        return cls(pose, None, bounds[0], bounds[1], Points(_in_workspace(xyz, pose, limits), rgb), range_m)

    def moved(self, shift: np.ndarray) -> "RangeImage":
        return replace(self, pose=shift @ self.pose)

    @cached_property
    def points(self) -> Points:
        """The readings that the map may keep, placed by the pose."""
        kept = self.readings.select(indices_of(self.readings.xyz[:, 0].isfinite()))
        return kept._replace(xyz=transformed(self.pose, kept.xyz))

    def placed(self) -> np.ndarray:
        """Those readings in double precision, for a pose that is far from the origin: (N, 3)."""
        return transform(self.pose, self.readings.xyz[self.readings.xyz[:, 0].isfinite()].cpu().numpy())

    @cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The corners of a box that holds all that it can judge."""
        reach_m = min(float(self.far.nan_to_num(0).max()), self.range_m)
        if self.camera is None:
            return self.pose[:3, 3] - reach_m, self.pose[:3, 3] + reach_m
        camera = self.camera
        sides = np.array([[0, 0], [0, camera.height], [camera.width, 0], [camera.width, camera.height]])
        rays = np.column_stack([(sides - [camera.cx, camera.cy]) / [camera.fx, camera.fy], np.ones(4)])
        corners = transform(self.pose, np.vstack([rays * reach_m, np.zeros(3)]))
        return corners.min(0), corners.max(0)

    def noise_m(self, distance: Distance) -> Distance:
        """How far apart two readings of one surface may lie."""
        return camera_noise_m(distance) if self.camera else LIDAR_NOISE_M + LIDAR_NOISE_PER_M * distance

    def judge(self, points: Points) -> Visibility:
        indices, pixels, distance = self.project(points.xyz)
        near, far, noise = self.near.take(pixels), self.far.take(pixels), self.noise_m(distance)
        visibility = Visibility(*indices.new_zeros((4, len(points.xyz)), dtype=torch.bool))
        visibility.gone[indices], visibility.hidden[indices] = distance < near - noise, distance > far + noise
        visibility.seen[indices] = there = (distance >= near - noise) & (distance <= far + noise)
        if self.camera and self.readings.rgb is not None and points.rgb is not None and there.any():
            indices = indices[there]
            old, new = points.rgb[indices].float(), self.readings.rgb[pixels[there]].float()
            exposure = ((new.sum(1) + DARK) / (old.sum(1) + DARK)).median().clamp(*EXPOSURE)
            differs = ((exposure * old).clamp(max=255) - new).abs().amax(1) > RECOLORED
            visibility.recolored[indices] = differs & ~is_uncolored(old)
        return visibility

    def front(self, xyz: Tensor) -> tuple[Tensor, float]:
        """Of the points, the nearest in each direction that has a reading; and the share of directions with one."""
        indices, pixels, distance = self.project(xyz)
        size, width = max(1, round(CELL_RAD * (self.camera.fx if self.camera else np.degrees(1)))), self.near.shape[1]
        cells = pixels // width // size * width + pixels % width // size
        least = distance.new_full((self.near.numel(),), torch.inf).scatter_reduce(0, cells, distance, "amin")
        first = (distance == least[cells]) & self.near.take(pixels).isfinite()
        directions = int(self.near[::size, ::size].isfinite().sum())
        return indices[first], min(1, len(cells[first].unique()) / max(1, directions))

    def project(self, xyz: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The indices of the points in view, their flat pixel indices, and their depths or ranges."""
        local = transformed(np.linalg.inv(self.pose), xyz)
        if self.camera is None:
            indices = indices_of(local[:, 0].isfinite())
            rows, columns, distance = _spherical(local[indices])
            return indices, rows * LIDAR_COLUMNS + columns, distance
        indices, x, y, depth = project(self.camera, local)
        return indices, y.long() * self.camera.width + x.long(), depth


def project(camera: Camera, local: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Of optical-frame points, the indices of those in the picture, their x and y from its corner, and their depths."""
    depth = local[:, 2]
    x, y = local[:, 0] / depth * camera.fx + (camera.cx + 0.5), local[:, 1] / depth * camera.fy + (camera.cy + 0.5)
    indices = indices_of((depth > NEAR_PLANE_M) & (x >= 0) & (x < camera.width) & (y >= 0) & (y < camera.height))
    return indices, x[indices], y[indices], depth[indices]


def is_uncolored(rgb: Tensor) -> Tensor:
    """Which of (N, 3) colours stand for none."""
    return (rgb == rgb.new_tensor(UNCOLORED)).all(1)


def thinned(frame: Frame, stride: int) -> Frame:
    """Every `stride`-th row and column, starting half a stride in."""
    old, window = frame.camera, np.s_[stride // 2 :: stride, stride // 2 :: stride]
    depth, center = frame.depth[window], (np.array([old.cx, old.cy]) - stride // 2) / stride
    camera = Camera(depth.shape[1], depth.shape[0], old.fx / stride, old.fy / stride, *center.tolist())
    return replace(frame, depth=depth, color=None if frame.color is None else frame.color[window], camera=camera)


def _in_workspace(xyz: Tensor, pose: np.ndarray, limits: MapConfig) -> Tensor:
    if np.isinf(limits.workspace).all():
        return xyz
    low, high = xyz.new_tensor(limits.workspace - pose[:3, 3])
    turned = xyz @ xyz.new_tensor(pose[:3, :3].T)
    return xyz.where(((turned >= low) & (turned <= high)).all(1, keepdim=True), torch.nan)


def _spherical(local: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each point's row and column in an image with a pixel a degree, and its range."""
    x, y, z = local.T
    rows, columns = torch.stack([torch.atan2(torch.hypot(x, y), z), torch.atan2(y, x)]).rad2deg().round().long()
    return rows, columns % LIDAR_COLUMNS, local.norm(dim=1)
