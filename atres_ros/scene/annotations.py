"""What users add to a map: places, names and corrected labels. A mapper knows nothing of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from atres_ros.scene.places import Place, merged
from atres_ros.scene.scene import Scene, SceneObject


@dataclass(frozen=True)
class Lesson:
    """A name for one object, its right label, or both. Empty leaves either as it is."""

    object_id: int
    name: str = ""
    label: str = ""


@dataclass(frozen=True, eq=False)
class Annotations:
    """Kept by id, so they outlast the time for which a moved object is out of the map."""

    places: tuple[Place, ...] = ()
    names: Mapping[str, frozenset[int]] = field(default_factory=dict)
    labels: Mapping[int, str] = field(default_factory=dict)

    @classmethod
    def of(cls, scene: Scene) -> "Annotations":
        names: dict[str, frozenset[int]] = {}
        for item in (objects := (*scene.objects, *scene.absent)):
            names |= {name: names.get(name, frozenset()) | {item.id} for name in item.names}
        return cls(scene.places, names, {item.id: item.label for item in objects if item.label_taught})

    def taught(self, lesson: Lesson) -> "Annotations":
        """The name leaves any object that had it."""
        names = {lesson.name: frozenset([lesson.object_id])} if lesson.name else {}
        labels = {lesson.object_id: lesson.label} if lesson.label else {}
        return replace(self, names={**self.names, **names}, labels={**self.labels, **labels})

    def unnamed(self, object_id: int) -> "Annotations":
        return replace(self, names={name: ids - {object_id} for name, ids in self.names.items() if ids != {object_id}})

    def with_places(self, places: tuple[Place, ...]) -> "Annotations":
        return replace(self, places=merged(self.places, places))

    def without_place(self, name: str) -> "Annotations":
        return replace(self, places=tuple(place for place in self.places if place.name != name))

    def applied(self, scene: Scene, before: Scene | None = None) -> Scene:
        """The same scene, if it already shows them. Annotated objects that only `before` has become `absent`."""
        objects = tuple(map(self._applied, scene.objects))
        gone = set(self.labels).union(*self.names.values()) - {item.id for item in objects}
        known = {
            o.id: o for o in (*scene.absent, *((*before.absent, *before.objects) if before else ())) if o.id in gone
        }
        absent = tuple(self._applied(item if item in scene.absent else _unlinked(item)) for item in known.values())
        is_same = (objects, absent, self.places) == (scene.objects, scene.absent, scene.places)
        return scene if is_same else replace(scene, objects=objects, absent=absent, places=self.places)

    def _applied(self, item: SceneObject) -> SceneObject:
        names, label = tuple(name for name, ids in self.names.items() if item.id in ids), self.labels.get(item.id)
        if label and not (item.label_taught and item.label == label):
            item = replace(item, label=label, label_taught=True, confidence=1.0, objectness=1.0, listed=True)
        if set(names) != set(item.names):
            item = replace(item, names=names, listed=item.listed or bool(names))
        return item


def _unlinked(item: SceneObject) -> SceneObject:
    """Without what ties it to a scene."""
    return replace(item, indices=None, box=None, support_id=None, part_of=None)
