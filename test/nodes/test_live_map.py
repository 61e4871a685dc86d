"""A camera in a room that changes, through real nodes and the real models."""

import numpy as np
import pytest
from ros_graph import Graph

# isort: split
from atres_ros.action import Ground
from atres_ros.srv import Ask, Forget, MapFile
from robots import Camera, Robot
from sensor_msgs.msg import PointCloud2
from stage import BLUE, FRONT, RED, SIDE, shift, sweep
from std_srvs.srv import SetBool, Trigger

from atres_ros.mapping.inputs import moved
from atres_ros.nodes.goals.outcome import Code
from atres_ros.nodes.sensor_messages import (
    decode_cloud,
    encode_cloud,
    seconds,
)


@pytest.fixture(scope="module")
def running():
    with Graph() as ros:
        yield Camera(ros)


@pytest.fixture
def camera(running):
    """It has seen both blocks from the front."""
    running.show((RED, BLUE))
    running.settle()
    running.ros.until(lambda: running.at(RED) and running.at(BLUE))
    return running


def test_ids_are_stable_while_the_camera_moves_and_drifts(camera):
    ids, looks = [camera.at(block)[0].id for block in (RED, BLUE)], camera.settle().looks
    assert camera.settle().looks == looks, "a picture that shows nothing new is not looked at"
    moved_at = camera.show((RED, BLUE), SIDE)
    camera.pose = shift(0.04, -0.03, 0.02) @ SIDE
    camera.ros.until(lambda: camera.at(RED, moved_at) and camera.at(BLUE, moved_at))
    assert [camera.at(block)[0].id for block in (RED, BLUE)] == ids
    assert (camera.settle().looks, camera.settle().jumps) == (looks + 1, 0)


def test_a_second_look_gives_that_frames_points_and_mask_image(camera):
    now, blue = camera.now(), camera.at(BLUE)[0]
    goal = camera.ros.send(object_id=blue.id, observed_after=now)
    result = goal.result()
    assert (result.error_code, goal.feedback[0].state) == (Code.NONE, Ground.Feedback.LOOKING)
    (item,), (mask,), (image,) = result.objects, result.masks, result.mask_images
    assert (item.id, image.encoding, image.header.frame_id, mask.header.frame_id) == (blue.id, "mono8", "sensor", "map")
    assert seconds(image.header.stamp) in camera.stamps
    assert seconds(now) < seconds(image.header.stamp) == pytest.approx(seconds(item.last_seen), abs=1e-5)
    pixels, true = np.reshape(image.data, camera.met.shape) == 255, camera.met == 1
    assert (pixels & true).sum() > 0.7 * (pixels | true).sum()
    assert np.allclose(decode_cloud(mask).points, camera.frame.cloud().points[pixels.ravel()], atol=1e-4)


def test_a_moved_object_keeps_its_id_and_a_taken_one_is_forgotten(camera):
    red, there = camera.at(RED)[0].id, RED.moved_to(0.55, -0.65)
    camera.show((there, BLUE))
    frames = len(camera.stamps)
    camera.ros.until(lambda: len(camera.stamps) > frames + 2)
    goal = camera.ros.send(object_id=camera.at(BLUE)[0].id)
    assert (goal.result().error_code, goal.feedback) == (Code.NONE, []), "a goal waits for no keyframe"
    camera.ros.until(lambda: camera.at(there))
    assert (camera.at(there)[0].id, camera.at(RED)) == (red, [])

    result = camera.ros.ground(object_id=red, observed_after=camera.show((BLUE,)))
    assert result.error_code == Code.NOT_FOUND
    camera.ros.until(lambda: not camera.at(there))


