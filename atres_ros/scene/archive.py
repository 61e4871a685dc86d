"""The `.atres` file: a zip of numpy arrays and one JSON text, with no pickle."""

import json
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from atres_ros.errors import InputError
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.files import reading, writing
from atres_ros.scene.object_list import object_list, parse_object_list
from atres_ros.scene.scene import Scene

VERSION = 1


def save_scene(scene: Scene, path: str | Path) -> None:
    """Write the whole scene, or leave the path as it was."""
    header = {"version": VERSION, "embedder": scene.embedder, "imagery": scene.imagery, "list": object_list(scene)}
    arrays: dict[str, Any] = {"header": json.dumps(header), "viewpoint": scene.viewpoint}
    if cloud := scene.cloud:
        arrays |= {"points": cloud.points, "colors": cloud.colors, "shape": cloud.shape}
        arrays["sensor_pose"] = cloud.sensor_pose
    for item in scene.objects:
        arrays |= {f"indices_{item.id}": item.indices, f"embedding_{item.id}": item.embedding}
    with writing(Path(path)) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, **{name: value for name, value in arrays.items() if value is not None})


def load_scene(path: Path) -> Scene:
    with reading(path, "saved scene"), path.open("rb") as file:
        if not zipfile.is_zipfile(file):
            raise ValueError("it is cut short, or `atres scan --out` did not write it")
        file.seek(0)
        arrays = dict(np.load(file, allow_pickle=False))
        header = json.loads(str(arrays["header"]))
        if header["version"] != VERSION:
            raise InputError(f"{path}: has format version {header['version']}; this release reads version {VERSION}")
        listed = parse_object_list(json.dumps(header["list"]))
        cloud = None
        if "points" in arrays:
            shape = tuple(arrays["shape"].tolist()) if "shape" in arrays else None
            cloud = Cloud(arrays["points"], arrays.get("colors"), shape, arrays["sensor_pose"])
        objects = tuple(
            replace(
                item,
                indices=arrays[f"indices_{item.id}"] if cloud else None,
                embedding=arrays[f"embedding_{item.id}"] if header["embedder"] else None,
            )
            for item in listed.objects
        )
        return Scene(objects, cloud, listed.up, arrays.get("viewpoint"), header["embedder"], header["imagery"])
