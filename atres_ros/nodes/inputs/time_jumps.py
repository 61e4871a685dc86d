"""Notices time going back, as when a bag loops, a simulator is reset or a computer's clock is set."""

from collections.abc import Callable
from typing import Any

from rclpy.clock import JumpThreshold
from rclpy.duration import Duration
from rclpy.node import Node

MIN_JUMP_S = 1.0  # messages may be a little out of order


class TimeJumps:
    """Watches the node's simulated clock and the sensor's stamps. `on_rewind` is told how far back time went."""

    def __init__(self, node: Node, on_rewind: Callable[[float], None]) -> None:
        self._on_rewind, self._stamp_s = on_rewind, 0.0
        threshold = JumpThreshold(min_forward=None, min_backward=Duration(seconds=-MIN_JUMP_S), on_clock_change=False)
        self._handle = node.get_clock().create_jump_callback(threshold, post_callback=self._on_jump)

    def note(self, stamp_s: float) -> None:
        """The stamp of the sensor's newest message."""
        if not stamp_s:
            return
        back_s, self._stamp_s = self._stamp_s - stamp_s, stamp_s
        if back_s > MIN_JUMP_S:
            self._on_rewind(back_s)

    def forget(self) -> None:
        self._stamp_s = 0.0

    def _on_jump(self, jump: Any) -> None:
        self.forget()
        self._on_rewind(-jump.delta.nanoseconds * 1e-9)
