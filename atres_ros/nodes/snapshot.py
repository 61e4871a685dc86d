"""The map at one moment. It never changes, so any thread may hold it."""

from dataclasses import dataclass

import numpy as np
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from atres_ros.mapping.readings import readings_on
from atres_ros.nodes.inputs.sensor import Observation
from atres_ros.nodes.sensor_messages import encode_image, seconds
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.geometry import transform
from atres_ros.scene.scene import Scene


@dataclass(frozen=True, eq=False)
class PosedObservation:
    observation: Observation
    pose: np.ndarray  # (4, 4), of the sensor in the scene's frame, as the robot stated it
    correction: np.ndarray  # (4, 4), takes the drift out of that pose


@dataclass(frozen=True, eq=False)
class Snapshot:
    scene: Scene
    header: Header  # the scene's frame, and the stamp of the newest data that was compared with it
    observed: PosedObservation | None = None  # the data that has just gone into it
    generation: int = 0  # counts the maps that were loaded or cleared: an id means one object only within a generation

    @property
    def observed_s(self) -> float:
        """The observation's stamp, or zero."""
        return seconds(self.observed.observation.header.stamp) if self.observed else 0.0

    def is_from(self, camera: str) -> bool:
        """Whether the observation is this camera's. An empty name is any camera."""
        return bool(self.observed and camera in ("", self.observed.observation.camera))

    def seen(self, object_id: int) -> tuple[Cloud, Image | None]:
        """An object's points in the observation, at the sensor's resolution, and which of its pixels they are."""
        assert self.observed
        if (cloud := self.observed.observation.readings()) is None:
            return self.scene.mask([object_id]), None
        pose = self.observed.correction @ self.observed.pose
        indices = readings_on(self.scene, self.scene.object(object_id), cloud, pose)
        mask = cloud.select(indices)
        mask = Cloud(transform(pose, mask.points), mask.colors)
        if cloud.shape is None:
            return mask, None
        pixels = np.zeros(cloud.shape, np.uint8)
        pixels.flat[indices] = 255
        return mask, encode_image(pixels, "mono8", self.observed.observation.header)
