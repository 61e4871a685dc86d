"""The topics that show goals and answers. All but the response are latched."""

import logging
import threading
from collections.abc import Sequence
from typing import NamedTuple

from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header, String
from visualization_msgs.msg import MarkerArray

from atres_ros.dialogue.questions import MAX_NUMBERED
from atres_ros.errors import SetupError
from atres_ros.msg import Plan, Question, SceneObject, SceneObjectArray, UnseenArea
from atres_ros.nodes.detection_messages import array_type, encode_detections
from atres_ros.nodes.outputs.map import MapOutputs
from atres_ros.nodes.outputs.markers import answer_markers, markers
from atres_ros.nodes.outputs.places import plan_markers, unseen_markers
from atres_ros.nodes.outputs.question_image import QuestionImage
from atres_ros.nodes.process import BURST, LATCHED
from atres_ros.nodes.sensor_messages import NOTHING, decode_cloud, display_cloud, encode_cloud
from atres_ros.nodes.snapshot import Snapshot

log = logging.getLogger(__name__)


class _Shown(NamedTuple):
    generation: int
    ids: set[int]


class Outputs:
    """A latched answer is withdrawn when one of its objects leaves the map. Any thread may call these."""

    def __init__(self, node: Node) -> None:
        self._lock = threading.Lock()
        self._mapped: _Shown | None = None
        self._found: _Shown | None = None
        self._answered: _Shown | None = None
        self.map = MapOutputs(node, self._on_map)
        self.question_image = QuestionImage(node)
        self._mask = node.create_publisher(PointCloud2, "atres/mask", LATCHED)
        self._shown_mask = node.create_publisher(PointCloud2, "atres/mask_display", LATCHED)
        self._boxes = node.create_publisher(SceneObjectArray, "atres/boxes", LATCHED)
        self._markers = node.create_publisher(MarkerArray, "atres/markers", LATCHED)
        self._answer = node.create_publisher(MarkerArray, "atres/answer_markers", LATCHED)
        self._plan = node.create_publisher(MarkerArray, "atres/plan_markers", LATCHED)
        self._unseen = node.create_publisher(MarkerArray, "atres/unseen_markers", LATCHED)
        self._question = node.create_publisher(Question, "atres/question", LATCHED)
        self._question.publish(Question())  # an interface may still hold one from a node that was killed
        self._response = node.create_publisher(String, "atres/response", BURST)
        self._header = Header()  # of what was last shown: RViz drops an empty cloud that is in no frame
        try:
            self._detections = node.create_publisher(array_type(), "atres/detections", LATCHED)
        except SetupError as error:
            self._detections = None
            log.warning("atres/detections is not published: %s", error)

    @property
    def has_screen(self) -> bool:
        """Whether something displays the numbered candidates."""
        return self.question_image.is_watched or bool(self._markers.get_subscription_count())

    def clear(self) -> None:
        with self._lock:
            self._clear_found()
            self._clear_answer()

    def found(self, objects: list[SceneObject], mask: PointCloud2, plan: Plan, source: Snapshot) -> None:
        with self._lock:
            self._publish_found(objects, mask)
            self._plan.publish(plan_markers(plan))
            self._found = _Shown(source.generation, {item.id for item in objects})
            self._withdraw_stale()

    def candidates(
        self,
        objects: list[SceneObject],
        caption: str,
        source: Snapshot | None = None,
        landmarks: Sequence[SceneObject] = (),
    ) -> None:
        """With a `source`, they are withdrawn once one of them has left the map."""
        with self._lock:
            self._markers.publish(markers(objects[:MAX_NUMBERED], caption, numbered=True, landmarks=landmarks))
            self._found = _Shown(source.generation, {item.id for item in objects}) if source else None
            self._withdraw_stale()

    def unseen(self, areas: Sequence[UnseenArea]) -> None:
        with self._lock:
            self._unseen.publish(unseen_markers(areas))

    def answer(self, objects: list[SceneObject], text: str, source: Snapshot | None = None) -> None:
        with self._lock:
            self._answer.publish(answer_markers(objects, text))
            self._answered = _Shown(source.generation, {item.id for item in objects}) if source else None
            self._withdraw_stale()

    def question(self, question: Question) -> None:
        self._question.publish(question)

    def say(self, text: str) -> None:
        if not self._response.get_subscription_count():  # an interface shows it, often in the same terminal
            log.info("%s", text)
        self._response.publish(String(data=text))

    def _on_map(self, snapshot: Snapshot | None) -> None:
        with self._lock:
            self._mapped = (
                _Shown(snapshot.generation, {item.id for item in snapshot.scene.objects}) if snapshot else None
            )
            self._withdraw_stale()

    def _withdraw_stale(self) -> None:
        if self._found and not self._is_mapped(self._found):
            self._clear_found()
        if self._answered and not self._is_mapped(self._answered):
            self._clear_answer()

    def _is_mapped(self, shown: _Shown) -> bool:
        return (
            self._mapped is not None and shown.generation == self._mapped.generation and shown.ids <= self._mapped.ids
        )

    def _clear_found(self) -> None:
        self._found = None
        self._plan.publish(plan_markers(Plan()))
        self._unseen.publish(unseen_markers([]))
        self._publish_found([], encode_cloud(NOTHING, self._header if self._header.frame_id else self.map.header))

    def _clear_answer(self) -> None:
        self._answered = None
        self._answer.publish(answer_markers([], ""))

    def _publish_found(self, objects: list[SceneObject], mask: PointCloud2) -> None:
        self._header = mask.header
        self._mask.publish(mask)
        self._boxes.publish(SceneObjectArray(header=mask.header, objects=objects))
        self._markers.publish(markers(objects, "", numbered=False))
        self._shown_mask.publish(display_cloud(decode_cloud(mask), mask.header))
        if self._detections:
            self._detections.publish(encode_detections(objects, mask.header))
