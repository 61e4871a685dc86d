"""Publishes any SCENE as a sensor would, with the sensor's pose in `map`."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, Transform, TransformStamped, Vector3
from pydantic import Field
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from std_msgs.msg import Header

from atres_ros.config import Group, Lens, PerceptionConfig, PoseAxes, Unit
from atres_ros.errors import InputError
from atres_ros.nodes.process import LATCHED, log_through, run
from atres_ros.nodes.sensor_messages import encode_camera, encode_cloud, encode_image, encode_pose, xyz
from atres_ros.nodes.settings import declare_settings, read_settings
from atres_ros.perception.up import up_from_cameras
from atres_ros.readers.read import read
from atres_ros.scene.boxes import with_boxes_drawn
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.frame import Frame
from atres_ros.scene.geometry import level, make_pose
from atres_ros.scene.render import sensor_frame
from atres_ros.scene.scene import Scene

log = logging.getLogger(__name__)
BOX_SPACING_M = 0.02  # of the points that stand for an object list's boxes


class PlayerConfig(Group):
    scene: str = "example"
    unit: Unit = "auto"  # of the scene; what is published is in metres
    depth_scale: float = Field(default=0.0, ge=0)  # these three are also the scene's, as under `perception`
    pose_axes: PoseAxes = "auto"
    lens: Lens = "auto"
    rate_hz: float = Field(default=2.0, gt=0, le=100)
    images: bool = False  # depth, colour and camera info in place of a cloud
    frame: str = "camera"
    fixed_frame: str = "map"


class Player(Node):
    """Pictures repeat at `rate_hz`. A cloud that no one camera took is published once, latched, as a map is."""

    def __init__(self) -> None:
        super().__init__("atres_player", automatically_declare_parameters_from_overrides=True)
        log_through(self)
        declare_settings(self, PlayerConfig())
        self._config = config = read_settings(self, PlayerConfig)
        of_scene = config.model_dump(include={"unit", "depth_scale", "pose_axes", "lens"})
        content = _playable(read(config.scene, PerceptionConfig(**of_scene)))
        if isinstance(content, Cloud):
            if config.images:
                raise InputError(f"{config.scene}: no one camera took this cloud, so it has no images")
            self.create_publisher(PointCloud2, "points", LATCHED).publish(
                encode_cloud(content, self._now(config.fixed_frame))
            )
            log.info("published %s as a latched map", config.scene)
            return
        self._frames, self._numbers = content, cycle(range(len(content)))
        topics = (
            {"depth": Image, "color": Image, "camera_info": CameraInfo} if config.images else {"points": PointCloud2}
        )
        self._topics = {
            name: self.create_publisher(kind, name, 2) for name, kind in {**topics, "pose": PoseStamped}.items()
        }
        self._tf = _broadcaster(self)
        self.create_timer(1 / config.rate_hz, self._play)
        log.info("playing %s at %g Hz", config.scene, config.rate_hz)

    def _now(self, frame: str) -> Header:
        return Header(frame_id=frame, stamp=self.get_clock().now().to_msg())

    def _play(self) -> None:
        frame, header = self._frames[next(self._numbers)], self._now(self._config.frame)
        pose = PoseStamped(
            header=Header(frame_id=self._config.fixed_frame, stamp=header.stamp), pose=encode_pose(frame.pose)
        )
        self._topics["pose"].publish(pose)
        if self._tf:
            moved = Transform(translation=xyz(Vector3, frame.pose[:3, 3]), rotation=pose.pose.orientation)
            self._tf.sendTransform(
                TransformStamped(header=pose.header, child_frame_id=header.frame_id, transform=moved)
            )
        if not self._config.images:
            self._topics["points"].publish(encode_cloud(replace(frame, pose=np.eye(4)).cloud(), header))
            return
        self._topics["camera_info"].publish(encode_camera(frame.camera, header))
        if frame.color is not None:
            self._topics["color"].publish(encode_image(frame.color, "rgb8", header))
        self._topics["depth"].publish(encode_image(frame.depth.astype("<f4"), "32FC1", header))


def _playable(content: Scene | Cloud | Sequence[Frame]) -> Cloud | Sequence[Frame]:
    if isinstance(content, Scene):
        cloud = content.cloud or with_boxes_drawn(content, BOX_SPACING_M).cloud
        assert cloud
        content = cloud
    if not isinstance(content, Cloud) or (frame := sensor_frame(content)) is None:
        return content
    # A lone picture has no world around it, so stand it upright.
    up = up_from_cameras(content.points[content.valid], [frame])
    return [replace(frame, pose=make_pose(level(up), np.zeros(3)) @ frame.pose)]


def _broadcaster(node: Node) -> Any:
    try:
        from tf2_ros import TransformBroadcaster
    except ImportError:
        log.warning("tf2_ros is not installed, so the pose is published only on the pose topic")
        return None
    return TransformBroadcaster(node)


def main() -> None:
    run(Player)
