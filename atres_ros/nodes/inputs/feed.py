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
from atres_ros.nodes.detection_messages import array_type, header_of
from atres_ros.nodes.inputs.cameras import inputs
from atres_ros.nodes.inputs.freshness import Freshness
from atres_ros.nodes.process import now_s
from atres_ros.nodes.sensor_messages import seconds
from atres_ros.nodes.settings import InputConfig

log = logging.getLogger(__name__)
IMAGES_KEPT = 8
IMAGES = (msg.Image, msg.CompressedImage)
MISSED_PERIODS = 3  # after which a periodic latched publisher has stopped


def check_topic(node: Node, topic: str, parameter: str) -> None:
    try:
        expand_topic_name(topic, node.get_name(), node.get_namespace())
    except (InvalidTopicNameException, ValueError) as error:
        raise InputError(f"bad setting {parameter}: {topic!r} is not a topic name") from error


def feeds_for(node: Node, config: InputConfig, keep: int = 1) -> dict[str, "Feed"]:
    """One camera's, by their parameters. Each keeps its last `keep` messages, and one of images enough to pair them."""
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
        self.latched, self.problem = False, "nothing publishes it"
        self.on_stamp: Callable[[float], None] = lambda _: None
        self._repeat_discount = Freshness(config.max_age_s)
        self.is_published = False
        self.is_map = kind is msg.PointCloud2  # until its clouds have been seen to be a sensor's
        self._is_resent = False  # whether a whole map has come twice unchanged, as from a timer
        self._subscription: Any = None
        self._policy: tuple[bool, bool, Any] | None = None

    @property
    def age_s(self) -> float:
        """Since the last message came. It stands still while a simulator or a bag is paused."""
        if self._node.get_clock().ros_time_is_active and (time_s := now_s(self._node)) and self.is_published:
            return time_s - self._repeat_discount.arrived_s  # negative just after a rewind, which has a code of its own
        return time.monotonic() - self._repeat_discount.walls_s[-1]

    @property
    def lag_s(self) -> float:
        """Of the newest stamp behind the node's clock."""
        return self._repeat_discount.lag_s

    @property
    def rate_hz(self) -> float:
        arrivals_s = self._repeat_discount.walls_s
        return (len(arrivals_s) - 1) / (time.monotonic() - arrivals_s[0]) if arrivals_s else 0.0

    def staleness(self) -> str:
        """Why the newest message is stale, or an empty string."""
        limit_s, fresh = self._config.max_age_s, self._repeat_discount
        limit, is_map = f"input.max_age_s is {limit_s:g}", self.latched and self.is_map
        if self.latched and (self.is_published or not fresh.has_repeated):
            # A mapper that sends its map when it changes may be silent for long.
            period_s = fresh.period_s if self._is_resent or not is_map else None
            limit_s = max(limit_s, MISSED_PERIODS * period_s) if period_s else float("inf")
        if (age_s := self.age_s) > limit_s:
            return f"the last message on {self.topic} is {age_s:.1f} s old; {limit}"
        if fresh.outran_clock:
            return f"/clock has stopped, and the stamps on {self.topic} go on; start its publisher again"
        if not is_map and (fault := fresh.stamp_fault()):
            return f"the stamps on {self.topic} {fault}; {limit}"
        return ""

    def forget(self) -> None:
        """Drop the messages, and what their stamps showed."""
        self.messages.clear()
        self.rewind()

    def rewind(self) -> None:
        self._repeat_discount.forget()

    def connect(self) -> None:
        """Call now and then: publishers come and go."""
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        if self._kind in IMAGES:  # a transport's topic may have been remapped to any name
            kinds = (kind for p in publishers for kind in IMAGES if p.topic_type.endswith(f"/{kind.__name__}"))
            self._kind = next(kinds, self._kind)
        offers = [p.qos_profile for p in publishers if p.topic_type.endswith(f"/{self._kind.__name__}")]
        self.is_published = bool(offers)
        if not offers:
            self.problem = f"its type is {publishers[0].topic_type}" if publishers else "nothing publishes it"
            return
        reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
        latched = all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
        policy = (
            {"auto": reliable, "reliable": True, "best_effort": False}[self._config.reliability],
            {"auto": latched, "transient_local": True, "volatile": False}[self._config.durability],
            self._kind,
        )
        self.problem = "it has a publisher, which has sent nothing"
        if policy[0] > reliable:
            self.problem = "QoS mismatch: its publisher is best effort, and input.reliability is reliable"
        elif policy[1] != latched:
            offered = "latched" if latched else "volatile"
            self.problem = (
                f"QoS mismatch: its publisher is {offered}, and input.durability is {self._config.durability}"
            )
        if policy != self._policy:
            self.close()
            if self.problem.startswith("QoS"):
                log.warning("%s: %s", self.topic, self.problem)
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
        self.on_stamp(stamp_s := seconds(header_of(message).stamp))
        self._repeat_discount.note(stamp_s, now_s(self._node))
        if self.latched and self.is_map and self.messages:
            self._is_resent = message.data == self.messages[-1].data
        self.messages.append(message)
