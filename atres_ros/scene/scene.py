"""What perception keeps and grounding reads."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from atres_ros.errors import InputError
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.geometry import AXES, CORNERS, UprightBox, level

# What the embeddings were made from: real pictures, drawn coloured points, or bare shapes.
Imagery = Literal["camera", "rendered", "shaded"]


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
    last_seen_s: float = 0.0  # stamp of the newest look at it; 0 when the input had none
    support_id: int | None = None  # the object that it stands on
    objectness: float = 1.0  # probability that the mask is one whole thing, and not a part or a group

    def summary(self) -> dict[str, Any]:
        """The fields that every JSON form of an object shares."""
        center, size = (np.round(values, 4).tolist() for values in (self.center, self.size))
        return {"id": self.id, "label": self.label, "center": center, "size": size}


@dataclass(frozen=True, eq=False)
class Scene:
    """Objects in one frame, with the cloud that they were found in unless they came as a list."""

    objects: tuple[SceneObject, ...]
    cloud: Cloud | None = None
    up: np.ndarray = field(default_factory=AXES["z"].copy)  # (3,) unit vector
    viewpoint: np.ndarray | None = None  # (4, 4) pose of the last camera's optical frame
    embedder: str | None = None  # name of the model behind the embeddings
    imagery: Imagery = "camera"

    def object(self, object_id: int) -> SceneObject:
        for item in self.objects:
            if item.id == object_id:
                return item
        raise InputError(f"the scene has no object with id {object_id}")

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
        nested = self.inside | self.inside.T | boxed
        kept = np.zeros(len(scores), bool)
        for n in np.argsort(-scores, kind="stable"):
            kept[n] = scores[n] > 0 and not (nested[n] & kept).any()
        return kept
