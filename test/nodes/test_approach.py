"""examples/approach.py, with the real node and a base of the tests' own."""

import json
import re
import runpy
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import ros_graph  # noqa: F401 (skips these tests where there is no ROS)

# isort: split
from atres_ros.msg import SceneObject
from geometry_msgs.msg import PoseStamped, Vector3
from hypothesis import assume, given
from hypothesis import strategies as st
from nodes.detector import PARAMETERS, Detector
from robots import Camera
from stage import BLUE, RED, eye, shift

from atres_ros.nodes.sensor_messages import decode_pose, encode_pose, xyz
from atres_ros.scene.geometry import UprightBox, transform

EXAMPLE = Path(__file__).parents[2] / "examples/approach.py"
in_front_of = runpy.run_path(str(EXAMPLE))["in_front_of"]
PLACES, LENGTHS, SHARES = st.floats(-50, 50), st.floats(0.02, 3), st.floats(-0.5, 0.5)
BOXES = st.builds(
    UprightBox, st.builds(shift, PLACES, PLACES, st.floats(-4, 4)), st.tuples(LENGTHS, LENGTHS, LENGTHS).map(np.array)
)
ROBOTS = st.tuples(PLACES, PLACES).map(np.array)


def message(box):
    return SceneObject(pose=PoseStamped(pose=encode_pose(box.pose)), size=xyz(Vector3, box.size))


def matrix(pose):
    return decode_pose(pose.position, pose.orientation)


@given(BOXES, SHARES, SHARES, ROBOTS, LENGTHS)
def test_the_goal_is_level_clear_of_the_box_on_the_robots_side_and_faces_the_object(box, u, v, robot, standoff_m):
    """The object stands anywhere on the box; at its centre, it may as well be the box."""
    assume(box.distance(np.array([*robot, 0])) > 0.01)
    target = transform(box.pose, box.size * [u, v, 0.5])
    item = message(UprightBox(shift(*target[:2], yaw=1), np.full(3, 0.01)))
    goal = matrix(in_front_of(item, message(box), robot, standoff_m))
    ahead, place = goal[:3, 0], goal[:3, 3]
    assert goal[2] == pytest.approx([0, 0, 1, 0])
    assert box.distance(place) == pytest.approx(standoff_m)
    assert (target - place) @ ahead == pytest.approx(np.linalg.norm((target - place)[:2]))
    assert (np.array([*robot, 0]) - place) @ ahead < standoff_m, "the robot is on the near side of that face"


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
    code, printed = approach(ros, "the mug", "--timeout", "0.1")
    assert (code, printed.splitlines()[-1]) == (1, "stopped: the robot's pose did not come")
    poses = start_base(ros)
    code, printed = approach(ros, "the piano")
    assert (code, "driving" in printed, ros.until(lambda: poses)[-1].pose.position.x) == (1, False, -1)
    code, printed = approach(ros, "the mug")
    assert matrix(poses[-1].pose) == pytest.approx(shift(1.8, 0.6), abs=0.02)
    assert code == 1 and "stopped: observed_after needs a sensor" in printed and "ready" not in printed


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
    assert matrix(poses[-1].pose) == pytest.approx(shift(BLUE.at[0] - BLUE.size[0] / 2 - 1.2, BLUE.at[1]), abs=0.15)
    assert BLUE.holds(np.array(re.search(r"ready to grasp at \((.*)\)", printed)[1].split(","), float))

    ros.node.create_subscription(PoseStamped, "goal_pose", lambda _: blocks.remove(BLUE), 1)
    code, printed = approach(ros, sentence, "--standoff", "1.3", typed=replies)
    assert (code, "driving" in printed, "ready" in printed) == (1, True, False), printed
    assert re.search("stopped: .*(no longer there|no object with id)", printed)
