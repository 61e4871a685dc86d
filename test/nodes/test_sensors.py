"""From a sensor's topics to a mask, with the real models."""

import numpy as np
import pytest
from ros_graph import LATCHED, WAIT_S

# isort: split
from atres_ros.action import Ground
from atres_ros.msg import SceneObjectArray
from garage import SWITCH, without
from geometry_msgs.msg import PoseStamped, TransformStamped
from rclpy.duration import Duration
from rclpy.qos import qos_profile_sensor_data
from rooms import bumpy_frame
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from stage import BACK, BLUE, FRONT, GREEN, RED, SIDE, picture, sweep
from std_msgs.msg import Header

from atres_ros.config import PerceptionConfig
from atres_ros.errors import InputError
from atres_ros.mapping.inputs import Sweep
from atres_ros.nodes.client import GroundingClient
from atres_ros.nodes.goals.outcome import Code, GoalError
from atres_ros.nodes.inputs.poses import Poses
from atres_ros.nodes.inputs.sensor import Sensor
from atres_ros.nodes.sensor_messages import decode_cloud, encode_camera, encode_cloud, encode_image, seconds, to_stamp
from atres_ros.nodes.settings import InputConfig, PoseConfig
from atres_ros.readers.example import read_example
from atres_ros.scene.archive import save_scene
from atres_ros.scene.cloud import Cloud

IMPATIENT = {"input.max_age_s": 2.0, "pose.timeout_s": 0.1}
# These tests are of the topics, and must not hang on how sure a cut-down scan is.
QUICK = {"perception.max_objects": 25, "perception.max_views": 2}


def repeat(ros, cloud, qos=qos_profile_sensor_data):
    """Publish a cloud five times a second, until the returned timer is cancelled."""
    publisher = ros.node.create_publisher(PointCloud2, "points", qos)
    clock = ros.node.get_clock()
    return ros.node.create_timer(
        0.2, lambda: publisher.publish(encode_cloud(cloud, Header(frame_id="lens", stamp=clock.now().to_msg())))
    )


def test_a_whole_dialogue_about_a_saved_scan(ros, example_file):
    ros.start("grounding", {"scene": str(example_file), "pose.fixed_frame": "camera"})
    talk_about_the_boxes(ros)


def test_a_goal_searches_with_feedback_and_the_map_keeps_what_it_finds(ros, example, tmp_path):
    save_scene(lacking := without(example, SWITCH), path := tmp_path / "garage.atres")
    ros.start("grounding", {"scene": str(path)})
    maps = ros.listen(SceneObjectArray, "atres/objects")
    ros.until(lambda: maps)
    goal = ros.send("the light switch", max_questions=0)
    found = goal.result().candidates[0]
    assert [feedback.state for feedback in goal.feedback] == [Ground.Feedback.LOOKING]
    assert found.id not in [item.id for item in lacking.objects]
    ros.until(lambda: found.id in [item.id for item in maps[-1].objects])
    mask = decode_cloud(ros.ground(object_id=found.id).masks[0]).points
    assert np.linalg.norm(mask - example.cloud.points.reshape(*example.cloud.shape, 3)[SWITCH], axis=1).max() < 0.15


@pytest.mark.slow
def test_a_whole_dialogue_about_a_played_cloud(ros):
    ros.start("player")
    ros.start("grounding", {"input.max_age_s": 60.0})
    talk_about_the_boxes(ros, within_m=0.015)  # a live map's mask has one point for each voxel, not for each pixel


def talk_about_the_boxes(ros, within_m=0.001):
    replies = iter(["the one next to the red bin", "the lowest one"])
    ros.until(ros.action.server_is_ready)
    with GroundingClient(ros.namespace) as client:
        result = client.ground("the cardboard box", lambda _: next(replies), timeout_s=WAIT_S)
    assert (result.error_code, result.rounds > 0) == (Code.NONE, True)
    masks, cloud = ros.listen(PointCloud2, "atres/mask"), read_example()
    mask = ros.until(lambda: masks)[-1]
    assert (mask.header.frame_id, mask.data) == ("camera", result.masks[0].data)
    on_the_low_box = cloud.points.reshape(*cloud.shape, 3)[255, 650]
    assert np.linalg.norm(decode_cloud(mask).points - on_the_low_box, axis=1).min() < within_m
    assert np.ptp(decode_cloud(mask).points, axis=0).max() < 0.4

    assert ros.ground("the piano").error_code == Code.NOT_FOUND
    ros.until(lambda: masks[-1].width == 0)


