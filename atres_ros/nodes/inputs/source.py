"""One camera's, lidar's or detector's topics as observations. They are decoded when taken, on the caller's thread."""

import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, PointCloud2
from std_msgs.msg import Header

from atres_ros.config import PerceptionConfig
from atres_ros.errors import InputError
from atres_ros.mapping.inputs import Data, Detections, Sweep
from atres_ros.mapping.sweeps import is_sweep
from atres_ros.nodes.detection_messages import decode_detections, header_of
from atres_ros.nodes.goals.outcome import Code, GoalError
from atres_ros.nodes.inputs.feed import Feed, feeds_for
from atres_ros.nodes.inputs.pose_check import PoseCheck
from atres_ros.nodes.inputs.poses import Poses
from atres_ros.nodes.process import now_s
from atres_ros.nodes.sensor_messages import decode_cloud, seconds
from atres_ros.nodes.settings import InputConfig
from atres_ros.readers.axes import OPTICAL_IN, axes_of, between_optical, turn_of_cloud
from atres_ros.readers.labels import read_labels
from atres_ros.readers.messages import frame_name, is_world
from atres_ros.readers.read import usable
from atres_ros.readers.rgbd import PAIRED_S, DepthCamera, info_topic_of, is_beside
from atres_ros.readers.units import check_metres, cloud_in_metres
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.frame import Frame
from atres_ros.scene.geometry import transform
from atres_ros.scene.render import sensor_frame


@dataclass(frozen=True, eq=False)
class Observation:
    header: Header
    data: Data  # in the header's frame
    cloud: Cloud | None = None  # as a camera or a lidar sent it
    camera: str = ""  # the name of the one that it is from

    def readings(self) -> Cloud | None:
        """At the sensor's own resolution. A whole map and a detector have none."""
        return self.cloud or (self.data.cloud() if isinstance(self.data, Frame) else None)


