"""Perception on a thread of its own. It takes the newest data whenever it is free, and drops the rest."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from std_msgs.msg import Header

from atres_ros import api
from atres_ros.errors import AtresError, InputError, SetupError, is_out_of_memory
from atres_ros.mapping.identity import random_first_id
from atres_ros.mapping.inputs import Sweep, moved
from atres_ros.mapping.live import LiveMap
from atres_ros.mapping.placement import Jump, leap_in
from atres_ros.msg import MapStatus
from atres_ros.nodes.goals.outcome import Code, GoalError, as_goal_error
from atres_ros.nodes.inputs.poses import Poses
from atres_ros.nodes.inputs.sensor import Observation, Sensor
from atres_ros.nodes.outputs.map import MapOutputs
from atres_ros.nodes.process import release_freed_memory
from atres_ros.nodes.sensor_messages import seconds
from atres_ros.nodes.settings import NodeConfig
from atres_ros.nodes.snapshot import Look, Snapshot
from atres_ros.readers.read import read
from atres_ros.scene.archive import load_scene
from atres_ros.scene.frame import Frame
from atres_ros.scene.scene import Scene

log = logging.getLogger(__name__)
POLL_S, RETRY_S = 0.05, 5
NICENESS = 5  # of the thread and the models' own, so that goals and the robot's other nodes go first


class Mapper:
    """Keeps `snapshot` current: from the sensor, or once from the `scene` setting.

    `load`, `clear`, `pause` and `forget` wait for the look in progress, so call them outside callbacks.
    """

    def __init__(self, config: NodeConfig, sensor: Sensor | None, poses: Poses, outputs: MapOutputs) -> None:
        self._config, self._sensor, self._poses, self._outputs = config, sensor, poses, outputs
        self._stored = None if sensor else read(config.scene, config.perception)
        self._perceiver = api.perceiver(config)
        self._perceiver.progress = False
        self._live = LiveMap(self._perceiver, bool(config.pose.fixed_frame), config.map, random_first_id())
        self._lock = threading.Lock()  # over the live map
        self._header = Header(frame_id=config.pose.fixed_frame or "map")
        self._edition = 0
        self._jump: Jump | None = None
        self.latest: Snapshot | None = None  # whether or not it can be trusted
        self._taken_s = 0.0  # when the data that the snapshot last agreed with was taken, on the monotonic clock
        self.is_looking = self.is_paused = False
        self.demand_s: float | None = None  # data stamped after this is looked at even if nothing has changed
        self.demanded_camera = ""  # if it is this camera's; empty for any
        self._stamps_s: dict[str, float] = {}  # of each camera's last observation
        self._problem: tuple[GoalError, float] | None = None  # with the time from which it fails goals
        self._stopped = threading.Event()
        self._loading = threading.Thread(target=self._load_models, daemon=True)
        self._publish()
        threading.Thread(target=self._follow if sensor else self._scan, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    @property
    def snapshot(self) -> Snapshot | None:
        """None while the pose has jumped, and until the sensor has confirmed it since the last activation."""
        unconfirmed = self._sensor and self._taken_s < self._sensor.started_s and not self.is_paused
        return None if unconfirmed or self._jump else self.latest

    @property
    def is_still(self) -> bool:
        """Whether the snapshot's stamp stays as it is, however much time passes."""
        return self._sensor is None or self._sensor.main.latched or self.is_paused

    @property
    def problem(self) -> GoalError | None:
        """What is wrong now, even if it has not lasted long enough to fail goals."""
        problem = self._problem
        return problem[0] if problem and not self.is_paused else None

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
            raise InputError("with no pose.fixed_frame the next look would replace the map")
        scene, embedder = load_scene(path), self._config.models.embedder
        if scene.embedder and scene.embedder != embedder:
            raise InputError(f"{path}: was scanned with {scene.embedder}, and models.embedder is {embedder}")
        if self._sensor and not self._config.input.detections_topic and not (scene.embedder and scene.cloud):
            raise InputError(f"{path}: holds boxes and no scan, so the sensor's looks cannot be added to it")
        self._perceiver.load_for(scene)
        with self._editing():
            self._live.load(scene)
            self._edition, self._problem, self._taken_s = self._edition + 1, None, time.monotonic()
        return scene

    def clear(self) -> None:
        with self._editing():
            if self._sensor:
                self._live.clear()
                self._sensor.offer_latched()
            else:
                self._live.load(Scene(()))
            self._edition += 1
            if self._jump:
                self._problem = None

    def pause(self, paused: bool) -> None:
        with self._editing():
            self.is_paused = paused

    def forget(self, object_id: int) -> None:
        with self._editing():
            self._live.forget(object_id)

    @contextmanager
    def _editing(self) -> Iterator[None]:
        with self._lock:
            yield
            self._publish()

    def _scan(self) -> None:
        while self.latest is None:
            try:
                with self._editing():
                    scene = self._stored
                    if not isinstance(scene, Scene):
                        log.info("finding the objects in %s", self._config.scene)
                        scene = self._perceiver.perceive(scene or [])
                    self._perceiver.load_for(scene)
                    self._live.load(scene)
                    self._problem = None
                return
            except Exception as error:
                self._fail(error, 0)
                if not _may_pass(error) or self._stopped.wait(RETRY_S):
                    return

    def _follow(self) -> None:
        assert self._sensor
        observation, taken_s, due_s = None, 0.0, 0.0
        os.nice(NICENESS)  # on Linux, of this thread alone
        self._loading.start()
        while not self._stopped.wait(POLL_S):
            if self.is_paused or (time.monotonic() < due_s and (self.demand_s is None or self._problem)):
                continue
            try:
                # Data that failed through no fault of its own is tried again, since a latched map comes only once.
                asked_s = time.monotonic()  # time may go back while the data is being decoded
                if newest := self._sensor.take():
                    observation, taken_s = newest, asked_s
                if observation and taken_s >= self._sensor.started_s:
                    due_s = time.monotonic() + self._config.input.period_s
                    if self._observe(observation):
                        observation, self._taken_s = None, taken_s
            except Exception as error:  # whatever one message does, the next gets its chance
                due_s = time.monotonic() + max(self._config.input.period_s, 1)
                self._fail(error, self._config.input.max_age_s)
                observation = observation if _may_pass(error) else None
            finally:
                self.is_looking = False

    def _load_models(self) -> None:
        """At once, so that a bad device or model shows before any data comes."""
        try:
            if not self._config.input.detections_topic:
                self._perceiver.load()
        except Exception as error:
            self._fail(error, 0)

    def _observe(self, observation: Observation) -> bool:
        """Returns false if the map was paused before it could be used."""
        header, pose = observation.header, self._poses.of_sensor(observation.header)
        if self._problem and self._problem[0].code == Code.NO_TRANSFORM:
            self._problem = None
        stamp_s, demand_s = seconds(header.stamp), self.demand_s
        self.is_looking = True
        self._loading.join()
        with self._lock:
            if self.is_paused:
                return False
            if self.latest is None and not self._config.input.detections_topic:
                log.info("taking the first look; on a CPU that takes up to a minute")
            demanded = demand_s is not None and stamp_s > demand_s and self.demanded_camera in ("", observation.camera)
            looked = self._live.observe(moved(observation.data, pose), stamp_s, demanded, self._leap(observation))
            if (scene := self._live.scene) and scene.embedder:
                api.prepare(scene, self._config)
            self._header = Header(frame_id=self._config.pose.fixed_frame or header.frame_id, stamp=header.stamp)
            self._stamps_s[observation.camera] = stamp_s
            self._publish(Look(observation, pose, self._live.correction) if looked else None)
            if self._jump:
                advice = "" if self._jump.shift is not None else "; mend the localisation, or clear the map"
                self._fail(GoalError(Code.POSE_JUMPED, f"{self._jump}{advice}"), self._config.input.max_age_s)
            else:
                self._problem = None
        if looked and not self._config.input.detections_topic:
            release_freed_memory()
        return True

    def _leap(self, observation: Observation) -> np.ndarray | None:
        if not (self._config.pose.fixed_frame and self.latest and isinstance(observation.data, Frame | Sweep)):
            return None
        # This camera's own path, since the newest stamp of any: their stamps interleave, and a leap counts once.
        path = self._poses.path(observation.header, max(self._stamps_s.values(), default=0.0))
        return leap_in(path, self._config.pose.max_speed_m_s)

    def _publish(self, look: Look | None = None) -> None:
        if self._stopped.is_set():
            return
        live, old, scene = self._live, self.latest, self._live.scene
        if old and old.scene is scene:
            is_past = old.look_s <= seconds(self._header.stamp)  # unless time has gone back
            self.latest = replace(old, header=self._header, look=look or (old.look if is_past else None))
        else:
            snapshot = Snapshot(scene, self._header, look, self._edition) if scene else None
            self._outputs.show(snapshot)  # first, or an answer from this snapshot would be withdrawn as stale
            self.latest = snapshot
            if scene and not (old and len(old.scene.objects) == len(scene.objects)):
                log.info("the scene has %d objects", len(scene.objects))
        self._jump, last = live.jump, live.last_jump or Jump(None)
        self.status = MapStatus(
            header=self._header,
            objects=len(scene.objects) if scene else 0,
            looks=live.looks,
            paused=self.is_paused,
            pose_jumped=live.jump is not None,
            jumps=live.jumps,
            jump_distance_m=last.distance_m,
            jump_angle_rad=last.angle_rad,
        )
        self._outputs.status(self.status)

    def _fail(self, error: Exception, grace_s: float) -> None:
        problem = as_goal_error(error, Code.PERCEPTION_FAILED)
        if self._problem and self._problem[0].code == problem.code:
            self._problem = problem, self._problem[1]
        else:
            is_foreseen = isinstance(error, AtresError | GoalError) or is_out_of_memory(error)
            log.error("%s", problem, exc_info=None if is_foreseen else error)
            self._problem = problem, time.monotonic() + grace_s


def _may_pass(error: Exception) -> bool:
    """A transform, a model's download or memory may yet come."""
    return isinstance(error, GoalError | SetupError) or is_out_of_memory(error)