@pytest.mark.slow
def test_images_with_a_pose_topic_and_a_second_look(ros):
    player = ros.start("player", {"images": True})
    topics = {"input.depth_topic": "depth", "input.color_topic": "color", "input.info_topic": "camera_info"}
    ros.start("grounding", QUICK | topics | {"pose.fixed_frame": "map", "pose.topic": "pose", "input.max_age_s": 10.0})
    goal = ros.send("the motorcycle")
    first = goal.result().objects[0]
    assert goal.feedback[0].state == Ground.Feedback.LOOKING
    assert first.pose.header.frame_id == "map"
    assert abs(first.pose.pose.orientation.x) + abs(first.pose.pose.orientation.y) < 0.03, "the player stood it upright"

    now = ros.node.get_clock().now().to_msg()
    result = ros.ground(object_id=first.id, observed_after=now)
    (image,) = result.mask_images
    assert seconds(first.last_seen) < seconds(now) < seconds(result.objects[0].last_seen)
    assert (image.encoding, image.header.frame_id, seconds(image.header.stamp) > seconds(now)) == (
        "mono8",
        "camera",
        True,
    )
    pixels = np.reshape(image.data, (500, 741))
    assert (pixels[205, 420], pixels[480, 100], np.count_nonzero(pixels)) == (255, 0, result.masks[0].width)

    ros.stop(player)
    assert (
        " s old"
        in ros.until(lambda: (r := ros.ground("the motorcycle")).error_code == Code.STALE_CLOUD and r).error_msg
    )
    assert ros.change("DEACTIVATE", "ACTIVATE")
    assert ros.ground("the motorcycle").error_code == Code.NO_CLOUD, "the old scene is not served"


def test_a_fused_cloud_in_any_frame_is_a_whole_map_and_not_a_sweep(ros):
    blocks, publisher = (RED, BLUE, GREEN), ros.node.create_publisher(PointCloud2, "points", 1)
    fused = Cloud.joined([picture(blocks, pose)[0].cloud() for pose in (FRONT, SIDE, BACK)])
    bare, turn = Cloud(fused.points), Cloud(sweep(blocks, 0, 0).cloud.points - [0, 0, 0.8])

    def kinds(clouds, **settings):
        (sensor := Sensor(ros.node, InputConfig(**settings))).start()
        ros.until(publisher.get_subscription_count)
        for cloud in clouds:
            publisher.publish(encode_cloud(cloud, Header(frame_id="camera_init")))
            yield type(ros.until(sensor.take).data)
        sensor.stop()
        ros.until(lambda: not publisher.get_subscription_count())

    assert list(kinds([fused, bare, turn, bare])) == [Cloud, Cloud, Sweep, Sweep], "a lidar stays a lidar"
    assert [*kinds([turn], cloud_kind="map"), *kinds([fused], cloud_kind="lidar")] == [Cloud, Sweep]


@pytest.mark.parametrize(("times", "shift", "said"), [(100, 0, "--unit"), (1, 5.4e6, "float32 is good to only")])
def test_a_map_in_centimetres_or_past_float32_is_refused_as_a_file_would_be(ros, times, shift, said):
    points = np.random.default_rng(0).random((5000, 3)) * 2
    repeat(ros, Cloud((points * times + shift).astype(np.float32).astype(float)))
    (sensor := Sensor(ros.node, InputConfig(cloud_kind="map"))).start()
    with pytest.raises(InputError, match=said):
        ros.until(sensor.take)


