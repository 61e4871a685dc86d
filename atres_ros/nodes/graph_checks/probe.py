"""Nodes that spin in the background, so that a check reads from top to bottom."""

import threading
import time
import uuid
from collections.abc import Callable
from typing import Any

import rclpy
from rclpy.exceptions import InvalidNamespaceException
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from atres_ros.errors import InputError, one_line

POLL_S = 0.05


class Probe:
    def __init__(self, wait_s: float) -> None:
        self.wait_s, self._context, self._done = wait_s, rclpy.Context(), threading.Event()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def node(self, namespace: str = "", *ros_args: str) -> Node:
        name, arguments = f"atres_doctor_{uuid.uuid4().hex[:8]}", ["--ros-args", *ros_args]
        try:
            node = rclpy.create_node(name, namespace=namespace, context=self._context, cli_args=arguments)
        except (InvalidNamespaceException, RuntimeError) as error:  # rclpy exports no class for a bad remapping
            raise InputError(one_line(error)) from error
        self._executor.add_node(node)
        return node

    def until(self, condition: Callable[[], Any]) -> Any:
        """The condition's value, once it is true or the wait is over."""
        deadline = time.monotonic() + self.wait_s
        while not (value := condition()) and time.monotonic() < deadline:
            time.sleep(POLL_S)
        return value

    def close(self) -> None:
        self._done.set()
        self._thread.join()
        nodes = self._executor.get_nodes()
        self._executor.shutdown()
        for node in nodes:
            node.destroy_node()
        self._context.try_shutdown()

    def _spin(self) -> None:
        while not self._done.is_set():
            self._executor.spin_once(POLL_S)
