"""What drivers and simulators publish, from a process of their own, becomes frames of the room that is there."""

import os
import sys
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
import yaml
from ros_graph import Graph

# isort: split
from atres_ros.msg import SceneObjectArray
from optics import assert_shows_the_stage

from atres_ros.config import PerceptionConfig
from atres_ros.doctor.request import Request
from atres_ros.errors import InputError
from atres_ros.mapping.inputs import moved
from atres_ros.nodes.goals.outcome import Code, GoalError
from atres_ros.nodes.graph_checks.graph import check_graph
from atres_ros.nodes.graph_checks.probe import Probe
from atres_ros.nodes.inputs.cameras import cameras_of
from atres_ros.nodes.inputs.poses import Poses
from atres_ros.nodes.inputs.sensor import Sensor
from atres_ros.nodes.settings import InputConfig, PoseConfig

pytest.importorskip("tf2_ros", reason="tf2_ros is not installed")
IN_MAP = PoseConfig(fixed_frame="map")


def topics(*names):
    return {f"{kind}_topic": ",".join(f"{name}/{kind}/image_raw" for name in names) for kind in ("depth", "color")}


@pytest.fixture(scope="module")
def drivers():
    with Graph() as ros, pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), os.pathsep)
        program = Path(__file__).with_name("drivers.py")
        ros.run(sys.executable, program, "--ros-args", "-r", f"__ns:={ros.namespace}", "-r", "/tf:=tf")
        ros.until(lambda: ros.node.count_publishers(f"{ros.namespace}/gazebo/points"))
        yield ros


@contextmanager
def listening(ros, settings, pose=IN_MAP, **perception):
    """Yields the sensor, and a function that takes its next frame, in the map, with its camera's name."""
    with closing(Probe(60)) as probe:
        node = probe.node(ros.namespace, "-r", "/tf:=tf")
        poses = Poses(node, pose)
        (sensor := Sensor(node, InputConfig(**settings), PerceptionConfig(**perception), poses)).start()

        def attempt():
            try:
                seen = sensor.take()
            except GoalError:  # the first pictures may be older than the first pose
                return None
            return seen and (moved(seen.data, poses.of_sensor(seen.header)), seen.camera)

        yield sensor, lambda: probe.until(attempt)


CASES = {
    "distorted": topics("lens"),
    "colour that is not aligned": topics("apart"),
    "depth in an x-forward frame": topics("gazebo"),
    "an x-forward cloud in an optical frame": {"cloud_topic": "gazebo/points"},
    "compressed": {
        "depth_topic": "head/depth/image_raw/compressedDepth",
        "color_topic": "head/color/image_raw/compressed",
    },
}


@pytest.mark.parametrize("case", CASES)
def test_each_camera_shows_the_room(drivers, case):
    with listening(drivers, CASES[case]) as (_, take):
        for _ in range(4):
            assert_shows_the_stage(take()[0])


def test_poses_from_odometry(drivers):
    pytest.importorskip("nav_msgs", reason="nav_msgs is not installed")
    with listening(drivers, topics("head"), PoseConfig(fixed_frame="site", topic="odom")) as (_, take):
        assert_shows_the_stage(take()[0])


@pytest.mark.parametrize(
    ("name", "setting", "value"), [("scaled", "depth_scale", 4000), ("opengl", "pose_axes", "opengl")]
)
def test_frames_that_contradict_each_other_name_the_setting_that_mends_them(drivers, name, setting, value):
    with listening(drivers, topics(name) | {"max_age_s": 0.5}) as (sensor, take):
        with pytest.raises(InputError, match=rf"perception\.{setting}: {value}\)"):
            [take() for _ in range(30)]

        def failure():
            with pytest.raises(GoalError) as caught:
                sensor.check()
            return caught.value.code == Code.PERCEPTION_FAILED

        assert drivers.until(failure)
    with listening(drivers, topics(name), **{setting: value}) as (_, take):
        for _ in range(4):
            assert_shows_the_stage(take()[0])


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (topics("opengl"), "perception.pose_axes: opengl"),
        (topics("head") | {"color_topic": "uncalibrated/image_raw"}, "color_info_topic"),
    ],
)
def test_the_doctor_names_what_the_node_would_refuse(drivers, settings, words):
    settings = {f"input.{name}": value for name, value in settings.items()} | {"pose.fixed_frame": "map"}
    request = Request(namespace=drivers.namespace, settings=settings, remaps=["/tf:=tf"], wait_s=3)
    assert drivers.until(lambda: any(f.level == "FAULT" and words in str(f) for f in check_graph(request)))


