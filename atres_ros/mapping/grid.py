"""One map's voxels, keyframes and objects, kept in step with each other."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from atres_ros.mapping.identity import Identities
from atres_ros.mapping.jumps import within
from atres_ros.mapping.observation import Observation
from atres_ros.mapping.range_image import Points, RangeImage, is_uncolored
from atres_ros.mapping.sweeps import unsearched
from atres_ros.mapping.tensors import bounds_of, nearest
from atres_ros.mapping.tracks import Track, Tracks, has_left, is_recolored
from atres_ros.mapping.voxels import VoxelMap, voxel_size
from atres_ros.mapping.whole_clouds import MIN_POINTS
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.geometry import make_pose, transform
from atres_ros.scene.keyframes import StoredKeyframe
from atres_ros.scene.scene import Scene, SceneObject

SAME_SURFACE = 0.4  # of the sensor's noise: a reading this near a voxel is that voxel
SAME_PLACE_M, SAME_PLACE_RAD = 0.25, 0.2  # within these of each other, two poses show the same place
KEPT_PER_PLACE = 3  # keyframes
MIN_CURRENT = 0.1  # of a keyframe's voxels, for it to be kept
DYNAMIC_CLASSES, SETTLED_S = (
    ("person", "dog", "cat"),
    4.0,
)  # one of these is kept out of view only if it was seen to stay
UNSTAMPED_PERIOD_S = 0.5  # taken to pass between frames that have no stamps
ALIGNMENT_SAMPLE, ALIGNMENT_MARGIN_M = 25_000, 0.3  # the margin is twice the most drift that is taken out
ORIGIN_SAMPLE, EXTENT_SAMPLE = 999, 5000  # points that give the grid its origin, and its voxels' size


class Grid:
    """Poses and points are in the grid's frame, unless they come as a `Cloud`, which is in the fixed frame."""

    def __init__(self, points: np.ndarray, scale: str, device: str, ids: Identities) -> None:
        """It is empty, but lies near these (N, 3) points of the fixed frame, and its voxels suit their spread."""
        self.voxels, self.tracks = VoxelMap(voxel_size(scale, points), device), Tracks(ids)
        # In the fixed frame. A jump of the robot's pose moves this, and no voxel.
        self.pose = make_pose(np.eye(3), np.round(np.median(points[:: len(points) // ORIGIN_SAMPLE + 1], 0)))
        self.observations: list[Observation] = []
        self.loaded_keyframes: list[StoredKeyframe] = []  # a saved scene's, which have no masks
        self.ungrouped: list[Observation] = []  # those that no object draws on yet
        self.grouped_revision = 0  # of the voxels, when objects were last grouped
        self.grouped_voxels = 0  # how many that took in
        self.has_objects = False  # they have been grouped or loaded
        self.has_changed = False  # a listed object has gone or moved since the last scene
        self._clock_s = self._stamp_s = 0.0

    @classmethod
    def of_scene(cls, scene: Scene, scale: str, device: str, ids: Identities) -> "Grid":
        """A saved scene's objects count as the masks of one keyframe."""
        assert scene.cloud
        grid, valid = cls(scene.cloud.points[scene.cloud.valid], scale, device, ids), scene.cloud.valid
        grid.fill(scene.cloud)
        slot_of = np.full(len(scene.cloud.points), -1)
        slot_of[valid] = grid.slots_of(grid.local(scene.cloud).xyz)
        grid._adopt([Track(item, item.embedding) for item in scene.objects if item.embedding is not None], slot_of)
        if listed := [track.item for track in grid.tracks.by_id.values() if track.item.listed]:
            grid.observations.append(Observation.of_objects(listed, grid.voxels))
        grid.loaded_keyframes = [keyframe.moved(np.linalg.inv(grid.pose)) for keyframe in scene.keyframes]
        grid.has_objects = True
        return grid

    def local(self, cloud: Cloud) -> Points:
        """A cloud's readings."""
        cloud, like = cloud.select(cloud.valid), self.voxels.xyz
        xyz = like.new_tensor(transform(np.linalg.inv(self.pose), cloud.points))
        return Points(xyz, None if cloud.colors is None else like.new_tensor(cloud.colors).to(torch.uint8))

    def slots_of(self, xyz: Tensor) -> np.ndarray:
        """The voxel that stands for each of these points, or -1."""
        slots = self.voxels.slots()
        distances, found = nearest(xyz, self.voxels.xyz[slots], 1, 2 * self.voxels.spacing_m)
        return slots[found[:, 0]].where(distances[:, 0].isfinite(), -1).cpu().numpy()

    def sample(self, image: RangeImage) -> Points:
        """Some of the voxels around what a sensor sees."""
        slots = self.voxels.within(image.bounds[0] - ALIGNMENT_MARGIN_M, image.bounds[1] + ALIGNMENT_MARGIN_M)
        return self.voxels.points(slots[:: len(slots) // ALIGNMENT_SAMPLE + 1])

    def is_same_place(self, a: np.ndarray, b: np.ndarray) -> bool:
        reach_m = SAME_PLACE_M / self.voxels.zoom**0.5
        return bool(np.abs(a[:3, 3] - b[:3, 3]).max() < reach_m) and within(a, b, reach_m, SAME_PLACE_RAD)

    def tick(self, stamp_s: float) -> None:
        """The grid's own clock never goes back, and runs for frames that have no stamp."""
        self._clock_s += stamp_s - self._stamp_s if 0 < self._stamp_s < stamp_s else UNSTAMPED_PERIOD_S
        self._stamp_s = stamp_s

    def fill(self, cloud: Cloud) -> None:
        """Add a cloud that no one sensor took, and that counts as having been there for long."""
        slots = self.voxels.add(self.local(cloud), self.voxels.slots(), self._clock_s)
        self.voxels.first_s[slots] -= SETTLED_S

    def fuse(self, image: RangeImage, limit: int, recolor: bool) -> Tensor:
        """Carve what the sensor sees through, and add what is new. Returns the new voxels' slots.

        With `recolor`, an object in another colour is another object.
        """
        voxels, slots = self.voxels, self.voxels.within(*image.bounds)
        visibility = image.judge(voxels.points(slots))
        voxels.last_s[slots[visibility.seen]] = self._clock_s
        self._paint(slots[visibility.seen], image)
        removed = voxels.flags(slots[visibility.gone])
        if wholes := [track for track in self.tracks.around(*image.bounds) if track.item.is_whole]:
            gone, seen, recolored = (
                voxels.flags(slots[flags]).cpu().numpy()
                for flags in (visibility.gone, visibility.seen, visibility.recolored)
            )
            for track in wholes:
                if has_left(track, gone, seen) or (recolor and is_recolored(track, recolored, seen)):
                    removed = removed | voxels.flags(self.slots(track))  # its foot, and what is out of view, go with it
        self._remove(removed.nonzero()[:, 0])
        position = voxels.xyz.new_tensor(image.pose[:3, 3])

        def margin_m(xyz: Tensor) -> Tensor:
            return SAME_SURFACE * image.noise_m((xyz - position).norm(dim=1))

        added = voxels.add(image.points, slots[voxels.xyz[slots, 0].isfinite()], self._clock_s, margin_m)
        voxels.face(added, image.pose[:3, 3])
        self.remove_dynamic_objects()
        if len(voxels) > limit:
            self._remove(voxels.surplus(limit), gone=False)
        return added[voxels.xyz[added, 0].isfinite()]

    def confirm(self, image: RangeImage, everything: bool) -> None:
        """Note that the people and pets in a frame are still there; or `everything`, while some may be unnamed."""
        movers = [self.slots(t) for t in self.tracks.around(*image.bounds) if t.item.label in DYNAMIC_CLASSES]
        for slots in [self.voxels.within(*image.bounds)] if everything else movers:
            self.voxels.last_s[slots[image.judge(self.voxels.points(slots)).seen]] = self._clock_s

    def remove_dynamic_objects(self) -> None:
        """Remove each person or pet that is out of the newest frame and was not seen to stay."""
        for track in [track for track in self.tracks.by_id.values() if track.item.label in DYNAMIC_CLASSES]:
            if track.item.id in self.tracks.by_id:
                first_s, last_s = (times[self.slots(track)] for times in (self.voxels.first_s, self.voxels.last_s))
                if (last_s - first_s).median() < SETTLED_S and last_s.median() < np.float32(self._clock_s):
                    self._remove(self.slots(track))

    def search_around(self, image: RangeImage, everything: bool) -> Cloud | None:
        """The points around a sweep's new surfaces, which now count as searched; None when there are too few."""
        slots = self.voxels.within(*image.bounds)
        if not everything:
            xyz, searched = self.voxels.xyz[slots].cpu().numpy(), (self.voxels.coverage[slots] > 0).cpu().numpy()
            slots = slots[slots.new_tensor(unsearched(xyz, searched))]
        if len(slots) < MIN_POINTS:
            return None
        self.voxels.coverage[slots] += torch.finfo(torch.float32).eps
        points = self.voxels.points(slots)
        return Cloud(
            transform(self.pose, points.xyz.cpu().numpy()), None if points.rgb is None else points.rgb.cpu().numpy()
        )

    def observe(self, view: Observation) -> None:
        """Lift a keyframe onto the voxels. It takes the place of the oldest ones from the same pose."""
        view.lift(self.voxels)
        if view.kind != "quarter" and view.frame:
            peers = (old for old in self.observations if old.kind == view.kind)
            same = [old for old in peers if old.frame and self.is_same_place(old.frame.pose, view.frame.pose)]
            self.loaded_keyframes = [
                old for old in self.loaded_keyframes if not self.is_same_place(old.frame.pose, view.frame.pose)
            ]
            stale = same[: max(0, len(same) - KEPT_PER_PLACE + 1)]
            serials = {old.serial for old in stale}
            self.observations = [
                o for o in self.observations if o not in stale and not (o.kind == "quarter" and o.serial in serials)
            ]
        self.observations.append(view)
        self.ungrouped.append(view)

    @property
    def keyframes(self) -> list[StoredKeyframe]:
        """The oldest first."""
        views = sorted(self.observations, key=lambda view: view.serial)
        return [*self.loaded_keyframes, *(view.keyframe for view in views if view.keyframe)]

    def limit_keyframes(self, limit: int) -> None:
        """Drop those whose surfaces other keyframes show best. The objects that they showed stay."""
        while len(self.keyframes) > limit:
            views = [view for view in self.observations if view.keyframe and view not in self.ungrouped]
            coverage = {view: float(self.voxels.coverage[view.slots].sum()) / (len(view.slots) + 1) for view in views}
            redundant = max(coverage, key=coverage.__getitem__, default=None)
            if self.loaded_keyframes and (redundant is None or coverage[redundant] < KEPT_PER_PLACE):
                del self.loaded_keyframes[0]
            elif redundant:
                self.voxels.coverage[redundant.slots] *= 1 - 1 / KEPT_PER_PLACE
                self.observations.remove(redundant)
            else:
                break

    def add_object(self, item: SceneObject, cloud: Cloud) -> None:
        """One that a search found. Its mask indexes a cloud that the voxels may have changed from since."""
        assert item.indices is not None and item.embedding is not None
        slots = np.setdiff1d(self.slots_of(self.local(cloud.select(item.indices)).xyz), [-1]).astype(np.int32)
        if 2 * len(slots) > len(item.indices):
            track = Track(replace(item, indices=slots), item.embedding, is_cropped=True, full_size=len(slots))
            self.tracks.by_id[item.id] = track

    def forget(self, object_ids: set[int], points: np.ndarray) -> None:
        """`points` are the objects' own, (N, 3) in the fixed frame."""
        self.tracks.forget(object_ids)
        points = transform(np.linalg.inv(self.pose), points)
        self.loaded_keyframes = [keyframe.without(points) for keyframe in self.loaded_keyframes]
        for view in self.observations:
            view.keyframe = view.keyframe and view.keyframe.without(points)

    def move(self, shift: np.ndarray) -> None:
        """Move the whole map in the fixed frame."""
        self.pose, self.has_changed = shift @ self.pose, True
        self.tracks.invalidate()

    def fit_voxels(self, scale: str) -> bool:
        """Move everything to larger voxels if a close-up turns out to be part of a room. Returns whether it did."""
        old = self.voxels
        if (
            old.zoom == 1
            or not len(old)
            or (voxel_m := voxel_size(scale, old.xyz[old.sample(EXTENT_SAMPLE)].cpu().numpy())) <= old.voxel_m
        ):
            return False
        self.voxels, slots = VoxelMap(voxel_m, str(old.xyz.device)), old.slots()
        self.voxels.add(old.points(slots), slots[:0], self._clock_s)
        slot_of = np.full(old.slots_used, -1)
        slot_of[slots.cpu().numpy()] = self.slots_of(old.xyz[slots])
        self._adopt(list(self.tracks.by_id.values()), slot_of)
        views, self.observations, self.ungrouped = self.observations, [], []
        for view in views:
            if view.frame:
                self.observe(view)
        return True

    def slots(self, track: Track) -> Tensor:
        return self.voxels.born.new_tensor(track.slots).long()

    def _paint(self, seen: Tensor, image: RangeImage) -> None:
        """Give a picture's colours to those of the voxels that only sensors without colour have seen."""
        if image.camera is None or image.readings.rgb is None:
            return
        bare = seen[is_uncolored(self.voxels.rgb[seen])]
        indices, pixels, _ = image.project(self.voxels.xyz[bare])
        self.voxels.rgb[bare[indices]], self.voxels.colored = image.readings.rgb[pixels], True
        if len(painted := bare[~is_uncolored(self.voxels.rgb[bare])]):
            flags = self.voxels.flags(painted).cpu().numpy()
            for track in self.tracks.around(*image.bounds):
                if track.item.color is None and flags[track.slots].any():
                    track.is_stale = self.has_changed = True

    def _adopt(self, tracks: Sequence[Track], slot_of: np.ndarray) -> None:
        """Take objects whose masks index something else, which `slot_of` turns into slots."""
        self.tracks.by_id, self.grouped_revision = {}, self.voxels.revision
        xyz = self.voxels.xyz.cpu().numpy()
        for track in tracks:
            if len(slots := np.setdiff1d(slot_of[track.slots], [-1]).astype(np.int32)):
                item, bounds = replace(track.item, indices=slots), np.array([xyz[slots].min(0), xyz[slots].max(0)])
                self.tracks.by_id[item.id] = replace(
                    track, item=item, full_size=len(slots), bounds=bounds, is_stale=True
                )

    def _remove(self, slots: Tensor, gone: bool = True) -> None:
        """`gone` is false for voxels that are dropped to save memory."""
        if not len(slots):
            return
        voxels = self.voxels
        low, high = bounds_of(voxels.xyz[slots]) + voxels.voxel_m * np.array([[-1], [1]])
        lost = self.tracks.discard(self.tracks.around(low, high), voxels.flags(slots).cpu().numpy(), gone)
        voxels.remove(slots)
        self.has_changed |= any(track.item.listed for track in lost)
        if lost or not gone:
            self.observations = [
                view
                for view in self.observations
                if not view.overlaps(low, high) or len(view.current(voxels)[0]) > MIN_CURRENT * len(view.slots)
            ]
