"""The messages of a rosbag, whatever its storage."""

import os
import re
import weakref
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from atres_ros.errors import InputError
from atres_ros.scene.files import reading

SUFFIXES = (".mcap", ".db3")
MCAP_MAGIC = b"\x89MCAP0\r\n"  # at both ends of the file
PROFILE_AT = 17  # after the magic, and the header's code and length
ROS1_PROFILE = b"\x04\0\0\0ros1"
Record = tuple[str, int, bytes]  # the topic, when it was recorded in nanoseconds, and the serialised message


@dataclass(frozen=True)
class Topic:
    kind: str  # as `sensor_msgs/msg/Image`
    latched: bool


def is_bag(path: Path) -> bool:
    if path.is_dir():
        # A folder of frames may lie beside the bag that it came from.
        return not any([*path.glob("depth"), *path.glob("traj.txt")]) and any(
            [*path.glob("metadata.yaml"), *_storage_files(path)]
        )
    return path.suffix.lower() in (*SUFFIXES, ".bag")


class BagFile:
    """A bag's folder or one of its files, open for as long as this object lives."""

    def __init__(self, path: Path) -> None:
        if path.suffix.lower() == ".bag" and path.is_file():
            with reading(path, "rosbag"):
                raise InputError(f"convert a ROS 1 bag first: rosbags-convert --src {path.name} --dst FOLDER")
        self.path = path
        stack = ExitStack()
        weakref.finalize(self, stack.close)
        files = _storage_files(path) if path.is_dir() else [path]
        storages = {file: _storage_of(file) for file in files}
        # A recorder that was killed leaves its files with no metadata.
        if any(path.glob("metadata.yaml")):
            for file in (path / "metadata.yaml", *path.glob("*.zstd")):
                with reading(file, "rosbag"):  # rosbags would not say which one is empty, or only a pointer
                    pass
            storages = {path: Ros2Storage}
        elif len({re.sub(r"_\d+$", "", file.stem) for file in files}) > 1:
            raise InputError(f"{path}: holds several recordings; name one, such as {files[0].name}")
        self._storages = []
        for file, storage in storages.items():
            with reading(file, "rosbag"):
                self._storages.append(storage(file, stack))
        self.topics = {name: topic for storage in self._storages for name, topic in storage.topics.items()}

    def named(self, *kinds: str) -> list[str]:
        """The topics of these types that have messages."""
        return sorted(name for name, topic in self.topics.items() if topic.kind in kinds)

    def messages(self, topics: Collection[str], at_ns: int | None = None) -> Iterator[tuple[str, int, Any]]:
        """Each message with its topic and the time it was recorded; with `at_ns`, those recorded just then."""
        # rosbags 0.11.0 skips a chunk that ends exactly at the start.
        span = (None, None) if at_ns is None else (max(at_ns - 1, 0), at_ns + 1)
        with reading(self.path, "rosbag"):
            for storage in self._storages:
                if held := storage.topics.keys() & topics:
                    for topic, time_ns, data in storage.records(held, *span):
                        yield topic, time_ns, storage.decode(data, storage.topics[topic].kind)

    def first(self, topic: str) -> Any:
        for _, _, message in self.messages([topic]):
            return message
        raise InputError(f"{self.path}: its index lists messages on {topic}, and it holds none")


class Ros2Storage:
    def __init__(self, path: Path, stack: ExitStack) -> None:
        from rosbags.interfaces import QosDurability
        from rosbags.rosbag2 import Reader

        # rosbags takes a suffix in lower case only, and gives SQLite the path as a URI, unquoted.
        if (path.is_file() and path.suffix not in SUFFIXES) or re.search("[#?%]", str(path)):
            link = Path(
                stack.enter_context(TemporaryDirectory()), f"bag{path.suffix.lower()}" if path.is_file() else "bag"
            )
            link.symlink_to(path.resolve())
            path = link
        self._reader = stack.enter_context(Reader(path))
        self.decode = _types("ROS2_HUMBLE").deserialize_cdr
        self.topics = {}
        for connection in self._reader.connections:
            if connection.msgcount:
                offers = getattr(connection.ext, "offered_qos_profiles", [])
                latched = any(offer.durability == QosDurability.TRANSIENT_LOCAL for offer in offers)
                self.topics[connection.topic] = Topic(connection.msgtype, latched)

    def records(self, topics: Collection[str], start_ns: int | None, stop_ns: int | None) -> Iterator[Record]:
        connections = [connection for connection in self._reader.connections if connection.topic in topics]
        for connection, time_ns, data in self._reader.messages(connections, start_ns, stop_ns):
            yield connection.topic, time_ns, data


class Ros1Storage:
    """An MCAP file of ROS 1 messages, as `mcap convert` makes. rosbags decodes those, but does not open the file."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        from mcap.reader import make_reader

        self._reader = make_reader(stack.enter_context(path.open("rb")), validate_crcs=True)
        self.decode = _types("ROS1_NOETIC").deserialize_ros1
        if not (summary := self._reader.get_summary()) or not summary.statistics:
            raise ValueError("it has no index; `mcap recover` adds one")
        self.topics = {
            channel.topic: Topic(
                summary.schemas[channel.schema_id].name.replace("/", "/msg/"), channel.metadata.get("latching") == "1"
            )
            for channel in summary.channels.values()
            if summary.statistics.channel_message_counts.get(channel.id)
        }

    def records(self, topics: Collection[str], start_ns: int | None, stop_ns: int | None) -> Iterator[Record]:
        for _, channel, message in self._reader.iter_messages(topics, starting_at=start_ns, ending_before=stop_ns):
            yield channel.topic, message.log_time, message.data


def _storage_files(folder: Path) -> list[Path]:
    files = (path for path in folder.glob("*") if path.suffix.lower() in SUFFIXES and not path.name.startswith("."))
    return sorted(files, key=lambda path: (len(path.name), path.name))


def _storage_of(path: Path) -> type[Ros1Storage | Ros2Storage]:
    with reading(path, "rosbag"), path.open("rb") as file:
        if not (start := file.read(PROFILE_AT + len(ROS1_PROFILE))).startswith(MCAP_MAGIC):
            return Ros2Storage
        file.seek(-len(MCAP_MAGIC), os.SEEK_END)
        if file.read() != MCAP_MAGIC:
            raise ValueError("it is cut short; `mcap recover` saves what is left")
        return Ros1Storage if start.endswith(ROS1_PROFILE) else Ros2Storage


@cache
def _types(distribution: str) -> Any:
    """The types that are read are the same in every ROS 2, so a bag's own definitions are not needed."""
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    types = get_typestore(Stores[distribution])
    if "tf2_msgs/msg/TFMessage" not in types.types:
        types.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage"))
    return types
