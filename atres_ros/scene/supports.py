"""Which object each stands on."""

from dataclasses import replace

import numpy as np

from atres_ros.scene.scene import Scene

BESIDE_M = 0.05  # a support's points count this far outside the object's footprint
BELOW_M, ABOVE_M = 0.08, 0.02  # and this far from its base, since a mask seldom reaches the surface that it stands on
STRIDE, MIN_CONTACTS = 5, 3  # every fifth point of a support is tried, and this many must lie there


def with_supports(scene: Scene) -> Scene:
    """Give each object the larger one whose surface lies just under its base."""
    low, high = scene.level_bounds
    area = (high - low)[:, :2].prod(1)
    tops = [scene.level_extent(item)[::STRIDE] for item in scene.objects]
    objects = []
    for n, item in enumerate(scene.objects):
        near = (
            (low <= high[n] + BESIDE_M).all(1) & (high >= low[n] - BELOW_M).all(1) & (low[:, 2] < low[n, 2] + ABOVE_M)
        )
        start, end = low[n] - [BESIDE_M, BESIDE_M, BELOW_M], [*(high[n, :2] + BESIDE_M), low[n, 2] + ABOVE_M]
        contact = {
            k: ((tops[k] >= start) & (tops[k] <= end)).all(1).sum()
            for k in np.flatnonzero(near & (area > area[n]) & (scene.overlap[n] < 0.5))
        }
        best = max(contact, key=contact.__getitem__, default=None)
        objects.append(
            replace(item, support_id=scene.objects[best].id)
            if best is not None and contact[best] >= MIN_CONTACTS
            else item
        )
    return replace(scene, objects=tuple(objects))
