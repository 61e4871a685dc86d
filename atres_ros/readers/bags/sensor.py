"""Which topics of a rosbag make up one sensor."""

import posixpath
import re
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from atres_ros.errors import InputError, one_line
from atres_ros.readers.bags.storage import BagFile
from atres_ros.readers.images import decode_color, decode_depth, encoding_of
from atres_ros.readers.messages import decode_cloud, frame_name, is_world
from atres_ros.readers.rgbd import REGISTERED, base_topic, info_topic_of, named_raw

CLOUD, INFO = "sensor_msgs/msg/PointCloud2", "sensor_msgs/msg/CameraInfo"
IMAGES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
COLOR_MARK, NO_COLOR = "+", "none"  # `DEPTH+COLOUR` names the colour topic too, and `DEPTH+none` leaves it out
# Images that have a depth's or a colour's encoding, and are neither.
DERIVED = re.compile(
    r"confidence|conf_map|disparity|(?<![a-z])(ir|infra\w*|mask|labels?|normals?)(?![a-z])"
    r"|amplitude|intensity|segment|semantic|thermal|debug|colorized|colou?r_?map|viz|visuali[sz]|overlay|annotated"
)


@dataclass(frozen=True, eq=False)
class Stream:
    topic: str
    frame: str
    info: Any = None  # an image topic's first CameraInfo


@dataclass(frozen=True, eq=False)
class BagSensor:
    main: Stream  # clouds, or depth images
    color: Stream | None
    is_colored: bool
    points: int  # in one message

    def rank(self) -> tuple[int, ...]:
        """The sort key. In order: coloured, registered, not a map, images, named depth, rectified and dense."""
        main, color = self.main, self.color
        registered = color is None or color.frame == main.frame or bool(REGISTERED.search(main.topic))
        is_image = main.info is not None
        named = not is_image or "depth" in main.topic.rpartition("camera/")[2]
        return (
            self.is_colored,
            registered,
            not is_world(main.frame),
            is_image,
            named,
            *_quality(main.topic),
            self.points,
        )


def choose_sensor(bag: BagFile, topic: str) -> BagSensor:
    """The sensor of a cloud or depth topic; with no topic, the best that the bag has."""
    images, clouds = bag.named(*IMAGES), bag.named(CLOUD)
    if topic:
        main, _, color = (name.strip() for name in topic.partition(COLOR_MARK))
        if color not in ("", NO_COLOR):
            color = _topic_called(bag, color, images)
        if (main := _topic_called(bag, main, clouds + images)) in clouds and color:
            raise InputError(f"{bag.path}: {main} holds clouds, which have their own colour; give it alone")
        return _sensor(bag, main, color)
    sensors, errors = [], []
    for name in clouds + [name for name in images if _is_depth(name, bag.first(name))]:
        try:
            sensors.append(_sensor(bag, name))
        except InputError as error:
            errors.append(error)
    if sensors:
        return max(sensors, key=BagSensor.rank)
    raise (errors or [InputError(f"{bag.path}: no point cloud or depth image; {_listed(list(bag.topics))}")])[0]


def _topic_called(bag: BagFile, topic: str, names: list[str]) -> str:
    for name in names:
        if name.lstrip("/") == topic.lstrip("/"):
            return name
    raise InputError(f"{bag.path}: no clouds or images on {topic}; {_listed(names or list(bag.topics))}")


def _sensor(bag: BagFile, topic: str, color_topic: str = "") -> BagSensor:
    # Drivers send blank messages while they start.
    if (message := next((m for _, _, m in bag.messages([topic]) if len(m.data)), None)) is None:
        raise InputError(f"{bag.path}: {topic}: every message is empty")
    try:
        if bag.topics[topic].kind == CLOUD:
            cloud, stream = decode_cloud(message), Stream(topic, frame_name(message.header.frame_id))
            return BagSensor(stream, None, cloud.colors is not None, len(cloud.points))
        points = decode_depth(message).size
    except (InputError, ValueError) as error:
        raise InputError(f"{bag.path}: {topic}: {one_line(error)}") from error
    depth = _image_stream(bag, topic, message)
    if depth.info is None:
        raise InputError(f"{bag.path}: {topic}: no CameraInfo was recorded for these depth images")
    color = None if color_topic == NO_COLOR else _color_of(bag, depth, color_topic)
    return BagSensor(depth, color, color is not None, points)


