"""The topics that the grounding node publishes. All but the response are latched."""

import logging
from typing import Any

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header, String
from visualization_msgs.msg import MarkerArray

from atres_ros.dialogue.questions import MAX_NUMBERED
from atres_ros.msg import Question, SceneObject, SceneObjectArray
from atres_ros.nodes.mapper import Snapshot
from atres_ros.nodes.markers import markers
from atres_ros.nodes.object_messages import Placed
from atres_ros.nodes.process import LATCHED
from atres_ros.nodes.sensor_messages import encode_cloud
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.geometry import voxel_ids

log = logging.getLogger(__name__)
NOTHING = Cloud(np.empty((0, 3)))
SHOWN_SPACING_M = 0.015


class Outputs:
    def __init__(self, node: Node) -> None:
        self._mask = node.create_publisher(PointCloud2, "atres/mask", LATCHED)
        self._boxes = node.create_publisher(SceneObjectArray, "atres/boxes", LATCHED)
        self._markers = node.create_publisher(MarkerArray, "atres/markers", LATCHED)
        self._question = node.create_publisher(Question, "atres/question", LATCHED)
        self._scene_cloud = node.create_publisher(PointCloud2, "atres/scene_cloud", LATCHED)
        self._objects = node.create_publisher(SceneObjectArray, "atres/objects", LATCHED)
        self._response = node.create_publisher(String, "atres/response", 10)
        self._header = Header()  # of what was last shown: RViz drops an empty cloud that is in no frame
        try:
            from vision_msgs.msg import Detection3DArray
        except ImportError:
            self._detections = None
            log.warning("vision_msgs is not installed, so atres/detections is not published; run rosdep install")
        else:
            self._detections = node.create_publisher(Detection3DArray, "atres/detections", LATCHED)

    def scene(self, snapshot: Snapshot) -> None:
        self._header = self._header if self._header.frame_id else snapshot.header
        placed, cloud = Placed(snapshot.scene, snapshot.header), snapshot.scene.cloud or NOTHING
        thinned = cloud.select(cloud.valid[voxel_ids(cloud.points[cloud.valid], SHOWN_SPACING_M)[0]])
        self._scene_cloud.publish(placed.cloud(thinned))
        objects = [placed.object(item.id) for item in snapshot.scene.objects]
        self._objects.publish(SceneObjectArray(header=snapshot.header, objects=objects))

    def clear_scene(self) -> None:
        self._scene_cloud.publish(encode_cloud(NOTHING, self._header))
        self._objects.publish(SceneObjectArray(header=self._header))

    def clear(self) -> None:
        self.found([], encode_cloud(NOTHING, self._header))

    def found(self, objects: list[SceneObject], mask: PointCloud2) -> None:
        self._header = mask.header
        self._mask.publish(mask)
        self._boxes.publish(SceneObjectArray(header=mask.header, objects=objects))
        self._markers.publish(markers(objects, "", numbered=False))
        if self._detections:
            self._detections.publish(_detections(objects, mask.header))

    def candidates(self, objects: list[SceneObject], caption: str) -> None:
        self._markers.publish(markers(objects[:MAX_NUMBERED], caption, numbered=True))

    def question(self, question: Question) -> None:
        self._question.publish(question)

    def say(self, text: str) -> None:
        if not self._response.get_subscription_count():  # an interface shows it, often in the same terminal
            log.info("%s", text)
        self._response.publish(String(data=text))


def _detections(objects: list[SceneObject], header: Header) -> Any:
    from vision_msgs.msg import Detection3D, Detection3DArray, ObjectHypothesisWithPose

    message = Detection3DArray(header=header)
    for item in objects:
        result = ObjectHypothesisWithPose()
        result.hypothesis.class_id, result.hypothesis.score = item.label, item.probability
        detection = Detection3D(header=header, id=str(item.id), results=[result])
        result.pose.pose = detection.bbox.center = item.pose.pose
        detection.bbox.size = item.size
        message.detections.append(detection)
    return message
