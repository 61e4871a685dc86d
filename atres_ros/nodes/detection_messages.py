"""To and from vision_msgs, which is imported late since it may be missing."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from std_msgs.msg import Header

from atres_ros.config import Unit
from atres_ros.errors import InputError, SetupError, one_line
from atres_ros.mapping.inputs import Detection
from atres_ros.msg import SceneObject
from atres_ros.nodes.sensor_messages import decode_pose
from atres_ros.readers.messages import frame_name
from atres_ros.readers.units import METRES, check_boxes, pose_in_metres
from atres_ros.scene.limits import MAX_OBJECTS, check_limit


def array_type() -> Any:
    try:
        from vision_msgs.msg import Detection3DArray
    except ImportError as error:
        raise SetupError("vision_msgs is not installed; run rosdep install") from error
    return Detection3DArray


def encode_detections(objects: list[SceneObject], header: Header) -> Any:
    from vision_msgs.msg import Detection3D, ObjectHypothesisWithPose

    message = array_type()(header=header)
    for item in objects:
        result = ObjectHypothesisWithPose()
        result.hypothesis.class_id, result.hypothesis.score = item.label, item.probability
        detection = Detection3D(header=header, id=str(item.id), results=[result])
        result.pose.pose = detection.bbox.center = item.pose.pose
        detection.bbox.size = item.size
        message.detections.append(detection)
    return message


def header_of(message: Any) -> Header:
    """Of any message. Some detectors fill in only each detection's."""
    detections = getattr(message, "detections", ())
    return message.header if message.header.frame_id or not detections else detections[0].header


def decode_detections(message: Any, labels: Sequence[str], unit: Unit = "auto") -> tuple[Detection, ...]:
    """In metres."""
    check_limit(len(message.detections), MAX_OBJECTS, "detections")
    frame, boxes = frame_name(header_of(message).frame_id), []
    for n, detection in enumerate(message.detections):
        try:
            if frame_name(detection.header.frame_id) not in ("", frame):
                raise ValueError(f"it is in the frame {detection.header.frame_id!r}, and the array in {frame!r}")
            boxes.append(_decoded(detection, labels))
        except ValueError as error:
            raise InputError(f"detection {n}: {one_line(error)}") from error
    check_boxes([box.label for box in boxes], [box.size for box in boxes], unit)
    return tuple(replace(box, pose=pose_in_metres(box.pose, unit), size=box.size * METRES[unit]) for box in boxes)


def _decoded(detection: Any, labels: Sequence[str]) -> Detection:
    best = max(detection.results, key=lambda result: result.hypothesis.score, default=None)
    label, score = (best.hypothesis.class_id.strip(), best.hypothesis.score) if best else ("", 0)
    if label.isdecimal():
        if int(label) >= len(labels) or not labels[int(label)]:
            raise ValueError(f"its class is the number {label}, and input.labels_file has no name for it")
        label = labels[int(label)]
    box = detection.bbox
    pose = best.pose.pose if best and box == type(box)() else box.center  # a pose estimator may give no box
    size = np.array([box.size.x, box.size.y, box.size.z])
    # A score of zero was never set.
    return Detection(label or "object", score or 1.0, decode_pose(pose.position, pose.orientation), size, detection.id)
