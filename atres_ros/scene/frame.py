"""One posed RGB-D picture."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TypeVar

import numpy as np
from PIL import Image

from atres_ros.errors import InputError
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.geometry import transform
from atres_ros.scene.limits import MAX_POINTS, check_limit, within_reach

if TYPE_CHECKING:
    from torch import Tensor

NEAR_PLANE_M = 1e-3
# Two readings of one surface by a Kinect-class camera differ by up to this, plus this times the distance squared.
NOISE_M, NOISE_PER_M2 = 0.015, 0.01
NOISIEST_M = 10  # the noise stops growing here, or it would outgrow the distance itself
SLOPE = 0.01  # of the depth: how much it changes across a pixel of a slanted surface
Distance = TypeVar("Distance", "Tensor", np.ndarray)


def camera_noise_m(distance: Distance) -> Distance:
    """The one model of a depth camera's error, for distances in metres."""
    return NOISE_M + NOISE_PER_M2 * distance.clip(max=NOISIEST_M) ** 2


@dataclass(frozen=True)
class Camera:
    """A pinhole camera. Its frame is optical: x right, y down, z forward."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    def __post_init__(self) -> None:
        if not (min(self.fx, self.fy) > 1e-6 and within_reach(np.array([self.fx, self.fy, self.cx, self.cy])).all()):
            raise ValueError(f"the camera is not calibrated: its focal length is {self.fx} by {self.fy}")

    @classmethod
    def from_matrix(cls, matrix: np.ndarray, width: int, height: int) -> "Camera":
        return cls(width, height, *(float(matrix[at]) for at in ((0, 0), (1, 1), (0, 2), (1, 2))))

    def project(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Indices of the optical-frame points that fall in the picture, with their rows and columns."""
        ahead = np.flatnonzero(points[:, 2] > NEAR_PLANE_M)
        x, y, z = points[ahead].T
        rows, columns = np.round(y / z * self.fy + self.cy), np.round(x / z * self.fx + self.cx)
        inside = (rows >= 0) & (rows < self.height) & (columns >= 0) & (columns < self.width)
        return ahead[inside], rows[inside].astype(int), columns[inside].astype(int)

    def unproject(self, depth: np.ndarray, stride: int = 1) -> np.ndarray:
        """The (H, W, 3) optical-frame point behind each pixel."""
        depth = depth[::stride, ::stride]
        rows, columns = np.indices(depth.shape) * stride
        return np.stack([(columns - self.cx) / self.fx * depth, (rows - self.cy) / self.fy * depth, depth], -1)


@dataclass(frozen=True, eq=False)
class Frame:
    depth: np.ndarray  # (H, W) float32, metres; NaN where there is no reading
    color: np.ndarray | None  # (H, W, 3) uint8 RGB, aligned with the depth
    camera: Camera
    pose: np.ndarray  # (4, 4), the optical frame in the scene's frame
    stamp_s: float = 0.0
    frame_id: str = ""  # the name of the scene's frame, if it is known

    def cloud(self) -> Cloud:
        """The frame as an organised cloud in the scene's frame."""
        points = transform(self.pose, self.camera.unproject(self.depth).reshape(-1, 3))
        colors = None if self.color is None else self.color.reshape(-1, 3)
        return Cloud(points, colors, (self.camera.height, self.camera.width), self.pose)

    def sample(self, stride: int) -> np.ndarray:
        """The scene-frame points behind every `stride`-th row and column, where there is a reading."""
        points = self.camera.unproject(self.depth, stride)
        return transform(self.pose, points[np.isfinite(points[..., 2])])

    def sees(self, points: np.ndarray, tolerance_m: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Like `Camera.project` for scene-frame points, less those that the depth contradicts."""
        local = transform(np.linalg.inv(self.pose), points)
        indices, rows, columns = self.camera.project(local)
        distance = local[indices, 2]
        agrees = np.abs(self.depth[rows, columns] - distance) < tolerance_m + SLOPE * distance
        return indices[agrees], rows[agrees], columns[agrees]


def load_image(source: Path | BinaryIO) -> Image.Image:
    """A PNG or JPEG. One that is past the limit is refused by its header."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            image = Image.open(source, formats=("PNG", "JPEG"))
    except Image.DecompressionBombError as error:
        raise InputError(f"it has more pixels than the limit, which is {MAX_POINTS:,}") from error
    except Image.UnidentifiedImageError as error:
        raise OSError("it is not a PNG or JPEG") from error
    with image:
        check_limit(image.width * image.height, MAX_POINTS, "pixels")
        image.load()
    return image


def depth_in_metres(image: np.ndarray, per_metre: float = 0) -> np.ndarray:
    """By default integers are millimetres and floats metres, as in REP 118. Zero and a full 16 bits are no reading."""
    if image.dtype.kind != "f":
        image = np.where(image == np.iinfo(np.uint16).max, 0, image)
    with np.errstate(over="ignore", invalid="ignore"):
        depth = image.astype(np.float32) / np.float32(per_metre or (1 if image.dtype.kind == "f" else 1000))
    return np.where(np.isfinite(depth) & (depth > 0), depth, np.nan).astype(np.float32)
