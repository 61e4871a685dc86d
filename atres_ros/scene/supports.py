"""Which object each stands on."""

from dataclasses import replace

import numpy as np

from atres_ros.scene.scene import Scene


def with_supports(scene: Scene) -> Scene:
    """Give each object the larger one whose surface lies just under its base."""
    low, high = scene.level_bounds
    area = (high - low)[:, :2].prod(1)
    tops = [scene.level_extent(item)[::5] for item in scene.objects]
    objects = []
    for n, item in enumerate(scene.objects):
        near = (low <= high[n] + 0.05).all(1) & (high >= low[n] - 0.08).all(1) & (low[:, 2] < low[n, 2] + 0.02)
        start, end = low[n] - [0.05, 0.05, 0.08], [*(high[n, :2] + 0.05), low[n, 2] + 0.02]
        contact = {
            k: ((tops[k] >= start) & (tops[k] <= end)).all(1).sum()
            for k in np.flatnonzero(near & (area > area[n]) & (scene.overlap[n] < 0.5))
        }
        best = max(contact, key=contact.__getitem__, default=None)
        objects.append(
            replace(item, support_id=scene.objects[best].id) if best is not None and contact[best] > 2 else item
        )
    return replace(scene, objects=tuple(objects))