@pytest.mark.slow
def test_a_jump_is_reported_and_the_map_follows_it(camera):
    blue, jumps = camera.at(BLUE)[0].id, camera.settle().jumps
    camera.pose = shift(0.0, 0.6) @ FRONT
    status = camera.ros.until(lambda: next((s for s in camera.statuses if s.pose_jumped and s.jumps > jumps), None))
    assert status.jump_distance_m == pytest.approx(0.6, abs=0.08)
    assert camera.ros.until(lambda: camera.at(BLUE.moved_to(BLUE.at[0], BLUE.at[1] + 0.6)))[0].id == blue
    camera.pose = FRONT
    assert camera.ros.until(lambda: camera.at(BLUE))[0].id == blue


@pytest.mark.slow
def test_the_map_is_paused_saved_cleared_loaded_and_edited(camera, tmp_path):
    ros, path = camera.ros, str(tmp_path / "room.atres")
    red, blue = (camera.at(block)[0].id for block in (RED, BLUE))
    assert ros.call(SetBool, "atres/pause_map", data=True).success
    assert ros.ground(object_id=red, observed_after=camera.show((BLUE,))).error_code == Code.MAP_PAUSED
    assert ros.ground(object_id=red).error_code == Code.NONE
    assert ros.call(MapFile, "atres/save_map", path=path).success

    assert ros.call(Trigger, "atres/clear_map").success
    ros.until(lambda: not camera.maps[-1].objects)
    assert ros.call(MapFile, "atres/save_map", path=path).message == "the map is empty"
    assert ros.call(MapFile, "atres/load_map", path=path).success
    assert ros.until(lambda: camera.at(RED))[0].id == red

    assert ros.call(Forget, "atres/forget_object", object_id=red).success
    assert ros.ground(object_id=red).error_code == Code.NOT_FOUND
    assert ros.call(SetBool, "atres/pause_map", data=False).success
    assert ros.ground(object_id=blue, observed_after=camera.now()).error_code == Code.NONE


class Lidar(Robot):
    def __init__(self, ros):
        self._clouds = ros.node.create_publisher(PointCloud2, "points", 2)
        turn = sweep((RED, BLUE), -0.6, 0)
        self._cloud = moved(turn, np.linalg.inv(turn.cloud.sensor_pose)).cloud
        super().__init__(ros, {"perception.max_views": 3, "map.min_x": -1.0, "map.min_y": -1.5, "map.max_y": 1.5})
        self.pose = turn.cloud.sensor_pose

    def send(self, header):
        self._clouds.publish(encode_cloud(self._cloud, header))


@pytest.mark.slow
def test_a_lidar_with_no_colour(ros):
    lidar = Lidar(ros)
    lidar.settle()
    result = ros.ground(object_id=lidar.at(BLUE)[0].id, observed_after=lidar.now())
    mask = decode_cloud(result.masks[0])
    assert (mask.colors, BLUE.holds(mask.points, 0.05).mean() > 0.9) == (None, True)
    assert lidar.process.log.read_text().count("has no colour") == 1, "said once in two looks"


@pytest.mark.slow
def test_a_goal_waits_for_unread_keyframes_before_it_says_not_found(ros):
    camera = Camera(ros, {"perception.preset": "balanced"})  # which queues a first keyframe's quarters
    camera.show((RED, BLUE))
    ros.until(lambda: any(status.looks and status.backlog for status in camera.statuses))
    goal = ros.send("the piano")
    assert (goal.result().error_code, goal.feedback[0].state) == (Code.NOT_FOUND, Ground.Feedback.LOOKING)
    ros.until(lambda: camera.statuses[-1].backlog == 0)
    goal = ros.send("the piano")
    assert (goal.result().error_code, goal.feedback) == (Code.NOT_FOUND, [])


@pytest.mark.slow
def test_a_question_waits_for_unread_keyframes_before_it_counts(ros):
    camera = Camera(ros, {"perception.preset": "balanced"})
    camera.show((RED, BLUE))
    ros.until(lambda: any(status.looks and status.backlog for status in camera.statuses))
    first = ros.call(Ask, "atres/ask", question="how many things are there?")
    ros.until(lambda: camera.statuses[-1].backlog == 0)
    assert (first.answered, first.text) == (
        True,
        ros.call(Ask, "atres/ask", question="how many things are there?").text,
    )
