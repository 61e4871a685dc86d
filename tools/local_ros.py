"""Nodes that stay on this machine, in a domain that robots seldom use. Import it before ROS."""

import os
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from ament_index_python.packages import get_package_prefix

os.environ |= {"ROS_DOMAIN_ID": str(215 + os.getpid() % 18), "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
os.environ.pop("ROS_STATIC_PEERS", None)
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"
NAMESPACE = f"/local_{os.getpid()}"


@contextmanager
def running(name: str, parameters: Mapping[str, object], *ros_args: str) -> Iterator[subprocess.Popen[bytes]]:
    """One of the package's nodes."""
    settings = [word for key, value in parameters.items() for word in ("-p", f"{key}:={value}")]
    program = Path(get_package_prefix("atres_ros"), "lib", "atres_ros", name)
    with subprocess.Popen([program, "--ros-args", "-r", f"__ns:={NAMESPACE}", *settings, *ros_args]) as node:
        try:
            yield node
        finally:
            node.terminate()
