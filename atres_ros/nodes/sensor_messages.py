"""Clouds, images and poses, to and from their messages."""

from array import array
from collections.abc import Sequence
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, Quaternion
from PIL import Image as Picture
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image, PointCloud2, PointField
from std_msgs.msg import Header

from atres_ros.errors import InputError, one_line
from atres_ros.scene.cloud import Cloud, cloud_from_fields
from atres_ros.scene.frame import Camera, Frame, depth_in_metres
from atres_ros.scene.geometry import make_pose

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
FLOAT32_REACH_M = 8192  # farther out, float32 is coarser than a millimetre


def seconds(stamp: Any) -> float:
    return stamp.sec + stamp.nanosec * 1e-9


def to_stamp(time_s: float) -> Time:
    sec, microsec = divmod(round(time_s * 1e6), 10**6)
    return Time(sec=sec, nanosec=microsec * 1000)


def decode_cloud(message: PointCloud2) -> Cloud:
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


def encode_cloud(cloud: Cloud, header: Header) -> PointCloud2:
    far = np.abs(np.nan_to_num(cloud.points)).max(initial=0) > FLOAT32_REACH_M
    kinds = dict.fromkeys("xyz", PointField.FLOAT64 if far else PointField.FLOAT32)
    columns = list(cloud.points.T)
    if cloud.colors is not None:
        kinds["rgb"] = PointField.FLOAT32
        columns.append((cloud.colors @ np.array([1 << 16, 1 << 8, 1])).astype("<u4").view("<f4"))
    layout = np.dtype([(name, "<" + FIELD_TYPES[kind]) for name, kind in kinds.items()])
    offsets = np.cumsum([0, *(layout[name].itemsize for name in kinds)]).tolist()
    height, width = cloud.shape or (1, len(cloud.points))
    return PointCloud2(
        header=header,
        height=height,
        width=width,
        fields=[
            PointField(name=n, offset=at, datatype=kinds[n], count=1) for n, at in zip(kinds, offsets, strict=False)
        ],
        point_step=layout.itemsize,
        row_step=layout.itemsize * width,
        data=array("B", np.rec.fromarrays(columns, dtype=layout).tobytes()),
        is_dense=len(cloud.valid) == len(cloud.points),
    )


def decode_frame(depth: Image, color: Image | None, info: CameraInfo) -> Frame:
    """A frame at its own origin. The depth must be registered to the colour, though their sizes may differ."""
    try:
        order = ">" if depth.is_bigendian else "<"
        metres = depth_in_metres(_grid(depth, np.dtype(order + _known(depth, DEPTH_TYPES)), depth.step))
        scale = [[depth.width / (info.width or depth.width)], [depth.height / (info.height or depth.height)], [1]]
        rectified = np.reshape(info.p, (3, 4))[:, :3] if info.p[0] else np.reshape(info.k, (3, 3))
        camera = Camera.from_matrix(rectified * scale, depth.width, depth.height)
        if color is None:
            return Frame(metres, None, camera, np.eye(4))
        channels, rgb = _known(color, COLOR_LAYOUTS)
        pixels = _grid(color, np.dtype(("u1", (channels,))), color.step)[..., rgb]
        pixels = np.asarray(Picture.fromarray(pixels).resize(metres.shape[::-1], Picture.Resampling.BILINEAR))
        return Frame(metres, pixels, camera, np.eye(4))
    except (ValueError, ZeroDivisionError) as error:
        raise InputError(f"not a valid depth and colour pair: {one_line(error)}") from error


def encode_image(pixels: np.ndarray, encoding: str, header: Header) -> Image:
    data = array("B", pixels.tobytes())
    height, width = pixels.shape[:2]
    return Image(header=header, height=height, width=width, encoding=encoding, step=len(data) // height, data=data)


def encode_camera(camera: Camera, header: Header) -> CameraInfo:
    matrix = np.array([[camera.fx, 0, camera.cx, 0], [0, camera.fy, camera.cy, 0], [0, 0, 1, 0]], float)
    k, r, p = matrix[:, :3].ravel(), np.eye(3).ravel(), matrix.ravel()
    return CameraInfo(header=header, width=camera.width, height=camera.height, k=k, r=r, p=p)


def decode_pose(position: Any, rotation: Quaternion) -> np.ndarray:
    turn = Rotation.from_quat([rotation.x, rotation.y, rotation.z, rotation.w])
    return make_pose(turn.as_matrix(), np.array([position.x, position.y, position.z]))


def encode_pose(pose: np.ndarray) -> Pose:
    x, y, z, w = Rotation.from_matrix(pose[:3, :3]).as_quat().tolist()
    return Pose(position=xyz(Point, pose[:3, 3]), orientation=Quaternion(x=x, y=y, z=z, w=w))


def xyz(kind: Any, values: Sequence[float] | np.ndarray) -> Any:
    return kind(x=float(values[0]), y=float(values[1]), z=float(values[2]))


def _known(image: Image, encodings: dict[str, Any]) -> Any:
    if image.encoding not in encodings:
        raise ValueError(f"the encoding is {image.encoding!r}, not one of {', '.join(encodings)}")
    return encodings[image.encoding]


def _grid(message: PointCloud2 | Image, item: np.dtype, row_step: int) -> np.ndarray:
    """The message's data as (height, width) items, without the padding of its rows."""
    row = message.width * item.itemsize
    row_step = max(row_step, row) if message.height > 1 else row
    if len(message.data) < (needed := message.height * row_step):
        raise ValueError(f"it holds {len(message.data)} bytes, and its size needs {needed}")
    rows = np.frombuffer(message.data, np.uint8, needed).reshape(message.height, row_step)[:, :row]
    return np.frombuffer(rows.tobytes(), item).reshape(message.height, message.width, *item.shape)
