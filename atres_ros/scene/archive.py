"""The `.atres` file: a zip of numpy arrays and one JSON text, with no pickle."""

import io
import json
import math
import zipfile
from dataclasses import asdict, astuple, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from pydantic import AliasChoices, BaseModel, Field, FiniteFloat

from atres_ros.errors import InputError
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.files import reading, write_arrays
from atres_ros.scene.frame import Camera, Frame, load_image
from atres_ros.scene.keyframes import Kind, StoredKeyframe
from atres_ros.scene.limits import MAX_KEYFRAMES, MAX_POINTS, MAX_UNPACKED_BYTES, check_limit, within_reach
from atres_ros.scene.object_list import object_list, parse_object_list
from atres_ros.scene.query import Hit
from atres_ros.scene.scene import Scene, Source

VERSION = 2  # version 1 has no `unlisted`, `part_of`, places, taught names or keyframes, and `imagery` for `source`
DEFLATE_RATIO = 1032  # the most that it can pack into a byte
Arrays = dict[str, np.ndarray]


class _Header(BaseModel):
    embedder: str | None
    source: Source = Field(validation_alias=AliasChoices("source", "imagery"))
    unlisted: frozenset[int] = frozenset()
    keyframes: tuple[tuple[Kind, FiniteFloat], ...] = Field((), max_length=MAX_KEYFRAMES)  # each one's kind and stamp
    hits: dict[int, Hit] = Field(default_factory=dict)  # by the id of the object that a search found
    frame_id: str = ""
    absent: dict[str, Any] = Field(default_factory=lambda: {"objects": []})  # an object list
    list: dict[str, Any]


def save_scene(scene: Scene, path: str | Path) -> None:
    """Write the whole scene, or leave the path as it was."""
    scene = scene.latest
    header: dict[str, Any] = {"version": VERSION, "embedder": scene.embedder, "source": scene.source}
    header["list"] = object_list(replace(scene, objects=tuple(replace(item, listed=True) for item in scene.objects)))
    header["unlisted"] = [item.id for item in scene.objects if not item.listed]
    header["hits"] = {item.id: asdict(item.hit) for item in scene.objects if item.hit}
    header["frame_id"], header["absent"] = scene.frame_id, object_list(Scene(scene.absent))
    header["keyframes"] = [(keyframe.kind, keyframe.frame.stamp_s) for keyframe in scene.keyframes]
    arrays: dict[str, Any] = {"header": json.dumps(header), "viewpoint": scene.viewpoint}
    if cloud := scene.cloud:
        arrays |= {"points": cloud.points, "colors": cloud.colors, "shape": cloud.shape}
        arrays["sensor_pose"] = cloud.sensor_pose
    for item in (*scene.objects, *scene.absent):
        arrays |= {f"indices_{item.id}": item.indices, f"embedding_{item.id}": item.embedding}
    for n, keyframe in enumerate(scene.keyframes):
        frame = keyframe.frame
        arrays |= {f"depth_{n}": frame.depth, f"pose_{n}": frame.pose, f"intrinsics_{n}": astuple(frame.camera)[2:]}
        arrays |= {f"jpeg_{n}": np.frombuffer(keyframe.jpeg, np.uint8), f"patches_{n}": keyframe.patches}
    write_arrays(Path(path), {name: value for name, value in arrays.items() if value is not None}, compressed=True)


def load_scene(path: Path) -> Scene:
    with reading(path, "saved scene"):
        arrays = _read_arrays(path)
        header = json.loads(str(_array(arrays, "header", "U", ())))
        if header["version"] not in range(1, VERSION + 1):
            raise InputError(f"has format version {header['version']}; this release reads versions 1 to {VERSION}")
        described = _Header.model_validate(header)
        listed = parse_object_list(json.dumps(described.list))
        cloud = _cloud(arrays) if "points" in arrays else None
        objects = tuple(
            replace(item, listed=item.id not in described.unlisted, hit=described.hits.get(item.id))
            for item in listed.objects
        )
        if cloud:
            objects = tuple(replace(item, indices=_mask(arrays, item.id, cloud)) for item in objects)
        shape: tuple[int | None, ...] = (None,)
        if described.embedder and objects:
            shape = _array(arrays, f"embedding_{objects[0].id}", "f", (None,)).shape
            objects = tuple(replace(o, embedding=_finite(arrays, f"embedding_{o.id}", shape)) for o in objects)
        source = described.source if described.embedder else "boxes"
        viewpoint = _finite(arrays, "viewpoint", (4, 4)) if "viewpoint" in arrays else None
        keyframes = tuple(_keyframe(arrays, n, *stored, shape[0]) for n, stored in enumerate(described.keyframes))
        if keyframes and cloud is None:
            raise ValueError("it has keyframes and no points")
        absent = tuple(
            replace(item, embedding=_finite(arrays, name, shape))
            if (name := f"embedding_{item.id}") in arrays
            else item
            for item in parse_object_list(json.dumps(described.absent)).objects
        )
        scene = Scene(objects, cloud, listed.up, viewpoint, described.embedder, source, listed.places, keyframes)
        return replace(scene, frame_id=described.frame_id, absent=absent)


