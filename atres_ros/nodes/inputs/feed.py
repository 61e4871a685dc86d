"""One topic of a sensor. Its callback only keeps the newest messages."""

import logging
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from rclpy.exceptions import InvalidTopicNameException
from rclpy.expand_topic_name import expand_topic_name
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs import msg

from atres_ros.errors import InputError
from atres_ros.nodes.detection_messages import array_type
from atres_ros.nodes.process import now_s
from atres_ros.nodes.sensor_messages import seconds
from atres_ros.nodes.settings import InputConfig

log = logging.getLogger(__name__)
IMAGES_KEPT = 8


def check_topic(node: Node, topic: str, parameter: str) -> None:
    try:
        expand_topic_name(topic, node.get_name(), node.get_namespace())
    except (InvalidTopicNameException, ValueError) as error:
        raise InputError(f"bad setting {parameter}: {topic!r} is not a topic name") from error


def inputs(config: InputConfig) -> dict[str, str]:
    """The topic parameters that are in use, the main one first, and the type of each."""
    if config.detections_topic:
        return {"detections_topic": "Detection3DArray"}
    if not config.depth_topic:
        return {"cloud_topic": "PointCloud2"}
    if not config.info_topic:
        raise InputError("bad setting input.info_topic: a depth topic needs its camera info topic")
    color = {"color_topic": "Image"} if config.color_topic else {}
    return {"depth_topic": "Image", "info_topic": "CameraInfo"} | color


def feeds_for(node: Node, config: InputConfig, keep: int = 1) -> dict[str, "Feed"]:
    """By their parameters. Each keeps its last `keep` messages, and one of images enough to pair them."""
    feeds = {}
    for parameter, kind in inputs(config).items():
        kept = max(keep, IMAGES_KEPT) if kind == "Image" else keep
        feeds[parameter] = Feed(node, getattr(msg, kind, None) or array_type(), config, parameter, kept)
    return feeds


class Feed:
    """One topic, subscribed to with the QoS that its publishers offer unless the settings say otherwise."""

    def __init__(self, node: Node, kind: Any, config: InputConfig, parameter: str, keep: int) -> None:
        self._node, self._kind, self._config, self._name = node, kind, config, getattr(config, parameter)
        check_topic(node, self._name, f"input.{parameter}")
        self.topic = node.resolve_topic_name(self._name)
        self.messages: deque[Any] = deque(maxlen=keep)
        self.latched, self.trouble = False, "nothing publishes it"
        self.on_stamp: Callable[[float], None] = lambda _: None
        self.lag_s = 0.0  # of the newest stamp behind the node's clock
        self._arrived_s = 0.0  # on the node's clock
        self._arrivals_s: deque[float] = deque(maxlen=20)  # on the monotonic clock
        self._subscription: Any = None
        self._policy: tuple[bool, bool] | None = None

    @property
    def age_s(self) -> float:
        """Since the last message came. It stands still while a simulator or a bag is paused."""
        if self._node.get_clock().ros_time_is_active and (time_s := now_s(self._node)):
            return time_s - self._arrived_s  # negative just after a rewind, which has a code of its own
        return time.monotonic() - self._arrivals_s[-1]

    @property
    def rate_hz(self) -> float:
        return (len(self._arrivals_s) - 1) / (time.monotonic() - self._arrivals_s[0]) if self._arrivals_s else 0.0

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
        self.on_stamp(stamp_s := seconds(message.header.stamp))
        self._arrived_s = now_s(self._node)
        self.lag_s = stamp_s and self._arrived_s - stamp_s
        self._arrivals_s.append(time.monotonic())
        self.messages.append(message)
