"""A scene from the user's own detector."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from atres_ros.config import PerceptionConfig
from atres_ros.errors import InputError, one_line
from atres_ros.mapping.identity import Identities, in_place, moved_pairs
from atres_ros.mapping.inputs import Detection, Detections
from atres_ros.mapping.object_map import Change, ObjectMap
from atres_ros.mapping.settings import MapConfig
from atres_ros.scene.boxes import face_areas, face_points
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.geometry import AXES, CORNERS, transform
from atres_ros.scene.object_list import parse_object_list
from atres_ros.scene.scene import Scene, SceneObject
from atres_ros.scene.supports import with_supports

SPACING_M, MAX_POINTS = 0.03, 20_000  # of the points that stand for a box
TRACK_GAP_S = 5.0  # after a longer absence, an object is known by its place alone
_IN_PLACE = partial(in_place, renamed=False)  # a label is all that a detection says of its appearance


class DetectionMap(ObjectMap):
    """Follows a detector's boxes. Detectors reuse track numbers, so one counts only where the boxes bear it out."""

    def __init__(
        self, config: PerceptionConfig, limits: MapConfig, ids: Identities | None = None, accumulate: bool = True
    ) -> None:
        super().__init__(ids)
        self._config, self._limits, self._accumulate = config, limits, accumulate
        self._numbers: dict[str, int] = {}  # the id of each track

    def integrate(self, data: Detections, stamp_s: float) -> Change:
        before, eye = self.scene, data.viewpoint

        def is_outside(center: np.ndarray) -> bool:
            far = eye is not None and np.linalg.norm(center - eye[:3, 3]) > self._config.max_range_m
            return bool(np.isfinite(center).all() and (far or not self._limits.holds(center)))

        up = AXES.get(self._config.up, AXES["z"] if eye is None or self._accumulate else -eye[:3, 1])
        boxes = tuple(box for box in data.boxes if not is_outside(box.pose[:3, 3]))
        self.scene = self._updated(before, replace(data, boxes=boxes), up, stamp_s)
        self.keyframes += 1
        return Change.between(before, self.scene, is_keyframe=True)

    def _start(self, scene: Scene | None) -> None:
        super()._start(scene)
        self._numbers = {}

    def _updated(self, earlier: Scene | None, detections: Detections, up: np.ndarray, stamp_s: float) -> Scene:
        old = earlier.objects if earlier else ()
        new = _objects(detections.boxes, stamp_s)
        ids, retired = self._associate(new, [box.track for box in detections.boxes], old, stamp_s)
        settled = {*ids.values(), *retired}
        unseen = [item for item in old if item.id not in settled]
        kept = [item for item in unseen if abs(stamp_s - item.last_seen_s) < self._limits.keep_detections_s]
        for item in [item for item in self.ids.missing if item.id in settled]:
            self.ids.missing.remove(item)
        for item in unseen:
            if item not in kept:
                self.ids.lose(item)
        ids |= {item.id: self.ids.new() for item in new if item.id not in ids}

        waiting = {item.id for item in (*kept, *self.ids.missing)}
        self._numbers = {track: number for track, number in self._numbers.items() if number in waiting}
        self._numbers |= {box.track: ids[n] for n, box in enumerate(detections.boxes) if box.track}
        shapes = [(replace(item, id=ids[item.id]), _faces(detections.boxes[item.id])) for item in new]
        shapes += [(item, earlier.extent(item)) for item in kept if earlier]
        return replace(_scene(shapes, up), viewpoint=detections.viewpoint)

    def _associate(
        self, new: Sequence[SceneObject], tracks: Sequence[str], old: Sequence[SceneObject], stamp_s: float
    ) -> tuple[dict[int, int], set[int]]:
        """The ids of the known objects among `new`, by index; and the ids that can no longer be told apart."""
        known = [*old, *self.ids.missing]
        recent = {item.id: item for item in known if abs(stamp_s - item.last_seen_s) <= TRACK_GAP_S}
        placed = _matched(_IN_PLACE, new, [item for item in known if item in old or item.id in recent], {})
        occupied = set(placed.values())
        stayed: dict[int, int] = {}
        moved: dict[int, int] = {}
        retired: set[int] = set()
        is_renumbered, counts = False, Counter(tracks)
        for n, (item, track) in enumerate(zip(new, tracks, strict=True)):
            tracked = recent.get(self._numbers.get(track, -1)) if counts[track] == 1 else None
            if tracked is None or placed.get(n) == tracked.id:
                continue
            if n in placed or tracked.id in occupied:  # the number and the place disagree
                is_renumbered = True
                if item.label == tracked.label:  # like objects may as well have changed places
                    retired |= {tracked.id, placed.get(n, tracked.id)}
            elif in_place([item], [tracked]):  # the detector has changed its label
                stayed[n] = tracked.id
            elif moved_pairs([item], [tracked]):
                moved[n] = tracked.id
            else:
                is_renumbered = True
        ids = placed | stayed | ({} if is_renumbered else moved)
        ids |= _matched(_IN_PLACE, new, known, ids)
        # With no track, only an object that leaves one place as it shows in another has moved.
        untracked = [item for item in new if not tracks[item.id]]
        ids |= _matched(moved_pairs, untracked, [item for item in old if item.id in recent], ids)
        return {n: number for n, number in ids.items() if number not in retired}, retired


def _matched(
    pair: Callable[[Sequence[SceneObject], Sequence[SceneObject]], dict[int, int]],
    new: Sequence[SceneObject],
    old: Sequence[SceneObject],
    taken: dict[int, int],
) -> dict[int, int]:
    """Pair the objects that are not yet in `taken`. Both map a new object's index to an old one's id."""
    used = set(taken.values())
    new, old = [item for item in new if item.id not in taken], [item for item in old if item.id not in used]
    return {new[a].id: old[b].id for a, b in pair(new, old).items()}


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
    density = min(SPACING_M**-2, MAX_POINTS / (2 * face_areas(box.size).sum()))
    return transform(box.pose, np.r_[CORNERS * box.size, face_points(box.size, density, np.random.default_rng(0))])


def _scene(shapes: Sequence[tuple[SceneObject, np.ndarray]], up: np.ndarray) -> Scene:
    if not shapes:
        return Scene((), up=up)
    ends = np.cumsum([len(points) for _, points in shapes])
    objects = tuple(
        replace(item, indices=np.arange(end - len(points), end, dtype=np.int32), support_id=None, box=None)
        for (item, points), end in zip(shapes, ends, strict=True)
    )
    return with_supports(Scene(objects, Cloud(np.concatenate([points for _, points in shapes])), up))
