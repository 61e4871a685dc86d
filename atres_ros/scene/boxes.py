"""Points on the faces of boxes, for code that needs a cloud where there is only an object list."""

from dataclasses import replace

import numpy as np

from atres_ros.scene.cloud import UNCOLORED, Cloud
from atres_ros.scene.scene import Scene

MAX_POINTS = 150_000  # of a whole list; a larger one is drawn more thinly
MIN_POINTS = 12  # of a box
OVERSAMPLING = 1.5  # random points leave gaps, so there are this many for each cell of the spacing
THICKNESS_M = 1e-3  # gives a flat box's edges an area


def face_areas(size: np.ndarray) -> np.ndarray:
    """(3,) square metres: of one face across each axis."""
    return np.prod(padded := size + THICKNESS_M) / padded


def face_points(size: np.ndarray, density: float, rng: np.random.Generator) -> np.ndarray:
    """(N, 3) from the box's centre, spread evenly at `density` points a square metre."""
    areas = face_areas(size)
    count = max(int(2 * areas.sum() * density), MIN_POINTS)
    places = rng.uniform(-0.5, 0.5, (count, 3))
    places[np.arange(count), rng.choice(3, count, p=areas / areas.sum())] = rng.choice((-0.5, 0.5), count)
    return places * size


def with_boxes_drawn(scene: Scene, spacing_m: float) -> Scene:
    """An object list with a cloud, and a mask for each object. Checkpoints depend on these very points."""
    rng, clouds, objects, start = np.random.default_rng(0), [], [], 0
    area = 2 * np.sum([face_areas(item.size) for item in scene.objects])
    for item in scene.objects:
        points = item.center + face_points(item.size, min(OVERSAMPLING / spacing_m**2, MAX_POINTS / area), rng)
        clouds.append(Cloud(points, np.full(points.shape, item.color or UNCOLORED, np.uint8)))
        objects.append(replace(item, indices=np.arange(start, start := start + len(points))))
    return replace(scene, objects=tuple(objects), cloud=Cloud.joined(clouds) if clouds else Cloud(np.empty((0, 3))))