def _is_depth(topic: str, image: Any) -> bool:
    """mono16 is as often infrared, so then the name decides."""
    encoding = encoding_of(image)
    is_named = "depth" in topic and encoding.startswith(("mono16", "png"))
    return (encoding.startswith(("16UC1", "32FC1", "64FC1")) or is_named) and not _is_derived(topic)


def _is_derived(topic: str) -> bool:
    """By the stream's own name, and not its robot's."""
    return bool(DERIVED.search("/".join(base_topic(topic).split("/")[-2:]).replace("aligned_depth_to_infra", "")))


def _quality(topic: str) -> tuple[bool, ...]:
    """Rectified before unnamed before raw, and then as sent before compressed."""
    return named_raw(topic) is False, not named_raw(topic), topic == base_topic(topic)


def _image_stream(bag: BagFile, topic: str, image: Any) -> Stream:
    """With the camera info beside it. Failing that, the nearest by name of those in its frame, or in none."""
    frame = frame_name(image.header.frame_id)
    names = sorted(bag.named(INFO), key=lambda name: (name != info_topic_of(topic), -_shared_namespaces(name, topic)))
    for name in names:
        # Drivers send blank ones while they start.
        if (info := next((m for _, _, m in bag.messages([name]) if _is_calibrated(m)), None)) is None:
            continue
        its_frame = frame_name(info.header.frame_id)
        is_near = _shared_namespaces(name, topic) == _shared_namespaces(names[0], topic)
        if its_frame == frame or (not (its_frame and frame) and is_near):
            return Stream(topic, frame, info)
    beside = info_topic_of(topic)
    return Stream(topic, frame, bag.first(beside) if beside in names else None)


def _is_calibrated(info: Any) -> bool:
    return bool(info.k[0] or info.p[0] if hasattr(info, "k") else info.K[0] or info.P[0])


def _color_of(bag: BagFile, depth: Stream, chosen: str) -> Stream | None:
    """The chosen images, or colour images in the depth's frame, or else those from its namespace."""
    if chosen:
        return _image_stream(bag, chosen, bag.first(chosen))
    streams, errors = [], []
    for topic in bag.named(*IMAGES):
        image = next((m for _, _, m in bag.messages([topic]) if len(m.data)), None)
        if image is None or _is_derived(topic) or _is_depth(topic, image):
            continue
        stream, is_named = _image_stream(bag, topic, image), _is_named_color(topic)
        is_same_device = _share_a_namespace(topic, depth.topic) and (stream.info is not None or is_named)
        if stream.frame != depth.frame and not is_same_device:
            continue
        try:
            pixels = decode_color(image)
        except ValueError as error:
            errors += [InputError(f"{bag.path}: {topic}: {one_line(error)}")] * is_named
            continue
        # A dark first image is grey too, but infrared is not called colour.
        if is_named or (pixels != pixels[..., :1]).any():
            streams.append(stream)
    if errors and not streams:
        raise errors[0]
    device_namespaces = len(depth.topic.strip("/").split("/")) - 2
    return max(
        streams,
        key=lambda s: (
            s.frame == depth.frame,
            min(_shared_namespaces(s.topic, depth.topic), device_namespaces),
            _is_named_color(s.topic),
            _shared_namespaces(s.topic, depth.topic),
            bool(s.info),
            *_quality(s.topic),
        ),
        default=None,
    )


def _is_named_color(topic: str) -> bool:
    return "color" in topic or "rgb" in topic


def _share_a_namespace(color: str, depth: str) -> bool:
    """A driver may have none, as the Azure Kinect's /rgb/image_raw and /depth/image_raw do."""
    color_start, depth_start = (topic.strip("/").partition("/")[0] for topic in (color, depth))
    return color_start == depth_start or (_is_named_color(color_start) and "depth" in depth_start)


def _shared_namespaces(topic: str, other: str) -> int:
    """How many namespaces the two share."""
    return len(PurePosixPath(posixpath.commonpath([topic.strip("/"), other.strip("/")])).parts)


def _listed(topics: list[str]) -> str:
    return f"it has {', '.join(topics[:8])}{' and more' if topics[8:] else ''}" if topics else "it holds no messages"
