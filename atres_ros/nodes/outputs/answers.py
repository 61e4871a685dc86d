"""The topics that show goals and answers. All but the response are latched."""

import logging

from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header, String
from visualization_msgs.msg import MarkerArray

from atres_ros.dialogue.questions import MAX_NUMBERED
from atres_ros.errors import SetupError
from atres_ros.msg import Question, SceneObject, SceneObjectArray
from atres_ros.nodes.detection_messages import array_type, encode_detections
from atres_ros.nodes.outputs.map import MapOutputs
from atres_ros.nodes.outputs.markers import answer_markers, markers
from atres_ros.nodes.process import LATCHED
from atres_ros.nodes.sensor_messages import NOTHING, encode_cloud

log = logging.getLogger(__name__)


class Outputs:
    def __init__(self, node: Node) -> None:
        self.map = MapOutputs(node)
        self._mask = node.create_publisher(PointCloud2, "atres/mask", LATCHED)
        self._boxes = node.create_publisher(SceneObjectArray, "atres/boxes", LATCHED)
        self._markers = node.create_publisher(MarkerArray, "atres/markers", LATCHED)
        self._answer = node.create_publisher(MarkerArray, "atres/answer_markers", LATCHED)
        self._question = node.create_publisher(Question, "atres/question", LATCHED)
        self._question.publish(Question())  # an interface may still hold one from a node that was killed
        self._response = node.create_publisher(String, "atres/response", 10)
        self._header = Header()  # of what was last shown: RViz drops an empty cloud that is in no frame
        try:
            self._detections = node.create_publisher(array_type(), "atres/detections", LATCHED)
        except SetupError as error:
            self._detections = None
            log.warning("atres/detections is not published: %s", error)

    def clear(self) -> None:
        self.found([], encode_cloud(NOTHING, self._header if self._header.frame_id else self.map.header))
        self.answer([], "")

    def found(self, objects: list[SceneObject], mask: PointCloud2) -> None:
        self._header = mask.header
        self._mask.publish(mask)
        self._boxes.publish(SceneObjectArray(header=mask.header, objects=objects))
        self._markers.publish(markers(objects, "", numbered=False))
        if self._detections:
            self._detections.publish(encode_detections(objects, mask.header))

    def candidates(self, objects: list[SceneObject], caption: str) -> None:
        self._markers.publish(markers(objects[:MAX_NUMBERED], caption, numbered=True))

    def answer(self, objects: list[SceneObject], text: str) -> None:
        self._answer.publish(answer_markers(objects, text))

    def question(self, question: Question) -> None:
        self._question.publish(question)

    def say(self, text: str) -> None:
        if not self._response.get_subscription_count():  # an interface shows it, often in the same terminal
            log.info("%s", text)
        self._response.publish(String(data=text))
