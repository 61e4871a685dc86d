"""Find an object, have Nav2 drive up to it, and look at it again before a grasp.

python examples/approach.py "the red mug"
"""

import argparse
import math
import sys
import time

import numpy as np
import rclpy
from atres_ros.action import Ground
from atres_ros.msg import SceneObject
from geometry_msgs.msg import Point, PoseStamped, Quaternion
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions
from rclpy.time import Time
from rclpy.utilities import remove_ros_args

from atres_ros.nodes.client import GroundingClient

NEAR_M, NEAR_RAD = 0.3, 0.3  # a little over Nav2's default goal tolerances
MOVED_M = 0.5  # more than drift and a closer look shift a box: the robot is no longer in front of it
STILL_M, STILL_RAD, STILL_S = 0.03, 0.03, 0.5


def flat(position: Point, turn: Quaternion) -> tuple[np.ndarray, float]:
    """A pose on the floor: its x and y, and its yaw."""
    yaw = math.atan2(2 * (turn.w * turn.z + turn.x * turn.y), 1 - 2 * (turn.y**2 + turn.z**2))
    return np.array([position.x, position.y]), yaw


def chosen(poses: list[PoseStamped], item: SceneObject, standoff_m: float | None) -> PoseStamped:
    """The node's best pose, or the one whose distance from the object is nearest to `standoff_m`."""
    if standoff_m is None:
        return poses[0]
    at = item.pose.pose.position
    return min(poses, key=lambda p: abs(math.dist((p.pose.position.x, p.pose.position.y), (at.x, at.y)) - standoff_m))


def is_within(a: tuple[np.ndarray, float], b: tuple[np.ndarray, float], limit_m: float, limit_rad: float) -> bool:
    return math.dist(a[0], b[0]) <= limit_m and abs(math.remainder(a[1] - b[1], math.tau)) <= limit_rad


class Base(Node):
    """Sends Nav2 a goal as RViz does, and follows the robot's pose."""

    def __init__(self, args: argparse.Namespace) -> None:
        super().__init__("approach")
        self._args = args
        self._pose: tuple[np.ndarray, float] | None = None
        self._goals = self.create_publisher(PoseStamped, "goal_pose", 1)
        if args.base_topic:
            self.create_subscription(PoseStamped, args.base_topic, self._keep, qos_profile_sensor_data)
        else:
            import tf2_ros

            self._tf = tf2_ros.TransformListener(tf2_ros.Buffer(), self)
            self.create_timer(0.1, self._look_up)

    def where(self) -> tuple[np.ndarray, float]:
        """The pose after `STILL_S` more of listening."""
        self._pose, start = None, time.monotonic()
        while self._pose is None or time.monotonic() < start + STILL_S:
            self._spin(start, "the robot's pose did not come")
        return self._pose

    def drive(self, goal: PoseStamped) -> None:
        """Returns once the robot stands still at the goal, so that the next picture is sharp."""
        before = self.where()  # a robot that is not localised gets no goal
        start, wanted = time.monotonic(), flat(goal.pose.position, goal.pose.orientation)
        while not self._goals.get_subscription_count():
            self._spin(start, "nothing listens on goal_pose; is Nav2 running?")
        goal.header.stamp, goal.pose.position.z = self.get_clock().now().to_msg(), 0.0
        self._goals.publish(goal)
        while not (
            is_within(now := self.where(), wanted, NEAR_M, NEAR_RAD) and is_within(now, before, STILL_M, STILL_RAD)
        ):
            self._spin(start, "the robot did not arrive")
            before = now

    def _spin(self, start: float, complaint: str) -> None:
        if time.monotonic() > start + self._args.timeout:
            raise TimeoutError(complaint)
        rclpy.spin_once(self, timeout_sec=0.05)

    def _keep(self, message: PoseStamped) -> None:
        if message.header.frame_id != self._args.frame:
            sys.exit(f"stopped: the robot's pose is in {message.header.frame_id!r}, not {self._args.frame!r}")
        self._pose = flat(message.pose.position, message.pose.orientation)

    def _look_up(self) -> None:
        frames = self._args.frame, self._args.base_frame, Time()
        if self._tf.buffer.can_transform(*frames):
            moved = self._tf.buffer.lookup_transform(*frames).transform
            self._pose = flat(moved.translation, moved.rotation)


