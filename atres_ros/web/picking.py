"""The surface that a ray from the camera meets first."""

from collections.abc import Mapping

import numpy as np

from atres_ros.scene.geometry import UprightBox

MIN_SIDE_M = 0.03  # a flat box can still be clicked
SLACK_PX = 4  # a click between drawn points counts for those this near


def entry_distances(box: UprightBox, origin: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """How far along each of (..., 3) directions a ray enters the box, in that direction's lengths; inf if it misses."""
    start, along = (origin - box.pose[:3, 3]) @ box.pose[:3, :3], directions @ box.pose[:3, :3]
    half, along = np.maximum(box.size, MIN_SIDE_M) / 2, np.where(np.abs(along) < 1e-12, 1e-12, along)
    crossings = np.array([(-half - start) / along, (half - start) / along])
    enters, leaves = crossings.min(0).max(-1), crossings.max(0).min(-1)
    return np.where((enters > 0) & (enters <= leaves), enters, np.inf)


def box_under(
    targets: Mapping[int, UprightBox], others: list[UprightBox], origin: np.ndarray, direction: np.ndarray
) -> int | None:
    """The target that a ray enters first, unless another box is in front. A box does not hide what lies within it."""
    boxes = [*targets.values(), *others]
    distances = np.array([entry_distances(box, origin, direction) for box in boxes])
    if not np.isfinite(distances).any():
        return None
    front = boxes[distances.argmin()]
    within = [
        n
        for (n, box), distance in zip(targets.items(), distances, strict=False)
        if np.isfinite(distance) and front.distance(box.pose[:3, 3]) == 0 and box.size.prod() <= front.size.prod()
    ]
    return min(within, key=lambda n: targets[n].size.prod(), default=None)


def depth_on_boxes(boxes: list[UprightBox], origin: np.ndarray, direction: np.ndarray) -> float:
    """Along a unit ray, to the first box, or to the smallest that lies within that one; inf if it meets none."""
    met = box_under(dict(enumerate(boxes)), [], origin, direction)
    return np.inf if met is None else float(entry_distances(boxes[met], origin, direction))


def depth_on_points(
    points: np.ndarray, origin: np.ndarray, direction: np.ndarray, radius_m: float, focal_px: float
) -> float:
    """Along a unit ray, to the first of (N, 3) points that are drawn `radius_m` wide; inf if it meets none."""
    depth, miss = (points - origin) @ direction, np.linalg.norm(np.cross(points - origin, direction), axis=1)
    return float(depth[(depth > 0) & (miss <= radius_m + depth * SLACK_PX / focal_px)].min(initial=np.inf))


def mask_under(
    masks: Mapping[int, np.ndarray],
    others: np.ndarray,
    origin: np.ndarray,
    direction: np.ndarray,
    radius_m: float,
    focal_px: float,
) -> int | None:
    """The mask whose (N, 3) points a unit ray meets first, unless `others` are in front. Of nested ones, the smallest.

    Points are drawn `radius_m` wide to each side. `others` may hold the masks' own points.
    """
    clouds = [*masks.values(), others]
    depths = [(points - origin) @ direction for points in clouds]
    misses = [np.linalg.norm(np.cross(points - origin, direction), axis=1) for points in clouds]
    for slack_px in (0, SLACK_PX):
        fronts = [
            depth[(depth > 0) & (miss <= radius_m + depth * slack_px / focal_px)].min(initial=np.inf)
            for depth, miss in zip(depths, misses, strict=True)
        ]
        if np.isfinite(nearest := min(fronts)):
            met = [n for n, front in zip(masks, fronts, strict=False) if front <= nearest + radius_m]
            return min(met, key=lambda n: len(masks[n]), default=None)
    return None