class Source:
    """A cloud topic, or depth with camera info and perhaps colour, or a detector. Each feed keeps `keep` messages."""

    def __init__(
        self,
        node: Node,
        name: str,
        config: InputConfig,
        perception: PerceptionConfig,
        poses: Poses | None,
        keep: int = 1,
    ) -> None:
        self.name, self.config, self._node, self._unit, self._poses = name, config, node, perception.unit, poses
        self.required = feeds = feeds_for(node, config, keep)
        self.feeds, self._info, self._color = list(feeds.values()), feeds.get("info_topic"), feeds.get("color_topic")
        self.main, self._color_info = self.feeds[0], feeds.get("color_info_topic")
        if self._info and self._color and not self._color_info:
            beside = config.model_copy(update={"color_info_topic": info_topic_of(self._color.topic)})
            if beside.color_info_topic != self._info.topic:
                self._color_info = Feed(node, CameraInfo, beside, "color_info_topic", 1)
                self.feeds.append(self._color_info)
        if config.detections_topic:
            if self.main.topic == node.resolve_topic_name("atres/detections"):
                raise InputError("bad setting input.detections_topic: that is the node's own output")
            self._labels = read_labels(Path(config.labels_file).expanduser()) if config.labels_file else []
        self._camera = DepthCamera(self.main.topic, self._color.topic if self._color else "", perception)
        self._pose_check = PoseCheck(perception, poses)
        self._is_sensor = False  # whether the cloud topic has shown itself to be a camera's or a lidar's
        self._fixed_frame = self._frame = poses.fixed_frame if poses else ""  # the second is of the last detections
        self._taken: Any = None
        self._paired_s = 0.0  # on the monotonic clock

    def restart(self) -> None:
        """Drop the data. Camera info may be sent only once, so it stays."""
        for feed in filter(None, (self.main, self._color)):
            feed.forget()
        self._paired_s = time.monotonic()

    def take(self) -> Observation | None:
        """The newest data, unless it has been taken before."""
        messages = self._newest()
        if messages is None or messages[0] is self._taken:
            return None
        before, self._taken = self._taken, messages[0]
        try:
            observation = replace(self._decoded(*messages), camera=self.name)
        except InputError as error:
            raise InputError(f"{self.main.topic}: {error}") from error
        except GoalError:
            self._taken = before  # its transform may yet come
            raise
        self.main.is_map = isinstance(observation.data, Cloud) or (
            self.main.is_map and self._is_fixed(observation.header)
        )
        return observation

    def offer_latched(self) -> None:
        if self.main.latched:
            self._taken = None

    def check(self) -> None:
        """Raise unless data is arriving."""
        for feed in self.required.values():
            if not feed.messages:
                stopped = "" if now_s(self._node) else "; use_sim_time is on, with no /clock"
                raise GoalError(Code.NO_CLOUD, f"no message on {feed.topic}: {feed.problem}{stopped}")
            if feed in (self.main, self._color) and (staleness := feed.staleness()):
                raise GoalError(Code.STALE_CLOUD, staleness)
        if self._newest() is None and time.monotonic() - self._paired_s > self.config.max_age_s:
            code = Code.NO_CLOUD if self._taken is None else Code.STALE_CLOUD
            if self._awaits_color_info() and self._color_info:
                raise GoalError(code, f"no message on {self._color_info.topic}: {self._color_info.problem}")
            raise GoalError(code, f"no colour image is stamped within {PAIRED_S} s of a depth image")
        if self._pose_check.fault:
            raise GoalError(Code.PERCEPTION_FAILED, f"{self.main.topic}: {self._pose_check.fault}")

    def _decoded(self, message: Any, color: Any) -> Observation:
        if self._info:
            return self._of_images(message, self._info.messages[-1], color)
        return self._of_detections(message) if self.config.detections_topic else self._of_cloud(message)

    def _of_images(self, depth: Any, info: CameraInfo, color: Any) -> Observation:
        color_info = in_color = None
        if color is not None:
            infos = list(self._color_info.messages) if self._color_info else []
            # One that is only beside the colour topic may be another camera's.
            own = ("", frame_name(color.header.frame_id))
            if infos and (self.config.color_info_topic or frame_name(infos[-1].header.frame_id) in own):
                color_info = infos[-1]
            if not self._camera.is_registered(depth.header.frame_id, color.header.frame_id):
                in_color = self._in_color(depth.header, color.header.frame_id, color_info)
        frame = self._camera.frame(depth, info, color, color_info, in_color)
        frame = replace(frame, pose=OPTICAL_IN[self._pose_check.axes(depth.header) or "optical"])
        self._pose_check.check(depth.header, frame, self._camera.depth_scale(depth))
        return Observation(depth.header, frame)

    def _in_color(self, depth: Header, color_frame: str, color_info: CameraInfo | None) -> np.ndarray:
        """The depth camera's pose in a colour camera that it is not registered to."""
        apart = f"the depth is in {depth.frame_id!r} and the colour in {color_frame!r}"
        if color_info is None or self._poses is None:
            raise InputError(
                f"{apart}, and registering them takes each one's own camera info; set info_topic and "
                "color_info_topic, or use the depth that is aligned to the colour"
            )
        pose = between_optical(depth.frame_id, color_frame, self._poses.between(color_frame, depth)[0])
        if not is_beside(pose):
            raise InputError(f"{apart}, which tf does not put side by side; set color_topic to this camera's own")
        return pose

    def _of_detections(self, message: Any) -> Observation:
        header = header_of(message)
        if not (header.frame_id or message.detections):  # it had no detection to put its header in
            stamp = header.stamp if seconds(header.stamp) else self._node.get_clock().now().to_msg()
            header = Header(frame_id=self._frame, stamp=stamp)
        self._frame = header.frame_id
        viewpoint = None if self._is_fixed(header) else OPTICAL_IN[axes_of(header.frame_id, None) or "body"]
        return Observation(header, Detections(decode_detections(message, self._labels, self._unit), viewpoint))

    def _of_cloud(self, message: PointCloud2) -> Observation:
        cloud = cloud_in_metres(sent := decode_cloud(message), self._unit)
        header, kind = message.header, self.config.cloud_kind
        if kind == "auto":
            if frame := sensor_frame(cloud):
                self._is_sensor = True
                check_metres(sent.points[sent.valid], self._unit)
                return self._of_picture(header, frame, cloud)
            # A whole cloud takes the map's place, so one odd message from a sensor must not pass for one.
            is_map = self._is_fixed(header) or self.main.latched
            self._is_sensor = not is_map and (self._is_sensor or is_sweep(cloud))
            kind = "lidar" if self._is_sensor else "map"
        if kind == "lidar":
            return Observation(header, Sweep(cloud), cloud)
        return Observation(header, usable(sent, self._unit))

    def _of_picture(self, header: Header, frame: Frame, cloud: Cloud) -> Observation:
        turn = turn_of_cloud(
            header.frame_id, self._pose_check.axes(header), frame.pose, frame.depth.shape == cloud.shape
        )
        if not np.allclose(turn, np.eye(4)):
            frame, cloud = replace(frame, pose=turn @ frame.pose), replace(cloud, points=transform(turn, cloud.points))
        self._pose_check.check(header, frame, 0)
        return Observation(header, frame, cloud)

    def _is_fixed(self, header: Header) -> bool:
        frame = frame_name(header.frame_id)
        return frame == frame_name(self._fixed_frame) or is_world(frame)

    def _awaits_color_info(self) -> bool:
        return bool(self._color_info and self._color_info.is_published and not self._color_info.messages)

    def _newest(self) -> tuple[Any, Any] | None:
        """The main topic's newest message that has its colour image, if there is to be one, and that image."""
        mains, colors = list(self.main.messages), list(self._color.messages) if self._color else []
        if not (mains and all(feed.messages for feed in self.required.values())) or self._awaits_color_info():
            return None
        if not self._color:
            return mains[-1], None
        for depth in reversed(mains):
            apart = [abs(seconds(color.header.stamp) - seconds(depth.header.stamp)) for color in colors]
            if apart and min(apart) <= PAIRED_S:
                self._paired_s = time.monotonic()
                return depth, colors[apart.index(min(apart))]
        return None
