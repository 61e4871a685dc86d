"""A sensor's topics as one stream of observations. They are decoded when taken, on the caller's thread."""

import logging
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from atres_ros.config import Unit
from atres_ros.errors import InputError
from atres_ros.mapping.inputs import Data, Detections, Sweep
from atres_ros.mapping.sweeps import is_sweep
from atres_ros.nodes.detection_messages import decode_detections, header_of, read_labels
from atres_ros.nodes.goals.outcome import Code, GoalError
from atres_ros.nodes.inputs.feed import feeds_for
from atres_ros.nodes.process import every, now_s
from atres_ros.nodes.sensor_messages import decode_cloud, decode_frame, seconds
from atres_ros.nodes.settings import InputConfig
from atres_ros.readers.bags.bag import PAIRED_S
from atres_ros.readers.bags.sensor import is_world
from atres_ros.readers.messages import frame_name
from atres_ros.readers.read import usable
from atres_ros.readers.units import cloud_in_metres
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.frame import Frame
from atres_ros.scene.render import SENSOR_AXES, sensor_frame

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Observation:
    header: Header
    data: Data  # in the header's frame
    cloud: Cloud | None = None  # as a camera or a lidar sent it

    def readings(self) -> Cloud | None:
        """At the sensor's own resolution. A whole map and a detector have none."""
        return self.cloud or (self.data.cloud() if isinstance(self.data, Frame) else None)


class Sensor:
    """A cloud topic, or depth with camera info and perhaps colour, or a detector."""

    def __init__(self, node: Node, config: InputConfig, fixed_frame: str = "", unit: Unit = "auto") -> None:
        self._node, self._config, self._fixed_frame, self._unit = node, config, fixed_frame, unit
        feeds = feeds_for(node, config)
        self._feeds, self._info, self._color = list(feeds.values()), feeds.get("info_topic"), feeds.get("color_topic")
        self.main = self._feeds[0]
        if config.detections_topic:
            if self.main.topic == node.resolve_topic_name("atres/detections"):
                raise InputError("bad setting input.detections_topic: that is the node's own output")
            self._labels = read_labels(Path(config.labels_file).expanduser()) if config.labels_file else []
        self._is_sensor = False  # whether the cloud topic has shown itself to be a camera's or a lidar's
        self._frame = fixed_frame  # of the last detections
        self._taken: Any = None
        self._timer: Any = None
        self.started_s = self._paired_s = 0.0  # of the last activation or rewind, on the monotonic clock

    def start(self) -> None:
        self.started_s = self._paired_s = time.monotonic()
        self._timer = every(self._node, 0.25, self._connect)
        log.info("listening on %s", ", ".join(feed.topic for feed in self._feeds))

    def stop(self) -> None:
        if self._timer is not None:
            self._node.destroy_timer(self._timer)
        self._timer = None
        for feed in self._feeds:
            feed.close()
            feed.messages.clear()

    def rewind(self) -> None:
        """Time has gone back, so start again as if just activated. What is sent only once still holds."""
        if not self.main.latched:
            for feed in filter(None, (self.main, self._color)):
                feed.messages.clear()
            self.started_s = self._paired_s = time.monotonic()

    def take(self) -> Observation | None:
        """The newest data, unless it has been taken before."""
        messages = self._newest()
        if messages is None or messages[0] is self._taken:
            return None
        self._taken = messages[0]
        try:
            return self._decoded(*messages)
        except InputError as error:
            raise InputError(f"{self.main.topic}: {error}") from error

    def offer_latched(self) -> None:
        """Let latched data be taken again, since it will not be sent again."""
        if self.main.latched:
            self._taken = None

    def check(self) -> None:
        """Raise unless data is arriving, or may still be on its way after the start."""
        if time.monotonic() - self.started_s < self._config.max_age_s:
            return
        for feed in self._feeds:
            if not feed.messages:
                stopped = "" if now_s(self._node) else "; use_sim_time is on, with no /clock"
                raise GoalError(Code.NO_CLOUD, f"no message on {feed.topic}: {feed.trouble}{stopped}")
            if (age_s := feed.age_s) > self._config.max_age_s and not feed.latched and feed is not self._info:
                limit = f"input.max_age_s is {self._config.max_age_s:g}"
                raise GoalError(Code.STALE_CLOUD, f"the last message on {feed.topic} is {age_s:.1f} s old; {limit}")
        if self._newest() is None and time.monotonic() - self._paired_s > self._config.max_age_s:
            code = Code.NO_CLOUD if self._taken is None else Code.STALE_CLOUD
            raise GoalError(code, f"no colour image is stamped within {PAIRED_S} s of a depth image")

    def _decoded(self, message: Any, *others: Any) -> Observation:
        if self._info:
            return Observation(message.header, decode_frame(message, *others))
        return self._of_detections(message) if self._config.detections_topic else self._of_cloud(message)

    def _of_detections(self, message: Any) -> Observation:
        header = header_of(message)
        if not (header.frame_id or message.detections):  # it had no detection to put its header in
            stamp = header.stamp if seconds(header.stamp) else self._node.get_clock().now().to_msg()
            header = Header(frame_id=self._frame, stamp=stamp)
        self._frame = header.frame_id
        viewpoint = None if self._is_fixed(header) else SENSOR_AXES[0 if "optical" in header.frame_id else 1]
        return Observation(header, Detections(decode_detections(message, self._labels), viewpoint))

    def _of_cloud(self, message: PointCloud2) -> Observation:
        cloud = cloud_in_metres(sent := decode_cloud(message), self._unit)
        header, kind = message.header, self._config.cloud_kind
        if kind == "auto":
            if frame := sensor_frame(cloud):
                self._is_sensor = True
                return Observation(header, frame, cloud)
            # A whole cloud takes the map's place, so one odd message from a sensor must not pass for one.
            is_map = self._is_fixed(header) or self.main.latched
            self._is_sensor = not is_map and (self._is_sensor or is_sweep(cloud))
            kind = "lidar" if self._is_sensor else "map"
        if kind == "lidar":
            return Observation(header, Sweep(cloud), cloud)
        return Observation(header, usable(sent, self._unit))

    def _is_fixed(self, header: Header) -> bool:
        frame = frame_name(header.frame_id)
        return frame == frame_name(self._fixed_frame) or is_world(frame)

    def _connect(self) -> None:
        for feed in self._feeds:
            feed.connect()

    def _newest(self) -> tuple[Any, ...] | None:
        held = [list(feed.messages) for feed in self._feeds]
        if not all(held):
            return None
        if not self._color:
            return held[0][-1], None, held[-1][-1]
        depths, infos, colors = held
        for depth in reversed(depths):
            apart = [abs(seconds(color.header.stamp) - seconds(depth.header.stamp)) for color in colors]
            if min(apart) <= PAIRED_S:
                self._paired_s = time.monotonic()
                return depth, colors[apart.index(min(apart))], infos[-1]
        return None
