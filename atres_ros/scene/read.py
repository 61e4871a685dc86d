"""From a SCENE's name to what it holds."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from atres_ros.errors import InputError
from atres_ros.scene.archive import load_scene
from atres_ros.scene.bag import read_bag
from atres_ros.scene.bag_file import is_bag
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.cloud_files import read_pcd, read_ply
from atres_ros.scene.example import read_example
from atres_ros.scene.frame import Frame
from atres_ros.scene.frame_folder import FrameFolder
from atres_ros.scene.object_list import read_object_list
from atres_ros.scene.scene import Scene

READERS: dict[str, Callable[[Path], Scene | Cloud]] = {
    ".ply": read_ply,
    ".pcd": read_pcd,
    ".json": read_object_list,
    ".atres": load_scene,
}


@dataclass(frozen=True)
class Bag:
    """A rosbag's path, with the cloud or depth topic to read and the frame to place it in. An empty one is chosen."""

    path: str | Path
    topic: str = ""
    fixed_frame: str = ""

    def __fspath__(self) -> str:
        return str(self.path)

    __str__ = __fspath__


def read(name: str | Path | Bag) -> Scene | Cloud | Sequence[Frame]:
    """A `Scene` when its objects are already known, and sensor data otherwise."""
    bag = name if isinstance(name, Bag) else Bag(name)
    name = bag.path
    path = Path(os.path.expanduser(name))  # noqa: PTH111  Path's own raise on an unknown user or a long name
    if name != "example":
        if not os.path.exists(path if str(name) else ""):  # noqa: PTH110
            raise InputError(f"{name or 'the scene name is empty'}: No such file or directory")
        if is_bag(path):
            return read_bag(path, bag.topic, bag.fixed_frame)
    if bag.topic or bag.fixed_frame:
        raise InputError(f"{path}: not a rosbag, so it has no topic or fixed frame to choose")
    if name == "example":
        return read_example()
    if path.is_dir():
        return FrameFolder(path)
    if path.suffix.lower() not in READERS:
        raise InputError(f"{path}: not a scene; give {', '.join(READERS)}, a rosbag, a folder of frames or 'example'")
    content = READERS[path.suffix.lower()](path)
    if isinstance(content, Cloud) and not len(content.valid):
        raise InputError(f"{path}: the cloud has no valid point")
    return content
