"""A window of a keyframe, read again by the models: how hot it is, and the outlines of what is hot in it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.special import expit

from atres_ros.mapping.peaks import PLATEAU, Place
from atres_ros.perception.backends import Embedder, Segmenter
from atres_ros.perception.heat import Heat
from atres_ros.perception.prompts import patches as even_regions
from atres_ros.scene.geometry import transform, unit
from atres_ros.scene.keyframes import StoredKeyframe, at

WINDOW_RADII = 3.0  # the side of a window, in radii of its place
MIN_WINDOW = 0.22  # of the picture's width: three patches
SMOOTHING_PATCHES = 0.6  # one hot patch alone is often noise
PROMPTS = 8


class Outline(NamedTuple):
    mask: np.ndarray  # bool, over the window's pixels
    quality: float  # the segmenter's, from 0 to 1
    embedding: np.ndarray  # (D,) the unit mean of its patches
    precision: float  # the share of it that is hot
    recall: float  # the share of what is hot that it holds
    cut: float  # the share of the window's border that it reaches


@dataclass(frozen=True, eq=False)
class Window:
    keyframe: StoredKeyframe
    pixels: tuple[int, int, int, int]  # left, top, right and bottom, in the keyframe's picture
    bounds: np.ndarray  # (2, 2): the same as its low and high x and y, from 0 to 1
    image: np.ndarray  # (H, W, 3) uint8

    @classmethod
    def around(cls, place: Place) -> "Window":
        keyframe, image = place.keyframe, place.keyframe.image()
        size = np.array(image.shape[1::-1])
        share = max(WINDOW_RADII * place.radius_m / float(keyframe.picture_m(place.point)), MIN_WINDOW)
        side = np.minimum(round(share * size[0]), size)
        low = np.clip(keyframe.locate(place.point[None])[0] * size - side / 2, 0, size - side).astype(int)
        left, top, right, bottom = np.r_[low, low + side].tolist()
        bounds = np.array([low, low + side]) / size
        return cls(keyframe, (left, top, right, bottom), bounds, image[top:bottom, left:right].copy())

    def sees(self, points: np.ndarray, tolerance_m: float) -> tuple[np.ndarray, np.ndarray]:
        """As `StoredKeyframe.sees`, with x and y from 0 to 1 within the window."""
        seen, where = self.keyframe.sees(points, tolerance_m)
        where = (where - self.bounds[0]) / np.ptp(self.bounds, axis=0)
        inside = ((where >= 0) & (where < 1)).all(1)
        return seen[inside], where[inside]

    def surface(self) -> np.ndarray:
        """(h, w, 3): the point in the scene's frame behind each of the depth's pixels; NaN where it has none."""
        frame = self.keyframe.frame
        return transform(frame.pose, self._cropped(frame.camera.unproject(frame.depth.astype(np.float32))))

    def read(self, embedder: Embedder) -> np.ndarray:
        """Its patch features: (rows, columns, D)."""
        return embedder.embed_patches(self.image).cpu().numpy()

    def outlines(self, patches: np.ndarray, heat: Heat, segmenter: Segmenter) -> Iterator[Outline]:
        """Prompt at the regions of even colour that are hottest and stand out most."""
        heats, regions = smoothed(patches, heat), even_regions(self.image, self._cropped(self.keyframe.frame.depth))
        hot = expit(heats - heats.max() + PLATEAU)
        points = regions.centers[np.argsort(-np.sqrt(regions.worth) * at(hot, regions.centers))[:PROMPTS]]
        masks, qualities = (tensor.cpu().numpy() for tensor in segmenter.outline(self.image, points))
        for mask, quality in zip(masks, qualities, strict=True):
            shares = resized(mask, hot.shape)
            if common := float(np.minimum(shares, hot).sum()):
                embedding = unit(np.tensordot(shares**2, patches, 2)).astype(np.float32)
                cut = float(np.r_[mask[0], mask[-1], mask[:, 0], mask[:, -1]].mean())
                yield Outline(mask, float(quality), embedding, common / shares.sum(), common / hot.sum(), cut)

    def _cropped(self, grid: np.ndarray) -> np.ndarray:
        """At least one cell, however coarse the grid."""
        low, high = np.round(self.bounds * grid.shape[1::-1]).astype(int)
        left, top = low = np.minimum(low, np.subtract(grid.shape[1::-1], 1))
        right, bottom = np.maximum(high, low + 1)
        return grid[top:bottom, left:right]


def smoothed(patches: np.ndarray, heat: Heat) -> np.ndarray:
    """(rows, columns): the heat of a window's patches."""
    return ndimage.gaussian_filter(heat.of(patches), SMOOTHING_PATCHES)


def resized(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The share of each cell of a coarser grid that a mask fills."""
    return np.asarray(Image.fromarray(mask.astype(np.float32)).resize((shape[1], shape[0]), Image.Resampling.BOX))
