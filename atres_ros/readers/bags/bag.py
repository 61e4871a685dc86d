"""A rosbag as posed frames, or as one fused cloud."""

import logging
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from atres_ros.config import PerceptionConfig
from atres_ros.errors import InputError
from atres_ros.readers.agreement import Convention, sample_pairs, settled_convention
from atres_ros.readers.axes import OPTICAL_IN, axes_named, axes_of, between_optical, turn_of_cloud
from atres_ros.readers.bags.frames import BagFrames, Entry, Interleaved, Observation, Recording, fused
from atres_ros.readers.bags.sensor import COLOR_MARK, NO_COLOR, BagSensor, Stream, choose_sensor
from atres_ros.readers.bags.storage import BagFile
from atres_ros.readers.bags.transforms import Transforms
from atres_ros.readers.messages import frame_name, is_world, seconds
from atres_ros.readers.rgbd import PAIRED_S, is_beside
from atres_ros.readers.units import check_metres, check_precision
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.files import naming
from atres_ros.scene.frame import Frame
from atres_ros.scene.render import sensor_frame

log = logging.getLogger(__name__)
MAX_MESSAGES = 500  # messages used, spread over the recording
MAX_TRIED = 12  # messages compared to find the fullest
ODOMETRY, POSE = "nav_msgs/msg/Odometry", "geometry_msgs/msg/PoseStamped"


def read_bag(path: Path, topic: str, fixed_frame: str, config: PerceptionConfig) -> Cloud | Sequence[Frame]:
    """The data of a sensor, or of several listed with commas, in the fixed frame. What is empty is chosen."""
    bag, (first, *others) = BagFile(path), (name.strip() for name in topic.split(","))
    content, fixed, is_fixed = _read_sensor(bag, first, fixed_frame, config)
    if not others:
        return content
    if not is_fixed:
        raise InputError(
            f"{path}: no transform says how {fixed!r} moved; if it stood still, give --fixed-frame {fixed}"
        )
    parts = [content, *(_read_sensor(bag, name, fixed, config)[0] for name in others)]
    if not (cameras := [part for part in parts if isinstance(part, BagFrames)]):
        return replace(Cloud.joined([part for part in parts if isinstance(part, Cloud)]), frame_id=fixed)
    if len(cameras) < len(parts):
        raise InputError(f"{path}: {topic} mixes cameras with a lidar or a map; name only one kind")
    return Interleaved(cameras)


def _read_sensor(
    bag: BagFile, topic: str, fixed_frame: str, config: PerceptionConfig
) -> tuple[Cloud | BagFrames, str, bool]:
    """Also the frame that it is placed in, and whether that is known to stand still."""
    path, sensor = bag.path, choose_sensor(bag, topic)
    main, recording = sensor.main, Recording(bag, sensor, config)
    observations, total = _observations(bag, sensor)
    transforms = _transforms(bag, main, [observed.main.stamp_s for observed in observations])
    if sensor.color and not recording.camera.is_registered(main.frame, sensor.color.frame):
        observations = _registered(bag, observations, sensor, transforms)
    fixed = frame_name(fixed_frame) or _fixed_frame(observations, main.frame, transforms)
    observations = _posed(bag, observations, fixed, main.frame, transforms)
    fullest = max(_spread(observations, MAX_TRIED), key=lambda observed: len(recording.cloud(observed).valid))
    if not len((cloud := recording.cloud(fullest)).valid):
        raise InputError(f"{path}: {main.topic}: the messages have no valid point")
    with naming(f"{path}: {main.topic}"):
        if main.info is None:
            check_metres(cloud.points[cloud.valid], config.unit)
            check_precision(cloud.points[cloud.valid], config.unit)
    why, is_fixed = "", bool(fixed_frame or transforms.is_fixed(fixed) or transforms.moves(main.frame))
    if len(observations) > 1 and not is_fixed:
        observations = [fullest]
        why = f", as no transform says how that frame moved; if it stood still, give --fixed-frame {fixed}"
    elif len(observations) > 1 and transforms.is_fixed(main.frame) and bag.topics[main.topic].latched:
        observations, why = observations[-1:], ": the last, as it is a latched map"
    topics = main.topic + (f" with {sensor.color.topic}" if sensor.color else "")
    log.info("%s: using %d of %d messages on %s, in frame %r%s", path, len(observations), total, topics, fixed, why)
    model = sensor_frame(recording.metres(fullest)) if main.info is None else None
    if main.info is None and model is None:
        return replace(fused(recording, observations), frame_id=fixed), fixed, is_fixed
    axes = axes_of(main.frame, fullest.pose if fixed != main.frame else None, config.pose_axes)
    if model:
        turn = turn_of_cloud(main.frame, axes, model.pose, model.depth.shape == cloud.shape)
    else:
        turn = OPTICAL_IN[axes or "optical"]
    frames = BagFrames(recording, observations, model, turn, fixed)
    return _checked(frames, axes_named(turn @ model.pose if model else turn)), fixed, is_fixed


