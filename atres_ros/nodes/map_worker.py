"""The map, kept current by two threads: one takes the sensor's data as it comes, and the other runs the mapper."""

import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np
from std_msgs.msg import Header

from atres_ros import api
from atres_ros.engine import Engine
from atres_ros.errors import AtresError, InputError, SetupError, is_out_of_memory
from atres_ros.mapping.detections import DetectionMap
from atres_ros.mapping.identity import Identities, random_first_id
from atres_ros.mapping.inputs import Detections, Sweep, moved
from atres_ros.mapping.jumps import Jump, discontinuity_in
from atres_ros.mapping.object_map import ObjectMap
from atres_ros.msg import MapStatus
from atres_ros.nodes.goals.outcome import Code, GoalError, as_goal_error
from atres_ros.nodes.inputs.poses import Poses
from atres_ros.nodes.inputs.sensor import Observation, Sensor
from atres_ros.nodes.outputs.map import MapOutputs
from atres_ros.nodes.process import release_freed_memory
from atres_ros.nodes.sensor_messages import seconds
from atres_ros.nodes.settings import NodeConfig
from atres_ros.nodes.snapshot import PosedObservation, Snapshot
from atres_ros.readers.read import read
from atres_ros.scene.annotations import Annotations
from atres_ros.scene.archive import load_scene
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.frame import Frame
from atres_ros.scene.scene import Scene, SceneObject
from atres_ros.timing import Stage

if TYPE_CHECKING:
    from atres_ros.mapping.mapper import Mapper

log = logging.getLogger(__name__)
POLL_S, RETRY_S = 0.05, 5
NICENESS = 5  # of the thread and the models' own, so that goals and the robot's other nodes go first
WAITING_FRAMES = 16  # that may arrive while the models read one keyframe


class Arrival(NamedTuple):
    observation: Observation
    pose: np.ndarray  # of the sensor in the scene's frame
    discontinuity: np.ndarray | None  # that the pose has made since the arrival before
    taken_s: float  # on the monotonic clock


