"""The node's health on `/diagnostics`: one status each for the node, its sensor and its map."""

from mmap import PAGESIZE
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node
from std_msgs.msg import Header

from atres_ros.nodes.goals.context import NodeContext
from atres_ros.nodes.goals.outcome import GoalError, name_of
from atres_ros.nodes.goals.server import GoalServer
from atres_ros.nodes.inputs.sensor import Sensor
from atres_ros.nodes.map_worker import MapWorker

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
SKEW_S = 5  # between a stamp and the node's clock, beyond which they are not the same clock


class Diagnostics:
    def __init__(self, node: Node, goals: GoalServer) -> None:
        self._node, self._goals = node, goals
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)

    def publish(self, state: str, parts: NodeContext | None, sensor: Sensor | None) -> None:
        statuses = [self._of_node(state)]
        if parts and state == "active":
            statuses += [self._of_sensor(sensor)] if sensor else []
            statuses.append(self._of_map(parts.map_worker))
        self._publisher.publish(
            DiagnosticArray(header=Header(stamp=self._node.get_clock().now().to_msg()), status=statuses)
        )

    def _of_node(self, state: str) -> DiagnosticStatus:
        ended = {f"goals {name_of(code)}": count for code, count in sorted(self._goals.ended.items())}
        resident = int(Path("/proc/self/statm").read_text().split()[1]) * PAGESIZE
        values = {"memory_mb": resident >> 20, "goals running": self._goals.running}
        return self._status("node", OK if state == "active" else WARN, state, values | ended)

    def _of_sensor(self, sensor: Sensor) -> DiagnosticStatus:
        feed = sensor.main
        values = {"topic": feed.topic, "latched": feed.latched, "rate_hz": round(feed.rate_hz, 1)}
        if feed.messages:
            values |= {"age_s": round(feed.age_s, 2), "stamp_lag_s": round(feed.lag_s, 2)}
        try:
            sensor.check()
        except GoalError as error:
            return self._status("sensor", ERROR, str(error), values)
        if not feed.messages:
            return self._status("sensor", WARN, "waiting for data", values)
        if abs(feed.lag_s) > SKEW_S and not feed.latched:
            text = f"its stamps are {abs(feed.lag_s):.0f} s from the node's clock; check use_sim_time, and the clocks"
            return self._status("sensor", WARN, text, values)
        return self._status("sensor", OK, "receiving", values)

    def _of_map(self, mapper: MapWorker) -> DiagnosticStatus:
        values = {name: getattr(mapper.status, name) for name in ("objects", "looks", "backlog", "jumps")}
        values |= {f"{name} ms": round(1000 * total_s / calls) for name, (calls, total_s) in mapper.stages.items()}
        if problem := mapper.problem:
            return self._status("map", ERROR, str(problem), values)
        if mapper.is_paused:
            return self._status("map", WARN, "paused", values)
        if mapper.snapshot is None:
            return self._status("map", WARN, "waiting for the first map", values)
        return self._status("map", OK, "ready", values)

    def _status(self, part: str, level: bytes, message: str, values: dict[str, Any]) -> DiagnosticStatus:
        return DiagnosticStatus(
            name=f"{self._node.get_name()}: {part}",
            hardware_id=self._node.get_fully_qualified_name(),
            level=level,
            message=message,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
