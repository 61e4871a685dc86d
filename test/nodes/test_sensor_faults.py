"""A camera, its poses, the clock and the memory fail in turn under one node, which serves again after each."""

import resource
import time
from pathlib import Path

import pytest
from ros_graph import Graph

# isort: split
from geometry_msgs.msg import Transform, TransformStamped, Vector3
from robots import Camera
from rosgraph_msgs.msg import Clock
from stage import BLUE
from std_msgs.msg import Header
from std_srvs.srv import SetBool

from atres_ros.nodes.goals.outcome import Code
from atres_ros.nodes.sensor_messages import seconds, to_stamp

SPARE_BYTES = 15_000_000  # enough for messages, and not for a model


class Simulator(Camera):
    """It keeps simulated time, and each pose comes a tick after its picture."""

    def __init__(self, ros, tf=None):
        self._tf = tf
        self.start_s, self.sees, self.knows_pose, self._late = time.monotonic() - 1000, True, True, None
        self._clock = ros.node.create_publisher(Clock, "clock", 10)
        super().__init__(ros, {"use_sim_time": True, "input.max_age_s": 2.0, "pose.topic": "" if tf else "pose"})

    def now(self):
        return to_stamp(time.monotonic() - self.start_s)

    def send_pose(self, pose):
        self._clock.publish(Clock(clock=pose.header.stamp))
        if self._late and self.knows_pose and self._tf:
            at, turn = self._late.pose.position, self._late.pose.orientation
            moved = Transform(translation=Vector3(x=at.x, y=at.y, z=at.z), rotation=turn)
            self._tf.sendTransform(TransformStamped(header=self._late.header, child_frame_id="sensor", transform=moved))
        elif self._late and self.knows_pose:
            super().send_pose(self._late)
        self._late = pose

    def send(self, header):
        if self.sees:
            super().send(header)

    def until(self, code, second_look=False):
        fields = {"observed_after": self.now()} if second_look else {}
        return self.ros.ground_until(code, object_id=self.blue, **fields)


@pytest.fixture(scope="module", params=["topic", "tf2"])
def robot(request):
    tf2_ros = request.param == "tf2" and pytest.importorskip("tf2_ros", reason="tf2_ros is not installed")
    with Graph() as ros, pytest.MonkeyPatch.context() as patch:
        patch.setenv("MALLOC_MMAP_THRESHOLD_", "1000000")  # large blocks go back at once, so that a cap can refuse them
        robot = Simulator(ros, tf2_ros and tf2_ros.TransformBroadcaster(ros.node))
        robot.blue = ros.until(lambda: robot.at(BLUE))[0].id
        yield robot


def test_a_pose_that_comes_after_its_picture_is_waited_for(robot):
    assert robot.until(Code.NONE).objects[0].pose.pose.position.x == pytest.approx(BLUE.at[0], abs=0.2)
    values = {entry.key: entry.value for entry in robot.ros.diagnosis("sensor", "OK").values}
    assert (values["topic"], float(values["rate_hz"]) > 0) == (f"{robot.ros.namespace}/depth", True)
    assert robot.ros.diagnosis("map", "OK").message == "ready"


def test_the_sensor_stops(robot):
    robot.sees = False
    assert "s old" in robot.until(Code.STALE_CLOUD).error_msg
    assert "s old" in robot.ros.diagnosis("sensor", "ERROR").message
    robot.sees = True
    assert robot.until(Code.NONE).objects[0].id == robot.blue


def test_the_poses_stop(robot):
    robot.knows_pose = False
    assert "from 'sensor' to 'map'" in robot.until(Code.NO_TRANSFORM).error_msg
    assert "no transform" in robot.ros.diagnosis("map", "ERROR").message
    robot.knows_pose = True
    assert robot.until(Code.NONE).objects[0].id == robot.blue


def test_a_transform_ages_while_the_map_is_paused(robot):
    tf2_ros = pytest.importorskip("tf2_ros", reason="tf2_ros is not installed")
    ros, arm = robot.ros, {"object_id": robot.blue, "target_frame": "gripper"}
    broadcaster, moved = tf2_ros.TransformBroadcaster(ros.node), TransformStamped(child_frame_id="gripper")

    def send():
        moved.header = Header(frame_id="map", stamp=robot.now())
        broadcaster.sendTransform(moved)

    timer = ros.node.create_timer(0.1, send)
    robot.until(Code.NONE)
    assert ros.call(SetBool, "atres/pause_map", data=True).success and ros.ground_until(Code.NONE, **arm)
    timer.cancel()
    assert "s old" in ros.ground_until(Code.NO_TRANSFORM, **arm).error_msg
    assert ros.call(SetBool, "atres/pause_map", data=False).success


def test_time_jumps_back_and_no_frame_from_before_passes_for_a_new_one(robot):
    robot.until(Code.NONE)
    goal = robot.ros.send(object_id=robot.blue, observed_after=to_stamp(10**6))
    robot.ros.until(lambda: goal.feedback)
    robot.start_s += 900
    assert (goal.result().error_code, "jumped back" in goal.result().error_msg) == (Code.TIME_JUMPED, True)
    robot.settle()
    (image,) = robot.until(Code.NONE, second_look=True).mask_images
    assert seconds(image.header.stamp) < seconds(robot.now())


def test_memory_runs_out(robot):
    pid, unlimited = robot.process.pid, resource.RLIM_INFINITY
    robot.until(Code.NONE)
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    resource.prlimit(pid, resource.RLIMIT_DATA, (int(status["VmData"].split()[0]) * 1024 + SPARE_BYTES, unlimited))
    try:
        assert "memory" in robot.until(Code.PERCEPTION_FAILED, second_look=True).error_msg
    finally:
        resource.prlimit(pid, resource.RLIMIT_DATA, (unlimited, unlimited))
    assert robot.until(Code.NONE, second_look=True).objects[0].id == robot.blue
