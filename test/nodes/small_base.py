"""A program that stands in for Nav2 and a base: it glides from (-1, 0) to each goal, and publishes where it is."""

from importlib.util import find_spec

from geometry_msgs.msg import PoseStamped, TransformStamped
from rclpy.node import Node

from atres_ros.nodes.process import run


class Base(Node):
    def __init__(self):
        super().__init__("base")
        self._pose, self._goal = PoseStamped(), None
        self._pose.header.frame_id, self._pose.pose.position.x = "map", -1.0
        self._poses, self._tf = self.create_publisher(PoseStamped, "base", 10), None
        if find_spec("tf2_ros"):
            from tf2_ros import TransformBroadcaster

            self._tf = TransformBroadcaster(self)
        self.create_subscription(PoseStamped, "goal_pose", lambda goal: setattr(self, "_goal", goal.pose), 1)
        self.create_timer(0.05, self._step)

    def _step(self):
        header, pose = self._pose.header, self._pose.pose
        if self._goal:
            pose.position.x += (self._goal.position.x - pose.position.x) / 2
            pose.position.y += (self._goal.position.y - pose.position.y) / 2
            pose.orientation = self._goal.orientation
        header.stamp = self.get_clock().now().to_msg()
        self._poses.publish(self._pose)
        if self._tf:
            moved = TransformStamped(header=header, child_frame_id="base_link")
            moved.transform.translation.x, moved.transform.translation.y = pose.position.x, pose.position.y
            moved.transform.rotation = pose.orientation
            self._tf.sendTransform(moved)


if __name__ == "__main__":
    run(Base)
