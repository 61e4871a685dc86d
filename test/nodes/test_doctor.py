"""The doctor on a live graph. Most cases only wait, so all of them run at once."""

import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import pytest
from ros_graph import PREFIX, Graph

from atres_ros.cli.main import main
from atres_ros.doctor.request import Request
from atres_ros.nodes.graph_checks.graph import check_graph

POSED = {"pose.fixed_frame": "map", "pose.topic": "pose", "pose.timeout_s": "0.2"}
TF = {"pose.fixed_frame": "map", "pose.timeout_s": "0.2"}
IMAGES = {"input.depth_topic": "depth", "input.color_topic": "color", "input.info_topic": "info"}
SIMULATOR, SIM_TIME = {"remaps": ["/clock:=sim/clock"]}, {"use_sim_time": True}


def cloud(topic):
    return {"input.cloud_topic": topic}


# The settings, the rest of the request, and the line that must come: its level and subject, then words in it.
CASES = {
    "no topic given": ({}, {}, "skip topics", "--cloud-topic", "/points", "depth on"),
    "sound cloud": (cloud("points") | POSED, {}, "ok frames", "'camera' is placed in 'map'"),
    "sound images": (IMAGES, {}, "ok data", "12 points with colour"),
    "latched map": (cloud("room") | POSED, {}, "ok topic", "latched"),
    "small best effort": (cloud("lossy"), {}, "ok qos", "best effort"),
    "simulator": (cloud("sim/points"), SIMULATOR | SIM_TIME, "ok stamps"),
    "misspelt": (cloud("ponits"), {}, "FAULT topic", "nothing publishes it", "set cloud_topic", "/points"),
    "not a name": (cloud("my points"), {}, "FAULT settings", "input.cloud_topic"),
    "wrong type": (cloud("depth"), {}, "FAULT topic", "sensor_msgs/msg/Image", "a PointCloud2 topic"),
    "silent": (cloud("silent"), {}, "FAULT topic", "sent nothing", "not paused"),
    "no colour": (cloud("lidar"), {}, "warn data", "no colour", "color_topic"),
    "covered": (cloud("covered"), {}, "FAULT data", "no valid reading", "uncover"),
    "cut": (cloud("cut"), {}, "FAULT data", "not a valid PointCloud2", "mend its publisher"),
    "no info": (IMAGES | {"input.info_topic": "none"}, {}, "FAULT topic", "set info_topic", "/info"),
    "unpaired": (IMAGES | {"input.color_topic": "other_color"}, {}, "FAULT data", "apart", "synchronisation"),
    "reliability": (cloud("lossy") | {"input.reliability": "reliable"}, {}, "FAULT qos", "mismatch", "to auto"),
    "durability": (cloud("room") | {"input.durability": "volatile"}, {}, "FAULT qos", "latched", "to auto"),
    "large best effort": (cloud("large"), {}, ("warn qos", "FAULT topic"), "make the publisher reliable"),
    "no frame": (cloud("frameless") | POSED, {}, "FAULT frames", "no frame_id", "driver"),
    "no pose": (cloud("points") | POSED | {"pose.topic": "none"}, {}, "FAULT frames", "'camera' to 'map'", "on none"),
    "no stamps": (cloud("unstamped"), {}, "warn stamps", "zero", "driver"),
    "frozen": (cloud("frozen"), {}, "FAULT stamps", "do not change", "driver"),
    "skew": (cloud("ahead"), {}, "FAULT stamps", "ahead of", "chrony"),
    "sim time off": (cloud("sim/points"), SIMULATOR, "FAULT stamps", "Fix: use_sim_time:=true"),
    "no clock": (cloud("points"), SIM_TIME, "FAULT clock", "/clock", "--clock"),
    "wall stamps": (cloud("points"), SIMULATOR | SIM_TIME, "FAULT stamps", "sensor's node use_sim_time:=true"),
}
if find_spec("tf2_ros"):
    CASES |= {
        "sound tf": (cloud("points") | TF, {}, "ok frames", "is placed"),
        "two trees": (cloud("lidar") | TF, {}, "FAULT frames", "'lidar' to 'map'", "robot_state_publisher"),
        "late tf": (cloud("ahead") | TF, {}, "FAULT frames", "before the data's stamp", "pose.timeout_s"),
    }
else:
    CASES["no tf2"] = (cloud("points") | TF, {}, "FAULT frames", "tf2_ros", "rosdep install")
if find_spec("vision_msgs"):
    CASES["detector"] = ({"input.detections_topic": "found"} | POSED, {}, "ok data", "0 detections")


def examine(ros, settings, options, start, *words):
    """The findings, and whether the line is among them. A busy computer gets longer waits."""
    for wait_s in (1.5, 5, 15):
        options = options | {"remaps": [*options.get("remaps", []), "/clock:=clock", "/tf:=tf"]}
        findings = list(check_graph(Request(namespace=ros.namespace, settings=settings, wait_s=wait_s, **options)))
        wanted = [f for f in findings if f"{f.level} {f.subject}" in start and all(word in str(f) for word in words)]
        if wanted and (wanted[0].level == "FAULT" or all(f.level != "FAULT" for f in findings)):
            return findings, True
    return findings, False


def start_sensors(ros):
    program = Path(__file__).with_name("faulty_sensors.py")
    ros.run(sys.executable, program, "--ros-args", "-r", f"__ns:={ros.namespace}", "-r", "/tf:=tf")
    ros.until(lambda: ros.node.count_publishers(f"{ros.namespace}/room"))


@pytest.fixture(scope="module")
def sensors():
    with Graph() as ros:
        start_sensors(ros)
        yield ros


@pytest.fixture(scope="module")
def examined(sensors):
    with ThreadPoolExecutor(len(CASES)) as pool:
        return {name: pool.submit(examine, sensors, *case) for name, case in CASES.items()}


@pytest.mark.parametrize("case", CASES)
def test_each_fault_is_named_with_its_fix(examined, case):
    findings, is_named = examined[case].result()
    assert is_named, "\n".join(map(str, findings))
    assert all(finding.fix for finding in findings if finding.level == "FAULT")


@pytest.mark.slow
def test_it_listens_as_the_running_node_does(sensors, examined, tmp_path, capsys):
    """The node's topic is remapped to clouds that are cut short."""
    parameters = {"autostart": False, "models.folder": tmp_path, "pose.fixed_frame": "map", "pose.topic": "pose"}
    arguments = [word for name, value in parameters.items() for word in ("-p", f"{name}:={value}")]
    arguments += ["-r", f"__ns:={sensors.namespace}", "-r", "points:=cut", "-r", "/clock:=clock"]
    sensors.run(PREFIX / "lib/atres_ros/grounding", "--ros-args", *arguments)
    sensors.until(sensors.action.server_is_ready)
    lifecycle = f"ros2 lifecycle set {sensors.namespace}/atres configure"
    assert examine(sensors, {}, {}, "FAULT node", "is unconfigured", lifecycle)[1]

    assert sensors.change("CONFIGURE", "ACTIVATE")
    sensors.diagnosis("map", "ERROR")
    assert main(["doctor", "--only", "graph", "--namespace", sensors.namespace, "--wait", "30"]) == 1
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    for start in (
        f"ok node {sensors.namespace}/atres is active",
        "ok diagnostics atres: sensor: receiving",
        "FAULT diagnostics atres: map: ",
        f"ok topic {sensors.namespace}/cut: PointCloud2",
        "ok frames 'camera' is placed in 'map'",
        "2 faults",
    ):
        assert any(line.startswith(start) for line in lines), (start, lines)
