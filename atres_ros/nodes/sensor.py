"""The subscriptions to a sensor. Callbacks only keep the newest messages; decoding is the caller's work."""

import logging
import time
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.exceptions import InvalidTopicNameException
from rclpy.expand_topic_name import expand_topic_name
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from std_msgs.msg import Header

from atres_ros.errors import InputError
from atres_ros.nodes.detection_messages import array_type, decode_detections, header_of, read_labels
from atres_ros.nodes.outcome import Code, GoalError
from atres_ros.nodes.sensor_messages import decode_cloud, decode_frame, seconds
from atres_ros.nodes.settings import InputConfig
from atres_ros.perception.mapping.inputs import Data, Detections, Sweep
from atres_ros.perception.mapping.sweeps import is_sweep
from atres_ros.scene.bag_sensor import is_world
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.frame import Frame
from atres_ros.scene.render import SENSOR_AXES, sensor_frame

log = logging.getLogger(__name__)
PAIRED_S = 0.05  # the most that the stamps of a depth image and its colour image may differ


@dataclass(frozen=True, eq=False)
class Observation:
    header: Header
    data: Data  # in the header's frame
    cloud: Cloud | None = None  # as a camera or a lidar sent it

    def readings(self) -> Cloud | None:
        """At the sensor's own resolution. A whole map and a detector have none."""
        return self.cloud or (self.data.cloud() if isinstance(self.data, Frame) else None)


def check_topic(node: Node, topic: str, parameter: str) -> None:
    try:
        expand_topic_name(topic, node.get_name(), node.get_namespace())
    except (InvalidTopicNameException, ValueError) as error:
        raise InputError(f"bad setting {parameter}: {topic!r} is not a topic name") from error


