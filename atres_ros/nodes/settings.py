"""The grounding node's parameters: the core's settings, and those that only a node has."""

from typing import Literal

from pydantic import Field, field_validator
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from atres_ros.config import Config, G, Group, flatten, nest
from atres_ros.mapping.settings import MapConfig

ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides.")


class InputConfig(Group):
    cloud_topic: str = "points"
    cloud_kind: Literal["auto", "lidar", "map"] = "auto"
    depth_topic: str = ""
    color_topic: str = ""
    info_topic: str = ""
    color_info_topic: str = ""
    camera_names: str = ""
    detections_topic: str = ""
    labels_file: str = ""
    reliability: Literal["auto", "reliable", "best_effort"] = "auto"
    durability: Literal["auto", "volatile", "transient_local"] = "auto"
    period_s: float = Field(default=0.4, ge=0)
    max_age_s: float = Field(default=5.0, gt=0)

    @field_validator(
        "cloud_topic", "depth_topic", "color_topic", "info_topic", "color_info_topic", "camera_names", mode="before"
    )
    @classmethod
    def _list_with_commas(cls, value: object) -> object:
        return ",".join(map(str, value)) if isinstance(value, list) else value


class PoseConfig(Group):
    fixed_frame: str = ""
    topic: str = ""
    timeout_s: float = Field(default=1.0, ge=0)
    max_speed_m_s: float = Field(default=3.0, gt=0)


class NodeConfig(Config):
    config_version: Literal[1] = 1
    autostart: bool = True
    scene: str = ""
    map_file: str = ""
    reply_timeout_s: float = Field(default=60.0, gt=0)
    look_timeout_s: float = Field(default=300.0, gt=0)
    input: InputConfig = InputConfig()
    pose: PoseConfig = PoseConfig()
    map: MapConfig = MapConfig()


DEFAULTS = NodeConfig()


def declare_settings(node: Node, defaults: Group = DEFAULTS) -> None:
    """Typed dynamically, so that 5 will do for 5.0 and a wrong type is reported by name when they are read."""
    for name, default in flatten(defaults.model_dump()).items():
        if node.has_parameter(name):
            node.set_descriptor(name, ParameterDescriptor(dynamic_typing=True))
        else:
            node.declare_parameter(name, default, ParameterDescriptor(dynamic_typing=True))


def read_settings(node: Node, kind: type[G] = NodeConfig) -> G:  # type: ignore[assignment]
    given = {name: parameter.value for name, parameter in node.get_parameters_by_prefix("").items()}
    return kind.checked(nest({name: value for name, value in given.items() if not name.startswith(ROS_OWN)}))