def test_several_cameras_take_turns(drivers):
    with listening(drivers, topics("head", "wrist")) as (_, take):
        seen = [take() for _ in range(12)]
    assert {name for _, name in seen} == {"head", "wrist"}
    for frame, _ in seen:
        assert_shows_the_stage(frame)


def test_one_silent_camera_of_several_fails_goals(drivers):
    with listening(drivers, topics("head", "tail") | {"max_age_s": 0.5}) as (sensor, take):
        [take() for _ in range(6)]
        with pytest.raises(GoalError, match=r"no message on .*/tail/depth"):
            sensor.check()


def test_one_failing_camera_of_several_is_not_hidden_by_the_other(drivers):
    settings = topics("head", "wrist") | {"color_topic": "uncalibrated/image_raw,wrist/color/image_raw", "max_age_s": 1}
    with listening(drivers, settings) as (sensor, take):
        end_s = time.monotonic() + 4
        while time.monotonic() < end_s:
            with suppress(InputError):
                assert take()[1] == "wrist"
        with pytest.raises(GoalError, match="color_info_topic"):
            sensor.check()


@pytest.mark.slow
def test_a_second_look_names_its_camera(drivers):
    """With the real launch file and models."""
    pytest.importorskip("launch_ros", reason="launch_ros is not installed")
    from tf2_msgs.msg import TFMessage

    settings = {"input.max_age_s": 120.0, "pose.timeout_s": 5.0, "perception.preset": "speed"}
    with Graph() as ros, tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        file.write(yaml.safe_dump({"/**": {"ros__parameters": settings}}))
        file.flush()
        arguments = topics(*(f"{drivers.namespace}/{name}" for name in ("wrist", "still")))
        arguments |= {"namespace": ros.namespace, "fixed_frame": "map", "params_file": file.name, "rviz": "false"}
        relay = ros.node.create_publisher(TFMessage, "/tf", 100)
        ros.node.create_subscription(TFMessage, f"{drivers.namespace}/tf", lambda links: relay.publish(links), 100)
        ros.run("ros2", "launch", "atres_ros", "grounding.launch.py", *(f"{k}:={v}" for k, v in arguments.items()))
        maps = ros.listen(SceneObjectArray, "atres/objects")
        objects = ros.until(lambda: maps and maps[-1].objects)
        item = min(objects, key=lambda o: np.hypot(o.pose.pose.position.x - 0.5, o.pose.pose.position.y - 0.55))
        now = ros.node.get_clock().now().to_msg()
        unknown = ros.ground(object_id=item.id, observed_after=now, camera="tail")
        assert (unknown.error_code, "wrist, still" in unknown.error_msg) == (Code.INVALID_GOAL, True)
        result = ros.ground(object_id=item.id, observed_after=now, camera="still")
        assert [image.header.frame_id for image in result.mask_images] == ["still_optical"], result.error_msg


def test_cameras_are_listed_in_one_order():
    config = InputConfig(cloud_topic=["/a/points", ""], depth_topic=", /b/depth/image", camera_names="head,wrist")
    head, wrist = (cameras_of(config)[name] for name in ("head", "wrist"))
    assert (head.cloud_topic, head.depth_topic, wrist.info_topic) == ("/a/points", "", "/b/depth/camera_info")
    with pytest.raises(InputError, match=r"input\.color_topic: it lists 1, and there are 2 cameras"):
        cameras_of(InputConfig(depth_topic="a,b", color_topic="c"))
