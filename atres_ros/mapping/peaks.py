"""Where a search should zoom in: the places whose stored patch features look most like the words."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from atres_ros.perception.heat import Heat
from atres_ros.scene.geometry import transform
from atres_ros.scene.keyframes import StoredKeyframe, at
from atres_ros.scene.query import Query
from atres_ros.scene.scene import Scene

MAX_KEYFRAMES = 64  # that are scored against every rival name; the others are ruled out by their cosines
PEAKS_PER_KEYFRAME = 4
MIN_PEAK = -4.0
PLATEAU = 2.5  # the patches within this of a peak's heat show the same thing
DEPTH_TOLERANCE_M = 0.1  # a patch's depth is only its median
APART_PATCHES = 1.5  # nearer peaks are of one place
SINGLE_VIEW = -1.0  # the heat that stands in for a second view's, when there is none
EDGE_COST = 20.0  # heat, for each share of the picture by which a window would reach beyond it
NEARNESS = 2.0  # heat, for each factor of e in a view's resolution


class Place(NamedTuple):
    heat: float
    point: np.ndarray  # (3,) in the scene's frame
    radius_m: float
    keyframe: StoredKeyframe  # that shows it best


def heat_peaks(scene: Scene, query: Query, heat: Heat) -> Iterator[Place]:
    """The hottest first. A peak counts for more if the other keyframes that see its place agree."""
    by_cosine = sorted(scene.keyframes, key=lambda keyframe: -heat.cosines(keyframe.patches).max())
    heats = {keyframe: heat.of(keyframe.patches) for keyframe in by_cosine[:MAX_KEYFRAMES]}
    near = KDTree(scene.mask(list(query.near)).points) if query.near else None
    peaks = [peak for keyframe, grid in heats.items() for peak in _peaks(keyframe, grid, near, query.reach_m)]
    if not peaks:
        return
    points, radii_m = (np.array(column) for column in zip(*peaks, strict=True))
    views, suitability = np.full((2, len(heats), len(points)), -np.inf)
    for n, (keyframe, grid) in enumerate(heats.items()):
        seen, where = keyframe.sees(points, DEPTH_TOLERANCE_M)
        views[n, seen] = at(grid, where)
        span = radii_m[seen] / keyframe.picture_m(points[seen])
        cut = np.maximum(np.abs(where - 0.5).max(1) + span - 0.5, 0)
        suitability[n, seen] = views[n, seen] + NEARNESS * np.log(span) - EDGE_COST * cut
    scores = np.array([_consensus(column[np.isfinite(column)]) for column in views.T])
    keyframes = list(heats)
    while np.isfinite(scores.max()):
        best = int(scores.argmax())
        yield Place(float(scores[best]), points[best], float(radii_m[best]), keyframes[suitability[:, best].argmax()])
        scores[np.linalg.norm(points - points[best], axis=1) < np.maximum(radii_m, radii_m[best])] = -np.inf


def _peaks(
    keyframe: StoredKeyframe, heats: np.ndarray, near: KDTree | None, reach_m: float
) -> Iterator[tuple[np.ndarray, float]]:
    """Each one's point in the scene's frame, and the radius of its plateau in metres."""
    points = _patch_points(keyframe)
    is_open = np.isfinite(points[..., 0]) & (heats > MIN_PEAK)
    if near is not None and is_open.any():
        is_open[is_open] = near.query(points[is_open], distance_upper_bound=reach_m)[0] < reach_m
    for _ in range(PEAKS_PER_KEYFRAME):
        if not is_open.any():
            return
        peak = np.unravel_index(np.where(is_open, heats, -np.inf).argmax(), heats.shape)
        regions, _ = ndimage.label(is_open & (heats > heats[peak] - PLATEAU))
        plateau = regions == regions[peak]
        patch_m = float(keyframe.picture_m(points[peak])) / heats.shape[1]
        yield points[peak], patch_m * max(APART_PATCHES, np.sqrt(plateau.sum() / 2))
        is_open &= ~ndimage.binary_dilation(plateau)


def _patch_points(keyframe: StoredKeyframe, samples: int = 3) -> np.ndarray:
    """(rows, columns, 3): the point behind each patch's middle, at its median depth; NaN where it has none."""
    frame, camera, (rows, columns) = keyframe.frame, keyframe.frame.camera, keyframe.patches.shape[:2]
    y, x = (
        (np.arange(n * samples) + 0.5) / (n * samples) * size
        for n, size in zip((rows, columns), frame.depth.shape, strict=True)
    )
    depths = frame.depth[np.ix_(y.astype(int), x.astype(int))].astype(np.float32)
    depths = np.sort(depths.reshape(rows, samples, columns, samples).swapaxes(1, 2).reshape(rows, columns, -1))
    depth = np.take_along_axis(depths, np.isfinite(depths).sum(-1, keepdims=True) // 2, -1)
    x, y = np.meshgrid(
        (x[samples // 2 :: samples] - 0.5 - camera.cx) / camera.fx,
        (y[samples // 2 :: samples] - 0.5 - camera.cy) / camera.fy,
    )
    return transform(frame.pose, np.stack([x, y, np.ones_like(x)], -1) * depth)


def _consensus(heats: np.ndarray) -> float:
    """The mean of the hotter half of a place's views."""
    if not len(heats):
        return -np.inf
    hotter = np.sort(heats)[::-1][: max(2, (len(heats) + 1) // 2)]
    return float(np.mean(hotter) if len(hotter) > 1 else (hotter[0] + min(hotter[0], SINGLE_VIEW)) / 2)
