"""The picture of the open question's candidates, on `atres/question_image`."""

from collections.abc import Callable

import numpy as np
from PIL.Image import Image as Picture
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from atres_ros.nodes.process import LATCHED
from atres_ros.nodes.sensor_messages import encode_image

BLANK = np.zeros((4, 4, 3), np.uint8)  # RViz keeps showing the last image when it gets an empty one


class QuestionImage:
    """A picture is drawn only once the topic has a subscriber. Only the goal's thread calls these."""

    def __init__(self, node: Node) -> None:
        self._publisher = node.create_publisher(Image, "atres/question_image", LATCHED)
        self._is_shown = False

    @property
    def is_watched(self) -> bool:
        return bool(self._publisher.get_subscription_count())

    def show(self, draw: Callable[[], Picture], header: Header) -> None:
        """Call it repeatedly while a question is open. It draws at most once until `clear`."""
        if self.is_watched and not self._is_shown:
            self._is_shown = True
            self._publisher.publish(encode_image(np.asarray(draw()), "rgb8", header))

    def clear(self, header: Header) -> None:
        if self._is_shown:
            self._is_shown = False
            self._publisher.publish(encode_image(BLANK, "rgb8", header))
