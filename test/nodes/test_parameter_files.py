"""A section that ROS would ignore must not drop a setting in silence."""

import pytest
from ros_graph import PREFIX

# isort: split
from atres_ros.nodes.goals.outcome import Code

CONFIRM = "{ros__parameters: {dialogue: {confirm: true}}}"


def start(ros, tmp_path, office_file, text):
    (file := tmp_path / "mine.yaml").write_text(text.replace("NS", ros.namespace))
    arguments = ["-r", f"__ns:={ros.namespace}", "--params-file", file, "-p", f"scene:={office_file}"]
    return ros.run(PREFIX / "lib/atres_ros/grounding", "--ros-args", *arguments)


@pytest.mark.parametrize(
    "text",
    [
        f"atres: {CONFIRM}",  # right only with no namespace
        f"/**: {{ros__parameters: {{device: cpu}}}}\n/**/grounding: {CONFIRM}",
    ],
)
def test_settings_under_another_name_are_refused(ros, tmp_path, office_file, text):
    node = start(ros, tmp_path, office_file, text)
    assert node.wait(120) == 2
    assert "so dialogue.confirm would be ignored; name it /**/atres" in node.log.read_text()


def test_a_file_for_several_robots_and_other_nodes_is_taken(ros, tmp_path, office_file):
    others = "amcl: {ros__parameters: {autostart: true}}\n/**/atres_speech_interface: {ros__parameters: {device: cpu}}"
    start(ros, tmp_path, office_file, f"NS: {{atres: {CONFIRM}}}\n/other/atres: {CONFIRM}\n{others}")
    assert ros.ground("the desk", max_questions=0).error_code == Code.AMBIGUOUS


def test_ros2_launch_ends_on_such_a_file(ros, tmp_path):
    pytest.importorskip("launch_ros", reason="launch_ros is not installed")
    (file := tmp_path / "mine.yaml").write_text(f"grounding_node: {CONFIRM}")
    arguments = [f"namespace:={ros.namespace}", f"params_file:={file}", "rviz:=false", "interface:=none"]
    launch = ros.run("ros2", "launch", "atres_ros", "grounding.launch.py", *arguments)
    launch.wait(120)
    assert "the section /grounding_node does not match" in launch.log.read_text()