class Feed:
    """One topic, subscribed to with the QoS that its publishers offer unless the settings say otherwise."""

    def __init__(self, node: Node, kind: Any, config: InputConfig, parameter: str, keep: int) -> None:
        self._node, self._kind, self._config, self._name = node, kind, config, getattr(config, parameter)
        check_topic(node, self._name, f"input.{parameter}")
        self.topic = node.resolve_topic_name(self._name)
        self.messages: deque[Any] = deque(maxlen=keep)
        self.arrived_s, self.latched, self.trouble = 0.0, False, "nothing publishes it"
        self._subscription: Any = None
        self._policy: tuple[bool, bool] | None = None

    def connect(self) -> None:
        """Call now and then: publishers come and go."""
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        offers = [p.qos_profile for p in publishers if p.topic_type.endswith(f"/{self._kind.__name__}")]
        if not offers:
            self.trouble = f"its type is {publishers[0].topic_type}" if publishers else "nothing publishes it"
            return
        reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
        latched = all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
        policy = (
            {"auto": reliable, "reliable": True, "best_effort": False}[self._config.reliability],
            {"auto": latched, "transient_local": True, "volatile": False}[self._config.durability],
        )
        self.trouble = "it has a publisher, which has sent nothing"
        if policy[0] > reliable:
            self.trouble = "QoS mismatch: its publisher is best effort, and input.reliability is reliable"
        elif policy[1] != latched:
            offered = "latched" if latched else "volatile"
            self.trouble = (
                f"QoS mismatch: its publisher is {offered}, and input.durability is {self._config.durability}"
            )
        if policy != self._policy:
            self.close()
            if self.trouble.startswith("QoS"):
                log.warning("%s: %s", self.topic, self.trouble)
            qos = QoSProfile(
                depth=min(self.messages.maxlen or 1, 5),
                reliability=ReliabilityPolicy.RELIABLE if policy[0] else ReliabilityPolicy.BEST_EFFORT,
                durability=DurabilityPolicy.TRANSIENT_LOCAL if policy[1] else DurabilityPolicy.VOLATILE,
            )
            self._subscription = self._node.create_subscription(self._kind, self._name, self._keep, qos)
            self._policy, self.latched = policy, policy[1]

    def close(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self._policy = None

    def _keep(self, message: Any) -> None:
        self.arrived_s = self._node.get_clock().now().nanoseconds * 1e-9
        self.messages.append(message)


class Sensor:
    """A cloud topic, or depth with camera info and perhaps colour, or a detector."""

    def __init__(self, node: Node, config: InputConfig, fixed_frame: str = "") -> None:
        self._node, self._config, self._fixed_frame = node, config, fixed_frame
        self._color = self._info = None
        if config.detections_topic:
            self._main = Feed(node, array_type(), config, "detections_topic", 1)
            if self._main.topic == node.resolve_topic_name("atres/detections"):
                raise InputError("bad setting input.detections_topic: that is the node's own output")
            self._labels = read_labels(Path(config.labels_file).expanduser()) if config.labels_file else []
        elif config.depth_topic:
            if not config.info_topic:
                raise InputError("bad setting input.info_topic: a depth topic needs its camera info topic")
            self._main, self._info = (
                Feed(node, Image, config, "depth_topic", 8),
                Feed(node, CameraInfo, config, "info_topic", 1),
            )
            self._color = Feed(node, Image, config, "color_topic", 8) if config.color_topic else None
        else:
            self._main = Feed(node, PointCloud2, config, "cloud_topic", 1)
        self._feeds = [feed for feed in (self._main, self._info, self._color) if feed]
        self._is_sensor = False  # whether the cloud topic has shown itself to be a camera's or a lidar's
        self._frame = fixed_frame  # of the last detections
        self._taken: Any = None
        self._timer: Any = None
        self.started_s = self._paired_s = 0.0  # on the monotonic clock

    def start(self) -> None:
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # simulated time may not be running yet
        self.started_s = self._paired_s = time.monotonic()
        self._timer = self._node.create_timer(0.25, self._connect, clock=steady)
        log.info("listening on %s", ", ".join(feed.topic for feed in self._feeds))

    def stop(self) -> None:
        if self._timer is not None:
            self._node.destroy_timer(self._timer)
        self._timer = None
        for feed in self._feeds:
            feed.close()
            feed.messages.clear()

    def take(self) -> Observation | None:
        """The newest data, unless it has been taken before."""
        messages = self._newest()
        if messages is None or messages[0] is self._taken:
            return None
        self._taken = messages[0]
        try:
            return self._decoded(*messages)
        except InputError as error:
            raise InputError(f"{self._main.topic}: {error}") from error

    def offer_latched(self) -> None:
        """Let latched data be taken again, since it will not be sent again."""
        if self._main.latched:
            self._taken = None

    def check(self) -> None:
        """Raise unless data is arriving, or may still be on its way after the start."""
        if time.monotonic() - self.started_s < self._config.max_age_s:
            return
        for feed in self._feeds:
            if not feed.messages:
                stopped = "" if self._node.get_clock().now().nanoseconds else "; use_sim_time is on, with no /clock"
                raise GoalError(Code.NO_CLOUD, f"no message on {feed.topic}: {feed.trouble}{stopped}")
            age_s = self._node.get_clock().now().nanoseconds * 1e-9 - feed.arrived_s
            if age_s > self._config.max_age_s and not feed.latched and feed is not self._info:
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
        header, cloud, kind = message.header, decode_cloud(message), self._config.cloud_kind
        if kind == "auto":
            if frame := sensor_frame(cloud):
                self._is_sensor = True
                return Observation(header, frame, cloud)
            # A whole cloud takes the map's place, so one odd message from a sensor must not pass for one.
            is_map = self._is_fixed(header) or self._main.latched
            self._is_sensor = not is_map and (self._is_sensor or is_sweep(cloud))
            kind = "lidar" if self._is_sensor else "map"
        return Observation(header, Sweep(cloud), cloud) if kind == "lidar" else Observation(header, cloud)

    def _is_fixed(self, header: Header) -> bool:
        return header.frame_id == self._fixed_frame or is_world(header.frame_id)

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
