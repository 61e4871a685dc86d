"""Rigid transforms, boxes and voxels. Points are (N, 3) arrays in metres; poses are (4, 4)."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from atres_ros.errors import SetupError, one_line

if TYPE_CHECKING:
    from torch import Tensor

Array = TypeVar("Array", np.ndarray, "Tensor")
CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
AXES = {sign + name: (-1.0 if sign else 1.0) * np.eye(3)[n] for n, name in enumerate("xyz") for sign in ("", "-")}


def load_open3d() -> Any:
    """Imported late: it takes a second, and needs system libraries that most inputs can do without."""
    try:
        import open3d
    except ImportError as error:
        fix = "sudo apt-get install libusb-1.0-0 libgl1 libegl1 libgomp1"
        raise SetupError(f"Open3D does not load ({one_line(error)}); on Debian or Ubuntu: {fix}") from error
    return open3d


def opposite(axis: str) -> str:
    """Of a key of `AXES`."""
    return axis[1:] if axis.startswith("-") else f"-{axis}"


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def transform(pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ pose[:3, :3].T + pose[:3, 3]


def make_pose(rotation: np.ndarray, position: np.ndarray) -> np.ndarray:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation, position
    return pose


def level(up: np.ndarray) -> np.ndarray:
    """The rotation whose rows are two horizontal axes and `up`: `points @ level(up).T` has z up."""
    first = np.eye(3)[0 if abs(up[0]) < 0.9 else 1]
    first = unit(first - (first @ up) * up)
    return np.array([first, np.cross(up, first), up])


def square_up(turn: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """A levelling rotation, turned about the vertical so that most upright (N, 3) normals lie along x or y."""
    x, y = (normals @ turn[:2].T).T
    yaw = np.angle(((x + 1j * y) ** 4).sum()) / 4
    return np.array([[np.cos(yaw), np.sin(yaw), 0], [-np.sin(yaw), np.cos(yaw), 0], [0, 0, 1]]) @ turn


def look_along(position: np.ndarray, direction: np.ndarray, up: np.ndarray) -> np.ndarray:
    """The pose of an upright optical frame (x right, y down, z forward)."""
    forward = unit(direction)
    right = unit(np.cross(forward, up))
    return make_pose(np.column_stack([right, np.cross(forward, right), forward]), position)


def voxel_ids(points: np.ndarray, size_m: float) -> tuple[np.ndarray, np.ndarray]:
    """The index of one point in each occupied voxel, and each point's voxel."""
    # 21 bits an axis, counted from a point of the cloud: strays over a million voxels away share the outermost.
    origin = np.median(points[:: len(points) // 99 + 1], 0) if len(points) else 0
    cells = np.clip(np.floor((points - origin) / size_m) + 2**20, 0, 2**21 - 1).astype(np.int64)
    keys = cells[:, 0] << 42 | cells[:, 1] << 21 | cells[:, 2]
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return first, inverse


def local_planes(points: np.ndarray, neighbours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For (N, k) indices of points: each row's (N, 3) unsigned normal, and its roughness, from 0 for a plane to 1."""
    patches = (points - points[0]).astype(np.float32)[neighbours]
    return plane_fits(patches, np.ones(neighbours.shape, np.float32), np.linalg.eigh)


def plane_fits(patches: Array, weights: Array, eigh: Callable[[Array], tuple[Array, Array]]) -> tuple[Array, Array]:
    """As `local_planes`, for (N, k, 3) points with (N, k) weights. They are numpy's or torch's, as `eigh` is."""
    weights = weights[..., None]
    centred = (patches - ((patches * weights).sum(1) / weights.sum(1))[:, None]) * weights
    eigenvalues, eigenvectors = eigh(centred.swapaxes(1, 2) @ centred)
    return eigenvectors[:, :, 0], eigenvalues[:, 0].clip(min=0) / eigenvalues[:, 1].clip(min=1e-12)


def box_iou(low_a: np.ndarray, high_a: np.ndarray, low_b: np.ndarray, high_b: np.ndarray) -> np.ndarray:
    """IoU of axis-aligned boxes; the leading axes broadcast."""
    common = np.clip(np.minimum(high_a, high_b) - np.maximum(low_a, low_b), 0, None).prod(-1)
    return common / np.maximum((high_a - low_a).prod(-1) + (high_b - low_b).prod(-1) - common, 1e-12)


@dataclass(frozen=True, eq=False)
class UprightBox:
    """A box turned about the vertical. The pose's x is its longer horizontal side and its z is up."""

    pose: np.ndarray
    size: np.ndarray

    @classmethod
    def around(cls, points: np.ndarray, up: np.ndarray) -> "UprightBox":
        """The box of least footprint, to the degree, that holds every point."""
        axes = level(up)
        flat = (points[:: max(1, len(points) // 2000)] - points[0]) @ axes[:2].T
        angles = np.radians(np.arange(180))
        directions = np.column_stack([np.cos(angles), np.sin(angles)])
        widths = np.ptp(flat @ directions.T, axis=0)
        best = int(np.argmin((widths[:90] + 1e-3) * (widths[90:] + 1e-3)))
        along = directions[best if widths[best] >= widths[best + 90] else best + 90] @ axes[:2]
        rotation = np.column_stack([along, np.cross(up, along), up])
        local = points @ rotation
        low, high = local.min(0), local.max(0)
        return cls(make_pose(rotation, rotation @ (low + high) / 2), high - low)

    def distance(self, point: np.ndarray) -> float:
        """Zero inside the box."""
        local = (point - self.pose[:3, 3]) @ self.pose[:3, :3]
        return float(np.linalg.norm(np.maximum(np.abs(local) - self.size / 2, 0)))

    def corners(self) -> np.ndarray:
        return transform(self.pose, CORNERS * self.size)
