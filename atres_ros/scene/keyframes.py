"""The keyframes that a scene keeps, so that a sentence can be checked against its pictures."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from PIL import Image

from atres_ros.scene.frame import Frame, load_image
from atres_ros.scene.geometry import unit

Kind = Literal["photo", "quarter", "virtual"]  # a camera's frame, an enlarged part of one, or a rendered view
DEPTH_TOLERANCE_M = 0.03  # one and a half voxels of a room's map


@dataclass(frozen=True, eq=False)
class StoredKeyframe:
    kind: Kind
    frame: Frame  # its depth, thinned and float16, with that depth's camera and its pose; no colour
    jpeg: bytes  # the picture, which covers the same field of view
    patches: np.ndarray  # (rows, columns, D) float16 unit vectors, in the space of the scene's embedder

    def image(self) -> np.ndarray:
        """uint8 RGB, (H, W, 3)."""
        return np.asarray(load_image(io.BytesIO(self.jpeg)).convert("RGB"))

    def pixel_m(self, point: np.ndarray) -> float:
        """The width of one of the picture's pixels, at the depth of a point."""
        return float(self.picture_m(point)) / Image.open(io.BytesIO(self.jpeg)).width

    def picture_m(self, points: np.ndarray) -> np.ndarray:
        """The width that the picture spans at the depth of each of (..., 3) points."""
        camera, pose = self.frame.camera, self.frame.pose
        return (points - pose[:3, 3]) @ pose[:3, 2] * camera.width / camera.fx

    def moved(self, pose: np.ndarray) -> "StoredKeyframe":
        """In another frame, in which the present one has this (4, 4) pose."""
        return replace(self, frame=replace(self.frame, pose=pose @ self.frame.pose))

    def sees(self, points: np.ndarray, tolerance_m: float = DEPTH_TOLERANCE_M) -> tuple[np.ndarray, np.ndarray]:
        """Which of the scene's (N, 3) points it shows, as (V,) indices; and where, as (V, 2) x and y from 0 to 1."""
        indices, _, _ = self.frame.sees(points, tolerance_m)
        return indices, self.locate(points[indices])

    def without(self, points: np.ndarray) -> "StoredKeyframe":
        """With no depth on or between (N, 3) points that it shows, so that no search finds them again."""
        seen, rows, columns = self.frame.sees(points, DEPTH_TOLERANCE_M)
        if not len(seen):
            return self
        depth = self.frame.depth.copy()
        window = depth[max(rows.min() - 1, 0) : rows.max() + 2, max(columns.min() - 1, 0) : columns.max() + 2]
        near, far = np.percentile(depth[rows, columns], [0, 100]) + DEPTH_TOLERANCE_M * np.array([-1, 1])
        window[(window > near) & (window < far)] = np.nan
        return replace(self, frame=replace(self.frame, depth=depth))

    def locate(self, points: np.ndarray) -> np.ndarray:
        """Where (N, 3) points ahead of the camera fall: (N, 2) x and y, from 0 to 1 within the picture."""
        camera, pose = self.frame.camera, self.frame.pose
        local = (points - pose[:3, 3]) @ pose[:3, :3]
        pixels = local[:, :2] / local[:, 2:] * (camera.fx, camera.fy) + (camera.cx, camera.cy)
        return (pixels + 0.5) / (camera.width, camera.height)


def at(grid: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The cells of a (rows, columns, ...) grid over a picture, at (N, 2) x and y from 0 to 1."""
    size = np.array(grid.shape[1::-1])
    columns, rows = np.clip(places * size, 0, size - 1).astype(int).T
    return grid[rows, columns]


def lifted_features(keyframes: Sequence[StoredKeyframe], points: np.ndarray) -> np.ndarray:
    """The unit mean of the patch features on each of (N, 3) points: (N, D) float32, zero where no keyframe sees it."""
    total = np.zeros((len(points), keyframes[0].patches.shape[-1]), np.float32)
    for keyframe in keyframes:
        indices, places = keyframe.sees(points)
        total[indices] += at(keyframe.patches, places)
    return unit(total)
