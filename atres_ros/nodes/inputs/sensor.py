"""The node's cameras as one stream of observations."""

import logging
import time
from collections import deque
from typing import Any

from rclpy.node import Node

from atres_ros.config import PerceptionConfig
from atres_ros.errors import InputError
from atres_ros.nodes.goals.outcome import Code, GoalError, as_goal_error
from atres_ros.nodes.inputs.cameras import cameras_of
from atres_ros.nodes.inputs.poses import Poses
from atres_ros.nodes.inputs.source import Observation as Observation
from atres_ros.nodes.inputs.source import Source
from atres_ros.nodes.process import GRAPH_POLL_S, every, now_s
from atres_ros.nodes.settings import InputConfig
from atres_ros.readers.read import DEFAULTS

log = logging.getLogger(__name__)


class Sensor:
    """One or several cameras, lidars or maps, or a detector."""

    def __init__(
        self, node: Node, config: InputConfig, perception: PerceptionConfig = DEFAULTS, poses: Poses | None = None
    ) -> None:
        self._node, self._config, self._poses = node, config, poses
        self.sources = [Source(node, name, own, perception, poses) for name, own in cameras_of(config).items()]
        if len(self.sources) > 1 and not (poses and poses.fixed_frame):
            raise InputError("bad setting pose.fixed_frame: several cameras need the frame of their one map")
        self.main = self.sources[0].main
        self._feeds = [feed for source in self.sources for feed in source.feeds]
        self._turns = deque(self.sources)
        self._failures: dict[str, tuple[GoalError, float]] = {}  # by camera, with when it began
        self._timer: Any = None
        self._clock_s = self._clock_lived_s = 0.0  # its last time, and when it last moved or had a publisher
        self.started_s = 0.0  # of the last activation or rewind, on the monotonic clock

    def start(self) -> None:
        self.started_s = self._clock_lived_s = time.monotonic()
        for source in self.sources:
            source.restart()
        self._timer = every(self._node, GRAPH_POLL_S, self._connect)
        log.info("listening on %s", ", ".join(f.topic for source in self.sources for f in source.required.values()))

    def stop(self) -> None:
        if self._timer is not None:
            self._node.destroy_timer(self._timer)
        self._timer = None
        for feed in self._feeds:
            feed.close()
            feed.forget()

    def rewind(self) -> None:
        """Time has gone back, so start again as if just activated. What is sent only once still holds."""
        for feed in self._feeds:
            feed.rewind()
        for source in self.sources:
            if not source.main.latched:
                source.restart()
                self.started_s = time.monotonic()

    def take(self) -> Observation | None:
        """The newest data that has not been taken before. The cameras take turns."""
        if len(self.sources) > 1 and self._poses and self._poses.follows_one_sensor:
            raise InputError("a PoseStamped on pose.topic places one camera; for several use tf2, or an Odometry topic")
        for _ in self.sources:
            self._turns.rotate(-1)
            if observation := self._take_from(self._turns[-1]):
                return observation
        return None

    def _take_from(self, source: Source) -> Observation | None:
        """Remembers a camera's failure, which another camera's success must not hide."""
        try:
            observation = source.take()
        except (GoalError, InputError) as error:
            since_s = self._failures[source.name][1] if source.name in self._failures else time.monotonic()
            self._failures[source.name] = as_goal_error(error, Code.PERCEPTION_FAILED), since_s
            raise
        if observation:
            self._failures.pop(source.name, None)
        return observation

    def camera_called(self, name: str) -> str:
        """The name that observations carry, of the camera with this name or main topic."""
        for source in self.sources:
            if name in (source.name, source.main.topic):
                return source.name
        names = ", ".join(source.name for source in self.sources)
        raise GoalError(Code.INVALID_GOAL, f"there is no camera {name!r}; the cameras are {names}")

    def offer_latched(self) -> None:
        """Let latched data be taken again, since it will not be sent again."""
        for source in self.sources:
            source.offer_latched()

    def check(self) -> None:
        """Raise unless every camera's data is arriving, or may still be on its way after the start."""
        if time.monotonic() - self.started_s < self._config.max_age_s:
            return
        dead_s = time.monotonic() - self._clock_lived_s
        if self._clock_s and dead_s > self._config.max_age_s and not self._is_clock_published():
            raise GoalError(Code.STALE_CLOUD, f"use_sim_time is on, and /clock has had no publisher for {dead_s:.1f} s")
        for source in self.sources:
            source.check()
        for error, since_s in list(self._failures.values()) if len(self.sources) > 1 else ():
            if time.monotonic() - since_s > self._config.max_age_s:
                raise GoalError(error.code, str(error))

    def _connect(self) -> None:
        for feed in self._feeds:
            feed.connect()
        if self._node.get_clock().ros_time_is_active:
            if (time_s := now_s(self._node)) != self._clock_s or self._is_clock_published():
                self._clock_lived_s = time.monotonic()
            self._clock_s = time_s

    def _is_clock_published(self) -> bool:
        """A paused simulator's is."""
        return bool(self._node.count_publishers(self._node.resolve_topic_name("/clock")))
