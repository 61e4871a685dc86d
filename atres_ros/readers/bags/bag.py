"""A rosbag as posed frames, or as one fused cloud."""

import logging
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from atres_ros.config import Unit
from atres_ros.errors import InputError
from atres_ros.readers.bags.frames import BagFrames, Entry, Recording, Shot, fused
from atres_ros.readers.bags.sensor import BagSensor, Stream, choose_sensor, is_world
from atres_ros.readers.bags.storage import BagFile
from atres_ros.readers.bags.transforms import Transforms
from atres_ros.readers.messages import frame_name, seconds
from atres_ros.readers.units import check_metres, check_precision
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.files import naming
from atres_ros.scene.frame import Frame
from atres_ros.scene.render import sensor_frame

log = logging.getLogger(__name__)
MAX_SHOTS = 500  # messages used, spread over the recording
MAX_TRIED = 12  # messages compared to find the fullest
MAX_BASELINE_M = 0.2  # between a depth camera and its own colour camera
PAIRED_S = 0.05  # the most that the stamps of a depth image and its colour image may differ


def read_bag(path: Path, topic: str = "", fixed_frame: str = "", unit: Unit = "auto") -> Cloud | Sequence[Frame]:
    """One sensor's data in the fixed frame. An empty topic or frame is chosen from what the bag holds."""
    bag = BagFile(path)
    sensor = choose_sensor(bag, topic)
    main, recording = sensor.main, Recording(bag, sensor, unit)
    shots, total = _shots(bag, sensor)
    transforms = _transforms(bag, main, [shot.main.stamp_s for shot in shots])
    shots = _registered(shots, sensor, transforms)
    fixed = frame_name(fixed_frame) or _fixed_frame(shots, main.frame, transforms)
    shots = _placed(bag, shots, fixed, main.frame, transforms)
    fullest = max(_spread(shots, MAX_TRIED), key=lambda shot: len(recording.cloud(shot).valid))
    if not len((cloud := recording.cloud(fullest)).valid):
        raise InputError(f"{path}: {main.topic}: the messages have no valid point")
    with naming(f"{path}: {main.topic}"):
        check_metres(cloud.points[cloud.valid], unit if main.info is None else "m")
        check_precision(cloud.points[cloud.valid], "m")
    why = ""
    if len(shots) > 1 and not (fixed_frame or is_world(fixed) or transforms.moves(main.frame)):
        shots = [fullest]
        why = f", as no transform says how that frame moved; if it stood still, give --fixed-frame {fixed}"
    elif len(shots) > 1 and is_world(main.frame) and bag.topics[main.topic].latched:
        shots, why = shots[-1:], ": the last, as it is a latched map"
    topics = main.topic + (f" with {sensor.color.topic}" if sensor.color and shots[0].color else "")
    log.info("%s: using %d of %d messages on %s, in frame %r%s", path, len(shots), total, topics, fixed, why)
    model = sensor_frame(cloud) if main.info is None else None
    return fused(recording, shots) if main.info is None and model is None else BagFrames(recording, shots, model)


def _shots(bag: BagFile, sensor: BagSensor) -> tuple[list[Shot], int]:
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
                paired.append(Shot(main, color))
        if not paired:
            log.warning(
                "leaving out %s: no image is stamped within %g s of a depth image", sensor.color.topic, PAIRED_S
            )
    return _spread(paired or [Shot(main) for main in mains], MAX_SHOTS), total


def _spread(shots: list[Shot], count: int) -> list[Shot]:
    return [shots[n] for n in np.unique(np.linspace(0, len(shots) - 1, count).round().astype(int))]


def _transforms(bag: BagFile, main: Stream, stamps_s: list[float]) -> Transforms:
    """From `tf` and `tf_static`. Where they do not place the sensor, from `pose` beside its topic."""
    transforms = Transforms(stamps_s)
    topics = [name for name in bag.named("tf2_msgs/msg/TFMessage") if name.rpartition("/")[2] in ("tf", "tf_static")]
    # Robots that share a bag have a namespace each, and the same names for their frames.
    own = [name for name in topics if main.topic.startswith(name[: name.rfind("/") + 1])]
    for topic, _, message in bag.messages(own or topics):
        for link in message.transforms:
            moved, static = link.transform, topic.endswith("tf_static")
            transforms.add(link.header, link.child_frame_id, moved.translation, moved.rotation, static)
    poses = main.topic[: main.topic.rfind("/") + 1] + "pose"
    unplaced = transforms.ancestry(main.frame) == [main.frame] and not is_world(main.frame)
    if unplaced and poses in bag.named("geometry_msgs/msg/PoseStamped"):
        log.info("taking %s as the pose of %r", poses, main.frame)
        for _, _, message in bag.messages([poses]):
            transforms.add(message.header, main.frame, message.pose.position, message.pose.orientation)
    return transforms


def _registered(shots: list[Shot], sensor: BagSensor, transforms: Transforms) -> list[Shot]:
    """With the transform to a colour camera that has a frame of its own; without colour if it is not beside."""
    if sensor.color is None or sensor.color.frame == sensor.main.frame or shots[0].color is None:
        return shots
    poses = _poses(shots, sensor.color.frame, sensor.main.frame, transforms)
    if not poses or any(np.linalg.norm(pose[:3, 3]) > MAX_BASELINE_M or pose[2, 2] < 0.9 for pose in poses.values()):
        frames = sensor.color.frame, sensor.main.frame
        log.warning("leaving out %s: no transform puts %r beside %r", sensor.color.topic, *frames)
        return [Shot(shot.main) for shot in shots]
    return [replace(shot, in_color=pose) for shot, pose in poses.items()]


def _fixed_frame(shots: list[Shot], frame: str, transforms: Transforms) -> str:
    """The highest world frame that places at least half as many messages as any other; with none, the root."""
    frames = transforms.ancestry(frame)[::-1]
    worlds = [name for name in frames if is_world(name)] or frames[:1]
    counts = {name: len(_poses(shots, name, frame, transforms)) for name in worlds}
    # `earth` comes last, since its z is not up.
    return next(name for name in sorted(worlds, key="earth".__eq__) if 2 * counts[name] >= max(counts.values()))


def _placed(bag: BagFile, shots: list[Shot], fixed: str, frame: str, transforms: Transforms) -> list[Shot]:
    """The shots that have a pose at their stamp, with it."""
    poses = _poses(shots, fixed, frame, transforms)
    if lost := [shot.main.stamp_s for shot in shots if shot not in poses]:
        try:
            transforms.pose(fixed, frame, lost[0])
        except LookupError as error:
            cause = f"no transform from {frame!r} to {fixed!r} at {lost[0]:.3f}: {error}"
            if not poses:
                raise InputError(f"{bag.path}: {cause}") from error
            log.warning("skipping %d of %d messages: %s", len(lost), len(shots), cause)
    return [replace(shot, pose=pose) for shot, pose in poses.items()]


def _poses(shots: list[Shot], target: str, source: str, transforms: Transforms) -> dict[Shot, np.ndarray]:
    poses = {}
    for shot in shots:
        with suppress(LookupError):
            poses[shot] = transforms.pose(target, source, shot.main.stamp_s)
    return poses
