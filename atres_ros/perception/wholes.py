"""Join the pieces of one thing. No view holds the whole of a long desk or a wall of shelves."""

from dataclasses import replace
from itertools import combinations, count

import numpy as np
from scipy.spatial import KDTree

from atres_ros.perception.naming import shape_features, size_fit
from atres_ros.scene.geometry import box_iou, unit
from atres_ros.scene.scene import Scene, SceneObject

TOUCHING_M = 0.08
LEAST_GAIN = 0.1  # in the log density of the name's sizes
LEAST_CHANCE = 0.1
SAME_IOU = 0.5  # of the boxes of one thing that was found twice
SAMPLE = 3000


def with_wholes(scene: Scene, names: list[str], chances: np.ndarray) -> Scene:
    """Two touching objects that may have one name become one when that makes a likelier size for the name.

    So a chair's back joins its seat, and two whole chairs stay two. `chances` is (objects, names).
    """
    objects, ids = list(scene.objects), count(len(scene.objects))
    for label in dict.fromkeys(item.label for item in scene.objects):
        group = [
            item for item, p in zip(scene.objects, chances[:, names.index(label)], strict=True) if p > LEAST_CHANCE
        ]
        while pair := _best_pair(scene, group, label):
            whole = replace(_joined(*pair), id=next(ids), label=label)
            group = [item for item in group if item not in pair] + [whole]
            # A piece with a name of its own stays, as a drawer does in its cabinet.
            objects = [item for item in objects if item not in pair or item.label != label] + [whole]
    return replace(scene, objects=tuple(objects))


def _best_pair(scene: Scene, group: list[SceneObject], label: str) -> tuple[SceneObject, SceneObject] | None:
    extents = [scene.level_extent(item) for item in group]
    low, high = np.array([e.min(0) for e in extents]), np.array([e.max(0) for e in extents])

    def fit(members: list[int]) -> float:
        features = shape_features(low[members].min(0, keepdims=True), high[members].max(0, keepdims=True))
        return float(size_fit(features[:, :2], [label])[0, 0])

    gains = [
        (fit([a, b]) - max(fit([a]), fit([b])), a, b)
        for a, b in combinations(range(len(group)), 2)
        if label in (group[a].label, group[b].label)
        and (np.maximum(low[a], low[b]) - np.minimum(high[a], high[b])).max() < TOUCHING_M
    ]
    for gain, a, b in sorted(gains, reverse=True):
        first, second = (extents[n][:: len(extents[n]) // SAMPLE + 1] for n in (a, b))
        twice = box_iou(low[a] - 0.03, high[a] + 0.03, low[b] - 0.03, high[b] + 0.03) > SAME_IOU
        if (gain > LEAST_GAIN or twice) and KDTree(first).query(second)[0].min() < TOUCHING_M:
            return group[a], group[b]
    return None


def _joined(a: SceneObject, b: SceneObject) -> SceneObject:
    assert a.indices is not None and b.indices is not None and a.embedding is not None and b.embedding is not None
    low = np.minimum(a.center - a.size / 2, b.center - b.size / 2)
    high = np.maximum(a.center + a.size / 2, b.center + b.size / 2)
    return replace(
        a if len(a.indices) > len(b.indices) else b,
        center=(low + high) / 2,
        size=high - low,
        indices=np.union1d(a.indices, b.indices),
        embedding=unit(len(a.indices) * a.embedding + len(b.indices) * b.embedding),
        last_seen_s=max(a.last_seen_s, b.last_seen_s),
    )
