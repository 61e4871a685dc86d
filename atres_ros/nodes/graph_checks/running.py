"""The grounding node, if one runs: its state, its diagnostics, and the settings that it listens with."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from lifecycle_msgs.srv import GetState
from rcl_interfaces.srv import GetParameters, ListParameters
from rclpy.expand_topic_name import expand_topic_name
from rclpy.node import Node
from rclpy.parameter import parameter_value_to_python

from atres_ros.config import nest
from atres_ros.doctor.findings import Finding
from atres_ros.doctor.request import Request
from atres_ros.nodes.graph_checks.probe import Probe
from atres_ros.nodes.graph_checks.topics import topics_of
from atres_ros.nodes.inputs.cameras import cameras_of, inputs
from atres_ros.nodes.inputs.feed import check_topic
from atres_ros.nodes.settings import ROS_OWN, NodeConfig

START = {"unconfigured": ("configure", "activate"), "inactive": ("activate",)}


@dataclass(frozen=True)
class Setup:
    namespace: str
    use_sim_time: bool
    config: NodeConfig = field(default_factory=NodeConfig)
    remaps: tuple[str, ...] = ()


def check_node(probe: Probe, scout: Node, request: Request) -> Generator[Finding, None, Setup | None]:
    within = None if request.namespace is None else scout.get_namespace()
    found = probe.until(lambda: [node for node in _grounding_nodes(scout) if within in (None, node[1])])
    if not found:
        text = "no grounding node is seen" + (f" in {within}" if within else "")
        yield Finding("skip", "node", f"{text}; if one runs, compare its ROS_DOMAIN_ID and RMW_IMPLEMENTATION")
        return None
    (name, namespace), twins = found[0], sum(node[1] == found[0][1] for node in found)
    path = f"{namespace.rstrip('/')}/{name}"
    if twins > 1:
        yield Finding(
            "FAULT",
            "node",
            f"{twins} grounding nodes run in {namespace}",
            "end all but one; one that was killed lingers for 20 s",
        )
    elif len(found) > 1:
        yield Finding("warn", "node", f"{len(found)} run, and {path} is checked", "choose one with --namespace")
    heard: list[DiagnosticStatus] = []
    scout.create_subscription(DiagnosticArray, "/diagnostics", lambda array: _keep(heard, array, path), 50)
    try:
        state = _call(probe, scout, GetState, f"{path}/get_state").current_state.label
        names = _call(probe, scout, ListParameters, f"{path}/list_parameters").result.names
        values = _call(probe, scout, GetParameters, f"{path}/get_parameters", names=names).values
    except TimeoutError:
        fix = "give a longer --wait; if it has hung or was killed, start it again"
        yield Finding("FAULT", "node", f"{path} does not answer", fix)
        return None
    if state == "active":
        yield Finding("ok", "node", f"{path} is active")
    else:
        fix = " && ".join(f"ros2 lifecycle set {path} {step}" for step in START.get(state, ()))
        yield Finding("FAULT", "node", f"{path} is {state}", fix or "start it again")
    given = dict(zip(names, map(parameter_value_to_python, values), strict=True))
    config = NodeConfig.checked(nest({key: value for key, value in given.items() if not key.startswith(ROS_OWN)}))
    yield from _check_diagnostics(statuses := list(probe.until(lambda: heard)))
    config, remaps = _as_remapped(scout, name, namespace, config, statuses)
    return Setup(namespace, given["use_sim_time"], config, remaps)


def _grounding_nodes(scout: Node) -> list[tuple[str, str]]:
    """Known by a topic's type, since a launch file may rename the node. Its name is discovered a little later."""
    publishers = [p for topic in topics_of(scout, "MapStatus") for p in scout.get_publishers_info_by_topic(topic)]
    return sorted((p.node_name, p.node_namespace) for p in publishers if p.node_namespace.startswith("/"))


def _call(probe: Probe, scout: Node, kind: Any, service: str, **fields: Any) -> Any:
    client = scout.create_client(kind, service)
    for _ in range(2):  # the first response is lost if the server has yet to discover this client
        if probe.until(client.service_is_ready):
            answer = client.call_async(kind.Request(**fields))
            if probe.until(answer.done):
                return answer.result()
    raise TimeoutError(service)


def _keep(heard: list[DiagnosticStatus], array: DiagnosticArray, path: str) -> None:
    heard[:] = [status for status in array.status if status.hardware_id == path] or heard


def _check_diagnostics(statuses: list[DiagnosticStatus]) -> Iterator[Finding]:
    if not statuses:
        yield Finding("warn", "diagnostics", "none on /diagnostics", "give a longer --wait, or undo its remapping")
    for status in statuses:
        if status.name.endswith(": node"):  # its state, once more
            continue
        text = f"{status.name}: {status.message}"
        if status.level == DiagnosticStatus.ERROR:
            yield Finding("FAULT", "diagnostics", text, "as it says, or as another fault here says")
        else:
            yield Finding("ok" if status.level == DiagnosticStatus.OK else "warn", "diagnostics", text)


def _as_remapped(
    scout: Node, name: str, namespace: str, config: NodeConfig, statuses: list[DiagnosticStatus]
) -> tuple[NodeConfig, tuple[str, ...]]:
    """Parameters do not show remappings. The node's diagnostics name its main topic, and the graph shows the rest."""
    unclaimed = {
        topic: kinds[0].rpartition("/")[2]
        for topic, kinds in scout.get_subscriber_names_and_types_by_node(name, namespace)
    }
    first, *others = cameras_of(config.input).values()
    # Several cameras' topics are of the same types, so the graph cannot tell them apart.
    wanted = {f"input.{key}": (getattr(first, key), kind) for key, kind in inputs(first).items() if not others}
    wanted |= {"pose.topic": (config.pose.topic, "PoseStamped")} if config.pose.topic else {}
    main = [pair.value for status in statuses for pair in status.values if pair.key == "topic" and not others]
    topics: dict[str, str] = {}
    for parameter, (topic, kind) in wanted.items():
        check_topic(scout, topic, parameter)
        alike = main if main and not topics else [other for other in unclaimed if unclaimed[other].endswith(kind)]
        topics[parameter] = alike[0] if len(alike) == 1 else expand_topic_name(topic, name, namespace)
        unclaimed.pop(topics[parameter], None)
    remaps = [f"/clock:={topic}" for topic, kind in unclaimed.items() if kind == "Clock"]
    for topic in (topic for topic, kind in unclaimed.items() if kind == "TFMessage"):
        remaps.append(f"{'/tf_static' if 'static' in topic else '/tf'}:={topic}")
    return config.changed(topics), tuple(remaps)
