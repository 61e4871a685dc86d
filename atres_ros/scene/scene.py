"""What perception keeps and grounding reads."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from atres_ros.errors import InputError
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.geometry import AXES, CORNERS, UprightBox, level
from atres_ros.scene.keyframes import StoredKeyframe
from atres_ros.scene.places import Place
from atres_ros.scene.query import Hit, Query

# Where the objects came from: a list or a detector, a camera's pictures, or rendered views with or without colour.
Source = Literal["boxes", "camera", "rendered", "shaded"]
NEW = -1  # the id of an object that no map has yet


@dataclass(frozen=True, eq=False)
class SceneObject:
    id: int
    label: str
    center: np.ndarray  # (3,) of the axis-aligned box, in the scene's frame
    size: np.ndarray  # (3,)
    color: tuple[int, int, int] | None = None  # typical RGB
    confidence: float = 1.0  # probability that the label is right
    indices: np.ndarray | None = None  # its mask: indices into the scene's cloud
    embedding: np.ndarray | None = None  # unit appearance vector
    last_seen_s: float = 0.0  # stamp of the newest observation of it; 0 when the input had none
    support_id: int | None = None  # the object that it stands on
    objectness: float = 1.0  # probability that the mask is one whole thing, and not a part or a group
    part_of: int | None = None  # the id of its whole
    listed: bool = True  # false for a doubtful piece, which only a sentence can call up
    box: UprightBox | None = None  # of its mask, if that has been measured
    names: tuple[str, ...] = ()  # that users have given to this very object
    label_taught: bool = False  # a user has said what it is, which outweighs how it looks
    hit: Hit | None = None  # if a search found or confirmed it

    @property
    def is_whole(self) -> bool:
        """Whether a person would list it as a thing of its own."""
        return self.listed and self.part_of is None

    def summary(self) -> dict[str, Any]:
        """The fields that every JSON form of an object shares."""
        center, size = (np.round(values, 4).tolist() for values in (self.center, self.size))
        return {"id": self.id, "label": self.label, "center": center, "size": size}


@dataclass(frozen=True, eq=False)
class Scene:
    """Objects in one frame, with the cloud that they were found in unless they came as a list.

    Its fields never change. What a search of its keyframes finds is in `latest`; `object` and `mask` know it too.
    """

    objects: tuple[SceneObject, ...]
    cloud: Cloud | None = None
    up: np.ndarray = field(default_factory=AXES["z"].copy)  # (3,) unit vector
    viewpoint: np.ndarray | None = None  # (4, 4) pose of the last camera's optical frame
    embedder: str | None = None  # name of the model behind the embeddings
    source: Source = "boxes"
    places: tuple[Place, ...] = ()  # that users have named; inferred rooms are not kept
    keyframes: tuple[StoredKeyframe, ...] = ()  # the oldest first
    frame_id: str = ""  # the name of its frame, if a robot or a bag gave one
    absent: tuple[SceneObject, ...] = ()  # named or relabelled objects that are out of the map, as last seen

    @cached_property
    def names(self) -> dict[str, tuple[int, ...]]:
        """The ids of the objects that have each taught name."""
        named = [(name, item.id) for item in self.objects for name in item.names]
        return {name: tuple(n for other, n in named if other == name) for name, _ in named}

    @property
    def is_perceived(self) -> bool:
        """Its labels are guesses from pictures, and any name can be looked up by appearance."""
        return self.source != "boxes"

    def seen_from(self, viewpoint: np.ndarray | None) -> "Scene":
        """The same objects from another place. What has been worked out about them is shared."""
        if viewpoint is self.viewpoint:
            return self
        moved = copy(self)
        vars(moved).update(viewpoint=viewpoint, _original=self.original)
        return moved

    @property
    def original(self) -> "Scene":
        """The scene that `seen_from` made this one from, or else itself."""
        return vars(self).get("_original", self)

    @property
    def latest(self) -> "Scene":
        """With the objects that searches have found since it was made."""
        grown = self.original._searches.scene
        return self if grown is None or grown is self.original else grown.seen_from(self.viewpoint)

    @property
    def sought(self) -> frozenset[Query]:
        """What its keyframes have been searched for."""
        return self.original._searches.queries

    def add(self, found: Sequence[SceneObject], query: Query) -> None:
        """Note a search's result in `latest`. An object takes the place of any that has its id."""
        searches = self.original._searches
        if found:
            searches.scene = self.latest.with_objects(found)
            vars(searches.scene)["_searches"] = searches
        searches.queries |= {query}

    def with_objects(self, objects: Sequence[SceneObject]) -> "Scene":
        """Each takes the place of the one with its id, or else comes last."""
        return replace(self, objects=tuple((self._by_id | {item.id: item for item in objects}).values()))

    @cached_property
    def _searches(self) -> "_Searches":
        return _Searches()

    @property
    def listed(self) -> tuple[SceneObject, ...]:
        """The whole things and their parts, without the doubtful pieces."""
        return tuple(item for item in self.objects if item.listed)

    def object(self, object_id: int) -> SceneObject:
        if (item := self._by_id.get(object_id) or self.latest._by_id.get(object_id)) is None:
            raise InputError(f"the scene has no object with id {object_id}")
        return item

    @cached_property
    def _by_id(self) -> dict[int, SceneObject]:
        return {item.id: item for item in self.objects}

    def mask(self, object_ids: list[int]) -> Cloud:
        """The points of these objects."""
        masks = [mask for n in object_ids if (mask := self.object(n).indices) is not None]
        if self.cloud is None or not masks:
            return Cloud(np.empty((0, 3)))
        inside = np.zeros(len(self.cloud.points), bool)
        inside[np.concatenate(masks)] = True
        return self.cloud.select(np.flatnonzero(inside))

    def extent(self, item: SceneObject) -> np.ndarray:
        """Points that span an object: its mask, or else the corners of its box."""
        if self.cloud is None or item.indices is None:
            return item.center + CORNERS * item.size
        return self.cloud.points[item.indices]

    def level_extent(self, item: SceneObject) -> np.ndarray:
        return self.extent(item) @ self.turn.T

    @cached_property
    def turn(self) -> np.ndarray:
        """The rotation that brings `up` to z."""
        return level(self.up)

    def upright_box(self, item: SceneObject) -> UprightBox:
        if item.box:
            return item.box
        if item not in self._boxes:
            self._boxes[item] = UprightBox.around(self.extent(item), self.up)
        return self._boxes[item]

    @cached_property
    def _boxes(self) -> dict[SceneObject, UprightBox]:
        return {}

    @cached_property
    def level_bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """Each object's (K, 3) low and high corner, once the scene is turned so that z is up."""
        extents = [self.level_extent(item) for item in self.objects]
        low, high = [e.min(0) for e in extents], [e.max(0) for e in extents]
        return np.reshape(low, (-1, 3)), np.reshape(high, (-1, 3))

    @cached_property
    def overlap(self) -> np.ndarray:
        """(K, K): the share of object i's mask that lies in object j's. Parts lie in their wholes."""
        if self.cloud is None or not self.objects:
            return np.eye(len(self.objects))
        from scipy import sparse  # late: slow to import, and object lists never need it

        masks = [item.indices for item in self.objects if item.indices is not None]
        sizes = np.array([len(mask) for mask in masks])
        rows = sparse.csr_array((np.ones(sizes.sum(), np.float32), np.concatenate(masks), np.r_[0, sizes.cumsum()]))
        return (rows @ rows.T).toarray() / sizes[:, None]

    @cached_property
    def inside(self) -> np.ndarray:
        """(K, K): whether most of object i's mask lies in object j's."""
        return self.overlap > 0.6

    def distinct(self, scores: np.ndarray, boxed: np.ndarray | bool = False) -> np.ndarray:
        """Which objects remain once each gives way to a better-scoring part or whole of itself.

        `boxed` is (K, K), and marks more pairs as part and whole.
        """
        kept, boxed = np.zeros(len(scores), bool), np.broadcast_to(boxed, self.inside.shape)
        for n in np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > 0)]:
            kept[n] = not (self.inside[n, kept] | self.inside[kept, n] | boxed[n, kept]).any()
        return kept


@dataclass
class _Searches:
    """Shared by a scene and those that searches have made from it."""

    scene: Scene | None = None  # the latest
    queries: frozenset[Query] = frozenset()
