"""What RViz needs of the messages that it draws."""

import json
from pathlib import Path

import numpy as np
import ros_graph  # noqa: F401 (skips these tests where there is no ROS)

# isort: split
from rooms import thing
from sensor_msgs.msg import Image, PointCloud2, PointField
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from atres_ros.nodes.outputs.markers import markers
from atres_ros.nodes.outputs.object_messages import SceneMessages
from atres_ros.nodes.sensor_messages import NOTHING, display_cloud, encode_cloud, seconds, to_stamp
from atres_ros.scene.archive import save_scene
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.picture import CANDIDATE, LANDMARK

OLD = Header(frame_id="map", stamp=to_stamp(12))


def test_markers_have_narrow_spaces_and_take_the_newest_transform(office):
    objects = [SceneMessages(office, OLD).object(item.id) for item in office.objects[:2]]
    _, *drawn = markers(objects, "Which one do you mean?", numbered=True).markers
    texts = [marker for marker in drawn if marker.type == Marker.TEXT_VIEW_FACING]
    assert len(texts) == 3 and all(0 < marker.scale.x < marker.scale.z for marker in texts)
    assert {(marker.header.frame_id, seconds(marker.header.stamp)) for marker in drawn} == {("map", 0)}
    assert seconds(objects[0].pose.header.stamp) == 12


def test_shown_clouds_are_float32_with_colour_even_when_empty_or_far():
    for message in (encode_cloud(NOTHING, OLD), display_cloud(Cloud(np.full((1, 3), 5e5)), OLD)):
        assert [(f.name, f.datatype) for f in message.fields] == [(n, PointField.FLOAT32) for n in (*"xyz", "rgb")]


def test_the_shown_mask_and_map_take_the_newest_transform(ros, room, tmp_path):
    save_scene(room, path := tmp_path / "room.atres")
    ros.start("grounding", {"scene": str(path)})
    (mask,) = ros.ground("the desk").masks
    for topic in ("atres/mask_display", "atres/scene_cloud"):
        heard = ros.listen(PointCloud2, topic)
        shown = ros.until(lambda heard=heard: heard and heard[-1].width and heard[-1])
        assert (shown.header.frame_id, seconds(shown.header.stamp), shown.fields[-1].name) == ("map", 0, "rgb")
        assert topic == "atres/scene_cloud" or shown.data == mask.data


def test_a_subscriber_gets_the_picture_of_the_open_question_and_then_a_blank(ros, room, tmp_path):
    save_scene(room, path := tmp_path / "room.atres")
    ros.start("grounding", {"scene": str(path)})
    goal = ros.send("the chair")
    goal.question()
    images = ros.listen(Image, "atres/question_image")
    pixels = np.frombuffer(ros.until(lambda: images)[0].data, np.uint8).reshape(-1, 3)
    assert images[0].encoding == "rgb8" and len(pixels) == images[0].width * images[0].height
    assert min((pixels == color).all(1).sum() for color in (CANDIDATE, LANDMARK)) > 200
    goal.handle.cancel_goal_async()
    ros.until(lambda: not any(images[-1].data))
    assert "Value: atres/question_image" in (Path(__file__).parents[2] / "config/grounding.rviz").read_text()


def test_numbers_are_asked_for_only_once_the_markers_have_a_subscriber(ros, tmp_path):
    stools = [thing(n, "stool", [n, 0, 0.3], [0.4, 0.4, 0.6]) for n in (1, 2)]
    (path := tmp_path / "stools.json").write_text(json.dumps({"objects": stools}))
    ros.start("grounding", {"scene": str(path)})
    assert "number" not in ros.send("the stool").question().question
    heard = ros.listen(MarkerArray, "atres/markers")
    ros.until(lambda: heard)
    assert "Give its number" in ros.send("the stool").question().question
