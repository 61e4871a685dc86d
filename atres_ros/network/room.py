"""A scene as the network takes it: thinned points, their superpoints, and its objects' masks."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from atres_ros.grounding.layout import Layout
from atres_ros.network.superpoints import patches
from atres_ros.network.surface import MAX_VOXELS, Surface
from atres_ros.scene.cloud import UNCOLORED, Cloud
from atres_ros.scene.graph import summing
from atres_ros.scene.scene import Scene

REACH_M = 100  # strays beyond it are drawn in to it


@dataclass(frozen=True, eq=False)
class Room:
    """z is up, and the origin is on the floor in the middle. Objects are in the scene's order."""

    points: np.ndarray  # (N, 3)
    colors: np.ndarray  # (N, 3) from 0 to 1
    normals: np.ndarray  # (N, 3) with no sign
    superpoint: np.ndarray  # (N,)
    members: np.ndarray  # (M, 2): an object, and a point of it
    is_thing: np.ndarray  # (K,) false for a wall, a floor or a ceiling

    @cached_property
    def masks(self) -> sparse.csr_array:
        """(K, N)"""
        ones = np.ones(len(self.members), np.float32)
        return sparse.csr_array((ones, tuple(self.members.T)), (len(self.is_thing), len(self.points)))

    def held(self, groups: list[list[int]]) -> np.ndarray:
        """(G, S): how many of each superpoint's points lie in any object of each group."""
        chosen = np.zeros((len(groups), len(self.is_thing)), np.float32)
        for row, group in zip(chosen, groups, strict=True):
            row[group] = 1
        return ((sparse.csr_array(chosen) @ self.masks > 0) @ summing(self.superpoint).T).toarray()


def room_of(scene: Scene, point_m: float) -> tuple[Room, Surface]:
    """The surface leads from the room's points back to the cloud's."""
    scene = scene if scene.cloud else with_boxes_drawn(scene, point_m)
    assert scene.cloud
    surface = Surface(scene.cloud, scene.up, voxel_m=point_m)
    points, normals = surface.points @ surface.turn.T, surface.normals @ surface.turn.T
    low, high = np.percentile(points, [1, 99], axis=0)
    points = np.clip(points - [*(low + high)[:2] / 2, low[2]], -REACH_M, REACH_M)
    inward = ((np.array([0, 0, 1.5]) - points) * normals).sum(1, keepdims=True)
    labels = patches(surface, surface.normals * np.where(inward < 0, -1, 1))

    point_of = np.full(len(scene.cloud.points), -1)
    point_of[scene.cloud.valid] = surface.voxel_of
    sizes, members = np.bincount(surface.voxel_of), [np.empty((0, 2), int)]
    for n, item in enumerate(scene.objects):
        held, counts = np.unique(point_of[item.indices], return_counts=True)
        share = counts / sizes[held] * (held >= 0)
        own = held[share >= min(0.5, share.max(initial=0))]
        members.append(np.column_stack([np.full(len(own), n), own]))
    points, colors, normals = (values.astype(np.float32) for values in (points, surface.colors, normals))
    return Room(points, colors, normals, labels, np.concatenate(members), ~Layout(scene).is_structure), surface


def with_boxes_drawn(scene: Scene, point_m: float) -> Scene:
    """An object list has no cloud, so points are spread over the faces of its boxes."""
    rng, clouds, objects, start = np.random.default_rng(0), [], [], 0
    faces = [np.prod(size := item.size + 1e-3) / size for item in scene.objects]  # the area across each axis
    density = min(1.5 / point_m**2, MAX_VOXELS / (2 * np.sum(faces)))
    for item, areas in zip(scene.objects, faces, strict=True):
        count = max(int(2 * areas.sum() * density), 12)
        places = rng.uniform(-0.5, 0.5, (count, 3))
        places[np.arange(count), rng.choice(3, count, p=areas / areas.sum())] = rng.choice((-0.5, 0.5), count)
        clouds.append(Cloud(item.center + places * item.size, np.full((count, 3), item.color or UNCOLORED, np.uint8)))
        objects.append(replace(item, indices=np.arange(start, start := start + count)))
    return replace(scene, objects=tuple(objects), cloud=Cloud.joined(clouds))
