"""A sensor's messages in a rosbag, as frames or as one cloud. Each is read from disk when it is needed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from atres_ros.config import Unit
from atres_ros.errors import InputError, one_line
from atres_ros.progress import steps
from atres_ros.readers.bags.sensor import BagSensor
from atres_ros.readers.bags.storage import BagFile
from atres_ros.readers.messages import decode_camera, decode_cloud, decode_color, decode_frame, seconds
from atres_ros.readers.units import cloud_in_metres
from atres_ros.scene.cloud import UNCOLORED, Cloud
from atres_ros.scene.frame import Camera, Frame
from atres_ros.scene.geometry import transform, voxel_ids
from atres_ros.scene.render import render, sensor_frame

VOXEL_M = 0.01
MAX_POINTS = 2_000_000  # held while fusing; beyond it the voxels grow


class Entry(NamedTuple):
    """Where a message is in the bag."""

    stamp_s: float
    recorded_ns: int


@dataclass(frozen=True, eq=False)
class Shot:
    main: Entry
    color: Entry | None = None
    pose: np.ndarray = field(default_factory=lambda: np.eye(4))  # the sensor's frame in the fixed frame
    in_color: np.ndarray | None = None  # the sensor's frame in the colour camera's, where they differ


@dataclass(frozen=True, eq=False)
class Recording:
    bag: BagFile
    sensor: BagSensor
    unit: Unit = "auto"  # of its clouds

    def cloud(self, shot: Shot) -> Cloud:
        """In the sensor's frame."""
        if self.sensor.main.info is not None:
            return self.frame(shot).cloud()
        message = self._message(self.sensor.main.topic, shot.main)
        with self._decoding(shot):
            return cloud_in_metres(decode_cloud(message), self.unit)

    def frame(self, shot: Shot) -> Frame:
        """Of a sensor of depth images, at its own origin."""
        main, stream = self.sensor.main, self.sensor.color
        depth = self._message(main.topic, shot.main)
        color = self._message(stream.topic, shot.color) if stream and shot.color else None
        with self._decoding(shot):
            if stream is None or shot.in_color is None:
                return decode_frame(depth, color, main.info)
            pixels = decode_color(color)
            camera = decode_camera(stream.info, pixels.shape[1], pixels.shape[0])
            return _painted(decode_frame(depth, None, main.info), pixels, camera, shot.in_color)

    def _message(self, topic: str, entry: Entry) -> Any:
        for _, _, message in self.bag.messages([topic], entry.recorded_ns):
            if seconds(message.header.stamp) == entry.stamp_s:
                return message
        raise InputError(f"{self.bag.path}: {topic}: the message at {entry.stamp_s:.3f} cannot be found again")

    @contextmanager
    def _decoding(self, shot: Shot) -> Iterator[None]:
        try:
            yield
        except (InputError, ValueError) as error:
            place = f"{self.bag.path}: {self.sensor.main.topic} at {shot.main.stamp_s:.3f}"
            raise InputError(f"{place}: {one_line(error)}") from error


class BagFrames(Sequence[Frame]):
    """`model` is the picture that one of the clouds makes, or None for depth images."""

    def __init__(self, recording: Recording, shots: list[Shot], model: Frame | None) -> None:
        self._recording, self._shots, self._model = recording, shots, model

    def __len__(self) -> int:
        return len(self._shots)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return BagFrames(self._recording, self._shots[index], self._model)
        shot = self._shots[index]
        if self._model is None:
            frame = self._recording.frame(shot)
        else:
            cloud = self._recording.cloud(shot)
            # A cloud that is nearly empty does not show its camera.
            frame = sensor_frame(cloud) or render(cloud, self._model.camera, self._model.pose, 0)
        return replace(frame, pose=shot.pose @ frame.pose, stamp_s=shot.main.stamp_s)


def fused(recording: Recording, shots: list[Shot]) -> Cloud:
    """The clouds in the fixed frame, with a point a voxel."""
    parts, voxel_m = [], VOXEL_M
    for shot in steps(shots, "fusing clouds", len(shots) > 10):
        cloud = recording.cloud(shot)
        cloud = cloud.select(cloud.valid)
        parts.append(Cloud(transform(shot.pose, cloud.points), cloud.colors))
        if sum(len(part.points) for part in parts) > MAX_POINTS:
            parts = [_thinned(parts, voxel_m)]
            while len(parts[0].points) > 0.6 * MAX_POINTS:
                voxel_m *= 1.3
                parts = [_thinned(parts, voxel_m)]
    return replace(_thinned(parts, voxel_m), sensor_pose=shots[-1].pose)


def _thinned(parts: list[Cloud], voxel_m: float) -> Cloud:
    cloud = Cloud.joined(parts)
    return cloud.select(voxel_ids(cloud.points, voxel_m)[0])


def _painted(frame: Frame, pixels: np.ndarray, camera: Camera, in_color: np.ndarray) -> Frame:
    """The frame with the colours that another camera saw at its points, and grey where that one saw none."""
    indices, rows, columns = camera.project(transform(in_color, frame.cloud().points))
    color = np.full((frame.depth.size, 3), UNCOLORED, np.uint8)
    color[indices] = pixels[rows, columns]
    return replace(frame, color=color.reshape(*frame.depth.shape, 3))
