"""The user's own detector as the input."""

import pytest
import ros_graph  # noqa: F401 (skips these tests where there is no ROS)

# isort: split
from atres_ros.msg import SceneObjectArray
from geometry_msgs.msg import Vector3
from std_msgs.msg import Header

from atres_ros.errors import InputError
from atres_ros.nodes.detection_messages import decode_detections
from atres_ros.nodes.goals.outcome import Code


@pytest.fixture
def vision():
    return pytest.importorskip("vision_msgs.msg", reason="vision_msgs is not installed")


def detections(vision, header, *boxes):
    message = vision.Detection3DArray(header=header)
    for label, x in boxes:
        result, detection = vision.ObjectHypothesisWithPose(), vision.Detection3D()
        result.hypothesis.class_id, result.hypothesis.score = label, 0.95
        detection.bbox.center.position.x, detection.bbox.center.position.z = x, 0.4
        detection.results, detection.bbox.size = [result], Vector3(x=0.5, y=0.5, z=0.8)
        message.detections.append(detection)
    return message


def test_detections_are_grounded_and_followed(vision, ros, tmp_path):
    (labels := tmp_path / "labels.txt").write_text("chair\ntable\n")
    boxes, clock = [("0", 0.0), ("0", 4.0), ("1", 4.7)], ros.node.get_clock()
    publisher = ros.node.create_publisher(vision.Detection3DArray, "found", 1)
    ros.node.create_timer(
        0.1, lambda: publisher.publish(detections(vision, Header(frame_id="map", stamp=clock.now().to_msg()), *boxes))
    )
    ros.start("grounding", {"input.detections_topic": "found", "input.labels_file": str(labels)})
    (chair,) = ros.ground("the chair next to the table").objects
    assert (chair.pose.header.frame_id, chair.pose.pose.position.x) == ("map", pytest.approx(4))

    boxes[1] = ("0", 5.5)
    (moved,) = ros.ground(object_id=chair.id, observed_after=clock.now().to_msg()).objects
    assert moved.pose.pose.position.x == pytest.approx(5.5)
    del boxes[1]
    assert ros.ground(object_id=chair.id, observed_after=clock.now().to_msg()).error_code == Code.NOT_FOUND
    maps = ros.listen(SceneObjectArray, "atres/objects")
    ros.until(lambda: maps and [item.label for item in maps[-1].objects] == ["chair", "table"])


def test_a_detector_that_leaves_the_arrays_header_blank_can_list_nothing(vision, ros):
    boxes, publisher = [("chair", 1.0)], ros.node.create_publisher(vision.Detection3DArray, "found", 1)

    def publish():
        message = detections(vision, Header(), *boxes)
        for detection in message.detections:
            detection.header = Header(frame_id="map", stamp=ros.node.get_clock().now().to_msg())
        publisher.publish(message)

    ros.node.create_timer(0.1, publish)
    ros.start("grounding", {"input.detections_topic": "found", "pose.fixed_frame": "map"})
    (chair,) = ros.ground("the chair").objects
    boxes.clear()
    now = ros.node.get_clock().now().to_msg()
    assert ros.ground(object_id=chair.id, observed_after=now).error_code == Code.NOT_FOUND


def test_a_numbered_class_needs_its_name(vision):
    with pytest.raises(InputError, match=r"detection 1: its class is the number 7, and input\.labels_file"):
        decode_detections(detections(vision, Header(frame_id="map"), ("chair", 0.0), ("7", 1.0)), ["chair"])


def test_a_detection_must_be_in_its_arrays_frame_but_for_a_leading_slash(vision):
    message = detections(vision, Header(frame_id="/camera"), ("chair", 0.0))
    message.detections[0].header = Header(frame_id="camera")
    assert len(decode_detections(message, [])) == 1
    message.detections[0].header = Header(frame_id="map")
    with pytest.raises(InputError, match="it is in the frame 'map', and the array in 'camera'"):
        decode_detections(message, [])


def test_a_detector_in_centimetres_with_a_numbered_and_commented_labels_file(vision, ros, tmp_path):
    (labels := tmp_path / "labels.txt").write_text("# classes\n0: table\n1: chair\n")
    message = detections(vision, Header(frame_id="map"), ("1", 250.0))
    message.detections[0].bbox.size = Vector3(x=50.0, y=50.0, z=80.0)
    publisher = ros.node.create_publisher(vision.Detection3DArray, "found", 1)
    ros.node.create_timer(0.1, lambda: publisher.publish(message))
    parameters = {"input.detections_topic": "found", "input.labels_file": str(labels), "perception.unit": "cm"}
    ros.start("grounding", parameters)
    (chair,) = ros.ground_until(Code.NONE, "the chair").objects
    assert (chair.label, chair.pose.pose.position.x, chair.size.z) == ("chair", pytest.approx(2.5), pytest.approx(0.8))


@pytest.mark.parametrize(("unit", "size", "said"), [("auto", 80.0, "is 80 m long"), ("mm", 0.8, "in mm, its 'chair'")])
def test_detections_in_another_unit_than_is_set_fail_goals(vision, ros, unit, size, said):
    message = detections(vision, Header(frame_id="map"), ("chair", 1.0))
    message.detections[0].bbox.size.z = size
    publisher = ros.node.create_publisher(vision.Detection3DArray, "found", 1)
    ros.node.create_timer(0.1, lambda: publisher.publish(message))
    ros.start("grounding", {"input.detections_topic": "found", "perception.unit": unit, "input.max_age_s": 1.0})
    text = ros.ground_until(Code.PERCEPTION_FAILED, "the chair").error_msg
    assert said in text and "perception.unit" in text