@pytest.mark.parametrize(("unit", "times"), [("auto", 1), ("mm", 1000)])
def test_an_unordered_cloud_from_a_best_effort_camera_is_its_picture(ros, unit, times):
    cloud = bumpy_frame().cloud()
    cloud = cloud.select(np.random.default_rng(0).permutation(cloud.valid))
    repeat(ros, Cloud(cloud.points * times, cloud.colors))
    (sensor := Sensor(ros.node, InputConfig(), PerceptionConfig(unit=unit))).start()
    observation = ros.until(sensor.take)
    assert np.allclose(observation.cloud.points, cloud.points, atol=1e-5)
    assert np.nanmedian(observation.data.depth) == pytest.approx(np.median(cloud.points[:, 2]), abs=0.02)


def test_colour_that_stops_pairing_with_depth_is_stale(ros):
    topics = {"depth_topic": "depth", "color_topic": "color", "info_topic": "info"}
    sensor, frame = Sensor(ros.node, InputConfig(**topics, max_age_s=2)), bumpy_frame()
    depth, color = (ros.node.create_publisher(Image, topic, 5) for topic in ("depth", "color"))
    info, skew = ros.node.create_publisher(CameraInfo, "info", 5), [0]

    def publish():
        now = ros.node.get_clock().now()
        header, skewed = (Header(stamp=(now + Duration(seconds=s)).to_msg()) for s in (0, skew[0]))
        depth.publish(encode_image(frame.depth, "32FC1", header))
        color.publish(encode_image(frame.color, "rgb8", skewed))
        info.publish(encode_camera(frame.camera, header))

    def failure():
        try:
            sensor.check()
        except GoalError as error:
            return "colour" in str(error) and error

    ros.node.create_timer(0.05, publish)
    sensor.start()
    assert (ros.until(sensor.take).data.color == frame.color).all()
    skew[0] = 500
    assert ros.until(failure).code == Code.STALE_CLOUD


@pytest.mark.slow
def test_tf2_places_the_cloud_and_the_result(ros):
    pytest.importorskip("tf2_ros", reason="tf2_ros is not installed")
    ros.start("player")
    ros.start("grounding", QUICK | {"pose.fixed_frame": "map"})
    in_map, in_camera = (ros.ground("the motorcycle", target_frame=frame).objects[0].pose for frame in ("", "camera"))
    assert (in_map.header.frame_id, in_camera.header.frame_id) == ("map", "camera")
    assert in_map.pose.position.z < 0 < 2 < in_camera.pose.position.z


@pytest.mark.slow
def test_a_latched_map_never_goes_stale(ros, office_file):
    ros.start("player", {"scene": str(office_file)})
    ros.start("grounding", IMPATIENT | {"look_timeout_s": 0.5, "perception.max_objects": 4, "perception.max_views": 1})
    maps = ros.listen(SceneObjectArray, "atres/objects")
    item = ros.until(lambda: maps)[-1].objects[0]
    result = ros.ground(object_id=item.id)
    assert (result.error_code, result.masks[0].header.frame_id, result.masks[0].width > 100) == (Code.NONE, "map", True)
    assert ros.ground(object_id=item.id, omit_masks=True).masks == []
    assert ros.ground(object_id=item.id, observed_after=ros.node.get_clock().now().to_msg()).error_code == Code.TIMEOUT


def test_no_cloud(ros):
    ros.start("grounding", IMPATIENT)
    result = ros.ground("the chair")
    assert (result.error_code, result.error_msg) == (
        Code.NO_CLOUD,
        f"no message on {ros.namespace}/points: nothing publishes it",
    )


def test_a_qos_mismatch_is_reported(ros):
    repeat(ros, bumpy_frame().cloud())
    ros.start("grounding", IMPATIENT | {"input.reliability": "reliable"})
    assert (
        ros.until(lambda: "QoS mismatch" in (r := ros.ground("the chair")).error_msg and r).error_code == Code.NO_CLOUD
    )


