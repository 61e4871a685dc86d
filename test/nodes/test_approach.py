"""examples/approach.py, with the real node and a base of the tests' own."""

import json
import re
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import homes
import numpy as np
import pytest
import ros_graph  # noqa: F401 (skips these tests where there is no ROS)

# isort: split
from geometry_msgs.msg import PoseStamped
from nodes.detector import PARAMETERS, Detector
from robots import Camera
from stage import BLUE, RED, eye
from visualization_msgs.msg import MarkerArray

from atres_ros.nodes.sensor_messages import decode_pose
from atres_ros.scene.archive import save_scene

EXAMPLE = Path(__file__).parents[2] / "examples/approach.py"


def matrix(pose):
    return decode_pose(pose.position, pose.orientation)


def approach(ros, sentence, *options, typed=""):
    """Its exit code and all that it printed. The test's node spins meanwhile."""
    topic = [] if find_spec("tf2_ros") else ["--base-topic", "base"]
    command = [sys.executable, EXAMPLE, sentence, *topic, *options, *within(ros)]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    with process:
        try:
            process.stdin.write(typed.encode())
            process.stdin.close()
            ros.until(lambda: process.poll() is not None)
        finally:
            process.kill()
        return process.returncode, process.stdout.read().decode()


def within(ros):
    return "--ros-args", "-r", f"__ns:={ros.namespace}", "-r", "/tf:=tf"


def start_base(ros):
    """The poses that it reaches."""
    ros.run(sys.executable, Path(__file__).with_name("small_base.py"), *within(ros))
    return ros.listen(PoseStamped, "base", 10)


def test_it_drives_to_the_table_under_a_mug_and_does_not_grasp_without_a_new_look(ros, tmp_path):
    objects = [
        {"id": 1, "label": "table", "center": [3, 0, 0.35], "size": [1, 2, 0.7]},
        {"id": 2, "label": "mug", "center": [2.7, 0.6, 0.75], "size": [0.1, 0.1, 0.1], "support_id": 1},
    ]
    (scene := tmp_path / "room.json").write_text(json.dumps({"objects": objects}))
    ros.start("grounding", {"scene": str(scene)})
    ros.until(ros.action.server_is_ready)
    code, printed = approach(ros, "the mug", "--timeout", "2")
    assert (code, printed.splitlines()[-1]) == (1, "stopped: the robot's pose did not come")
    poses = start_base(ros)
    code, printed = approach(ros, "the piano")
    assert (code, "driving" in printed, ros.until(lambda: poses)[-1].pose.position.x) == (1, False, -1)
    code, printed = approach(ros, "the mug")
    at, ahead = matrix(poses[-1].pose)[:2, [3, 0]].T
    assert 1.6 < at[0] < 2.2, "clear of the table, and within reach"
    assert at + ahead * np.linalg.norm([2.7, 0.6] - at) == pytest.approx([2.7, 0.6], abs=0.05)
    assert code == 1 and "stopped: observed_after needs a sensor" in printed and "ready" not in printed


def test_not_found_gives_unseen_areas_that_rviz_draws_and_the_example_visits(ros, tmp_path):
    part = homes.seen_in_part(((2.6, 2), (1.5, 0)))
    save_scene(replace(part, keyframes=()), scene := tmp_path / "part.atres")
    ros.start("grounding", {"scene": str(scene)})
    result, drawn = ros.ground("the pen"), ros.listen(MarkerArray, "atres/unseen_markers")
    assert (result.error_code, result.seen_everywhere) == (result.NOT_FOUND, False)
    assert result.unseen[0].poses[0].header.frame_id == "map"
    assert [m.points for m in ros.until(lambda: drawn)[-1].markers if m.points] == [a.cells for a in result.unseen]
    assert not ros.ground("the stove").unseen
    ros.until(lambda: len(drawn[-1].markers) == 1)
    poses = start_base(ros)
    ros.until(lambda: poses)
    code, printed = approach(ros, "the pen", "--search", "2")
    assert (code, printed.count("going to look at"), "stopped: I see nothing" in printed) == (1, 2, True), printed
    # By where the base went: a subscription of the test's own may be discovered after the first goal is sent.
    gaps = [np.linalg.norm((matrix(at.pose) - matrix(result.unseen[0].poses[0].pose))[:2, 3]) for at in poses]
    assert min(gaps) < 0.05 and gaps[-1] > 0.3


def test_it_does_not_grasp_what_was_moved_during_the_drive(ros):
    detector, poses = Detector(ros, ("bin", 1, "1")), start_base(ros)
    ros.start("grounding", PARAMETERS | {"pose.fixed_frame": "map"})
    ros.until(lambda: poses and ros.ground("the bin").objects)
    ros.node.create_subscription(PoseStamped, "goal_pose", lambda _: setattr(detector, "boxes", [("bin", 3, "1")]), 1)
    code, printed = approach(ros, "the bin")
    assert (code, "stopped: the bin has been moved, to (3.00" in printed) == (1, True), printed


@pytest.mark.slow
def test_a_second_look_lets_the_grasp_go_on_only_while_the_object_is_there(ros):
    camera, poses, blocks = Camera(ros), start_base(ros), [RED, BLUE]
    ros.until(lambda: camera.at(RED) and camera.at(BLUE) and poses)
    ros.node.create_timer(
        0.2, lambda: camera.show(blocks, eye(poses[-1].pose.position.x, poses[-1].pose.position.y, BLUE.center))
    )
    sentence, replies = f"the blue {camera.at(BLUE)[0].label}", "yes\n" * 3
    code, printed = approach(ros, sentence, "--standoff", "1.2", typed=replies)
    assert code == 0, printed
    assert (
        0.3
        < np.linalg.norm(np.maximum(abs(matrix(poses[-1].pose)[:2, 3] - BLUE.at[:2]) - np.divide(BLUE.size[:2], 2), 0))
        < 1.3
    )
    assert BLUE.holds(np.array(re.search(r"ready to grasp at \((.*)\)", printed)[1].split(","), float))

    ros.node.create_subscription(PoseStamped, "goal_pose", lambda _: blocks.remove(BLUE), 1)
    code, printed = approach(ros, sentence, "--standoff", "1.3", typed=replies)
    assert (code, "driving" in printed, "ready" in printed) == (1, True, False), printed
    assert re.search("stopped: .*(no longer there|no object with id)", printed)
