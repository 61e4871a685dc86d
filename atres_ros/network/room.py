"""A scene as the network takes it: thinned points, their superpoints, and its objects' masks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from atres_ros.grounding.layout import Layout
from atres_ros.network.superpoints import patches
from atres_ros.network.surface import Surface
from atres_ros.scene.boxes import with_boxes_drawn
from atres_ros.scene.geometry import unit
from atres_ros.scene.graph import summing
from atres_ros.scene.keyframes import lifted_features
from atres_ros.scene.scene import Scene

REACH_M = 100  # strays beyond it are drawn in to it
EYE_M = 1.5  # normals face a point at this height in the middle of the room
LIFTED_AT_ONCE = 2**15  # points


@dataclass(frozen=True, eq=False)
class Room:
    """z is up, and the origin is on the floor in the middle. Objects are in the scene's order."""

    points: np.ndarray  # (N, 3)
    colors: np.ndarray  # (N, 3) from 0 to 1
    normals: np.ndarray  # (N, 3) with no sign
    superpoint: np.ndarray  # (N,)
    members: np.ndarray  # (M, 2): an object, and a point of it
    is_thing: np.ndarray  # (K,) false for a wall, a floor or a ceiling
    features: np.ndarray  # (S, D) float16 lifted features, zero where no keyframe sees; empty when it has none

    @cached_property
    def masks(self) -> sparse.csr_array:
        """Which points each object holds: (objects, points)."""
        ones = np.ones(len(self.members), np.float32)
        return sparse.csr_array((ones, tuple(self.members.T)), (len(self.is_thing), len(self.points)))

    @cached_property
    def held_by_each(self) -> np.ndarray:
        """(K, S): how many of each superpoint's points lie in each object."""
        return (self.masks @ summing(self.superpoint).T).toarray().astype(np.float32)

    def held(self, groups: list[list[int]]) -> np.ndarray:
        """(G, S): how many of each superpoint's points lie in any object of each group."""
        chosen = np.zeros((len(groups), len(self.is_thing)), np.float32)
        for row, group in zip(chosen, groups, strict=True):
            row[group] = 1
        return ((sparse.csr_array(chosen) @ self.masks > 0) @ summing(self.superpoint).T).toarray()


def room_of(scene: Scene, point_m: float, embedder: str = "") -> tuple[Room, Surface]:
    """The surface leads from the room's points back to the cloud's.

    For a network with an `embedder`, superpoints end where perceived objects do, and get that model's lifted features.
    """
    scene = scene if scene.cloud else with_boxes_drawn(scene, point_m)
    assert scene.cloud
    surface = Surface(scene.cloud, scene.up, voxel_m=point_m)
    points, normals = surface.points @ surface.turn.T, surface.normals @ surface.turn.T
    low, high = np.percentile(points, [1, 99], axis=0)
    points = np.clip(points - [*(low + high)[:2] / 2, low[2]], -REACH_M, REACH_M)
    inward = ((np.array([0, 0, EYE_M]) - points) * normals).sum(1, keepdims=True)
    labels = patches(surface, surface.normals * np.where(inward < 0, -1, 1))
    members = surface.members([item.indices for item in scene.objects])
    features = np.zeros((0, 0), np.float16)
    if embedder and scene.is_perceived:
        labels = _cut_by_wholes(labels, members, np.array([item.is_whole for item in scene.objects], bool))
    if embedder and scene.embedder == embedder and scene.keyframes:
        features = _lifted(scene, surface, labels)
    points, colors, normals = (values.astype(np.float32) for values in (points, surface.colors, normals))
    return Room(points, colors, normals, labels, members, ~Layout(scene).is_structure, features), surface


def _cut_by_wholes(labels: np.ndarray, members: np.ndarray, is_whole: np.ndarray) -> np.ndarray:
    owner, own = np.zeros(len(labels), int), members[is_whole[members[:, 0]]]
    owner[own[:, 1]] = own[:, 0] + 1
    return np.unique(labels * (len(is_whole) + 1) + owner, return_inverse=True)[1]


def _lifted(scene: Scene, surface: Surface, labels: np.ndarray) -> np.ndarray:
    """(S, D). The points go a block at a time, since each one's feature is large."""
    total, points = np.zeros((labels.max() + 1, scene.keyframes[0].patches.shape[-1]), np.float32), surface.samples
    groups = summing(labels).tocsc()
    for start in range(0, len(points), LIFTED_AT_ONCE):
        block = slice(start, start + LIFTED_AT_ONCE)
        total += groups[:, block] @ lifted_features(scene.keyframes, points[block])
    return unit(total).astype(np.float16)
