"""A scene from the user's own detector."""

import json
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from atres_ros.errors import InputError, one_line
from atres_ros.mapping.identity import Identities, in_place
from atres_ros.mapping.inputs import Detection, Detections
from atres_ros.perception.objects import with_supports
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.geometry import CORNERS, transform
from atres_ros.scene.object_list import parse_object_list
from atres_ros.scene.scene import Scene, SceneObject

SPACING_M, MAX_STEPS = 0.03, 60  # of the points that stand for a box


class DetectionMap:
    """An object keeps its id while the detector's own id for it does; else while it stays put or is plausibly moved."""

    def __init__(self, ids: Identities, keep_s: float) -> None:
        self._ids, self._keep_s = ids, keep_s
        self._numbers: dict[str, int] = {}

    def update(self, earlier: Scene | None, detections: Detections, up: np.ndarray, stamp_s: float) -> Scene:
        old = earlier.objects if earlier else ()
        new = _objects(detections.boxes, stamp_s)
        recent = {item.id for item in (*old, *self._ids.missing)}
        self._numbers = {track: number for track, number in self._numbers.items() if number in recent}
        ids: dict[int, int] = {}
        for n, box in enumerate(detections.boxes):
            if box.track in self._numbers and self._numbers[box.track] not in ids.values():
                ids[n] = self._numbers[box.track]
        loose, free = [item for item in new if item.id not in ids], [o for o in old if o.id not in ids.values()]
        ids |= {loose[a].id: free[b].id for a, b in in_place(loose, free).items()}
        unseen = [item for item in old if item.id not in ids.values()]
        kept = [item for item in unseen if abs(stamp_s - item.last_seen_s) < self._keep_s]
        for item in unseen:
            if item not in kept:
                self._ids.lose(item)
        for item in [item for item in self._ids.missing if item.id in ids.values()]:
            self._ids.missing.remove(item)
        loose = [item for item in new if item.id not in ids and not detections.boxes[item.id].track]
        ids |= {loose[n].id: number for n, number in self._ids.recover(loose).items()}
        ids |= {item.id: self._ids.new() for item in new if item.id not in ids}

        self._numbers |= {box.track: ids[n] for n, box in enumerate(detections.boxes) if box.track}
        shapes = [(replace(item, id=ids[item.id]), _faces(detections.boxes[item.id])) for item in new]
        shapes += [(item, earlier.extent(item)) for item in kept if earlier]
        return replace(_scene(shapes, up), viewpoint=detections.viewpoint)


def _objects(boxes: Sequence[Detection], stamp_s: float) -> tuple[SceneObject, ...]:
    """Numbered by their place, and checked as an object list is."""
    entries = []
    for n, box in enumerate(boxes):
        if not (np.isfinite(box.pose).all() and np.isfinite(box.size).all() and (box.size >= 0).all()):
            raise InputError(f"detection {n} has a box that is not finite, or a negative size")
        size = np.ptp(transform(box.pose, CORNERS * box.size), axis=0)
        entry = {"id": n, "label": box.label, "center": box.pose[:3, 3].tolist(), "size": size.tolist()}
        entries.append(entry | {"confidence": box.confidence, "last_seen_s": stamp_s})
    try:
        return parse_object_list(json.dumps({"objects": entries})).objects
    except ValueError as error:
        raise InputError(f"not valid detections: {one_line(error)}") from error


def _faces(box: Detection) -> np.ndarray:
    """Points on a box's faces, which keep the way that it is turned."""
    steps = [np.linspace(-side / 2, side / 2, int(np.clip(side / SPACING_M, 2, MAX_STEPS))) for side in box.size]
    faces = [np.meshgrid(*(s[[0, -1]] if n == axis else s for n, s in enumerate(steps))) for axis in range(3)]
    return transform(box.pose, np.concatenate([np.stack(face, -1).reshape(-1, 3) for face in faces]))


def _scene(shapes: Sequence[tuple[SceneObject, np.ndarray]], up: np.ndarray) -> Scene:
    if not shapes:
        return Scene((), up=up)
    ends = np.cumsum([len(points) for _, points in shapes])
    objects = tuple(
        replace(item, indices=np.arange(end - len(points), end, dtype=np.int32), support_id=None)
        for (item, points), end in zip(shapes, ends, strict=True)
    )
    return with_supports(Scene(objects, Cloud(np.concatenate([points for _, points in shapes])), up))