def _checked(frames: BagFrames, axes: str) -> BagFrames:
    """Read in the way that makes them agree. `axes` are those that their frame is taken to have."""
    recording, bare = (
        frames.recording,
        replace(frames, observations=[replace(observed, color=None) for observed in frames.observations]),
    )
    pairs, scale = (
        sample_pairs(bare, [observed.pose for observed in frames.observations]),
        recording.depth_scale(frames.observations[0]),
    )
    with naming(place := f"{recording.bag.path}: {recording.sensor.main.topic}"):
        convention = settled_convention(pairs, recording.config, scale, axes=axes)
    if convention != Convention():
        log.info("%s: the frames agree once %s", place, convention.describe(scale))
    return replace(frames, convention=convention)


def _observations(bag: BagFile, sensor: BagSensor) -> tuple[list[Observation], int]:
    """The messages to use, each with its colour image, and how many there are in all."""
    frames = {stream.topic: stream.frame for stream in (sensor.main, sensor.color) if stream}
    entries: dict[str, list[Entry]] = {topic: [] for topic in frames}
    total = 0
    for topic, recorded_ns, message in bag.messages(frames):
        total += topic == sensor.main.topic
        # Two sensors may share a topic.
        if len(message.data) and frame_name(message.header.frame_id) == frames[topic]:
            entries[topic].append(Entry(seconds(message.header.stamp), recorded_ns))
    mains, paired = entries[sensor.main.topic], []
    if sensor.color:
        colors = sorted(entries[sensor.color.topic])
        for main in mains:
            at = bisect_left(colors, main)
            apart_s, color = min((abs(near.stamp_s - main.stamp_s), near) for near in colors[max(at - 1, 0) : at + 1])
            if apart_s <= PAIRED_S:
                paired.append(Observation(main, color))
        if not paired:
            raise InputError(
                f"{bag.path}: no image on {sensor.color.topic} is stamped within {PAIRED_S:g} s of a depth image; "
                f"record both with one clock, or {_depth_alone(sensor)}"
            )
    return _spread(paired or [Observation(main) for main in mains], MAX_MESSAGES), total


def _depth_alone(sensor: BagSensor) -> str:
    return f"give --topic {sensor.main.topic}{COLOR_MARK}{NO_COLOR} to find objects by shape alone"


def _spread(observations: list[Observation], count: int) -> list[Observation]:
    return [observations[n] for n in np.unique(np.linspace(0, len(observations) - 1, count).round().astype(int))]


def _transforms(bag: BagFile, main: Stream, stamps_s: list[float]) -> Transforms:
    """From `tf` and `tf_static`. Where they do not place the sensor, from odometry, or `pose` beside its topic."""
    transforms = Transforms(stamps_s)
    topics = [name for name in bag.named("tf2_msgs/msg/TFMessage") if name.rpartition("/")[2] in ("tf", "tf_static")]
    # Robots that share a bag have a namespace each, and the same names for their frames.
    own = [name for name in topics if main.topic.startswith(name[: name.rfind("/") + 1])]
    for topic, _, message in bag.messages(own or topics):
        for link in message.transforms:
            moved, static = link.transform, topic.endswith("tf_static")
            transforms.add(link.header, link.child_frame_id, moved.translation, moved.rotation, static)
    _add_odometry(bag, main, transforms)
    poses = main.topic[: main.topic.rfind("/") + 1] + "pose"
    unplaced = transforms.ancestry(main.frame) == [main.frame] and not is_world(main.frame)
    if unplaced and poses in bag.named(POSE):
        log.info("taking %s as the pose of %r", poses, main.frame)
        for _, _, message in bag.messages([poses]):
            transforms.add(message.header, main.frame, message.pose.position, message.pose.orientation)
    return transforms