def unpacked_bytes(archive: zipfile.ZipFile) -> int:
    return sum(entry.file_size for entry in archive.infolist())


def _read_arrays(path: Path) -> Arrays:
    """As `np.load` does, but that makes room for whatever size an array's header claims."""
    if not zipfile.is_zipfile(path):
        raise ValueError("it is cut short, or `atres scan --out` did not write it")
    arrays = {}
    with zipfile.ZipFile(path) as archive:
        check_limit(unpacked_bytes(archive), MAX_UNPACKED_BYTES, "bytes unpacked")
        for entry in archive.infolist():
            name = entry.filename.removesuffix(".npy")
            with archive.open(entry) as file:
                read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
                shape, _, kind = read_header(file)
                if name == "points" and shape:
                    check_limit(shape[0], MAX_POINTS, "points")
                if math.prod(shape) * kind.itemsize > min(entry.file_size, DEFLATE_RATIO * entry.compress_size):
                    raise ValueError(f"it is damaged: {name} claims the shape {shape}, and is too small for it")
                file.seek(0)
                arrays[name] = npy.read_array(file, allow_pickle=False)
    return arrays


def _cloud(arrays: Arrays) -> Cloud:
    points = _array(arrays, "points", "fiu", (None, 3))
    colors = _array(arrays, "colors", "fiu", points.shape) if "colors" in arrays else None
    shape = tuple(_array(arrays, "shape", "iu", (2,)).tolist()) if "shape" in arrays else None
    if shape and (min(shape) < 0 or math.prod(shape) != len(points)):
        raise ValueError(f"its {len(points)} points do not fill {shape[0]} rows of {shape[1]}")
    return Cloud(points, colors, shape, _finite(arrays, "sensor_pose", (4, 4)))


def _keyframe(arrays: Arrays, n: int, kind: Kind, stamp_s: float, dimensions: int | None) -> StoredKeyframe:
    depth, jpeg = _array(arrays, f"depth_{n}", "f", (None, None)), _array(arrays, f"jpeg_{n}", "u", (None,)).tobytes()
    patches = _finite(arrays, f"patches_{n}", (None, None, dimensions))
    if not (depth.size and patches.size):
        raise ValueError(f"keyframe {n} is empty")
    load_image(io.BytesIO(jpeg))  # a damaged picture is refused now, and not in a search
    camera = Camera(depth.shape[1], depth.shape[0], *_finite(arrays, f"intrinsics_{n}", (4,)).tolist())
    if np.linalg.matrix_rank(pose := _finite(arrays, f"pose_{n}", (4, 4))) < 4:
        raise ValueError(f"pose_{n} is no camera's pose")
    return StoredKeyframe(kind, Frame(depth, None, camera, pose, stamp_s), jpeg, patches)


def _mask(arrays: Arrays, object_id: int, cloud: Cloud) -> np.ndarray:
    if not np.size(arrays.get(f"indices_{object_id}", ())):
        raise ValueError(f"the object {object_id} has no points")
    indices = _array(arrays, f"indices_{object_id}", "iu", (None,))
    if indices.min() < 0 or indices.max() >= len(cloud.points) or not within_reach(cloud.points[indices]).all():
        raise ValueError(f"the object {object_id} has points that the cloud lacks")
    return indices


def _finite(arrays: Arrays, name: str, shape: tuple[int | None, ...]) -> np.ndarray:
    if not within_reach(array := _array(arrays, name, "fiu", shape)).all():
        raise ValueError(f"{name} is not finite")
    return array


def _array(arrays: Arrays, name: str, kinds: str, shape: tuple[int | None, ...]) -> np.ndarray:
    """One of these numpy kinds, and of this shape; None stands for any length."""
    if (array := arrays.get(name)) is None:
        raise ValueError(f"it has no {name}")
    fits = array.ndim == len(shape) and all(n in (None, m) for n, m in zip(shape, array.shape, strict=True))
    if not fits or array.dtype.kind not in kinds:
        raise ValueError(f"{name} cannot be {array.dtype} of shape {array.shape}")
    return array
