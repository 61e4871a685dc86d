"""Clouds, images and poses from their messages. Only fields are read, so rclpy's classes and a bag's both serve."""

import io
import struct
from typing import Any

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from atres_ros.errors import InputError, one_line
from atres_ros.scene.cloud import Cloud, cloud_from_fields
from atres_ros.scene.frame import Camera, Frame, depth_in_metres, load_image
from atres_ros.scene.geometry import make_pose
from atres_ros.scene.limits import MAX_POINTS, check_limit

FIELD_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8"}
DEPTH_TYPES = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4"}
# Channels, and where red, green and blue are among them.
COLOR_LAYOUTS = {
    "rgb8": (3, [0, 1, 2]),
    "bgr8": (3, [2, 1, 0]),
    "rgba8": (4, [0, 1, 2]),
    "bgra8": (4, [2, 1, 0]),
    "mono8": (1, [0, 0, 0]),
}
# What compressed_depth_image_transport puts before the PNG: a code, and the two terms of its inverse depth.
DEPTH_PREFIX = struct.Struct("<iff")


def seconds(stamp: Any) -> float:
    return stamp.sec + stamp.nanosec * 1e-9


def frame_name(frame_id: str) -> str:
    """ROS 1 allowed a leading slash, which means nothing."""
    return frame_id.lstrip("/")


def decode_pose(position: Any, rotation: Any) -> np.ndarray:
    turn = Rotation.from_quat([rotation.x, rotation.y, rotation.z, rotation.w])
    return make_pose(turn.as_matrix(), np.array([position.x, position.y, position.z]))


def decode_cloud(message: Any) -> Cloud:
    check_limit(message.width * message.height, MAX_POINTS, "points")
    order = ">" if message.is_bigendian else "<"
    fields = {field.name: field for field in message.fields if field.datatype in FIELD_TYPES}
    try:
        layout = np.dtype(
            {
                "names": list(fields),
                "formats": [order + FIELD_TYPES[field.datatype] for field in fields.values()],
                "offsets": [field.offset for field in fields.values()],
                "itemsize": message.point_step,
            }
        )
        records = _grid(message, layout, message.row_step)
        return cloud_from_fields(records.reshape(-1), records.shape)
    except ValueError as error:
        raise InputError(f"not a valid PointCloud2: {one_line(error)}") from error


def decode_frame(depth: Any, color: Any, info: Any) -> Frame:
    """A frame at its own origin. The colour may be None; else the depth must be registered to it, at any size."""
    try:
        metres = decode_depth(depth)
        height, width = metres.shape
        camera = decode_camera(info, width, height)
        if color is None:
            return Frame(metres, None, camera, np.eye(4))
        picture = Image.fromarray(decode_color(color)).resize((width, height), Image.Resampling.BILINEAR)
        return Frame(metres, np.asarray(picture), camera, np.eye(4))
    except (ValueError, ArithmeticError) as error:
        raise InputError(f"not a valid depth and colour pair: {one_line(error)}") from error


def decode_camera(info: Any, width: int, height: int) -> Camera:
    """The camera of a `CameraInfo`, scaled to an image of this size."""
    k, p = (info.k, info.p) if hasattr(info, "k") else (info.K, info.P)  # ROS 1 has capitals
    scale = [[width / (info.width or width)], [height / (info.height or height)], [1]]
    rectified = np.reshape(p, (3, 4))[:, :3] if p[0] else np.reshape(k, (3, 3))
    return Camera.from_matrix(rectified * scale, width, height)


def decode_depth(image: Any) -> np.ndarray:
    """An `Image` or a `CompressedImage` in metres. Raises `ValueError` if it is not depth."""
    if hasattr(image, "encoding"):
        order = ">" if image.is_bigendian else "<"
        return depth_in_metres(_grid(image, np.dtype(order + _known(image, DEPTH_TYPES)), image.step))
    prefixed = "compressedDepth" in image.format
    picture = _unpacked(image, DEPTH_PREFIX.size if prefixed else 0)
    if not picture.mode.startswith("I"):
        raise ValueError(f"the format is {image.format!r}, not 16-bit depth")
    values = np.asarray(picture)
    if prefixed and image.format.startswith("32FC1"):
        _, scale, shift = DEPTH_PREFIX.unpack_from(image.data)
        values = scale / np.where(values > 0, values - shift, np.nan)
    return depth_in_metres(values)


def decode_color(image: Any) -> np.ndarray:
    """An `Image` or a `CompressedImage` as (H, W, 3) RGB. Raises `ValueError` if it is not colour or 8-bit grey."""
    if hasattr(image, "encoding"):
        channels, rgb = _known(image, COLOR_LAYOUTS)
        return _grid(image, np.dtype(("u1", (channels,))), image.step)[..., rgb]
    if (picture := _unpacked(image, 0)).mode.startswith("I"):
        raise ValueError(f"the format is {image.format!r}, not 8-bit colour")
    return np.asarray(picture.convert("RGB"))


def _unpacked(image: Any, start: int) -> Image.Image:
    try:
        return load_image(io.BytesIO(image.data[start:]))
    except OSError as error:
        raise ValueError(f"the data of format {image.format!r} is not a whole PNG or JPEG") from error


def _known(image: Any, encodings: dict[str, Any]) -> Any:
    if image.encoding not in encodings:
        raise ValueError(f"the encoding is {image.encoding!r}, not one of {', '.join(encodings)}")
    return encodings[image.encoding]


def _grid(message: Any, item: np.dtype, row_step: int) -> np.ndarray:
    """The message's data as (height, width) items, without the padding of its rows."""
    row = message.width * item.itemsize
    row_step = max(row_step, row) if message.height > 1 else row
    if len(message.data) < (needed := message.height * row_step):
        raise ValueError(f"it holds {len(message.data)} bytes, and its size needs {needed}")
    rows = np.frombuffer(message.data, np.uint8, needed).reshape(message.height, row_step)[:, :row]
    return np.frombuffer(rows.tobytes(), item).reshape(message.height, message.width, *item.shape)
