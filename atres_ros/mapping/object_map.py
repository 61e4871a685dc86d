"""What every kind of map has: a scene, ids that are never reused, and the edits that a user can make."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from atres_ros.mapping.identity import Identities
from atres_ros.mapping.jumps import Jump
from atres_ros.scene.scene import NEW, Scene, SceneObject
from atres_ros.timing import Timings


@dataclass(frozen=True)
class Change:
    """What one call did to the map. Objects are given by their ids."""

    is_keyframe: bool = False  # the data was taken, for objects to be sought in it
    added: frozenset[int] = frozenset()
    updated: frozenset[int] = frozenset()
    removed: frozenset[int] = frozenset()

    @classmethod
    def between(cls, old: Scene | None, new: Scene | None, is_keyframe: bool = False) -> "Change":
        if old is new:
            return cls(is_keyframe)
        before, after = ({item.id: item for item in scene.objects} if scene else {} for scene in (old, new))
        updated = frozenset(n for n in before.keys() & after.keys() if before[n] is not after[n])
        return cls(is_keyframe, frozenset(after.keys() - before), updated, frozenset(before.keys() - after))


class ObjectMap:
    """By itself it holds a stored scene. Not safe to share between threads, though each `scene` is."""

    jump: Jump | None = None  # set while the pose does not fit the map

    def __init__(self, ids: Identities | None = None) -> None:
        self.ids, self.timings = ids or Identities(), Timings()
        self.scene: Scene | None = None
        self.keyframes = self.jumps = 0  # how many there have been
        self.last_jump: Jump | None = None
        self.correction = np.eye(4)  # the drift of the last frame: its pose in the map is this times the stated one

    @property
    def backlog(self) -> int:
        """The keyframes that wait for the models."""
        return 0

    @property
    def viewpoint(self) -> np.ndarray | None:
        """The pose of the newest frame's camera, which may have moved since the scene was made."""
        return self.scene.viewpoint if self.scene else None

    def clear(self) -> None:
        self._start(None)

    def load(self, scene: Scene) -> None:
        """Go on from a saved scene, which must be in the same fixed frame."""
        self.ids.reserve((*scene.objects, *scene.absent))
        self._start(scene)
        self.ids.supersede(scene.absent)

    def forget(self, object_id: int) -> None:
        """Drop an object and its parts. A later keyframe may find it again."""
        scene = self.scene or Scene(())
        item = scene.object(object_id)
        inside = scene.inside[:, scene.objects.index(item)]
        ids = {other.id for other in compress(scene.objects, inside) if other.label == item.label}
        ids |= {other.id for other in scene.objects if other.part_of in ids}
        left = (replace(o, support_id=None) if o.support_id in ids else o for o in scene.objects if o.id not in ids)
        points = scene.mask(list(ids)).points  # or a search would find it again at once
        self.scene = replace(scene, objects=tuple(left), keyframes=tuple(k.without(points) for k in scene.keyframes))
        self._forget(ids, points)

    def add(self, searched: Scene, found: Sequence[SceneObject]) -> list[SceneObject]:
        """Take in what a search found in an earlier scene of this map. Returns the objects with their ids."""
        assert self.scene
        found = [replace(item, id=self.ids.new()) if item.id == NEW else item for item in found]
        # One that has left the map since must not come back.
        gone = {item.id for item in searched.objects} - {item.id for item in self.scene.objects}
        self._add(searched, [item for item in found if item.id not in gone])
        return found

    def _add(self, searched: Scene, found: Sequence[SceneObject]) -> None:
        if self.scene and self.scene.cloud is searched.cloud:
            self.scene = self.scene.with_objects(found)

    def _start(self, scene: Scene | None) -> None:
        self.scene = scene
        self.ids.clear()

    def _forget(self, object_ids: set[int], points: np.ndarray) -> None:
        """For a map that holds more of an object than the scene does."""
