"""A point cloud as the sensor or the file gave it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from atres_ros.scene.limits import within_reach

UNCOLORED = (170, 170, 170)
UNIT_TOP = 2  # colours that stay under it are of 0 to 1, which interpolation may overshoot
CHANNELS = (("r", "g", "b"), ("red", "green", "blue"), ("diffuse_red", "diffuse_green", "diffuse_blue"))
# A Gaussian splat's colour is its spherical harmonics' first term, and its opacity a logit.
SPLAT_CHANNELS, SPLAT_GAIN = ("f_dc_0", "f_dc_1", "f_dc_2"), 0.5 / np.sqrt(np.pi)
MIN_SPLAT_LOGIT = -3  # 5% opaque; fainter splats are haze, and no surface


@dataclass(frozen=True, eq=False)
class Cloud:
    """Points with no reading stay in place as NaN, so an index means the same here as in the input."""

    points: np.ndarray  # (N, 3) float64, metres
    colors: np.ndarray | None = None  # (N, 3) uint8 RGB
    shape: tuple[int, int] | None = None  # (rows, columns) of an organised cloud
    sensor_pose: np.ndarray = field(default_factory=lambda: np.eye(4))  # the sensor's frame in the points' frame
    frame_id: str = ""  # the name of the points' frame, if it is known

    @classmethod
    def from_readings(
        cls, points: np.ndarray, colors: np.ndarray | None = None, shape: tuple[int, int] | None = None
    ) -> "Cloud":
        """Take raw readings, where NaN, infinity and (0, 0, 0) all mean that there was none."""
        with np.errstate(invalid="ignore"):
            points = np.array(points, np.float64)
        points[~within_reach(points).all(1) | (points == 0).all(1)] = np.nan
        return cls(points, colors, shape if shape and min(shape) > 1 else None)

    @classmethod
    def joined(cls, clouds: Sequence["Cloud"]) -> "Cloud":
        colored = any(cloud.colors is not None for cloud in clouds)
        colors = np.concatenate([cloud.display_colors for cloud in clouds]) if colored else None
        return cls(np.concatenate([cloud.points for cloud in clouds]), colors)

    @property
    def valid(self) -> np.ndarray:
        """Indices of the points that have a reading."""
        return np.flatnonzero(np.isfinite(self.points[:, 0]))

    @property
    def display_colors(self) -> np.ndarray:
        return np.full(self.points.shape, UNCOLORED, np.uint8) if self.colors is None else self.colors

    def select(self, indices: np.ndarray) -> "Cloud":
        return Cloud(self.points[indices], None if self.colors is None else self.colors[indices])


def cloud_from_fields(records: np.ndarray, shape: tuple[int, int]) -> Cloud:
    """Read a flat structured array with PCL's field names, as PCD files and PointCloud2 both hold."""
    names = records.dtype.names or ()
    check_coordinates(names)
    colors = None
    if packed := next((name for name in ("rgb", "rgba") if name in names), None):
        if records.dtype[packed].itemsize != 4:
            raise ValueError(f"the field {packed} must be 4 bytes wide")
        # Read the bits: as a float, an opaque colour with much red is NaN.
        bits = records[packed].view(np.dtype("u4").newbyteorder(records.dtype[packed].byteorder))
        colors = np.column_stack([bits >> 16, bits >> 8, bits]).astype(np.uint8)
    elif channels := next((channels for channels in CHANNELS if set(channels) <= set(names)), None):
        colors = to_bytes(_columns(records, channels))
    points = _columns(records, "xyz")
    if set(SPLAT_CHANNELS) <= set(names):
        colors = to_bytes(np.clip(0.5 + SPLAT_GAIN * _columns(records, SPLAT_CHANNELS), 0, 1))
        if "opacity" in names:
            points = np.where(records["opacity"][:, None] < MIN_SPLAT_LOGIT, np.nan, points)
    return Cloud.from_readings(points, colors, shape)


def check_coordinates(names: Sequence[str]) -> None:
    if not {"x", "y", "z"} <= set(names):
        raise ValueError(f"the cloud needs fields x, y and z, and has {', '.join(names)[:200] or 'none'}")


def _columns(records: np.ndarray, names: Sequence[str]) -> np.ndarray:
    with np.errstate(invalid="ignore"):  # a signalling NaN
        return np.column_stack([records[name] for name in names])


def to_bytes(colors: np.ndarray) -> np.ndarray:
    """Colours of 0 to 1, 0 to 255 or 16 bits, as 0 to 255."""
    colors = np.nan_to_num(colors, posinf=0, neginf=0).clip(0)
    top = colors.max(initial=0)
    scale = 255 if colors.dtype.kind == "f" and top < UNIT_TOP else 1 if top < 256 else 1 / 257
    return np.clip(np.round(colors * float(scale)), 0, 255).astype(np.uint8)
