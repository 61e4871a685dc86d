"""`atres doctor`"""

from argparse import Namespace
from collections.abc import Iterator

from atres_ros.config import Config
from atres_ros.doctor import ros_install
from atres_ros.doctor.findings import Finding, from_module
from atres_ros.doctor.install import TORCH, check_install
from atres_ros.doctor.request import Request

NO_ROS = "no ROS 2 is sourced, so the nodes, topics, QoS, frames and clocks are not checked"


def run(args: Namespace, config: Config) -> int:
    settings = {name: value for name, value in vars(args).items() if name.startswith(("input.", "pose.")) and value}
    given = {name: getattr(args, name) for name in ("namespace", "use_sim_time", "remaps", "wait_s")}
    request, faults = Request.checked(given | {"settings": settings}), 0
    for finding in _examine(set(args.only or ("install", "models", "graph")), config, request):
        print(finding, flush=True)
        faults += finding.level == "FAULT"
    print(f"{faults or 'no'} fault{'' if faults == 1 else 's'}")
    return 1 if faults else 0


def _examine(parts: set[str], config: Config, request: Request) -> Iterator[Finding]:
    if "install" in parts:
        yield from check_install()
    if "models" in parts:
        fix = f"mend the install's faults; failing that, {TORCH}"
        yield from from_module("models", fix, "atres_ros.doctor.models", config.model_dump_json())
    if parts == {"models"}:
        return
    if not ros_install.is_sourced():
        is_asked, fix = parts == {"graph"}, "source ROS 2 and the workspace"
        yield Finding("FAULT", "ros", NO_ROS, fix) if is_asked else Finding("skip", "ros", NO_ROS)
        return
    yield from (imports := list(ros_install.check_imports()))
    if "install" in parts:
        yield from ros_install.check_surroundings()
    if "graph" in parts and imports[-1].level == "FAULT":
        yield Finding("skip", "graph", "topics, QoS, frames and clocks are not checked until that is mended")
    elif "graph" in parts:
        fix = "mend the install's faults, and check RMW_IMPLEMENTATION and ROS_DOMAIN_ID"
        yield from from_module("graph", fix, "atres_ros.nodes.graph_checks", request.model_dump_json())
