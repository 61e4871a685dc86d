"""Which objects a point is on."""

import numpy as np

from atres_ros.scene.scene import Scene

POINTED_M = 0.3  # how far from an object that the words name a point may fall
ON_M = 0.04  # within this, a point is on an object; and of two objects, it is on both


def pointed(scene: Scene, point: np.ndarray, rows: np.ndarray) -> list[int]:
    """The ids of the nearest of these objects, if it is near enough, and of any that are as near.

    `point` is (3,), in metres in the scene's frame. Smaller objects win, so a point on a mug is not on its table.
    """
    items = [scene.objects[n] for n in rows]
    boxes = [scene.upright_box(item) for item in items]
    gaps = np.array([box.distance(point) for box in boxes])
    if scene.cloud is not None:  # measure to the object's points, since its box includes empty space
        for n in np.flatnonzero(gaps < POINTED_M):
            if items[n].indices is not None:
                gaps[n] = np.linalg.norm(scene.extent(items[n]) - point, axis=1).min()
    if gaps.min(initial=np.inf) >= POINTED_M:
        return []
    near = np.flatnonzero(gaps <= gaps.min() + ON_M)
    volumes = np.array([(boxes[n].size + ON_M).prod() for n in near])
    return [items[n].id for n in near[volumes < 2 * volumes.min()]]
