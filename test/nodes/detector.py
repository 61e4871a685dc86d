"""A detector in the test's process, whose boxes the test can change."""

import pytest
from atres_ros.msg import MapStatus
from geometry_msgs.msg import Vector3
from std_msgs.msg import Header

from atres_ros.nodes.sensor_messages import seconds

PARAMETERS = {"input.detections_topic": "found", "input.period_s": 0.05, "input.max_age_s": 60.0}


class Detector:
    """`boxes` are a label, an x and perhaps a track number."""

    def __init__(self, ros, *boxes, frame="map"):
        self._vision = pytest.importorskip("vision_msgs.msg", reason="vision_msgs is not installed")
        self._ros, self.boxes, self._frame, self._statuses = ros, boxes, frame, None
        self._publisher = ros.node.create_publisher(self._vision.Detection3DArray, "found", 1)
        ros.node.create_timer(0.05, self._publish)

    def show(self, *boxes):
        """Returns once the node's map has taken them in."""
        self.boxes, now_s = boxes, seconds(self._ros.node.get_clock().now().to_msg())
        if self._statuses is None:
            self._statuses = self._ros.listen(MapStatus, "atres/map_status")
        self._ros.until(lambda: self._statuses and seconds(self._statuses[-1].header.stamp) > now_s)

    def _publish(self):
        header = Header(frame_id=self._frame, stamp=self._ros.node.get_clock().now().to_msg())
        message = self._vision.Detection3DArray(header=header)
        for label, x, *track in self.boxes:
            result, detection = self._vision.ObjectHypothesisWithPose(), self._vision.Detection3D(id="".join(track))
            result.hypothesis.class_id, result.hypothesis.score = label, 0.95
            detection.bbox.center.position.x, detection.bbox.center.position.z = float(x), 0.4
            detection.results, detection.bbox.size = [result], Vector3(x=0.5, y=0.5, z=0.8)
            message.detections.append(detection)
        self._publisher.publish(message)
