"""What the nodes share: QoS, time, logging, memory, and a clean start and end."""

import ctypes
import logging
import os
import signal
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import rclpy
from rclpy.action import ActionServer
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future
from rclpy.timer import Timer

from atres_ros.errors import AtresError, is_out_of_memory, one_line

log = logging.getLogger(__name__)
WARN_ONCE = ("atres_ros.perception", "atres_ros.mapping", "atres_ros.models")
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
BURST = QoSProfile(depth=1000)  # for requests and their responses: the default of 10 drops the rest of a burst
DDS_PROFILE = Path(__file__).with_name("fastdds.xml")  # used unless the user has one
TICK_S = 0.2  # between checks for a signal
GRAPH_POLL_S = 0.25  # between checks for publishers that have come or gone
WIND_DOWN_S = 9  # for the last save of a large map; `ros2 launch` kills a node after 10 s
T = TypeVar("T")
N = TypeVar("N", bound=Node)


class _RosHandler(logging.Handler):
    def __init__(self, node: Node) -> None:
        super().__init__()
        self._logger = node.get_logger()
        self._warned: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno == logging.WARNING and record.name.startswith(WARN_ONCE):
            if record.getMessage() in self._warned:  # it would repeat for every keyframe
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


def now_s(node: Node) -> float:
    """Zero while simulated time has not started."""
    return node.get_clock().now().nanoseconds * 1e-9


def every(node: Node, period_s: float, callback: Callable[[], None]) -> Timer:
    """On the steady clock, since simulated time may stand still."""
    return node.create_timer(period_s, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


def release_freed_memory() -> None:
    """glibc keeps freed blocks that lie between live ones, so a process that makes large arrays would only grow."""
    ctypes.CDLL(None).malloc_trim(0)


def run(
    make_node: Callable[[], N], wind_down: Callable[[N], bool] = lambda _: True, keep_going: bool = False
) -> NoReturn:
    """Spin a node until a signal ends it. Bad settings or input exit 2, with one line.

    After the signal it spins on until `wind_down` says that the node is done, for at most `WIND_DOWN_S`. With
    `keep_going` it outlives a callback's error: rclpy raises when a client has gone, or memory runs out.
    """
    code, node = 0, None
    os.environ.setdefault("FASTRTPS_DEFAULT_PROFILES_FILE", str(DDS_PROFILE))
    _on_signal(lambda *_: os._exit(0))  # until there is a node to destroy
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        _spin(node := make_node(), wind_down, keep_going)
    except AtresError as error:
        print(f"atres: {error}", file=sys.stderr)
        code = 2
    except Exception:
        log.exception("the node failed")
        code = 1
    finally:
        with suppress(Exception):  # a node that is not destroyed lingers in its peers' graph
            if node:
                for server in [waitable for waitable in node.waitables if isinstance(waitable, ActionServer)]:
                    server.destroy()  # `destroy_node` leaves it, and clients would go on sending it goals
                node.destroy_node()
        # A worker may be deep in a model or waiting on the terminal; Python's own exit would abort or hang on it.
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(code)


def _on_signal(handler: Callable[..., Any]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)


def _spin(node: N, wind_down: Callable[[N], bool], keep_going: bool) -> None:
    signals, ticks = list[int](), list[bool]()

    def tick() -> None:  # also lets Python handle a signal, which it cannot while ROS waits
        if signals:
            ticks.append(wind_down(node))

    _on_signal(lambda number, _: signals.append(number))
    every(node, TICK_S, tick)
    (executor := SingleThreadedExecutor()).add_node(node)
    while ticks.count(True) < 2 and len(ticks) < WIND_DOWN_S / TICK_S:  # a tick more, for what has yet to be sent
        try:
            executor.spin_once()
        except Exception as error:
            if not keep_going:
                raise
            log.error("a callback failed: %s", one_line(error), exc_info=not is_out_of_memory(error))