@pytest.mark.parametrize("source", [{}, {"pose.topic": "pose"}])
def test_a_missing_pose_names_both_frames(ros, source):
    repeat(ros, bumpy_frame().cloud())
    ros.node.create_publisher(PoseStamped, "pose", 1).publish(PoseStamped(header=Header(frame_id="map")))
    ros.start("grounding", IMPATIENT | source | {"pose.fixed_frame": "map"})
    result = ros.until(lambda: (r := ros.ground("the chair")).error_code != Code.NO_CLOUD and r)
    assert result.error_code == Code.NO_TRANSFORM
    assert "from 'lens' to 'map'" in result.error_msg


def test_a_stamp_from_another_clock_names_use_sim_time(ros):
    poses = Poses(ros.node, PoseConfig(fixed_frame="map", topic="pose", timeout_s=0))
    with pytest.raises(GoalError, match=r"from 'lens' to 'map'.*use_sim_time"):
        poses.of_sensor(Header(frame_id="lens", stamp=to_stamp(12)))


def test_a_lost_trackers_poses_are_passed_over(ros):
    poses = Poses(ros.node, PoseConfig(fixed_frame="map", topic="pose", timeout_s=0))
    publisher = ros.publisher(PoseStamped, "pose")
    for stamp_s, x, w in ((1.0, 0.0, 1.0), (1.2, np.nan, 1.0), (1.4, 0.0, 0.0), (1.6, 0.6, 1.0)):
        message = PoseStamped(header=Header(frame_id="map", stamp=to_stamp(stamp_s)))
        message.pose.position.x, message.pose.orientation.w = x, w
        publisher.publish(message)
    path = ros.until(lambda: (path := poses.path(Header(stamp=to_stamp(2)), 0)) and path[-1][0] > 1.5 and path)
    assert [stamp_s for stamp_s, _ in path] == pytest.approx([1, 1.6])
    assert poses.of_sensor(Header(frame_id="lens", stamp=to_stamp(1.2)))[0, 3] == pytest.approx(0.2)


@pytest.mark.parametrize(("fixed", "sent"), [("map", "/map"), ("/map", "map")])
def test_a_leading_slash_in_a_poses_frame_means_nothing(ros, fixed, sent):
    poses = Poses(ros.node, PoseConfig(fixed_frame=fixed, topic="pose", timeout_s=0))
    message = PoseStamped(header=Header(frame_id=sent, stamp=to_stamp(1)))
    message.pose.position.x = 2.0
    ros.publisher(PoseStamped, "pose").publish(message)
    ros.until(lambda: poses.path(message.header, 0))
    for frame, x in (("/lens", 2), (sent, 0)):
        assert poses.of_sensor(Header(frame_id=frame, stamp=to_stamp(1)))[0, 3] == x


def test_a_leading_slash_means_nothing_to_tf2(ros):
    tf2_ros = pytest.importorskip("tf2_ros", reason="tf2_ros is not installed")
    poses, lens = Poses(ros.node, PoseConfig(fixed_frame="/site", timeout_s=0)), f"{ros.namespace}_lens"
    link = TransformStamped(header=Header(frame_id="/site", stamp=to_stamp(1)), child_frame_id=lens)
    link.transform.translation.x, cloud = 2.0, Header(frame_id=lens, stamp=to_stamp(1))
    tf2_ros.StaticTransformBroadcaster(ros.node).sendTransform(link)
    ros.until(lambda: poses.path(cloud, 0.95))
    assert poses.of_sensor(cloud)[0, 3] == 2


def test_a_damaged_cloud_fails_goals_with_its_cause(ros):
    message = encode_cloud(bumpy_frame().cloud(), Header(frame_id="lens"))
    message.data = message.data[:100]
    ros.node.create_publisher(PointCloud2, "points", LATCHED).publish(message)
    ros.start("grounding", IMPATIENT)
    result = ros.until(lambda: (r := ros.ground("the chair")).error_code != Code.NO_CLOUD and r)
    assert (result.error_code, "holds 100 bytes" in result.error_msg) == (Code.PERCEPTION_FAILED, True)