def _add_odometry(bag: BagFile, main: Stream, transforms: Transforms) -> None:
    """Hang the sensor's tree from the frame of an `Odometry` topic that follows one of its frames."""
    root = transforms.ancestry(main.frame)[-1]
    if transforms.is_fixed(root):
        return
    # A filter's output before a wheel's own.
    for topic in sorted(bag.named(ODOMETRY), key=lambda name: ("filtered" not in name, "wheel" in name, len(name))):
        child = frame_name((first := bag.first(topic)).child_frame_id) or root
        if transforms.ancestry(child)[-1] != root or not first.header.frame_id:
            continue
        try:
            root_in_child = transforms.pose(child, root, seconds(first.header.stamp))
        except LookupError:
            continue
        log.info("taking %s as the pose of %r", topic, child)
        link = child if child == root else f"{child} on {topic}"
        for _, _, message in bag.messages([topic]):
            transforms.add(message.header, link, message.pose.pose.position, message.pose.pose.orientation)
        transforms.worlds.add(frame_name(first.header.frame_id))
        if link != root:
            transforms.attach(link, root, root_in_child)
        return


def _registered(
    bag: BagFile, observations: list[Observation], sensor: BagSensor, transforms: Transforms
) -> list[Observation]:
    """With the transform to a colour camera that has a frame of its own."""
    assert sensor.color is not None
    if sensor.color.info is None:
        raise InputError(
            f"{bag.path}: {sensor.color.topic}: no CameraInfo was recorded, and registering it to the depth takes one; "
            f"record it, or {_depth_alone(sensor)}"
        )
    poses = _poses(observations, sensor.color.frame, sensor.main.frame, transforms)
    poses = {observed: between_optical(sensor.main.frame, sensor.color.frame, pose) for observed, pose in poses.items()}
    if not poses or not all(map(is_beside, poses.values())):
        raise InputError(
            f"{bag.path}: {sensor.color.topic}: no transform puts {sensor.color.frame!r} beside "
            f"{sensor.main.frame!r}; record /tf_static, or {_depth_alone(sensor)}"
        )
    return [replace(observed, in_color=pose) for observed, pose in poses.items()]


def _fixed_frame(observations: list[Observation], frame: str, transforms: Transforms) -> str:
    """The highest world frame that places at least half as many messages as any other; with none, the root."""
    frames = transforms.ancestry(frame)[::-1]
    worlds = [name for name in frames if transforms.is_fixed(name)] or frames[:1]
    counts = {name: len(_poses(observations, name, frame, transforms)) for name in worlds}
    # `earth` comes last, since its z is not up.
    return next(name for name in sorted(worlds, key="earth".__eq__) if 2 * counts[name] >= max(counts.values()))


def _posed(
    bag: BagFile, observations: list[Observation], fixed: str, frame: str, transforms: Transforms
) -> list[Observation]:
    """Those that have a pose at their stamp, with it."""
    poses = _poses(observations, fixed, frame, transforms)
    if lost := [observed.main.stamp_s for observed in observations if observed not in poses]:
        try:
            transforms.pose(fixed, frame, lost[0])
        except LookupError as error:
            cause = f"no transform from {frame!r} to {fixed!r} at {lost[0]:.3f}: {error}"
            if not poses:
                raise InputError(f"{bag.path}: {cause}") from error
            log.warning("skipping %d of %d messages: %s", len(lost), len(observations), cause)
    return [replace(observed, pose=pose) for observed, pose in poses.items()]


def _poses(
    observations: list[Observation], target: str, source: str, transforms: Transforms
) -> dict[Observation, np.ndarray]:
    poses = {}
    for observed in observations:
        with suppress(LookupError):
            poses[observed] = transforms.pose(target, source, observed.main.stamp_s)
    return poses
