"""The kinds of data that the map takes."""

from dataclasses import dataclass, replace

import numpy as np

from atres_ros.errors import InputError
from atres_ros.mapping.settings import MapConfig
from atres_ros.readers.units import IF_MILLIMETRES
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.frame import Frame
from atres_ros.scene.geometry import transform


class NothingSeenError(InputError):
    """No reading of the first frame is in range and in the workspace."""

    @classmethod
    def within(cls, limits: MapConfig, range_m: float) -> "NothingSeenError":
        if np.isfinite(limits.workspace).any():
            return cls(
                f"the sensor sees nothing in the workspace (map.min_x to map.max_z) and in range; {IF_MILLIMETRES}"
            )
        return cls(
            f"the sensor saw nothing within {range_m:g} m (perception.max_range_m); "
            f"floating-point depth must be in metres, and for a cloud, {IF_MILLIMETRES}"
        )


@dataclass(frozen=True, eq=False)
class Sweep:
    """One turn of a lidar. The cloud's `sensor_pose` says where it was taken from."""

    cloud: Cloud
    stamp_s: float = 0.0


@dataclass(frozen=True, eq=False)
class Detection:
    label: str
    confidence: float
    pose: np.ndarray  # of the box's centre
    size: np.ndarray
    track: str = ""  # the detector's own id for it, if it has one


@dataclass(frozen=True, eq=False)
class Detections:
    """One message of a detector."""

    boxes: tuple[Detection, ...]
    viewpoint: np.ndarray | None = None  # the pose of its camera's optical frame, if that is known


Data = Frame | Sweep | Cloud | Detections  # a plain cloud is a whole map


def moved(data: Data, pose: np.ndarray) -> Data:
    """From its own frame to the one in which that has this pose."""
    if isinstance(data, Frame):
        return replace(data, pose=pose @ data.pose)
    if isinstance(data, Detections):
        boxes = tuple(replace(box, pose=pose @ box.pose) for box in data.boxes)
        return Detections(boxes, None if data.viewpoint is None else pose @ data.viewpoint)
    cloud = data.cloud if isinstance(data, Sweep) else data
    cloud = replace(cloud, points=transform(pose, cloud.points), sensor_pose=pose @ cloud.sensor_pose)
    return replace(data, cloud=cloud) if isinstance(data, Sweep) else cloud
