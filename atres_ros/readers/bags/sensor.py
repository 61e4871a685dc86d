"""Which topics of a rosbag make up one sensor."""

import posixpath
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from atres_ros.errors import InputError, one_line
from atres_ros.readers.bags.storage import BagFile
from atres_ros.readers.messages import decode_cloud, decode_color, decode_depth, frame_name

CLOUD, INFO = "sensor_msgs/msg/PointCloud2", "sensor_msgs/msg/CameraInfo"
IMAGES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")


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

    def merit(self) -> tuple[int, ...]:
        """Colour; then colour that needs no registering; then a sensor's own data before a map; images; density."""
        registered = self.color is None or self.color.frame == self.main.frame
        return self.is_colored, registered, not is_world(self.main.frame), self.main.info is not None, self.points


def is_world(frame: str) -> bool:
    """Whether a frame is fixed by its name, as in REP 105."""
    return frame.rpartition("/")[2] in ("map", "odom", "world", "earth")


def choose_sensor(bag: BagFile, topic: str) -> BagSensor:
    """The sensor of a cloud or depth topic; with no topic, the best that the bag has."""
    images, clouds = bag.named(*IMAGES), bag.named(CLOUD)
    if topic:
        for name in clouds + images:
            if name.lstrip("/") == topic.lstrip("/"):
                return _sensor(bag, name)
        raise InputError(f"{bag.path}: no clouds or images on {topic}; {_listed(clouds + images or list(bag.topics))}")
    sensors, troubles = [], []
    for name in clouds + [name for name in images if _is_depth(name, bag.first(name))]:
        try:
            sensors.append(_sensor(bag, name))
        except InputError as error:
            troubles.append(error)
    if sensors:
        return max(sensors, key=BagSensor.merit)
    raise (troubles or [InputError(f"{bag.path}: no point cloud or depth image; {_listed(list(bag.topics))}")])[0]


def _sensor(bag: BagFile, topic: str) -> BagSensor:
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
    color = _color_of(bag, depth)
    return BagSensor(depth, color, color is not None, points)


def _is_depth(topic: str, image: Any) -> bool:
    """mono16 is as often infrared, so then the name decides."""
    encoding = image.encoding if hasattr(image, "encoding") else image.format
    return encoding.startswith(("16UC1", "32FC1")) or ("depth" in topic and encoding.startswith(("mono16", "png")))


def _image_stream(bag: BagFile, topic: str, image: Any) -> Stream:
    """With the camera info that is nearest by name, of those in the image's frame."""
    frame = frame_name(image.header.frame_id)
    infos = (bag.first(name) for name in sorted(bag.named(INFO), key=lambda name: -_kinship(name, topic)))
    return Stream(topic, frame, next((info for info in infos if frame_name(info.header.frame_id) == frame), None))


def _color_of(bag: BagFile, depth: Stream) -> Stream | None:
    """Colour images in the depth's frame, or else calibrated ones from its namespace."""
    streams = []
    for topic in bag.named(*IMAGES):
        try:
            pixels = decode_color(image := bag.first(topic))
        except ValueError:
            continue
        stream, grey = _image_stream(bag, topic, image), (pixels == pixels[..., :1]).all()
        # A dark first image is grey too, but infrared is not called colour.
        if (not grey or "color" in topic or "rgb" in topic) and (
            stream.frame == depth.frame or (stream.info is not None and _kinship(topic, depth.topic))
        ):
            streams.append(stream)
    return max(
        streams,
        key=lambda stream: (stream.frame == depth.frame, _kinship(stream.topic, depth.topic), "rect" in stream.topic),
        default=None,
    )


def _kinship(topic: str, other: str) -> int:
    """How many namespaces the two share."""
    return len(PurePosixPath(posixpath.commonpath([topic.strip("/"), other.strip("/")])).parts)


def _listed(topics: list[str]) -> str:
    return f"it has {', '.join(topics[:8])}{' and more' if topics[8:] else ''}" if topics else "it holds no messages"
