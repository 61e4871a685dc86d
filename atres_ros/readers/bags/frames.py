"""A sensor's messages in a rosbag, as frames or as one cloud. Each is read from disk when it is needed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from atres_ros.config import PerceptionConfig
from atres_ros.errors import InputError, one_line
from atres_ros.progress import steps
from atres_ros.readers.agreement import Convention
from atres_ros.readers.bags.sensor import BagSensor
from atres_ros.readers.bags.storage import BagFile
from atres_ros.readers.messages import decode_cloud, seconds
from atres_ros.readers.rgbd import DepthCamera
from atres_ros.readers.units import cloud_in_metres
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.frame import Frame
from atres_ros.scene.geometry import transform, voxel_ids
from atres_ros.scene.render import render, sensor_frame

VOXEL_M = 0.01
MAX_POINTS = 2_000_000  # held while fusing; beyond it the voxels grow
VOXEL_GROWTH, THINNED_SHARE = 1.3, 0.6  # by this factor, until this share is left, so that thinning is seldom repeated


class Entry(NamedTuple):
    """Where a message is in the bag."""

    stamp_s: float
    recorded_ns: int


@dataclass(frozen=True, eq=False)
class Observation:
    """A sensor's message, with the colour image and the poses that go with it."""

    main: Entry
    color: Entry | None = None
    pose: np.ndarray = field(default_factory=lambda: np.eye(4))  # (4, 4), sensor frame to fixed frame
    in_color: np.ndarray | None = None  # (4, 4), sensor frame to the colour camera's, where they differ


class Recording:
    def __init__(self, bag: BagFile, sensor: BagSensor, config: PerceptionConfig) -> None:
        self.bag, self.sensor, self.config = bag, sensor, config
        self.camera = DepthCamera(sensor.main.topic, sensor.color.topic if sensor.color else "", config)

    def cloud(self, observed: Observation) -> Cloud:
        """In the sensor's frame, and in the unit that it was sent in."""
        if self.sensor.main.info is not None:
            return self.frame(replace(observed, color=None)).cloud()
        message = self._message(self.sensor.main.topic, observed.main)
        with self._decoding(observed):
            return decode_cloud(message)

    def metres(self, observed: Observation) -> Cloud:
        """Of a sensor of clouds."""
        return cloud_in_metres(self.cloud(observed), self.config.unit)

    def frame(self, observed: Observation) -> Frame:
        """Of a sensor of depth images, at its own origin."""
        main, stream = self.sensor.main, self.sensor.color
        depth = self._message(main.topic, observed.main)
        color = self._message(stream.topic, observed.color) if stream and observed.color else None
        with self._decoding(observed):
            return self.camera.frame(depth, main.info, color, stream and stream.info, observed.in_color)

    def depth_scale(self, observed: Observation) -> float:
        """The values a metre that integer depth is read with, or zero."""
        if self.sensor.main.info is None:
            return 0
        return self.camera.depth_scale(self._message(self.sensor.main.topic, observed.main))

    def _message(self, topic: str, entry: Entry) -> Any:
        for _, _, message in self.bag.messages([topic], entry.recorded_ns):
            if seconds(message.header.stamp) == entry.stamp_s:
                return message
        raise InputError(f"{self.bag.path}: {topic}: the message at {entry.stamp_s:.3f} cannot be found again")

    @contextmanager
    def _decoding(self, observed: Observation) -> Iterator[None]:
        try:
            yield
        except (InputError, ValueError) as error:
            place = f"{self.bag.path}: {self.sensor.main.topic} at {observed.main.stamp_s:.3f}"
            raise InputError(f"{place}: {one_line(error)}") from error


@dataclass(frozen=True, eq=False)
class BagFrames(Sequence[Frame]):
    recording: Recording
    observations: list[Observation]
    model: Frame | None  # the picture that one of the clouds makes, or None for depth images
    turn: np.ndarray  # (4, 4), takes the data to the axes of the frame that it names
    frame_id: str  # of the fixed frame
    convention: Convention = field(default_factory=Convention)

    def __len__(self) -> int:
        return len(self.observations)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return replace(self, observations=self.observations[index])
        observed = self.observations[index]
        if self.model is None:
            frame = self.recording.frame(observed)
        else:
            cloud = self.recording.metres(observed)
            # A cloud that is nearly empty does not show its camera.
            frame = sensor_frame(cloud) or render(cloud, self.model.camera, self.model.pose, 0)
        frame = replace(frame, pose=observed.pose @ self.turn @ frame.pose, stamp_s=observed.main.stamp_s)
        return replace(self.convention.applied(frame), frame_id=self.frame_id)


class Interleaved(Sequence[Frame]):
    """Several cameras' frames, in the order of their stamps."""

    def __init__(self, cameras: list[BagFrames]) -> None:
        self._cameras = cameras
        self._order = sorted(
            (s.main.stamp_s, c, n) for c, own in enumerate(cameras) for n, s in enumerate(own.observations)
        )

    def __len__(self) -> int:
        return len(self._order)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            (part := copy(self))._order = self._order[index]
            return part
        _, camera, number = self._order[index]
        return self._cameras[camera][number]


def fused(recording: Recording, observations: list[Observation]) -> Cloud:
    """The clouds in the fixed frame, with a point a voxel."""
    parts, voxel_m = [], VOXEL_M
    for observed in steps(observations, "fusing clouds", len(observations) > 10):
        cloud = recording.metres(observed)
        cloud = cloud.select(cloud.valid)
        parts.append(Cloud(transform(observed.pose, cloud.points), cloud.colors))
        if sum(len(part.points) for part in parts) > MAX_POINTS:
            parts = [_thinned(parts, voxel_m)]
            while len(parts[0].points) > THINNED_SHARE * MAX_POINTS:
                voxel_m *= VOXEL_GROWTH
                parts = [_thinned(parts, voxel_m)]
    return replace(_thinned(parts, voxel_m), sensor_pose=observations[-1].pose)


def _thinned(parts: list[Cloud], voxel_m: float) -> Cloud:
    cloud = Cloud.joined(parts)
    return cloud.select(voxel_ids(cloud.points, voxel_m)[0])
