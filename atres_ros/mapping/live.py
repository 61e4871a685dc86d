"""A scene that follows a sensor. Each look is solved with its neighbours, and changes only what it sees."""

import logging
from collections import deque
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from atres_ros.errors import InputError
from atres_ros.mapping import sweeps
from atres_ros.mapping.detections import DetectionMap
from atres_ros.mapping.identity import Identities
from atres_ros.mapping.inputs import Data, Detections, Sweep
from atres_ros.mapping.keyframes import Keyframes
from atres_ros.mapping.object_map import ObjectMap
from atres_ros.mapping.placement import Jump, Placer
from atres_ros.mapping.settings import MapConfig
from atres_ros.mapping.sight import Sight
from atres_ros.perception.perceiver import NO_COLOR, Perceiver
from atres_ros.perception.presets import PRESETS
from atres_ros.perception.surface import extent
from atres_ros.perception.views import capture_keyframes, in_range
from atres_ros.readers.units import IF_MILLIMETRES
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.frame import Frame
from atres_ros.scene.geometry import AXES, voxel_ids
from atres_ros.scene.scene import Scene

log = logging.getLogger(__name__)
UNBOUNDED = MapConfig()
LEAST_READINGS = 100  # for objects to be sought
ROOM_DEPTHS = 3  # a place is taken to be at most this many times as wide as the camera's distance
LOADED_UPS = 3  # the looks that a loaded map's own up is worth
OTHER_M, OTHER_SHARE = 0.1, 0.02  # a whole cloud differs once this share of it is this far from the last


