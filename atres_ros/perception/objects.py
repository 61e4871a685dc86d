"""From instances to `SceneObject`s."""

from dataclasses import replace

import numpy as np

from atres_ros.perception.fusion import Instance
from atres_ros.perception.sightings import Sightings
from atres_ros.perception.surface import Surface
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.scene import Scene, SceneObject


def describe(
    number: int, instance: Instance, embedding: np.ndarray, sightings: Sightings, surface: Surface, cloud: Cloud
) -> SceneObject:
    """Structure has its name already; a thing is an "object" until it is named."""
    indices = surface.cloud_indices(instance.member)
    low, high = cloud.points[indices].min(0), cloud.points[indices].max(0)
    seen_by = np.flatnonzero(sightings.visible[instance.member].any(0))
    return SceneObject(
        number,
        instance.structure or "object",
        center=(low + high) / 2,
        size=high - low,
        color=None if cloud.colors is None else tuple(np.median(cloud.colors[indices], 0).astype(int).tolist()),
        indices=indices,
        embedding=embedding,
        last_seen_s=max(sightings.views[n].frame.stamp_s for n in seen_by),
        objectness=instance.objectness,
    )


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
