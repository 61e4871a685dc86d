"""Whether the sensor can be placed in the fixed frame, at the stamp of its data."""

from std_msgs.msg import Header

from atres_ros.doctor.findings import Finding
from atres_ros.nodes.detection_messages import header_of
from atres_ros.nodes.goals.outcome import GoalError
from atres_ros.nodes.graph_checks.probe import Probe
from atres_ros.nodes.inputs.feed import Feed
from atres_ros.nodes.inputs.poses import NO_TF2, Poses
from atres_ros.nodes.sensor_messages import seconds
from atres_ros.nodes.settings import NodeConfig


def newest_header(feed: Feed) -> Header:
    return header_of(feed.messages[-1])


def check_frames(probe: Probe, feed: Feed, poses: Poses, config: NodeConfig) -> Finding:
    fixed, frame, errors = config.pose.fixed_frame, newest_header(feed).frame_id, list[GoalError]()
    if not fixed:
        return Finding("ok", "frames", f"with no fixed_frame, the map is the newest view, in {frame!r}")
    if not frame:
        return Finding("FAULT", "frames", f"{feed.topic} has no frame_id", "set it in the driver")

    def is_placed() -> bool:  # the first data may be older than the first transform that was heard
        try:
            poses.of_sensor(newest_header(feed))
        except GoalError as error:
            errors.append(error)
            return False
        return True

    if probe.until(is_placed):
        return Finding("ok", "frames", f"{frame!r} is placed in {fixed!r} at the data's stamp")
    if config.pose.topic:
        fix = (
            f"publish the sensor's PoseStamped, or Odometry, in {fixed!r} on {config.pose.topic}, on the sensor's clock"
        )
    elif NO_TF2 in str(errors[-1]):
        fix = "rosdep install --from-paths src --ignore-src -y; or set pose_topic"
    else:
        return _check_tf(newest_header(feed), poses, fixed, errors[-1])
    return Finding("FAULT", "frames", str(errors[-1]), fix)


def _check_tf(header: Header, poses: Poses, fixed: str, error: GoalError) -> Finding:
    """Tell a broken tree from one that is whole at another time."""
    try:
        late_s = seconds(header.stamp) - seconds(poses.between(fixed, Header(frame_id=header.frame_id))[1])
    except GoalError:
        fix = "start the localisation and robot_state_publisher, or set fixed_frame to a frame of the sensor's tree"
        return Finding("FAULT", "frames", str(error), fix)
    when = f"{abs(late_s):.1f} s {'before' if late_s > 0 else 'after'} the data's stamp"
    fix = "put tf and the sensor on one clock; if tf is only slow, or stalls on a busy computer, raise pose.timeout_s"
    return Finding("FAULT", "frames", f"the last transform from {header.frame_id!r} to {fixed!r} is {when}", fix)
