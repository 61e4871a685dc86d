"""What the nodes share: topic names, QoS, logging, and a clean start and end."""

import logging
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NoReturn, TypeVar

import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.task import Future

from atres_ros.errors import AtresError

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
T = TypeVar("T")


class _RosHandler(logging.Handler):
    def __init__(self, node: Node) -> None:
        super().__init__()
        self._logger = node.get_logger()
        self._warned: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno == logging.WARNING and record.name.startswith("atres_ros.perception"):
            if record.getMessage() in self._warned:  # what it says of one look, it says of them all
                return
            self._warned.add(record.getMessage())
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


async def on_worker(node: Node, worker: ThreadPoolExecutor, work: Callable[[], T]) -> T:
    """For a callback that has to wait, while the node's others go on."""
    done = Future(executor=node.executor)
    done.add_done_callback(lambda _: None)  # scheduling this is what wakes the executor
    worker.submit(work).add_done_callback(done.set_result)
    return (await done).result()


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