class LiveMap:
    """`observe` each message. Not safe to share between threads, though each `scene` is."""

    def __init__(
        self, perceiver: Perceiver, accumulate: bool, limits: MapConfig = UNBOUNDED, first_id: int = 0
    ) -> None:
        """With `accumulate` false the looks share no fixed frame, so only the newest counts."""
        self._perceiver, self._config, self._limits = perceiver, perceiver.config.perception, limits
        self._accumulate, self._ids = accumulate, Identities(first_id)
        self.looks = self.jumps = 0  # how many there have been
        self.last_jump: Jump | None = None
        self._warned = False
        self._start(None)

    def _start(self, scene: Scene | None) -> None:
        self.scene = scene
        self._map: ObjectMap | None = None  # made from the scene when a look is first added to it
        self.keyframes, self._placer = Keyframes(self._config.max_views), Placer()
        self._detected = DetectionMap(self._ids, self._limits.keep_detections_s)
        self._ups = deque([scene.up] * LOADED_UPS if scene and scene.objects else [], maxlen=30)
        self._sweeps = 0 if scene and scene.objects else sweeps.GATHERED  # since objects were last sought
        self._ids.clear()

    @property
    def jump(self) -> Jump | None:
        """Set while the pose does not fit the map. No look is added meanwhile."""
        return self._placer.jump

    @property
    def correction(self) -> np.ndarray:
        """The drift that was taken out of the last look: its pose in the map is this times the stated one."""
        return self._placer.correction

    def is_news(self, data: Data) -> bool:
        """Whether, at its stated pose, it shows a new place or a change in a known one."""
        if isinstance(data, Frame):
            return self.keyframes.is_news(self._sight(data))
        if self.scene is None or self.scene.cloud is None or isinstance(data, Detections):
            return True
        return _differ(self._kept_cloud(data), self.scene.cloud)

    def update(self, data: Data, stamp_s: float) -> Scene:
        """Look at it, news or not."""
        self.observe(data, stamp_s, demanded=True)
        assert self.scene
        return self.scene

    def observe(self, data: Data, stamp_s: float, demanded: bool = False, leap: np.ndarray | None = None) -> bool:
        """Look at it if it is news or `demanded`. Returns whether it did; `scene` may change even if not.

        `leap` is a shift that the pose has made since the last call, faster than the sensor can move.
        """
        looked = self._observe(data, stamp_s, demanded, leap)
        self.looks += looked
        return looked

    def _observe(self, data: Data, stamp_s: float, demanded: bool, leap: np.ndarray | None) -> bool:
        if isinstance(data, Detections):
            self._add_detections(data, stamp_s)
            return True
        if isinstance(data, Cloud) or not self._accumulate:
            if looked := demanded or self.is_news(data):
                self._replace(data, stamp_s)
            return looked
        self._map = self._map or ObjectMap(self._ids, self.scene)
        if (sight := self._placed(self._sight(data), self._map, leap)) is None:
            return False
        if isinstance(data, Sweep):
            return self._add_sweep(sight, self._map, stamp_s, demanded)
        if looked := demanded or self.keyframes.is_news(sight):
            frame = replace(self._kept_frame(data), pose=sight.pose, stamp_s=stamp_s)
            self._add_frame(frame, sight, self._map)
        return looked

    def clear(self) -> None:
        self._start(None)

    def load(self, scene: Scene) -> None:
        """Go on from a saved scene, which must be in the same fixed frame."""
        self._ids.reserve(scene.objects)
        self._start(scene)

    def forget(self, object_id: int) -> None:
        """Drop an object, with those of its parts that have its name. A later look may find it again."""
        scene = self.scene or Scene(())
        item = scene.object(object_id)
        inside = scene.inside[:, scene.objects.index(item)]
        ids = {
            other.id for other, part in zip(scene.objects, inside, strict=True) if part and other.label == item.label
        }
        for number in ids if self._map else ():
            self._map.forget(number)  # type: ignore[union-attr]
        left = (replace(o, support_id=None) if o.support_id in ids else o for o in scene.objects if o.id not in ids)
        self.scene = replace(scene, objects=tuple(left))

    def _placed(self, sight: Sight, objects: ObjectMap, leap: np.ndarray | None) -> Sight | None:
        """The look with its drift taken out, or None if its pose has jumped."""
        before, placed = self.jump, self._placer.place(sight, objects.sample, leap if len(objects.points) else None)
        if self.jump:
            self.jumps, self.last_jump = self.jumps + (before is None), self.jump
        elif before:
            log.info("the pose fits the map again")
        if (shift := self._placer.follow()) is None:
            return placed
        log.info("%s and has stayed there, so the map has moved with it", self.last_jump)
        objects.move(shift)
        self.keyframes.move(shift)
        self._ups = deque((shift[:3, :3] @ up for up in self._ups), self._ups.maxlen)
        self._compose(objects, sight)
        return sight

    def _add_frame(self, frame: Frame, sight: Sight, objects: ObjectMap) -> None:
        self._gather(sight, objects)
        view = found = None
        if len(sight.readings.valid) >= LEAST_READINGS or not len(objects.points):
            helpers = self.keyframes.helpers(sight)
            capture = capture_keyframes([frame, *(helper.frame for helper in helpers)], frame.pose, self._config)
            self._ups.append(capture.up)
            view = self._perceiver.look(frame, self._thorough(frame))
            found = self._perceiver.build(replace(capture, up=self._up()), [view, *helpers], _place_m(objects, frame))
            objects.merge(found, sight, frame.stamp_s)
        self.keyframes.add(sight, view)
        self._compose(objects, sight, found)

    def _add_sweep(self, sight: Sight, objects: ObjectMap, stamp_s: float, demanded: bool) -> bool:
        lost = self._gather(sight, objects)
        self._sweeps += 1
        if demanded or self._sweeps >= sweeps.GATHERED:
            slots = objects.points.within(*sight.bounds) if demanded else sweeps.unsearched(objects.points, sight)
            if len(slots) >= LEAST_READINGS or not len(objects.points):
                found = self._perceiver.perceive(replace(objects.points.select(slots), sensor_pose=sight.pose))
                self._sweeps = 0
                self._ups.append(found.up)
                objects.merge(found, sight, stamp_s)
                self._compose(objects, sight, found)
                return True
        if lost or self.scene is None:
            self._compose(objects, sight)
        return False

    def _add_detections(self, data: Detections, stamp_s: float) -> None:
        eye = data.viewpoint

        def is_outside(center: np.ndarray) -> bool:
            far = eye is not None and np.linalg.norm(center - eye[:3, 3]) > self._config.max_range_m
            return bool(np.isfinite(center).all() and (far or not self._limits.holds(center)))

        up = AXES.get(self._config.up, AXES["z"] if eye is None or self._accumulate else -eye[:3, 1])
        boxes = tuple(box for box in data.boxes if not is_outside(box.pose[:3, 3]))
        self.scene = self._detected.update(self.scene, replace(data, boxes=boxes), up, stamp_s)

    def _gather(self, sight: Sight, objects: ObjectMap) -> bool:
        """Bring the map's points up to date. Returns whether an object has gone."""
        places = objects.carve(sight)
        for points in places:
            self.keyframes.drop_showing(points)
        objects.add(sight)
        objects.trim(self._limits.max_points)
        return bool(places)

    def _compose(self, objects: ObjectMap, sight: Sight, found: Scene | None = None) -> None:
        # A lidar does not face any way, so it gives no viewpoint.
        base, viewpoint = found or self.scene or Scene(()), sight.pose if sight.camera else None
        up = self._up() if self._ups else base.up
        self.scene = replace(base, objects=objects.objects, cloud=objects.points.cloud(), up=up, viewpoint=viewpoint)

    def _replace(self, data: Frame | Sweep | Cloud, stamp_s: float) -> None:
        if isinstance(data, Frame):
            frame = replace(self._kept_frame(data), stamp_s=stamp_s)
            capture = capture_keyframes([frame], frame.pose, self._config)
            scene = self._perceiver.build(capture, [self._perceiver.look(frame, self._thorough(frame))])
            self.keyframes.add(self._sight(data), None)
        else:
            scene, self.keyframes = self._perceiver.perceive(self._kept_cloud(data)), Keyframes(self._config.max_views)
        scene = replace(scene, objects=tuple(replace(item, last_seen_s=stamp_s) for item in scene.objects))
        self.scene, self._map = self._ids.renumbered(scene, self.scene.objects if self.scene else ()), None

    def _thorough(self, frame: Frame) -> bool:
        if frame.color is None and not self._warned:
            self._warned = True
            log.warning(NO_COLOR)
        return len(self.keyframes) < PRESETS[self._config.preset].few_views

    def _up(self) -> np.ndarray:
        """The estimate that most others agree with: a few pictures of a wall say little."""
        ups = np.array(self._ups)
        return ups[np.argmax((ups @ ups.T > np.cos(0.05)).sum(1))]

    def _sight(self, data: Frame | Sweep) -> Sight:
        if isinstance(data, Frame):
            return Sight.of_frame(data, self._kept_frame(data), self._config.max_range_m)
        return Sight.of_sweep(data.cloud, self._kept_cloud(data), self._config.max_range_m)

    def _kept_frame(self, frame: Frame) -> Frame:
        frame = in_range(frame, self._config)
        if np.isinf(self._limits.workspace).all():
            return frame
        inside = self._limits.holds(frame.cloud().points).reshape(frame.depth.shape)
        if not inside.any() and np.isfinite(frame.depth).any() and self.scene is None:
            raise InputError("the sensor sees nothing in the workspace (map.min_x to map.max_z)")
        return replace(frame, depth=np.where(inside, frame.depth, np.float32("nan")))

    def _kept_cloud(self, data: Sweep | Cloud) -> Cloud:
        cloud = data.cloud if isinstance(data, Sweep) else data
        kept = self._limits.holds(cloud.points)
        if isinstance(data, Sweep):
            kept &= np.linalg.norm(cloud.points - cloud.sensor_pose[:3, 3], axis=1) <= self._config.max_range_m
        if not kept.any() and len(cloud.valid) and self.scene is None:
            where = "in the workspace (map.min_x to map.max_z) and in range"
            raise InputError(f"the cloud has no point {where}; {IF_MILLIMETRES}")
        return replace(cloud, points=np.where(kept[:, None], cloud.points, np.nan))


def _place_m(objects: ObjectMap, frame: Frame) -> float:
    """How large the place is. A corner of a room is no tabletop, unless the camera has come close."""
    whole = objects.points.cloud()
    some = whole.points[whole.valid[:: len(whole.valid) // 20_000 + 1]]
    return min(extent(some), ROOM_DEPTHS * float(np.nanmedian(frame.depth))) if len(some) else 0


def _differ(a: Cloud, b: Cloud) -> bool:
    first, second = (points[voxel_ids(points, OTHER_M / 2)[0]] for points in (a.points[a.valid], b.points[b.valid]))
    return any(
        np.isinf(KDTree(known).query(points, distance_upper_bound=OTHER_M)[0]).sum() > OTHER_SHARE * len(points)
        for known, points in ((first, second), (second, first))
    )
