"""Whether this venv, the sourced ROS 2 and the built package can see each other."""

import os
import shutil
import sys
from collections.abc import Iterator
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from atres_ros.doctor.findings import Finding, failure_of

ON_NUMPY_1 = ("humble", "iron", "jazzy", "kilted")
VENV = "make the venv with ROS's own Python: /usr/bin/python3 -m venv --system-site-packages"
BUILD = "colcon build --packages-select atres_ros && source install/setup.bash"
ROSDEP = "rosdep install --from-paths src --ignore-src -y"
MESSAGES = "from atres_ros.action import Ground; type(Ground).__import_type_support__()"


def is_sourced() -> bool:
    return bool(os.environ.get("ROS_DISTRO") or os.environ.get("AMENT_PREFIX_PATH"))


def check_imports() -> Iterator[Finding]:
    """What any node needs, the doctor's own included."""
    if failure := failure_of("import rclpy.node"):
        yield Finding("FAULT", "rclpy", failure, VENV)
        return
    yield Finding("ok", "rclpy", f"loads; ROS_DOMAIN_ID is {os.environ.get('ROS_DOMAIN_ID') or 0}")
    if failure := failure_of(MESSAGES):
        yield Finding("FAULT", "messages", failure, BUILD)
    else:
        yield Finding("ok", "messages", "built and sourced")


def check_surroundings() -> Iterator[Finding]:
    if lacking := [name for name in ("launch_ros", "tf2_ros", "vision_msgs") if not find_spec(name)]:
        yield Finding("warn", "ros packages", f"no {', '.join(lacking)}", ROSDEP)
    yield _node_python()
    distro, rclpy, numpy = os.environ.get("ROS_DISTRO"), find_spec("rclpy"), metadata.version("numpy")
    is_own = rclpy and Path(rclpy.origin or "").is_relative_to(sys.prefix)  # wheels or conda, built for their numpy
    if distro in ON_NUMPY_1 and not is_own and not numpy.startswith("1."):
        text = f"numpy is {numpy}, and {distro}'s compiled packages are built for numpy 1"
        yield Finding("FAULT", "numpy", text, 'pip install "numpy<2"')


def _node_python() -> Finding:
    """The nodes' scripts start with `env python3`."""
    folder, python = Path(sys.executable).parent, shutil.which("python3")
    fix = f"source {folder / 'activate'} in the shell that launches the nodes"
    if python is None:
        return Finding("FAULT", "node python", "PATH has no python3", fix)
    if Path(python).parent != folder and (failure := failure_of("import atres_ros.api, torch", python)):
        return Finding("FAULT", "node python", f"the nodes would run on {python}: {failure}", fix)
    return Finding("ok", "node python", python)
