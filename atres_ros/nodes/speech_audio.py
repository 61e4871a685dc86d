"""The subscription to an audio topic, whose type and reliability follow its publisher."""

import logging
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from atres_ros.errors import InputError, SetupError

log = logging.getLogger(__name__)
TYPES = {  # each with its samples as 16-bit bytes
    "audio_common_msgs/msg/AudioData": lambda message: bytes(message.data),
    "audio_common_msgs/msg/AudioDataStamped": lambda message: bytes(message.audio.data),
    "std_msgs/msg/UInt8MultiArray": lambda message: bytes(message.data),
    "std_msgs/msg/Int16MultiArray": lambda message: np.asarray(message.data, "<i2").tobytes(),
    "std_msgs/msg/Float32MultiArray": lambda message: (
        (np.nan_to_num(message.data).clip(-1, 1) * 32767).astype("<i2").tobytes()
    ),
}
DEPTH = 500  # messages of 10 ms are usual


class AudioTopic:
    def __init__(self, node: Node, topic: str, take: Callable[[bytes], None]) -> None:
        self._node, self._name, self._take = node, topic, take
        self._topic = node.resolve_topic_name(topic)
        self._subscription: Any = None
        self._offer: tuple[str, bool] | None = None
        log.info("waiting for audio on %s", self._topic)

    def check(self) -> None:
        """Call now and then: publishers come and go."""
        if not (publishers := self._node.get_publishers_info_by_topic(self._topic)):
            return
        kind = publishers[0].topic_type
        reliable = all(p.qos_profile.reliability == ReliabilityPolicy.RELIABLE for p in publishers)
        if (kind, reliable) == self._offer:
            return
        if kind not in TYPES:
            raise InputError(f"{self._topic} is a {kind}; audio must be one of {', '.join(TYPES)}")
        package, _, name = kind.split("/")
        try:
            message = getattr(import_module(f"{package}.msg"), name)
        except ImportError as error:
            raise SetupError(f"{self._topic} is a {kind}, and {package} is not installed here") from error
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        self._subscription = self._node.create_subscription(
            message, self._name, lambda m: self._take(TYPES[kind](m)), QoSProfile(depth=DEPTH, reliability=reliability)
        )
        self._offer = kind, reliable
        log.info("listening to %s", self._topic)
