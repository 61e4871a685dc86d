"""Where a frame was at a given time: from tf2, or from a topic of the sensor's poses."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.time import Time as RosTime
from std_msgs.msg import Header

from atres_ros.errors import InputError, SetupError, one_line
from atres_ros.nodes.goals.outcome import Code, GoalError
from atres_ros.nodes.inputs.feed import check_topic
from atres_ros.nodes.process import GRAPH_POLL_S, every, now_s
from atres_ros.nodes.sensor_messages import decode_pose, seconds, to_stamp
from atres_ros.nodes.settings import PoseConfig
from atres_ros.readers.bags.transforms import MAX_GAP_S, between
from atres_ros.readers.messages import frame_name

NO_TF2 = "tf2_ros is not installed; run rosdep install"
HISTORY_S = 120  # longer than the first map takes on a CPU
POSES_KEPT = 5000  # of a pose topic: nearly two minutes at 50 Hz
PATH_STEP_S = 0.1  # between the poses that are looked up in tf to notice a discontinuity
CLOCKS_DIFFER_S = 3600  # a stamp this far from now is from another clock
QOS = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
BASE = "base_link"  # REP 105's frame of the robot, whose z is up


class Poses:
    """Its methods wait for late transforms, so call them outside callbacks."""

    def __init__(self, node: Node, config: PoseConfig) -> None:
        self._node, self._config = node, config
        self._history: deque[PoseStamped] = deque(maxlen=POSES_KEPT)
        self._subscription = self._buffer = self._listener = self._timer = None
        self._child = ""  # the frame that an `Odometry` topic follows
        if config.topic:
            check_topic(node, config.topic, "pose.topic")
            if not config.fixed_frame:
                raise InputError("bad setting pose.fixed_frame: pose.topic needs the frame that its poses are in")
            self._subscription = node.create_subscription(PoseStamped, config.topic, self._keep, QOS)
            self._timer = every(node, GRAPH_POLL_S, self._follow_type)
        try:
            import tf2_ros
        except ImportError:
            return
        self._buffer = tf2_ros.Buffer(Duration(seconds=HISTORY_S))
        self._listener = tf2_ros.TransformListener(self._buffer, node)

    @property
    def fixed_frame(self) -> str:
        return self._config.fixed_frame

    @property
    def follows_one_sensor(self) -> bool:
        """Whether the poses are a `PoseStamped` topic's, which does not say what it is the pose of."""
        return bool(self._config.topic and self._history and not self._child)

    def _follow_type(self) -> None:
        """The topic may turn out to be odometry."""
        assert self._subscription is not None
        publishers = self._node.get_publishers_info_by_topic(self._subscription.topic_name)
        if self._subscription.msg_type is PoseStamped and any(p.topic_type.endswith("/Odometry") for p in publishers):
            from nav_msgs.msg import Odometry

            self._node.destroy_subscription(self._subscription)
            self._subscription = self._node.create_subscription(Odometry, self._config.topic, self._keep_odometry, QOS)

    def _keep_odometry(self, message: Any) -> None:
        self._child = message.child_frame_id or BASE
        self._keep(PoseStamped(header=message.header, pose=message.pose.pose))

    def _keep(self, message: PoseStamped) -> None:
        at, turn = message.pose.position, message.pose.orientation
        length = turn.x**2 + turn.y**2 + turn.z**2 + turn.w**2
        if length > 0 and np.isfinite(length + at.x + at.y + at.z):  # a tracker that is lost sends zeros or NaN
            self._history.append(message)

    def close(self) -> None:
        if self._timer is not None:
            self._node.destroy_timer(self._timer)
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        if self._listener is not None:
            self._listener.unregister()

    def rewind(self) -> None:
        """Forget the old timeline's poses, with those still queued: tf2 would refuse new ones that are far older."""
        self._history.clear()
        if self._listener is not None and self._buffer is not None:
            self._listener.unregister()
            self._buffer.clear()
            self._listener = type(self._listener)(self._buffer, self._node)

    def latest(self, target: str, source: Header, max_age_s: float) -> tuple[np.ndarray, Time]:
        """As `between`, by the newest transform. It must be static, or not far behind the stamp, or else now."""
        pose, stamp = self.between(target, Header(frame_id=source.frame_id))
        age_s = (seconds(source.stamp) or now_s(self._node)) - seconds(stamp)
        if seconds(stamp) and age_s > max_age_s:
            text = f"the last transform from {source.frame_id!r} to {target!r} is {age_s:.1f} s old"
            raise GoalError(Code.NO_TRANSFORM, text + self._clock_hint(seconds(stamp)))
        return pose, stamp

    def of_sensor(self, header: Header) -> np.ndarray:
        """The pose of a message's frame in the fixed frame, at the message's stamp."""
        fixed = self._config.fixed_frame or header.frame_id
        if self._config.topic and frame_name(header.frame_id) != frame_name(fixed):
            pose = self._wait(fixed, header, lambda: self._from_topic(seconds(header.stamp)))
            return pose @ self.between(self._child, header)[0] if self._child else pose
        return self.between(fixed, header)[0]

    def upright(self, header: Header) -> np.ndarray | None:
        """The pose of a message's frame in one whose z is up: the fixed frame, or else the robot's if tf has it."""
        if self.fixed_frame and frame_name(header.frame_id) != frame_name(self._config.fixed_frame):
            return self.of_sensor(header)
        with suppress(GoalError):
            return self.between(BASE, Header(frame_id=header.frame_id))[0]
        return None

    def path(self, header: Header, since_s: float) -> list[tuple[float, np.ndarray]]:
        """The sensor's stamps and poses from then up to a message's stamp, as far back as they are known."""
        until_s = seconds(header.stamp)
        since_s = max(since_s, until_s - HISTORY_S)
        if self._config.topic:
            poses = {seconds(message.header.stamp): message.pose for message in list(self._history)}
            stamps = sorted(stamp_s for stamp_s in poses if since_s <= stamp_s <= until_s)
            return [(stamp_s, decode_pose(poses[stamp_s].position, poses[stamp_s].orientation)) for stamp_s in stamps]
        path = []
        for stamp_s in (
            [*np.arange(since_s, until_s, PATH_STEP_S).tolist(), until_s] if since_s and self._buffer else ()
        ):
            with suppress(LookupError):
                found = self._from_tf(
                    self._config.fixed_frame, Header(frame_id=header.frame_id, stamp=to_stamp(stamp_s))
                )
                path.append((stamp_s, decode_pose(found.transform.translation, found.transform.rotation)))
        return path

    def between(self, target: str, source: Header) -> tuple[np.ndarray, Time]:
        """The source frame's pose in the target frame, and the time that it holds at. A zero stamp is the latest."""
        if frame_name(target) == frame_name(source.frame_id):
            return np.eye(4), source.stamp
        found = self._wait(target, source, lambda: self._from_tf(target, source))
        return decode_pose(found.transform.translation, found.transform.rotation), found.header.stamp

    def _wait(self, target: str, source: Header, lookup: Callable[[], Any]) -> Any:
        deadline, stamp_s = time.monotonic() + self._config.timeout_s, seconds(source.stamp)
        while True:
            try:
                return lookup()
            except (LookupError, ValueError, SetupError) as error:
                if time.monotonic() < deadline:
                    time.sleep(0.01)
                    continue
                text = f"no transform from {source.frame_id!r} to {target!r} at {stamp_s:.3f}: {one_line(error)}"
                raise GoalError(Code.NO_TRANSFORM, text + self._clock_hint(stamp_s)) from error

    def _clock_hint(self, stamp_s: float) -> str:
        is_far = stamp_s and abs(now_s(self._node) - stamp_s) > CLOCKS_DIFFER_S
        return "; that time is far from the node's clock, so check use_sim_time" if is_far else ""

    def _from_tf(self, target: str, source: Header) -> Any:
        if self._buffer is None:
            raise SetupError(NO_TF2)
        from tf2_ros import TransformException

        frames = frame_name(target), frame_name(source.frame_id)
        try:
            return self._buffer.lookup_transform(*frames, RosTime.from_msg(source.stamp))
        except TransformException as error:
            raise LookupError(error) from error

    def _from_topic(self, stamp_s: float) -> np.ndarray:
        history = [(seconds(message.header.stamp) - stamp_s, message) for message in list(self._history)]
        before = max((entry for entry in history if entry[0] <= 0), key=lambda entry: entry[0], default=None)
        after = min((entry for entry in history if entry[0] >= 0), key=lambda entry: entry[0], default=None)
        if before is None or after is None or after[0] - before[0] > MAX_GAP_S:
            raise LookupError(f"{self._node.resolve_topic_name(self._config.topic)} has no valid pose at that time")
        if (frame := frame_name(after[1].header.frame_id)) != frame_name(self._config.fixed_frame):
            raise LookupError(f"the poses on {self._config.topic} are in {frame!r}")
        a, b = (decode_pose(message.pose.position, message.pose.orientation) for _, message in (before, after))
        return between(a, b, before[0] / (before[0] - after[0]) if before[0] else 0.0)
