"""A camera's calibration for the image at hand: its size, its region of interest and its distortion."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from atres_ros.scene.frame import Camera

FISHEYE = ("equidistant", "fisheye", "kannala_brandt")
POLYNOMIAL = ("plumb_bob", "rational_polynomial", "radtan", "brown_conrady", "")
SAME_SHAPE = 0.03  # between two aspect ratios; 848 by 480 is 0.6% from 16 by 9
OFF_CENTER = 0.08  # of the image's size; real principal points are within about 0.04 of the middle


@dataclass(frozen=True)
class Lens:
    """Where rays land in an image. The coefficients are in OpenCV's order; with none it is a pinhole."""

    camera: Camera
    coefficients: tuple[float, ...] = ()
    is_fisheye: bool = False

    def project(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows and columns of (..., 3) optical-frame points, unrounded. NaN where the lens does not reach."""
        with np.errstate(all="ignore"):
            x, y = (np.where(points[..., 2] > 0, points[..., n] / points[..., 2], np.nan) for n in (0, 1))
            if self.coefficients or self.is_fisheye:
                x, y = self._distorted(np.where(x * x + y * y <= self._reach**2, x, np.nan), y)
            return y * self.camera.fy + self.camera.cy, x * self.camera.fx + self.camera.cx

    def pixels(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The flat index of each point's pixel, and whether it is in the image."""
        camera, (rows, columns) = self.camera, np.round(self.project(points))
        inside = (rows >= 0) & (rows < camera.height) & (columns >= 0) & (columns < camera.width)
        return (np.where(inside, rows, 0) * camera.width + np.where(inside, columns, 0)).astype(np.intp), inside

    @property
    def bend(self) -> float:
        """The most that distortion moves a ray at the image's edges, as a share of the distance."""
        camera = self.camera
        x = (np.array([0, camera.width, camera.cx, camera.cx]) - camera.cx) / camera.fx
        y = (np.array([camera.cy, camera.cy, 0, camera.height]) - camera.cy) / camera.fy
        return float(np.hypot(*np.subtract(self._distorted(x, y), (x, y))).max())

    @cached_property
    def _reach(self) -> float:
        """The slope beyond which the polynomial folds back into the image."""
        slopes = np.tan(np.linspace(0, 1.5, 300))
        folds = np.flatnonzero(np.diff(self._distorted(slopes, 0 * slopes)[0]) <= 0)
        return float(slopes[folds[0] if len(folds) else -1])

    def _distorted(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        terms, r2 = (*self.coefficients, *[0.0] * 12), x * x + y * y
        if self.is_fisheye:
            radius = np.sqrt(r2) + 1e-12
            angle = np.arctan(radius)
            gain = angle * np.polyval([*terms[3::-1], 1], angle**2) / radius
            return x * gain, y * gain
        k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4 = terms[:12]
        gain = np.polyval([k3, k2, k1, 1], r2) / np.polyval([k6, k5, k4, 1], r2)
        return (
            x * gain + 2 * p1 * x * y + p2 * (r2 + 2 * x * x) + r2 * (s1 + s2 * r2),
            y * gain + 2 * p2 * x * y + p1 * (r2 + 2 * y * y) + r2 * (s3 + s4 * r2),
        )


def lens_of(info: Any, width: int, height: int, is_raw: bool) -> Lens:
    """The lens of a `CameraInfo`, for a raw or a rectified image of this size."""
    k, p, d = (info.k, info.p, info.d) if hasattr(info, "k") else (info.K, info.P, info.D)  # ROS 1 has capitals
    is_fisheye = is_raw and info.distortion_model in FISHEYE
    coefficients = tuple(map(float, d)) if is_raw and np.any(d) else ()
    if coefficients and not is_fisheye and info.distortion_model not in POLYNOMIAL:
        raise ValueError(f"the distortion model {info.distortion_model!r} is not known; use the rectified topics")
    if not np.isfinite(coefficients).all():
        raise ValueError("the camera info's distortion is not finite")
    matrix = np.reshape(k, (3, 3)) if not p[0] or (k[0] and (coefficients or is_fisheye)) else np.reshape(p, (3, 4))
    roi, whole = info.roi, (info.width or width, info.height or height)
    camera = Camera.from_matrix(matrix, *whole)
    if roi.width and roi.height and (roi.width, roi.height) != whole:
        # Some drivers fill in `roi`, and still send the whole image.
        if (width, height) != whole:
            camera = replace(
                camera, width=roi.width, height=roi.height, cx=camera.cx - roi.x_offset, cy=camera.cy - roi.y_offset
            )
    elif is_for_another_size(camera):
        raise ValueError(f"{misfit(camera)}; mend the camera info")
    binning = max(info.binning_x, 1) / max(info.binning_y, 1)
    if not same_shape(camera.width / binning, camera.height, width, height):
        raise ValueError(
            f"the intrinsics are for {camera.width} by {camera.height} pixels, and the image is {width} by {height}; "
            "use the camera info that is published with it"
        )
    return Lens(resized(camera, width, height), coefficients, is_fisheye)


def same_shape(width: float, height: float, other_width: float, other_height: float) -> bool:
    return abs(width * other_height - other_width * height) <= SAME_SHAPE * width * other_height


def resized(camera: Camera, width: int, height: int) -> Camera:
    """The camera of the same picture at another size. A pixel's coordinate is that of its middle."""
    if (width, height) == (camera.width, camera.height):
        return camera
    sx, sy = width / camera.width, height / camera.height
    return Camera(
        width, height, camera.fx * sx, camera.fy * sy, (camera.cx + 0.5) * sx - 0.5, (camera.cy + 0.5) * sy - 0.5
    )


def is_for_another_size(camera: Camera) -> bool:
    """Whether the principal point is outside the image, or off its middle the same way on both axes."""
    center, size = np.array([camera.cx, camera.cy]), np.array([camera.width, camera.height])
    off = (center + 0.5) / size - 0.5
    least = OFF_CENTER + 1 / size
    return bool((np.abs(off) > 0.5).any() or (off > least).all() or (off < -least).all())


def misfit(camera: Camera) -> str:
    return (
        f"the intrinsics are for an image of about {2 * camera.cx + 1:.0f} by {2 * camera.cy + 1:.0f} pixels, "
        f"and this one is {camera.width} by {camera.height}"
    )
