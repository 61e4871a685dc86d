"""Clouds, images and poses as messages. Their decoders need no ROS, and come from `readers`."""

from array import array
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, Quaternion
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image, PointCloud2, PointField
from std_msgs.msg import Header

from atres_ros.readers.messages import FIELD_TYPES
from atres_ros.readers.messages import decode_cloud as decode_cloud
from atres_ros.readers.messages import decode_pose as decode_pose
from atres_ros.readers.messages import seconds as seconds
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.frame import Camera

NOTHING = Cloud(np.empty((0, 3)), np.empty((0, 3), np.uint8))  # with no rgb field, RViz would stop drawing colour
FLOAT32_REACH_M = 8192  # farther out, float32 is coarser than a millimetre


def to_stamp(time_s: float) -> Time:
    sec, microsec = divmod(round(time_s * 1e6), 10**6)
    return Time(sec=min(sec, 2**31 - 1), nanosec=microsec * 1000)


def unstamped(header: Header) -> Header:
    """For RViz, which then takes the newest transform. A picture's stamp may be older than its 10 s of tf."""
    return Header(frame_id=header.frame_id)


def display_cloud(cloud: Cloud, header: Header) -> PointCloud2:
    """As RViz can draw it: in float32, and always with colour."""
    return encode_cloud(Cloud(cloud.points, cloud.display_colors), unstamped(header), float32_reach_m=np.inf)


def encode_cloud(cloud: Cloud, header: Header, float32_reach_m: float = FLOAT32_REACH_M) -> PointCloud2:
    far = np.fmax.reduce(np.abs(cloud.points), None, initial=0) > float32_reach_m
    kinds = dict.fromkeys("xyz", PointField.FLOAT64 if far else PointField.FLOAT32)
    columns = list(cloud.points.T)
    if cloud.colors is not None:
        kinds["rgb"] = PointField.FLOAT32
        red, green, blue = cloud.colors.T.astype("<u4")
        columns.append((red << 16 | green << 8 | blue).view("<f4"))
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


def encode_image(pixels: np.ndarray, encoding: str, header: Header) -> Image:
    data = array("B", pixels.tobytes())
    height, width = pixels.shape[:2]
    return Image(header=header, height=height, width=width, encoding=encoding, step=len(data) // height, data=data)


def encode_camera(camera: Camera, header: Header) -> CameraInfo:
    matrix = np.array([[camera.fx, 0, camera.cx, 0], [0, camera.fy, camera.cy, 0], [0, 0, 1, 0]], float)
    k, r, p = matrix[:, :3].ravel(), np.eye(3).ravel(), matrix.ravel()
    return CameraInfo(header=header, width=camera.width, height=camera.height, k=k, r=r, p=p)


def encode_pose(pose: np.ndarray) -> Pose:
    x, y, z, w = _quaternion(*pose[:3, :3].flat)
    return Pose(position=xyz(Point, pose[:3, 3]), orientation=Quaternion(x=x, y=y, z=z, w=w))


@lru_cache(4096)
def _quaternion(*rotation: float) -> list[float]:
    """scipy is slow at this, and each goal describes the same boxes again."""
    return Rotation.from_matrix(np.reshape(rotation, (3, 3))).as_quat().tolist()


def xyz(kind: Any, values: Sequence[float] | np.ndarray) -> Any:
    return kind(x=float(values[0]), y=float(values[1]), z=float(values[2]))