class MapWorker:
    """Keeps `snapshot` current: from the sensor, or once from the `scene` setting.

    The methods that edit the map wait for the keyframe in progress, so call them outside callbacks.
    """

    def __init__(
        self, config: NodeConfig, engine: Engine, sensor: Sensor | None, poses: Poses, outputs: MapOutputs
    ) -> None:
        self._config, self._sensor, self._poses, self._outputs = config, sensor, poses, outputs
        self._stored = None if sensor else read(config.scene, config.perception)
        self._frame_id = config.pose.fixed_frame  # empty if nothing names it
        if isinstance(self._stored, Scene):
            self._frame_id = self._frame_id or self._stored.frame_id
            check_frame(self._stored, config.scene, self._frame_id)
        self._places = api.configured_places(config)
        self.annotations = Annotations(self._places)
        self._annotated: tuple[Scene | None, Annotations, Scene | None] = None, self.annotations, None
        self._engine, self._perceiver = engine, engine.perceiver
        self._map = self._new_map()
        self._lock, self._editors = threading.Lock(), 0  # over the map; the services that wait for it
        self._arrivals: deque[Arrival] = deque(maxlen=WAITING_FRAMES)
        self._arriving = threading.Lock()  # over the arrivals
        self._arrived_s: dict[str, float] = {}  # the stamp of each camera's newest
        self._unread_serial = self._awaited_serial = 0
        self._header = Header(frame_id=self._frame_id or "map")
        self._generation = 0
        self._viewpoint: np.ndarray | None = None
        self._jump: Jump | None = None
        self.latest: Snapshot | None = None  # whether or not it can be trusted
        self._taken_s = 0.0  # when the data that the snapshot last agreed with was taken, on the monotonic clock
        self.is_busy = self.is_paused = False
        self.is_first_map = True  # the map is of one keyframe at most, whose small things and names are still sought
        self._demand_s: float | None = None
        self._demanded_camera = ""
        self._problem: tuple[GoalError, float] | None = None  # with the time from which it fails goals
        self._stopped = threading.Event()
        self._publish()
        for job in (self._listen, self._work) if sensor else (self._scan,):
            threading.Thread(target=job, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    @property
    def snapshot(self) -> Snapshot | None:
        """None while the pose has jumped, and until the sensor has confirmed it since the last activation."""
        unconfirmed = self._sensor and self._taken_s < self._sensor.started_s and not self.is_paused
        if unconfirmed or self._jump or (latest := self.latest) is None:
            return None
        return replace(latest, scene=latest.scene.seen_from(self._viewpoint))

    @property
    def is_still(self) -> bool:
        """Whether the snapshot's stamp stays as it is, however much time passes."""
        return self._sensor is None or self._sensor.main.latched or self.is_paused

    @property
    def problem(self) -> GoalError | None:
        """What is wrong now, even if it has not lasted long enough to fail goals."""
        problem = self._problem
        return problem[0] if problem and not self.is_paused else None

    @property
    def stages(self) -> dict[str, Stage]:
        return self._map.timings.stages

    @contextmanager
    def forcing_keyframe(self, after_s: float | None, camera: str) -> Iterator[None]:
        """Meanwhile, this camera's first frame after `after_s` is made a keyframe. An empty name is any camera."""
        self._demanded_camera, self._demand_s = camera, after_s
        try:
            yield
        finally:
            self._demand_s = None

    def prioritize_pending(self) -> Callable[[], bool]:
        """Read the frames that have arrived so far before any later ones. Returns a check of whether that is done."""
        mapper = self._mapper
        serial = self._awaited_serial = mapper.serial + 1 if mapper else 0
        return lambda: self._unread_serial >= serial

    def check(self) -> None:
        """Raise if the snapshot cannot be trusted, or will never come."""
        problem = self._problem
        if self.is_paused:
            return
        if self._sensor:
            self._sensor.check()
            if time.monotonic() - self._sensor.started_s < self._config.input.max_age_s and self.latest:
                return  # a problem from before this activation has as long to clear as a new one
        if problem and time.monotonic() >= problem[1]:
            raise GoalError(problem[0].code, str(problem[0]))

    def camera_called(self, name: str) -> str:
        return self._sensor.camera_called(name) if self._sensor and name else ""

    def load(self, path: Path) -> Scene:
        if self._sensor and not self._config.pose.fixed_frame:
            raise InputError("with no pose.fixed_frame the next frame would replace the map")
        check_frame(scene := load_scene(path), path, self._header.frame_id)
        if self._sensor and not self._config.input.detections_topic and not (scene.is_perceived and scene.cloud):
            raise InputError(f"{path}: holds boxes and no scan, so the sensor's frames cannot be added to it")
        self._perceiver.load_for(scene)
        self._perceiver.load_search(scene)
        with self._editing():
            self._map.load(scene)
            self.annotations = Annotations.of(scene).with_places(self._places)
            self._annotated = None, self.annotations, None
            self._generation, self._problem, self._taken_s = self._generation + 1, None, time.monotonic()
        return scene

    def saved(self, snapshot: Snapshot) -> Scene:
        """A snapshot's scene as it is written to a file: with the name of its frame, if that is known."""
        is_known = self._sensor or self._frame_id
        return replace(snapshot.scene, frame_id=snapshot.header.frame_id) if is_known else snapshot.scene

    def clear(self) -> None:
        with self._editing():
            if self._sensor:
                self._map.clear()
                self._sensor.offer_latched()
            else:
                self._map.load(Scene(()))
            self._generation += 1
            self.annotations = Annotations(self.annotations.places)
            if self._jump:
                self._problem = None

    def pause(self, paused: bool) -> None:
        with self._editing():
            self.is_paused = paused

    def forget(self, object_id: int) -> None:
        with self._editing():
            self._map.forget(object_id)

    def add(self, generation: int, searched: Scene, found: Sequence[SceneObject]) -> list[SceneObject]:
        """Take in what a search found in a snapshot of this generation. Returns the objects with their ids."""
        with self._editing():
            if generation != self._generation or self._map.scene is None:
                raise GoalError(Code.NOT_FOUND, "The map has been cleared or replaced.")
            return self._map.add(searched, found)

    def annotate(self, change: Callable[[Annotations], Annotations]) -> None:
        with self._editing():
            self.annotations = change(self.annotations)

    @property
    def _scene(self) -> Scene | None:
        """The map's, with the users' places and names. It stays the same object until either changes."""
        plain, annotations, before = self._annotated
        if plain is not self._map.scene or annotations is not self.annotations:
            plain = self._map.scene
            self._annotated = plain, self.annotations, plain and self.annotations.applied(plain, before)
        return self._annotated[2]

    @contextmanager
    def _editing(self) -> Iterator[None]:
        self._editors += 1  # a lock is not fair, and the mapper would take it straight back
        with self._lock:
            self._editors -= 1
            yield
            self._publish()

    def _scan(self) -> None:
        while self.latest is None:
            try:
                with self._editing():
                    scene = self._stored
                    if not isinstance(scene, Scene):
                        from atres_ros.mapping.scan import scan

                        log.info("finding the objects in %s", self._config.scene)
                        scene = scan(scene or [], self._perceiver, self._map.timings, bar=False)
                    self._perceiver.load_for(scene)
                    self._perceiver.load_search(scene)
                    self._map.load(scene)
                    self.annotations = Annotations.of(scene).with_places(self.annotations.places)
                    self._problem = None
                return
            except Exception as error:
                self._fail(error, 0)
                if not _is_transient(error) or self._stopped.wait(RETRY_S):
                    return

    def _new_map(self) -> ObjectMap:
        config, ids = self._config, Identities(random_first_id())
        if self._sensor is None:
            return ObjectMap(ids)
        if config.input.detections_topic:
            return DetectionMap(config.perception, config.map, ids, bool(config.pose.fixed_frame))
        from atres_ros.mapping.mapper import Mapper  # late: it imports torch

        return Mapper(self._perceiver, config.map, ids, bool(config.pose.fixed_frame))

    @property
    def _mapper(self) -> "Mapper | None":
        return None if type(self._map) in (ObjectMap, DetectionMap) else cast("Mapper", self._map)

    def _listen(self) -> None:
        """Take the newest data every `input.period_s`, and look up its pose while that is still known."""
        assert self._sensor
        observation, taken_s, due_s = None, 0.0, 0.0
        while not self._stopped.wait(POLL_S):
            is_demanded = self._demand_s is not None and not self._problem and not self._arrivals
            if self.is_paused or (time.monotonic() < due_s and not is_demanded):
                continue
            try:
                asked_s = time.monotonic()  # time may go back while the data is being decoded
                if newest := self._sensor.take():
                    observation, taken_s = newest, asked_s
                if observation and taken_s >= self._sensor.started_s:
                    due_s = asked_s + self._config.input.period_s
                    self._receive(observation, taken_s)
                    observation = None
            except Exception as error:  # whatever one message does, the next gets its chance
                due_s = time.monotonic() + max(self._config.input.period_s, 1)
                self._fail(error, self._config.input.max_age_s)
                observation = observation if _is_transient(error) else None  # a latched map comes only once

    def _receive(self, observation: Observation, taken_s: float) -> None:
        pose, discontinuity = self._poses.of_sensor(observation.header), None
        if self._problem and self._problem[0].code == Code.NO_TRANSFORM:
            self._problem = None
        adds_up = self._config.pose.fixed_frame and isinstance(observation.data, Frame | Sweep)
        if adds_up and (since_s := max(self._arrived_s.values(), default=0.0)):
            # This camera's path since the newest stamp of any camera, so that each discontinuity counts once.
            discontinuity = discontinuity_in(
                self._poses.path(observation.header, since_s), self._config.pose.max_speed_m_s
            )
        self._arrived_s[observation.camera] = seconds(observation.header.stamp)
        with self._arriving:
            if not adds_up:  # it takes the place of all that came before
                self._arrivals.clear()
            self._arrivals.append(Arrival(observation, pose, discontinuity, taken_s))

    def _work(self) -> None:
        """Fuse what has arrived, then read one keyframe; with neither left, refine."""
        assert self._sensor
        os.nice(NICENESS)  # on Linux, of this thread alone
        try:
            if self._mapper:
                self._perceiver.load()  # at once, so that a bad device or model shows before any data comes
        except Exception as error:
            self._fail(error, 0)
        pause_s = 0.0
        while not self._stopped.wait(pause_s or POLL_S * bool(self._editors)):
            try:
                with self._lock:
                    pause_s = 0 if not self.is_paused and self._advance() else POLL_S / 2
            except Exception as error:
                pause_s = max(self._config.input.period_s, 1)
                self._fail(error, self._config.input.max_age_s)
            finally:
                self.is_busy = False

    def _advance(self) -> bool:
        """Returns false when there was nothing to do."""
        before, mapper = self._map.scene, self._mapper
        self.is_busy = bool(self._arrivals or (mapper and mapper.queue))
        with self._arriving:
            arrived, self._arrivals = list(self._arrivals), deque(maxlen=WAITING_FRAMES)
        newest = next((a for a in arrived[::-1] if self._demanded_camera in ("", a.observation.camera)), None)
        for arrival in arrived:
            self._integrate(arrival, arrival is newest)
        if mapper is None or self._jump:
            return bool(arrived)
        try:
            if mapper.queue:
                mapper.step(self._awaited_serial)
            elif self._demand_s is not None or not mapper.refine():
                return bool(arrived)
        except Exception as error:
            if not _is_transient(error):  # or one bad keyframe would hold up the rest for good
                mapper.skip(self._awaited_serial)
            raise
        self._prepare_and_publish()
        if self.is_busy and self._problem and self._problem[0].code != Code.NO_TRANSFORM:
            self._problem = None
        if self._map.scene is not before:
            release_freed_memory()
        return True

    def _integrate(self, arrival: Arrival, is_newest: bool) -> None:
        assert self._sensor
        if arrival.taken_s < self._sensor.started_s:
            return
        header, data = arrival.observation.header, moved(arrival.observation.data, arrival.pose)
        demand_s = self._demand_s
        stamp_s, served_s = seconds(header.stamp), self.latest.observed_s if self.latest else 0
        if isinstance(data, Detections):
            is_observed = cast(DetectionMap, self._map).integrate(data, stamp_s).is_keyframe
        else:
            demanded = is_newest and demand_s is not None and served_s <= demand_s < stamp_s
            is_observed = self._fuse(data, arrival, demanded)
        self._header = Header(frame_id=self._config.pose.fixed_frame or header.frame_id, stamp=header.stamp)
        self._prepare_and_publish(
            PosedObservation(arrival.observation, arrival.pose, self._map.correction) if is_observed else None
        )
        self._taken_s = arrival.taken_s
        if self._jump:
            advice = "" if self._jump.shift is not None else "; mend the localisation, or clear the map"
            self._fail(GoalError(Code.POSE_JUMPED, f"{self._jump}{advice}"), self._config.input.max_age_s)
        elif not (self._mapper and self._mapper.queue):
            self._problem = None

    def _fuse(self, data: Frame | Sweep | Cloud, arrival: Arrival, demanded: bool) -> bool:
        """Returns whether the scene now holds this very data's objects."""
        mapper = cast("Mapper", self._map)
        if self.latest is None and not mapper.serial:
            log.info("reading the first keyframe")
        try:
            change = mapper.integrate(
                data, seconds(arrival.observation.header.stamp), demanded, arrival.discontinuity, defer=True
            )
        except Exception as error:
            if _is_transient(error) and not self._arrivals:  # a latched map comes only once
                self._arrivals.append(arrival)
            raise
        while demanded and any(keyframe.is_urgent for keyframe in mapper.queue.waiting):
            mapper.step()
        return demanded and change.is_keyframe

    def _prepare_and_publish(self, observed: PosedObservation | None = None) -> None:
        if (scene := self._scene) and scene.is_perceived and not (self.latest and self.latest.scene is scene):
            self._engine.prepare(scene)
        self._publish(observed)

    def _publish(self, observed: PosedObservation | None = None) -> None:
        if self._stopped.is_set():
            return
        live, old, scene = self._map, self.latest, self._scene
        if old and old.scene is scene:
            is_past = old.observed_s <= seconds(self._header.stamp)  # unless time has gone back
            self.latest = replace(old, header=self._header, observed=observed or (old.observed if is_past else None))
        else:
            snapshot = Snapshot(scene, self._header, observed, self._generation) if scene else None
            self._outputs.show(snapshot)  # first, or an answer from this snapshot would be withdrawn as stale
            self.latest = snapshot
            if scene and not (old and len(old.scene.listed) == len(scene.listed)):
                log.info("the scene has %d objects", len(scene.listed))
        self._viewpoint = live.viewpoint
        self._unread_serial = mapper.unread_serial if (mapper := self._mapper) else 0
        if scene and self.is_first_map:
            self.is_first_map = bool(mapper and mapper.keyframes <= 1 and mapper.spare_work)
        self._jump, last = live.jump, live.last_jump or Jump(None)
        self.status = MapStatus(
            header=self._header,
            objects=len(scene.listed) if scene else 0,
            looks=live.keyframes,
            backlog=live.backlog,
            paused=self.is_paused,
            pose_jumped=live.jump is not None,
            jumps=live.jumps,
            jump_distance_m=last.distance_m,
            jump_angle_rad=last.angle_rad,
        )
        self._outputs.status(self.status)

    def _fail(self, error: Exception, grace_s: float) -> None:
        if self._stopped.is_set():  # its publishers may be gone
            return
        problem = as_goal_error(error, Code.PERCEPTION_FAILED)
        if self._problem and self._problem[0].code == problem.code:
            self._problem = problem, self._problem[1]
        else:
            is_foreseen = isinstance(error, AtresError | GoalError) or is_out_of_memory(error)
            log.error("%s", problem, exc_info=None if is_foreseen else error)
            self._problem = problem, time.monotonic() + grace_s


def check_frame(scene: Scene, path: Path | str, frame_id: str) -> None:
    if scene.frame_id not in ("", frame_id):
        raise InputError(f"{path}: it was saved in the frame {scene.frame_id!r}, and the map is in {frame_id!r}")


def _is_transient(error: Exception) -> bool:
    """A transform, a model's download or memory may yet come."""
    return isinstance(error, GoalError | SetupError) or is_out_of_memory(error)
