"""A robot on the stage, with a grounding node that maps what it sees. Objects are told by where they are."""

import numpy as np
from atres_ros.msg import MapStatus, SceneObjectArray
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import CameraInfo, Image
from stage import BLUE, CAMERA, FRONT, RED, picture
from std_msgs.msg import Header

from atres_ros.nodes.sensor_messages import encode_camera, encode_image, encode_pose, seconds

PARAMETERS = {
    "pose.fixed_frame": "map",
    "pose.topic": "pose",
    "pose.max_speed_m_s": 100.0,  # the stage's camera is put in a new place at once
    "input.period_s": 0.2,
    "input.max_age_s": 60.0,
    "perception.preset": "speed",
    "perception.max_objects": 8,
    "map.max_x": 2.0,
}
IMAGES = {"input.depth_topic": "depth", "input.color_topic": "color", "input.info_topic": "info"}


class Robot:
    """Publishes its pose, and what `send` makes, five times a second while the test waits."""

    def __init__(self, ros, parameters):
        self.ros, self.pose, self.stamps = ros, FRONT, set()
        self._poses = ros.node.create_publisher(PoseStamped, "pose", 10)
        ros.node.create_timer(0.2, self._tick)
        self.process = ros.start("grounding", PARAMETERS | parameters)
        self.maps, self.statuses = (
            ros.listen(SceneObjectArray, "atres/objects"),
            ros.listen(MapStatus, "atres/map_status"),
        )

    def _tick(self):
        stamp = self.now()
        self.stamps.add(seconds(stamp))
        self.send_pose(PoseStamped(header=Header(frame_id="map", stamp=stamp), pose=encode_pose(self.pose)))
        self.send(Header(frame_id="sensor", stamp=stamp))

    def send_pose(self, pose):
        self._poses.publish(pose)

    def now(self):
        return self.ros.node.get_clock().now().to_msg()

    def settle(self):
        """Wait until the map has been compared with the stage as it is now."""
        now_s = seconds(self.now())
        self.ros.until(lambda: self.statuses and seconds(self.statuses[-1].header.stamp) > now_s)
        self.ros.until(lambda: self.maps and len(self.maps[-1].objects) == self.statuses[-1].objects)
        return self.statuses[-1]

    def at(self, block, after=None):
        """The map's objects that lie in a block, the largest first."""
        inside = [
            item
            for item in (self.maps[-1].objects if self.maps else [])
            if block.holds(np.array([getattr(item.pose.pose.position, axis) for axis in "xyz"]), 0.05)
            and max(item.size.x, item.size.z) < 1.5 * max(block.size)
            and item.size.z > 0.05
            and (after is None or seconds(item.last_seen) > seconds(after))
        ]
        return sorted(inside, key=lambda item: -item.size.x * item.size.y * item.size.z)


class Camera(Robot):
    def __init__(self, ros, parameters=None):
        kinds = {"depth": Image, "color": Image, "info": CameraInfo}
        self._topics = {name: ros.node.create_publisher(kind, name, 2) for name, kind in kinds.items()}
        self.frame, self.met = picture((RED, BLUE), FRONT)
        super().__init__(ros, IMAGES | (parameters or {}))

    def show(self, blocks, pose=FRONT):
        (self.frame, self.met), self.pose = picture(blocks, pose), pose
        return self.now()

    def send(self, header):
        self._topics["info"].publish(encode_camera(CAMERA, header))
        self._topics["color"].publish(encode_image(self.frame.color, "rgb8", header))
        self._topics["depth"].publish(encode_image(self.frame.depth, "32FC1", header))
