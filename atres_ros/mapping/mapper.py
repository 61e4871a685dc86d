"""The one mapper. A scan, a bag, the rendered views of a fused cloud and the node all loop over it."""

import logging
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from atres_ros.mapping import sweeps
from atres_ros.mapping.alignment import PoseAlignment
from atres_ros.mapping.grid import Grid
from atres_ros.mapping.identity import Identities
from atres_ros.mapping.inputs import NothingSeenError, Sweep
from atres_ros.mapping.keyframes import Keyframe, KeyframeQueue, appeared, differ
from atres_ros.mapping.object_map import Change, ObjectMap
from atres_ros.mapping.observation import Observation
from atres_ros.mapping.range_image import RangeImage, thinned
from atres_ros.mapping.refinement import Refiner
from atres_ros.mapping.scenes import SceneBuilder
from atres_ros.mapping.search import Search
from atres_ros.mapping.settings import MapConfig
from atres_ros.mapping.virtual_views import virtual_views
from atres_ros.mapping.whole_clouds import MIN_POINTS, clouds_differ, kept_part
from atres_ros.perception.perceiver import Perceiver
from atres_ros.perception.presets import PRESETS
from atres_ros.perception.up import up_of_bare_cloud
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.frame import Frame
from atres_ros.scene.scene import Scene, SceneObject

log = logging.getLogger(__name__)
UNBOUNDED = MapConfig()
WIDEST_PX = 1000  # a wider frame is thinned: the models read it at 512
RECENT = 16  # frames that a new one is compared with
# With a backlog, objects are grouped after so many keyframes that grouping takes about a fifth of the time.
GROUP_EVERY, VOXELS_PER_KEYFRAME = 6, 40_000


