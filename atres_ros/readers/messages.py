"""Clouds and poses from their messages. Only fields are read, so rclpy's classes and a bag's both serve."""

import re
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from atres_ros.errors import InputError, one_line
from atres_ros.readers.images import grid
from atres_ros.scene.cloud import Cloud, cloud_from_fields
from atres_ros.scene.geometry import make_pose
from atres_ros.scene.limits import MAX_POINTS, check_limit

FIELD_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8"}
# The last part of a name that REP 105 or a SLAM system gives a frame that stands still.
WORLD = re.compile(r"(^|[/_])(map|odom|odometry|world|earth)(_(combined|frame|enu|ned|filtered))?$")


def seconds(stamp: Any) -> float:
    return stamp.sec + stamp.nanosec * 1e-9


def frame_name(frame_id: str) -> str:
    """ROS 1 allowed a leading slash, which means nothing."""
    return frame_id.lstrip("/")


def is_world(frame: str) -> bool:
    """Whether a frame is fixed by its name."""
    return bool(WORLD.search(frame))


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
        records = grid(message, layout, message.row_step)
        return cloud_from_fields(records.reshape(-1), records.shape)
    except ValueError as error:
        raise InputError(f"not a valid PointCloud2: {one_line(error)}") from error
