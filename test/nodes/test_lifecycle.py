import ast

import pytest
import yaml
from ros_graph import PREFIX

# isort: split
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.parameter import Parameter
from rooms import DESK

from atres_ros.config import flatten
from atres_ros.nodes.goals.outcome import Code
from atres_ros.nodes.settings import NodeConfig

CONFIG = PREFIX / "share/atres_ros/config"


def set_parameter(ros, name, value):
    parameters = [Parameter(name, value=value).to_parameter_msg()]
    return ros.call(SetParameters, "atres/set_parameters", parameters=parameters).results[0].successful


def test_it_serves_only_while_active_and_can_be_configured_again(ros, office_file):
    node = ros.start("grounding", {"autostart": False, "scene": "missing.json", "reply_timeout_s": 60})
    assert ros.ground("the desk").error_code == Code.NOT_ACTIVE
    assert not ros.change("CONFIGURE")
    assert set_parameter(ros, "scene", str(office_file))
    assert ros.change("CONFIGURE", "ACTIVATE")
    assert not set_parameter(ros, "reply_timeout_s", 0.2)
    goal = ros.send("the chair")
    goal.question()
    assert ros.change("DEACTIVATE")
    assert goal.result().error_code == Code.NOT_ACTIVE

    assert ros.change("CLEANUP")
    assert set_parameter(ros, "reply_timeout_s", 0.2)
    assert ros.change("CONFIGURE", "ACTIVATE")
    assert ros.ground("the desk").objects[0].id == DESK
    assert ros.ground("the chair").error_code == Code.NO_ANSWER
    assert ros.stop(node) == 0


@pytest.mark.parametrize(
    ("name", "parameters", "named"),
    [
        ("grounding", {"input.cloud_topik": "points"}, "input.cloud_topik"),
        ("grounding", {"device": "gpu"}, "'gpu'"),
        ("grounding", {"input.cloud_topic": "my points"}, "input.cloud_topic"),
        ("grounding", {"config_version": 2}, "config_version"),
        ("player", {"scene": "missing.ply"}, "missing.ply"),
        ("player", {"rate": 5}, "rate"),
    ],
)
def test_a_bad_parameter_is_refused_by_name(ros, name, parameters, named):
    process = ros.start(name, parameters)
    assert process.wait(120) == 2
    assert named in process.log.read_text()
    assert "Traceback" not in process.log.read_text()


def test_the_yaml_holds_every_parameter_at_its_default():
    assert (
        yaml.safe_load((CONFIG / "grounding.yaml").read_text())["/**"]["ros__parameters"] == NodeConfig().model_dump()
    )


def test_every_input_topic_has_a_launch_argument():
    """Read as text, since launch_ros may be missing."""
    code = ast.parse((CONFIG.parent / "launch/grounding.launch.py").read_text())
    tables = {line.targets[0].id: line.value for line in code.body if isinstance(line, ast.Assign)}
    launched = {name for name, _ in ast.literal_eval(tables["PARAMETERS"]).values()}
    declared = set(flatten(NodeConfig().model_dump()))
    assert {name for name in declared if name.endswith("topic")} <= launched <= declared


def test_rviz_shows_topics_that_the_node_has(ros):
    ros.run(
        PREFIX / "lib/atres_ros/grounding",
        "--ros-args",
        "-r",
        f"__ns:={ros.namespace}",
        "--params-file",
        CONFIG / "grounding.yaml",
    )
    ros.until(ros.action.server_is_ready)
    view = yaml.safe_load((CONFIG / "grounding.rviz").read_text())["Visualization Manager"]
    assert len(view["Displays"]) == 9
    for display in view["Displays"]:
        topic = f"{ros.namespace}/{display['Topic']['Value']}"
        (publisher,) = ros.until(lambda topic=topic: ros.node.get_publishers_info_by_topic(topic))
        assert publisher.topic_type.split("/")[-1] == display["Class"].split("/")[-1]
        assert publisher.qos_profile.durability.name == display["Topic"]["Durability Policy"].upper().replace(" ", "_")
    ros.until(lambda: ros.node.count_subscribers(f"{ros.namespace}/{view['Tools'][1]['Topic']['Value']}"))


def test_ros2_launch_starts_it_in_a_namespace_and_overrides_the_file(ros, office_file, tmp_path):
    pytest.importorskip("launch_ros", reason="launch_ros is not installed")
    sections = "/**: {ros__parameters: {device: cpu}}\n/**/atres: {ros__parameters: {pose: {fixed_frame: file}}}"
    (file := tmp_path / "mine.yaml").write_text(sections)
    arguments = [f"namespace:={ros.namespace}", f"scene:={office_file}", "fixed_frame:=1", "rviz:=false"]
    arguments.append(f"params_file:={file}")
    launch = ros.run("ros2", "launch", "atres_ros", "grounding.launch.py", *arguments)
    assert ros.ground("the desk").objects[0].pose.header.frame_id == "1"
    assert ros.stop(launch) == 0


@pytest.mark.parametrize(
    ("section", "given", "expected"),
    [("/**/atres", [], True), ("/**", ["use_sim_time:=false"], False), ("/other", ["use_sim_time:=true"], True)],
)
def test_ros2_launch_sets_the_clock_unless_the_nodes_own_section_does(ros, tmp_path, section, given, expected):
    pytest.importorskip("launch_ros", reason="launch_ros is not installed")
    sections = {"/**": {"device": "cpu"}, section: {"use_sim_time": True}}
    (file := tmp_path / "mine.yaml").write_text(yaml.dump({k: {"ros__parameters": v} for k, v in sections.items()}))
    arguments = [f"namespace:={ros.namespace}", f"params_file:={file}", "rviz:=false", *given]
    launch = ros.run("ros2", "launch", "atres_ros", "grounding.launch.py", *arguments)
    assert ros.call(GetParameters, "atres/get_parameters", names=["use_sim_time"]).values[0].bool_value == expected
    assert ros.stop(launch) == 0


def test_ros2_launch_outlives_a_node_that_is_not_required(ros):
    pytest.importorskip("launch_ros", reason="launch_ros is not installed")
    arguments = [f"namespace:={ros.namespace}", "device:=gpu", "rviz:=false", "required:=false"]
    launch = ros.run("ros2", "launch", "atres_ros", "grounding.launch.py", *arguments)
    ros.until(lambda: "process has died" in launch.log.read_text())
    ros.until(lambda: ros.node.count_publishers(f"{ros.namespace}/atres/query"))
    assert launch.poll() is None
    assert (ros.stop(launch), "Caught exception" in launch.log.read_text()) == (0, False)


def test_ros2_launch_refuses_an_unknown_argument(ros):
    pytest.importorskip("launch_ros", reason="launch_ros is not installed")
    launch = ros.run("ros2", "launch", "atres_ros", "grounding.launch.py", "cloud_topik:=points")
    assert (launch.wait(60), "no launch argument cloud_topik" in launch.log.read_text()) == (1, True)
