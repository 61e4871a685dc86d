"""A scene's objects as the network takes them. Nothing here needs points."""

from dataclasses import dataclass, replace

import numpy as np

from atres_ros.grounding.colors import lab
from atres_ros.grounding.layout import Layout
from atres_ros.language.nouns import singular

RELIABILITY_WIDTH, SHAPE_WIDTH, ATTRIBUTE_WIDTH = 8, 4, 12
SHAPE_FLOOR_M = (0.04, 0.08, 0.05, 0.3)  # added to length, width, height and base; checkpoints depend on them
LAB_CENTER, LAB_SCALE = (45, 0, 0), (20, 10, 10)  # of the colours of scanned furniture
AT_A_WALL_M = 0.4
MIN_OBJECTNESS = 0.02


@dataclass(frozen=True, eq=False)
class Objects:
    """Each array has a row for each object, in the scene's order. Places are in metres, in the `Layout`'s frame."""

    labels: np.ndarray  # (K,) text
    embeddings: np.ndarray  # (K, D) unit vectors in the network's space; zeros for an object that has none
    boxes: np.ndarray  # (K, 2, 3) low and high corners; x and y are from the operator's place
    fronts: np.ndarray  # (K, 2): the way that a person looks when facing it
    overlap: np.ndarray  # (K, K): the share of the row's mask that lies in the column's
    reliability: np.ndarray  # (K, RELIABILITY_WIDTH): how far to trust its outline and its label
    shapes: np.ndarray  # (K, SHAPE_WIDTH): logs of its length, width, height and height above the floor
    attributes: np.ndarray  # (K, ATTRIBUTE_WIDTH): its lightness first

    @property
    def is_perceived(self) -> bool:
        return bool(self.reliability[:, 0].any())

    def as_listed(self) -> "Objects":
        """With their labels taken as true, and no appearance."""
        reliability = self.reliability.copy()
        reliability[:, :2] = 0
        return replace(self, embeddings=self.embeddings[:, :0], reliability=reliability)


def objects_of(layout: Layout, embedder: str) -> Objects:
    """Embeddings from another model than `embedder` are left out."""
    scene, count = layout.scene, len(layout.labels)
    is_in_space = bool(embedder) and scene.embedder == embedder
    embeddings = np.array([item.embedding for item in scene.objects]) if is_in_space else np.zeros((count, 0))
    boxes = np.stack([layout.low, layout.high], 1) - [*layout.eye, 0]
    size, base = layout.size, layout.low[:, 2] - np.percentile(layout.low[:, 2], 5)
    lengths = np.column_stack([size[:, :2].max(1), size[:, :2].min(1), size[:, 2], np.maximum(base, 0)])
    shapes = np.log(lengths + SHAPE_FLOOR_M)
    arrays = (
        embeddings,
        boxes,
        layout.approach,
        scene.overlap,
        _reliability(layout),
        shapes,
        _attributes(layout, shapes),
    )
    return Objects(np.array([singular(label) for label in layout.labels]), *(a.astype(np.float32) for a in arrays))


def _reliability(layout: Layout) -> np.ndarray:
    scene = layout.scene
    objectness, confidence, is_part, is_unlisted = np.array(
        [(item.objectness, item.confidence, item.part_of is not None, not item.listed) for item in scene.objects]
    ).T
    is_perceived = np.full(len(objectness), scene.is_perceived)
    bulk = np.tanh(np.log(layout.bulk) / 3) * is_perceived
    log_objectness = np.log(np.maximum(objectness, MIN_OBJECTNESS)) / 2
    return np.column_stack(
        [is_perceived, 1 - confidence, 1 - objectness, log_objectness, is_part, is_unlisted, bulk, layout.is_structure]
    )


def _attributes(layout: Layout, shapes: np.ndarray) -> np.ndarray:
    colors = [item.color for item in layout.scene.objects]
    has_color = np.array([color is not None for color in colors])[:, None]
    cielab = (lab(np.array([color or (0, 0, 0) for color in colors], float)) - LAB_CENTER) / LAB_SCALE * has_color
    chroma = np.linalg.norm(cielab[:, 1:], axis=1)
    half = np.maximum((layout.room_high - layout.room_low)[:2] / 2, AT_A_WALL_M)
    off_center = np.linalg.norm((layout.center[:, :2] - layout.room_center) / half, axis=1)
    at_walls = np.exp(-np.maximum(np.sort(layout.corner_gaps, 1), 0) / AT_A_WALL_M)
    columns = cielab[:, 0], np.tanh(cielab[:, 1:]), np.tanh(chroma), shapes, at_walls, off_center
    return np.column_stack([*columns, np.tanh(layout.load / 2)])
