"""What the nodes share: topic names, QoS, logging, and a clean start and end."""

import logging
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from atres_ros.errors import AtresError

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class _RosHandler(logging.Handler):
    def __init__(self, node: Node) -> None:
        super().__init__()
        self._logger = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy ties a severity to each line that logs, so each needs a line of its own.
        if record.levelno >= logging.ERROR:
            self._logger.error(self.format(record))
        elif record.levelno >= logging.WARNING:
            self._logger.warning(self.format(record))
        else:
            self._logger.info(self.format(record))


def log_through(node: Node) -> None:
    """Send the package's log to ROS's."""
    logger = logging.getLogger("atres_ros")
    logger.handlers, logger.propagate = [_RosHandler(node)], False
    logger.setLevel(logging.INFO)


def run(make_node: Callable[[], Node]) -> NoReturn:
    """Spin a node until a signal ends it. Bad settings or input exit 2, with one line."""
    rclpy.init()
    code, node = 0, None
    try:
        rclpy.spin(node := make_node())
    except AtresError as error:
        print(f"atres: {error}", file=sys.stderr)
        code = 2
    except (KeyboardInterrupt, ExternalShutdownException):
        pass
    except Exception:
        if rclpy.ok():  # otherwise a signal shut ROS down under a callback
            logging.getLogger(__name__).exception("the node failed")
            code = 1
    finally:
        with suppress(Exception):  # a node that is not destroyed lingers in its peers' graph
            if node:
                node.destroy_node()
        # A worker may be deep in a model or waiting on the terminal; Python's own exit would abort or hang on it.
        sys.stdout.flush()
        os._exit(code)
