"""Perception on a thread of its own. It takes the newest data whenever it is free, and drops the rest."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from builtin_interfaces.msg import Time
from std_msgs.msg import Header

from atres_ros import api
from atres_ros.errors import AtresError, one_line
from atres_ros.nodes.outcome import Code, GoalError
from atres_ros.nodes.poses import Poses
from atres_ros.nodes.sensor import Observation, Sensor
from atres_ros.nodes.sensor_messages import seconds
from atres_ros.nodes.settings import NodeConfig
from atres_ros.perception.live import LiveMap
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.frame import Frame
from atres_ros.scene.geometry import transform
from atres_ros.scene.read import read
from atres_ros.scene.scene import Scene

log = logging.getLogger(__name__)
POLL_S = 0.05


@dataclass(frozen=True, eq=False)
class Snapshot:
    scene: Scene
    header: Header  # the scene's frame, and the stamp of the newest data that agrees with it
    look: Observation | None = None  # the newest data that went into it, moved to the scene's frame


class Mapper:
    """Keeps `snapshot` current: from the sensor, or once from the `scene` setting."""

    def __init__(
        self, config: NodeConfig, sensor: Sensor | None, poses: Poses, changed: Callable[[Snapshot], None]
    ) -> None:
        self._config, self._sensor, self._poses, self._changed = config, sensor, poses, changed
        self._stored = None if sensor else read(config.scene)
        self._perceiver = api.perceiver(config)
        self._perceiver.progress = False
        self._snapshot: Snapshot | None = None
        self._taken_s = 0.0  # when the data that the snapshot last agreed with was taken, on the monotonic clock
        self.is_looking = False
        self.demand_s: float | None = None  # data stamped after this is looked at even if nothing has changed
        self._problem: tuple[GoalError, float] | None = None  # with the time from which it fails goals
        self._stopped = threading.Event()
        self._loading = threading.Thread(target=self._load_models, daemon=True)
        threading.Thread(target=self._follow if sensor else self._load, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    @property
    def snapshot(self) -> Snapshot | None:
        """None until the sensor has confirmed it since the last activation."""
        return None if self._sensor and self._taken_s < self._sensor.started_s else self._snapshot

    def check(self) -> None:
        """Raise if the snapshot cannot be trusted, or will never come."""
        problem = self._problem
        if self._sensor:
            self._sensor.check()
            if time.monotonic() - self._sensor.started_s < self._config.input.max_age_s and self._snapshot:
                return  # a problem from before this activation has as long to clear as a new one
        if problem and time.monotonic() >= problem[1]:
            raise GoalError(problem[0].code, str(problem[0]))

    def _load(self) -> None:
        try:
            scene = self._stored
            if not isinstance(scene, Scene):
                log.info("finding the objects in %s", self._config.scene)
                scene = self._perceiver.perceive(scene or [])
            self._perceiver.load_for(scene)
            self._publish(Snapshot(scene, Header(frame_id=self._config.pose.fixed_frame or "map", stamp=Time())))
        except Exception as error:
            self._fail(error, 0)

    def _follow(self) -> None:
        assert self._sensor
        live = LiveMap(self._perceiver, accumulate=bool(self._config.pose.fixed_frame))
        observation, taken_s, due_s = None, 0.0, 0.0
        self._loading.start()
        while not self._stopped.wait(POLL_S):
            if time.monotonic() < due_s and (self.demand_s is None or self._problem):
                continue
            try:
                # Data that failed for want of a transform is tried again, since a latched map comes only once.
                if newest := self._sensor.take():
                    observation, taken_s = newest, time.monotonic()
                if observation and taken_s >= self._sensor.started_s:
                    due_s = time.monotonic() + self._config.input.period_s
                    self._observe(live, observation)
                    observation, self._taken_s = None, taken_s
            except Exception as error:  # whatever one message does, the next gets its chance
                due_s = time.monotonic() + max(self._config.input.period_s, 1)
                self._fail(error, self._config.input.max_age_s)
                observation = observation if isinstance(error, GoalError) else None
            finally:
                self.is_looking = False

    def _load_models(self) -> None:
        """At once, so that a bad device or model shows before any data comes."""
        try:
            self._perceiver.load()
        except Exception as error:
            self._fail(error, 0)

    def _observe(self, live: LiveMap, observation: Observation) -> None:
        pose, data = self._poses.of_sensor(observation.header), observation.data
        if isinstance(data, Frame):
            data = replace(data, pose=pose @ data.pose)
        else:
            data = Cloud(transform(pose, data.points), data.colors, data.shape, pose @ data.sensor_pose)
        if self._problem and self._problem[0].code == Code.NO_TRANSFORM:
            self._problem = None
        stamp, demand_s = observation.header.stamp, self.demand_s
        header = Header(frame_id=self._config.pose.fixed_frame or observation.header.frame_id, stamp=stamp)
        if self._snapshot is None or live.is_news(data) or (demand_s is not None and seconds(stamp) > demand_s):
            if self._snapshot is None:
                log.info("taking the first look; on a CPU that takes about a minute")
            self.is_looking = True
            self._loading.join()
            self._publish(Snapshot(live.update(data, seconds(stamp)), header, replace(observation, data=data)))
        else:
            self._snapshot = replace(self._snapshot, header=header)
        self._problem = None

    def _publish(self, snapshot: Snapshot) -> None:
        if self._stopped.is_set():
            return
        log.info("the scene has %d objects", len(snapshot.scene.objects))
        self._snapshot = snapshot
        self._changed(snapshot)

    def _fail(self, error: Exception, grace_s: float) -> None:
        problem = error if isinstance(error, GoalError) else GoalError(Code.PERCEPTION_FAILED, one_line(error))
        if self._problem and self._problem[0].code == problem.code:
            self._problem = problem, self._problem[1]
        else:
            log.error("%s", problem, exc_info=None if isinstance(error, AtresError | GoalError) else error)
            self._problem = problem, time.monotonic() + grace_s
