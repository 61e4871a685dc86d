"""Group the voxels around what has changed into objects, from all the evidence that the map holds of them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from atres_ros.mapping.association.linear import fitted
from atres_ros.mapping.association.objectness import judge
from atres_ros.mapping.association.selection import Instance, select
from atres_ros.mapping.association.structure import floor_height
from atres_ros.mapping.association.surface_graph import SurfaceGraph, surface_graph
from atres_ros.mapping.grid import Grid
from atres_ros.mapping.observation import Observation
from atres_ros.mapping.tensors import bounds_of
from atres_ros.mapping.tracks import IN_VIEW, IN_VIEW_VOXELS, Track, find_supports
from atres_ros.mapping.voxels import VoxelMap
from atres_ros.perception.naming import Namer, is_plane
from atres_ros.scene.geometry import unit
from atres_ros.scene.scene import Scene, SceneObject

ROOM_M = 6.0  # keyframes that look at places this near each other are grouped together
TOUCHED = 0.1  # of an object's voxels, for new evidence to group it again
MAX_VIEWS = 96  # keyframes for one grouping, which bounds its cost in a place that is often passed
MIN_SHARED_VOXELS = 30
FLOOR_REACH_M, FLOOR_SAMPLE = 3.0, 20_000


def regroup(grid: Grid, base: Scene, namer: Namer, max_objects: int) -> None:
    """A room at a time. `base` is a scene with the grid's current cloud."""
    pending = [view for view in grid.ungrouped if len(view.slots)]
    while pending:
        centers = np.array([view.bounds.mean(0) for view in pending])
        near = np.linalg.norm(centers - centers[0], axis=1) < ROOM_M
        seen = grid.voxels.flags(torch.cat([view.current(grid.voxels)[0] for view in compress(pending, near)]))
        if seen.any():
            _regroup_around(seen, grid, base, namer, max_objects)
        pending = list(compress(pending, ~near))
    grid.ungrouped, grid.has_objects, grid.grouped_revision = [], True, grid.voxels.revision


def _regroup_around(seen: Tensor, grid: Grid, base: Scene, namer: Namer, max_objects: int) -> None:
    """`seen` flags the voxels with new evidence. Objects that they touch are replaced; the rest is only context."""
    voxels, tracks, touched = grid.voxels, grid.tracks, seen.cpu().numpy()

    def is_touched(track: Track) -> bool:
        return bool(touched[track.slots].mean() > (0 if is_plane(track.item) else TOUCHED))

    def finish(new: Sequence[Track]) -> Sequence[SceneObject]:
        assert base.cloud
        for track in new:
            track.measure(base.cloud, base.up, grid.pose)
        return namer.labelled(replace(base, objects=tuple(track.item for track in new))).objects

    for track in list(filter(is_touched, tracks.around(*bounds_of(voxels.xyz[: voxels.slots_used][seen])))):
        touched[track.slots] |= not is_plane(track.item)
    slots = voxels.around(voxels.born.new_tensor(np.flatnonzero(touched)).long())
    grid.grouped_voxels = len(slots)
    solved = graph_of(voxels, slots, grid.observations, base.up @ grid.pose[:3, :3], namer.everyday_vectors())
    if solved is None:
        return
    new = list(filter(is_touched, find_objects(*solved, max_objects)))
    for track in new:  # what a new object claims, no old one keeps
        touched[track.slots] |= track.item.is_whole and not is_plane(track.item)
    old = list(filter(is_touched, tracks.around(*(bounds := bounds_of(voxels.xyz[slots])))))
    fresh = voxels.born[: voxels.slots_used] > grid.grouped_revision
    tracks.replace(old, new, voxels.flags(slots).cpu().numpy(), fresh.cpu().numpy(), finish)
    find_supports(tracks.around(*bounds), base)


def graph_of(
    voxels: VoxelMap, slots: Tensor, observations: Sequence[Observation], up: np.ndarray, names: np.ndarray
) -> tuple[SurfaceGraph, list[Observation]] | None:
    """The graph of these voxels and the keyframes in it, or None if no picture shows them."""
    (low, high), flags = bounds_of(voxels.xyz[slots]), voxels.flags(slots)
    shared = {view: int(flags[view.slots].sum()) for view in observations if view.overlaps(low, high)}
    most = set(sorted(shared, key=lambda view: (view.frame is not None, -shared[view]))[:MAX_VIEWS])
    views = [view for view in shared if view in most and shared[view] >= MIN_SHARED_VOXELS]
    if not any(view.frame for view in views):
        return None
    around = voxels.within(low - FLOOR_REACH_M, high + FLOOR_REACH_M)
    around, vertical = around[:: len(around) // FLOOR_SAMPLE + 1], voxels.xyz.new_tensor(up)
    heights, normals = ((column[around] @ vertical).cpu().numpy() for column in (voxels.xyz, voxels.normal))
    floor_m = floor_height(heights * voxels.zoom, normals) / voxels.zoom
    return surface_graph(voxels, slots, views, up, floor_m, names), views


def find_objects(graph: SurfaceGraph, views: Sequence[Observation], per_room: int) -> list[Track]:
    """Each object's id is its place in the list. It is not yet measured or named, unless it is structure."""
    if not (instances := select(graph, *judge(graph, fitted()), per_room)):
        return []
    members = sparse.csr_array(np.array([instance.member for instance in instances]), dtype=np.float32)
    embeddings = unit(graph.patches.weights(members)[0] @ graph.patches.vectors).astype(np.float32)
    sizes, seen = members @ graph.regions.totals["voxels"], members @ graph.regions.seen
    in_view = seen >= np.minimum(np.minimum(IN_VIEW * sizes, IN_VIEW_VOXELS), seen.max(1))[:, None]
    newest = np.where(in_view, [view.serial for view in views], -2).argmax(1)
    by_slot = np.argsort(graph.slots)
    slots, labels = graph.slots[by_slot].astype(np.int32), graph.labels[by_slot]
    ids = {instance: n for n, instance in enumerate(instances)}
    return [
        Track(_object(instance, ids, slots[instance.member[labels]], views[view]), embedding)
        for instance, embedding, view in zip(instances, embeddings, newest, strict=True)
    ]


def _object(instance: Instance, ids: dict[Instance, int], slots: np.ndarray, newest: Observation) -> SceneObject:
    return SceneObject(
        ids[instance],
        instance.structure or "object",
        center=np.zeros(3),
        size=np.zeros(3),
        indices=slots,
        last_seen_s=newest.frame.stamp_s if newest.frame else 0.0,
        objectness=instance.objectness,
        part_of=ids[instance.whole] if instance.whole else None,
        listed=instance.listed,
    )
