"""Labels laid out on the screen, so that none covers another."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from atres_ros.scene.geometry import transform

EM_PX = 12  # of viser's text at scale 1
LETTER_EM, PADDING_EM, HEIGHT_EM = 0.6, 0.6, 1.7  # of a label with its background
MAX_LABELS = 200  # more do not fit on a screen


@dataclass(frozen=True, eq=False)
class Viewport:
    pose: np.ndarray  # (4, 4) of the camera's optical frame, in the page's frame
    fov: float  # vertical, in radians
    aspect: float  # width over height
    height_px: float

    @property
    def focal_px(self) -> float:
        return float(self.height_px / 2 / np.tan(self.fov / 2))

    def project(self, point: np.ndarray) -> tuple[np.ndarray, float]:
        """Pixels right and down from the middle of the view, and the depth in metres."""
        local = transform(np.linalg.inv(self.pose), point)
        return local[:2] * self.focal_px / max(local[2], 1e-6), float(local[2])

    def unproject(self, pixel: np.ndarray, depth_m: float) -> np.ndarray:
        return transform(self.pose, np.r_[pixel / self.focal_px, 1] * depth_m)


@dataclass(frozen=True, eq=False)
class Label:
    object_id: int
    text: str
    anchor: np.ndarray  # (3,) the point that it names, in the page's frame
    scale: float
    is_pinned: bool = False  # it is moved aside, and never left out
    center: np.ndarray | None = None  # (3,) where it is drawn, once laid out

    @property
    def size_px(self) -> np.ndarray:
        return EM_PX * self.scale * np.array([LETTER_EM * len(self.text) + PADDING_EM, HEIGHT_EM])


def laid_out(labels: Iterable[Label], viewport: Viewport) -> list[Label]:
    """Those in view that fit, each over its anchor. An earlier one has the first claim on a place."""
    shown: list[Label] = []
    centers, sizes = np.empty((0, 2)), np.empty((0, 2))
    half_view = np.array([viewport.aspect, 1]) * viewport.height_px / 2
    for label in labels:
        pixel, depth_m = viewport.project(label.anchor)
        if depth_m <= 0 or (np.abs(pixel) > half_view + label.size_px).any():
            continue
        steps = sorted(_AROUND if label.is_pinned else [(0, 0)], key=lambda step: np.hypot(*step))
        places = pixel + (np.array(steps) - [0, 0.5]) * (label.size_px + 1)
        is_free = (np.abs(places[:, None] - centers) >= (sizes + label.size_px) / 2).any(2).all(1)
        is_free &= (np.abs(places) <= half_view - label.size_px / 2).all(1)
        if is_free.any() or label.is_pinned:
            place = places[is_free.argmax()]
            centers, sizes = np.vstack([centers, place]), np.vstack([sizes, label.size_px])
            shown.append(replace(label, center=viewport.unproject(place, depth_m)))
        if len(shown) == MAX_LABELS:
            break
    return shown


def label_under(labels: Iterable[Label], viewport: Viewport, point: np.ndarray) -> Label | None:
    """The laid-out label that covers a point on the screen. Of several, the one whose middle is nearest."""
    pointer, _ = viewport.project(point)
    offsets = {}
    for label in labels:
        assert label.center is not None
        pixel, depth_m = viewport.project(label.center)
        if depth_m > 0 and (offset := np.abs((pointer - pixel) / label.size_px).max()) <= 0.5:
            offsets[label] = offset
    return min(offsets, key=offsets.__getitem__, default=None)


_AROUND = [(x, y) for y in range(-4, 3) for x in range(-4, 5)]  # in label sizes; upwards comes first
