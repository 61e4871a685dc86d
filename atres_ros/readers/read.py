"""From a SCENE's name to what it holds."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from atres_ros.config import PerceptionConfig, Unit
from atres_ros.errors import InputError
from atres_ros.readers.bags.bag import read_bag
from atres_ros.readers.bags.storage import is_bag
from atres_ros.readers.cloud_files import read_pcd, read_ply
from atres_ros.readers.example import read_example
from atres_ros.readers.frame_folder import FrameFolder
from atres_ros.readers.meshes import read_model
from atres_ros.readers.ply_faces import with_faces
from atres_ros.readers.standing import up_of_list
from atres_ros.readers.units import boxes_in_metres, check_metres, check_precision, cloud_in_metres
from atres_ros.scene.archive import load_scene
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.files import naming
from atres_ros.scene.frame import Frame
from atres_ros.scene.limits import MAX_POINTS, check_limit
from atres_ros.scene.object_list import read_object_list
from atres_ros.scene.scene import Scene

DEFAULTS = PerceptionConfig()
READERS: dict[str, Callable[[Path], Scene | Cloud]] = {
    ".ply": read_ply,
    ".pcd": read_pcd,
    ".json": read_object_list,
    ".atres": load_scene,
}
MODELS = (".obj", ".glb", ".gltf")


@dataclass(frozen=True)
class Bag:
    """A rosbag's path, with the cloud or depth topic to read and the frame to place it in. An empty one is chosen."""

    path: str | Path
    topic: str = ""
    fixed_frame: str = ""

    def __fspath__(self) -> str:
        return str(self.path)

    __str__ = __fspath__


def read(name: str | Path | Bag, config: PerceptionConfig = DEFAULTS) -> Scene | Cloud | Sequence[Frame]:
    """A `Scene` when its objects are already known, and sensor data otherwise. Its lengths are metres."""
    bag = name if isinstance(name, Bag) else Bag(name)
    name = bag.path
    path = Path(os.path.expanduser(name))  # noqa: PTH111  Path's own raise on an unknown user or a long name
    if name != "example":
        if not os.path.exists(path if str(name) else ""):  # noqa: PTH110
            raise InputError(f"{name or 'the scene name is empty'}: No such file or directory")
        if is_bag(path):
            return read_bag(path, bag.topic, bag.fixed_frame, config)
    if bag.topic or bag.fixed_frame:
        raise InputError(f"{path}: not a rosbag, so it has no topic or fixed frame to choose")
    if name == "example":
        return read_example()
    if path.is_dir():
        return FrameFolder(path, config)
    if (suffix := path.suffix.lower()) in MODELS:
        return read_model(path, config.unit)
    if suffix not in READERS:
        kinds = ", ".join([*READERS, *MODELS])
        raise InputError(f"{path}: not a scene; give {kinds}, a rosbag, a folder of frames or 'example'")
    with naming(path):
        if suffix == ".json":
            return boxes_in_metres(read_object_list(path, partial(up_of_list, path, config)), config.unit)
        content = READERS[suffix](path)
        if isinstance(content, Cloud) and suffix == ".ply":
            content = with_faces(path, content, config.unit)
        return usable(content, config.unit) if isinstance(content, Cloud) else content


def usable(cloud: Cloud, unit: Unit) -> Cloud:
    """The cloud in metres, unless it is too large, empty, or plainly in another unit."""
    check_limit(len(cloud.points), MAX_POINTS, "points")
    if not len(points := cloud.points[cloud.valid]):
        raise InputError("the cloud has no valid point")
    check_metres(points, unit)
    check_precision(points, unit)
    return cloud_in_metres(cloud, unit)