def the_object(result: Ground.Result) -> SceneObject:
    if result.error_code != result.NONE:
        sys.exit(f"stopped: {result.error_msg}")
    if len(result.objects) != 1:
        sys.exit(f"stopped: that is {len(result.objects)} objects; name one")
    return result.objects[0]


def search(client: GroundingClient, base: Base, args: argparse.Namespace) -> Ground.Result:
    """Ground the sentence. While it is not found, go and look at the best unseen area, up to `args.search` times."""
    visited: list[tuple[np.ndarray, float]] = []
    while True:
        result = client.ground(args.sentence, lambda f: input(f"{f.question} "), target_frame=args.frame)
        views = [
            (area.name, pose, flat(pose.pose.position, pose.pose.orientation))
            for area in result.unseen
            for pose in area.poses[:1]
        ]
        # An area stays unseen if the camera does not take it in, so no view is tried twice.
        views = [view for view in views if not any(is_within(view[2], old, NEAR_M, NEAR_RAD) for old in visited)]
        if result.error_code != result.NOT_FOUND or not views or len(visited) >= args.search:
            return result
        name, pose, at = views[0]
        print(f"going to look at {name}")
        base.drive(pose)
        base.where()  # a moment for the map to take a frame from here
        visited.append(at)


def approach(client: GroundingClient, base: Base, args: argparse.Namespace) -> None:
    result = search(client, base, args)
    if result.error_code == result.NONE and not result.objects:  # "go to the kitchen"
        base.drive(result.plan.approach[0])
        print(f"arrived in {result.destination_name}")
        return
    item = the_object(result)
    if not result.plan.in_reach:
        sys.exit(f"stopped: {result.plan.note}")

    goal = chosen(result.plan.approach, item, args.standoff)
    print(f"driving to ({goal.pose.position.x:.2f}, {goal.pose.position.y:.2f}), in front of the {item.label}")
    base.drive(goal)

    # The map is minutes old by now, so demand a picture that is taken after this moment.
    now = base.get_clock().now().to_msg()
    look = client.ground(object_id=item.id, target_frame=args.frame, observed_after=now, timeout_s=args.timeout)
    at, mask = the_object(look).pose.pose.position, look.masks[0]
    before = item.pose.pose.position
    if math.dist((at.x, at.y, at.z), (before.x, before.y, before.z)) > MOVED_M:
        sys.exit(f"stopped: the {item.label} has been moved, to ({at.x:.2f}, {at.y:.2f}, {at.z:.2f})")
    print(f"ready to grasp at ({at.x:.2f}, {at.y:.2f}, {at.z:.2f}), with {mask.width * mask.height} fresh points")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sentence")
    parser.add_argument("--standoff", type=float, metavar="M", help="prefer a pose this far from the object's centre")
    parser.add_argument("--search", type=int, default=0, metavar="N", help="look at up to N unseen areas for it")
    parser.add_argument("--frame", default="map", help="Nav2's global frame")
    parser.add_argument("--base-frame", default="base_link", metavar="FRAME")
    parser.add_argument("--base-topic", metavar="TOPIC", help="the base's PoseStamped in --frame, in place of tf2")
    parser.add_argument("--timeout", type=float, default=180, metavar="S", help="for the drive, and for the look")
    args = parser.parse_args(remove_ros_args()[1:])
    if args.standoff is not None and not 0 < args.standoff < math.inf:
        parser.error("--standoff must be over 0")
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    base = Base(args)
    try:
        with GroundingClient(base.get_namespace()) as client:
            approach(client, base, args)
    except (TimeoutError, EOFError, KeyboardInterrupt) as error:
        sys.exit(f"stopped: {str(error) or 'interrupted'}")
    finally:
        base.destroy_node()
        rclpy.shutdown()


if __name__ == "__main__":
    main()