class Mapper(ObjectMap):
    """Geometry is fused as frames arrive, in their order. Keyframes then wait for the models, the best first."""

    _refined: Scene | None  # the last scene that had nothing left to refine

    def __init__(
        self,
        perceiver: Perceiver,
        limits: MapConfig = UNBOUNDED,
        ids: Identities | None = None,
        accumulate: bool = True,
        live: bool = True,
    ) -> None:
        """With `accumulate` false the frames share no fixed frame, so only the newest counts.

        A `live` mapper keeps `scene` up to date while there is a backlog; any other, only once it is cleared.
        """
        super().__init__(ids)
        self.config, self._effort = perceiver.config.perception, PRESETS[perceiver.config.perception.preset]
        self._perceiver, self._limits, self._accumulate, self._live = perceiver, limits, accumulate, live
        self._search = Search(perceiver)
        self.serial = 0  # counts the frames that have been fused
        self._start(None)

    @torch.inference_mode()
    def integrate(
        self,
        data: Frame | Sweep | Cloud,
        stamp_s: float = 0,
        demanded: bool = False,
        discontinuity: np.ndarray | None = None,
        defer: bool = False,
    ) -> Change:
        """Add a posed frame or a lidar's sweep to the map. A fused cloud is a whole map, and replaces it.

        `demanded` makes it a keyframe, and the next one to be read. `discontinuity` is a shift that the pose has
        made since the last call, faster than the sensor can move. With `defer`, keyframes wait for calls to `step`.
        """
        before, grid = self.scene, self.grid
        if isinstance(data, Cloud) or (isinstance(data, Sweep) and not self._accumulate):
            is_keyframe = self._add_cloud(kept_part(data, self._limits, self.config.max_range_m), stamp_s, demanded)
        else:
            is_keyframe = self._add_readings(replace(data, stamp_s=stamp_s or data.stamp_s), demanded, discontinuity)
        if self.grid and self.grid.has_changed and self.grid.has_objects:
            with self.timings.stage("publishing"):
                self.scene = self.scenes.current(self.grid)
        is_replaced = grid is not None and grid is not self.grid  # the old scene must not outlive this call
        while self.queue and (is_replaced or not defer):
            self.step()
        return Change.between(before, self.scene, is_keyframe)

    @torch.inference_mode()
    def step(self, awaited_serial: int = 0) -> Change:
        """Read the best waiting keyframe. Those of frames before `awaited_serial` go first."""
        assert self.grid
        before, grid, keyframe = self.scene, self.grid, self.queue.best(self.grid.voxels, awaited_serial)
        # Run each model once on the picture.
        with self.timings.stage("rendering"):
            frame = keyframe.frame()
        features = self._perceiver.read(frame, self._namer.embedder, self.timings)
        # Lift the masks and patch features onto the voxels that it sees.
        with self.timings.stage("lifting"):
            grid.observe(view := Observation.of_keyframe(frame, keyframe.serial, keyframe.kind, features))
            self.queue.remove(keyframe, grid.voxels)
        # The grouping would miss what only a search found, so look for each such object in the picture.
        self._check_hits(view, grid)
        self._refiner.note(keyframe, grid, len(self.queue))
        self.keyframes += keyframe.kind == "photo" or (keyframe.kind == "virtual" and not self.queue)
        # Group the voxels that new keyframes have seen into objects.
        if self._is_grouping_due(keyframe, grid, awaited_serial):
            self._regroup(grid)
        return Change.between(before, self.scene)

    @torch.inference_mode()
    def skip(self, awaited_serial: int = 0) -> None:
        """Drop the keyframe that `step` would read; with none waiting, those that wait to be grouped."""
        if self.grid and self.queue:
            self.queue.remove(self.queue.best(self.grid.voxels, awaited_serial), self.grid.voxels)
        elif self.grid:
            self.grid.ungrouped = []

    @torch.inference_mode()
    def refine(self) -> bool:
        """Spend a little spare time on small things or on names. Returns false when there is nothing left to do."""
        if self.grid and self.grid.ungrouped and not self.queue:  # the last keyframe was skipped, or the voxels grew
            self._regroup(self.grid)
            return True
        if self.grid is None or (self._refined is self.scene and not self.backlog) or not self.spare_work:
            self._refined = self.scene
            return False
        self.queue.waiting += self._refiner.take_quarters()
        if self.queue:
            self.step()
            return True
        with self.timings.stage("crops"):
            if self._refiner.embed_crops(self.grid, self._perceiver.embedder(self._namer.embedder), self._live):
                self.scene = self.scenes.renamed(self.grid)
        return True

    @property
    def backlog(self) -> int:
        return len(self.queue) + len(self._refiner.quarters)

    @property
    def spare_work(self) -> int:
        """The calls that `refine` has work for, as far as is known."""
        return self.backlog + (self._refiner.batches_left(self.grid) if self.grid else 0)

    @property
    def unread_serial(self) -> int:
        """Every frame before this one is in the scene, or had nothing new."""
        waiting = [keyframe.since for keyframe in (*self.queue.waiting, *self._refiner.quarters)]
        ungrouped = [view.serial for view in self.grid.ungrouped] if self.grid else []
        return min([self.serial + 1, *waiting, *ungrouped])

    @property
    def viewpoint(self) -> np.ndarray | None:
        return self.scenes.viewpoint

    def _start(self, scene: Scene | None) -> None:
        super()._start(scene)
        self._reset(scene if scene and scene.cloud and scene.objects else None)

    def _start_over(self) -> None:
        """For data that takes the map's place. An object that it shows again keeps its id."""
        self.ids.supersede(self.scene.objects if self.scene else ())
        self._reset(None)

    def _reset(self, loaded: Scene | None) -> None:
        self.grid: Grid | None = None  # made when data is first added
        self._loaded, self.jump, self.correction = loaded, None, np.eye(4)
        self._namer = self._perceiver.namer((loaded and loaded.embedder) or self._perceiver.config.models.embedder)
        self.scenes = SceneBuilder(self.config, self._namer, loaded)
        self.queue = KeyframeQueue(self._limits.max_backlog, self._effort.views(self.config.max_views))
        self._alignment, self._refiner = PoseAlignment(), Refiner(self._effort)
        self._recent: deque[RangeImage] = deque(maxlen=RECENT)
        self._refined = None
        self._whole: Cloud | None = None  # the fused cloud that the map was made from, thinned
        self._sweeps = 0 if loaded else sweeps.GATHERED  # since objects were last sought

    def _forget(self, object_ids: set[int], points: np.ndarray) -> None:
        if self.grid:
            self.grid.forget(object_ids, points)
        elif self._loaded:
            self._loaded = self.scene

    @torch.inference_mode()
    def _add(self, searched: Scene, found: Sequence[SceneObject]) -> None:
        if self.grid is None:
            super()._add(searched, found)
            self._loaded = self.scene
        elif self.grid.has_objects and searched.cloud:
            for item in found:
                self.grid.add_object(item, searched.cloud)
            self.scene = self.scenes.current(self.grid)

    def _add_readings(self, data: Frame | Sweep, demanded: bool, discontinuity: np.ndarray | None) -> bool:
        # A frame that repeats a recent one adds nothing, and has neither drifted nor jumped.
        with self.timings.stage("comparing"):
            data = thinned(data, -(-data.camera.width // WIDEST_PX)) if isinstance(data, Frame) else data
            stated = RangeImage.of(data, self.config.max_range_m, self._limits, self._perceiver.device)
            grid = self.grid = self.grid or self._new_grid(stated.placed())
            grid.tick(data.stamp_s)
            image = stated.moved(np.linalg.inv(grid.pose))
            drifted = image.moved(self._alignment.correction)
            same = [
                old for old in self._recent if old.camera == image.camera and grid.is_same_place(old.pose, drifted.pose)
            ]
            has_changed = bool(same) and differ(same[-1], drifted)
            self.scenes.viewpoint = self.correction @ stated.pose if stated.camera else None
        is_doubted = self.jump is not None or discontinuity is not None
        if same and not (has_changed or demanded or is_doubted or self.queue.is_sharper(data, drifted.pose, grid)):
            grid.confirm(drifted, everything=bool(self.queue or grid.ungrouped))
            return False
        if not self._accumulate and len(grid.voxels):
            self._start_over()
            return self._add_readings(data, demanded, None)
        # Take the drift out of its pose, unless that has jumped.
        with self.timings.stage("alignment"):
            if (aligned := self._aligned(image, grid, discontinuity)) is None:
                return False
        # Carve what it sees through, and add what is new.
        with self.timings.stage("fusion"):
            self.serial += 1
            added = grid.fuse(aligned, self._limits.max_points, recolor=has_changed)
            has_changed = has_changed or appeared(added, aligned, grid.observations, grid.voxels)
            if grid.fit_voxels(self.config.scale):
                self.queue.survey(grid.voxels)
        # Queue it for the models, if it shows enough that no keyframe has.
        with self.timings.stage("queueing"):
            if isinstance(data, Sweep):
                return self._queue_sweep(aligned, grid, data.stamp_s, demanded)
            self._recent = deque([*(old for old in self._recent if old not in same), aligned], RECENT)
            self.scenes.note("shaded" if data.color is None else "camera")
            keyframe = Keyframe.of_photo(replace(data, pose=aligned.pose), self.serial, self.config.max_range_m)
            keyframe.is_required, keyframe.is_urgent = has_changed or demanded, demanded
            return self.queue.push(keyframe, grid)

    def _add_cloud(self, cloud: Cloud, stamp_s: float, demanded: bool) -> bool:
        if not demanded and self._whole and not clouds_differ(cloud, self._whole):
            return False
        with self.timings.stage("fusion"):
            self._start_over()
            self.grid, self.serial = self._new_grid(cloud.points), self.serial + 1
            self.grid.fill(cloud)
            self._whole = self.grid.voxels.cloud(self.grid.pose)
        with self.timings.stage("queueing"):
            self._queue_views(cloud, self.grid, stamp_s, demanded)
        return True

    def _new_grid(self, points: np.ndarray) -> Grid:
        """From the loaded scene, or else for the first data's (N, 3) points."""
        if self._loaded:
            return Grid.of_scene(self._loaded, self.config.scale, self._perceiver.device, self.ids)
        if len(points) < MIN_POINTS:
            raise NothingSeenError.within(self._limits, self.config.max_range_m)
        return Grid(points, self.config.scale, self._perceiver.device, self.ids)

    def _aligned(self, image: RangeImage, grid: Grid, discontinuity: np.ndarray | None) -> RangeImage | None:
        to_grid, alignment = np.linalg.inv(grid.pose), self._alignment
        aligned = alignment.place(
            image,
            grid.sample,
            None if discontinuity is None or not len(grid.voxels) else to_grid @ discontinuity @ grid.pose,
        )
        if alignment.jump:
            self.jumps, self.last_jump = self.jumps + (self.jump is None), alignment.jump
        elif self.jump:
            log.info("the pose fits the map again")
        if (shift := alignment.follow()) is not None:
            log.info("%s and has stayed there, so the map has moved with it", self.last_jump)
            aligned, shift = image.moved(np.linalg.inv(shift)), grid.pose @ shift @ to_grid
            grid.move(shift)
            self.ids.move(shift)
            self.scenes.up = None if self.scenes.up is None else shift[:3, :3] @ self.scenes.up
        self.jump, self.correction = alignment.jump, grid.pose @ alignment.correction @ np.linalg.inv(grid.pose)
        return aligned

    def _queue_sweep(self, image: RangeImage, grid: Grid, stamp_s: float, demanded: bool) -> bool:
        self._sweeps += 1
        if not demanded and (self._sweeps < sweeps.GATHERED or self.queue):
            return False
        if (cloud := grid.search_around(image, everything=demanded)) is None:
            return False
        self._sweeps = 0
        self._queue_views(cloud, grid, stamp_s, demanded)
        return True

    def _queue_views(self, cloud: Cloud, grid: Grid, stamp_s: float, urgent: bool) -> None:
        self.scenes.fix_up(up := up_of_bare_cloud(cloud.points) if self.scenes.up is None else self.scenes.up)
        self.scenes.note("shaded" if cloud.colors is None else "rendered")
        for view in virtual_views(
            cloud, up, self._effort.views(self.config.max_views), grid.pose, self.serial, stamp_s
        ):
            view.is_urgent = urgent
            self.queue.waiting.append(view)

    def _check_hits(self, view: Observation, grid: Grid) -> None:
        assert view.keyframe
        for track in grid.tracks.around(*view.bounds):
            if track.item.hit and view.kind == "photo" and view.keyframe.frame.stamp_s >= track.item.last_seen_s:
                points = grid.voxels.xyz[grid.slots(track)].cpu().numpy()
                is_there = self._search.shows(view.keyframe, points, track.item.hit, self._namer)
                if is_there:
                    track.item = replace(track.item, last_seen_s=view.keyframe.frame.stamp_s)
                elif is_there is not None:
                    grid.tracks.lose(track)

    def _is_grouping_due(self, read: Keyframe, grid: Grid, awaited_serial: int) -> bool:
        waiting = self.queue.waiting
        if not waiting or (read.is_urgent and not any(other.is_urgent for other in waiting)):
            return True
        if read.since < awaited_serial <= min(other.since for other in waiting):
            return True
        every = max(GROUP_EVERY, grid.grouped_voxels / VOXELS_PER_KEYFRAME)
        return self._live and read.kind == "photo" and (not grid.has_objects or len(grid.ungrouped) >= every)

    def _regroup(self, grid: Grid) -> None:
        with self.timings.stage("grouping"):
            self.scene = self.scenes.regrouped(grid, self._limits.max_keyframes)
