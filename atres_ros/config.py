"""Every setting of the core, grouped. `group.name` is also the ROS parameter's name."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from atres_ros.errors import InputError, one_line

Device = Literal["auto", "cpu", "cuda"]
Up = Literal["auto", "x", "y", "z", "-x", "-y", "-z"]
Unit = Literal["auto", "m", "cm", "mm"]
PoseAxes = Literal["auto", "optical", "body", "opengl"]
Lens = Literal["auto", "raw", "rectified"]
HUB_NAME = r"^\w[\w.-]*/\w[\w.-]*$"
G = TypeVar("G", bound="Group")
C = TypeVar("C", bound="Config")


class Group(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _no_boolean_for_a_number(cls, value: Any, info: ValidationInfo) -> Any:
        """YAML reads `yes` and `off` as booleans, which pydantic would take for 1 and 0."""
        if isinstance(value, bool) and cls.model_fields[info.field_name or ""].annotation in (int, float):
            raise ValueError("must be a number")
        return value

    @classmethod
    def checked(cls: type[G], values: dict[str, Any]) -> G:
        """Build from nested values, or raise an `InputError` that names the bad one."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            hint = ""
            if (first := error.errors()[0])["type"] == "extra_forbidden":
                name = next(iter(flatten({".".join(map(str, first["loc"])): first["input"]})), "")
                hint = "".join(f"; did you mean {near}?" for near in get_close_matches(name, cls._names(), 1, 0.6))
            raise InputError(f"bad setting {one_line(error)}{hint}") from error

    @classmethod
    def _names(cls) -> list[str]:
        return list(flatten(cls.model_construct().model_dump()))

    def changed(self: G, settings: Mapping[str, Any]) -> G:
        """A checked copy with other values, each named `group.name`."""
        return self.checked(nest(flatten(self.model_dump()) | dict(settings)))


class ModelsConfig(Group):
    segmenter: str = Field(default="facebook/sam2.1-hiera-tiny", pattern=HUB_NAME)
    embedder: str = Field(default="google/siglip2-base-patch16-224", pattern=HUB_NAME)
    recognizer: str = Field(default="openai/whisper-base", pattern=HUB_NAME)
    folder: str = ""


class PerceptionConfig(Group):
    up: Up = "auto"
    unit: Unit = "auto"
    depth_scale: float = Field(default=0.0, ge=0)  # depth values a metre; 0 is found from the input
    pose_axes: PoseAxes = "auto"
    lens: Lens = "auto"
    scale: Literal["auto", "room", "tabletop"] = "auto"
    preset: Literal["speed", "balanced", "quality"] = "balanced"
    max_views: int = Field(default=30, ge=1, le=200)
    max_objects: int = Field(default=140, ge=1, le=2000)
    max_range_m: float = Field(default=8.0, gt=0)


class LanguageConfig(Group):
    llm_url: str = Field(default="", pattern=r"^(https?://\S+)?$")
    llm_model: str = ""
    llm_timeout_s: float = Field(default=10.0, gt=0, le=1e6)
    llm_fallback: bool = True


class DialogueConfig(Group):
    found_probability: float = Field(default=0.8, gt=0.5, lt=1)
    max_rounds: int = Field(default=6, ge=0, le=255)
    confirm: bool = False
    screen: bool = False  # the operator sees the numbered candidates
    checkpoint: str = ""


class RobotConfig(Group):
    radius_m: float = Field(default=0.3, gt=0, le=5)
    height_m: float = Field(default=1.4, gt=0.2, le=5)  # of its top, where its camera is taken to be
    reach_m: float = Field(default=1.2, gt=0, le=10)  # seen from above, from the base's centre


class Config(Group):
    device: Device = "auto"
    checkpoint: str = ""
    network_alone: bool = False  # the checkpoint's network replaces the default's scores, and does not join them
    places: str = ""  # a YAML file
    models: ModelsConfig = ModelsConfig()
    perception: PerceptionConfig = PerceptionConfig()
    language: LanguageConfig = LanguageConfig()
    dialogue: DialogueConfig = DialogueConfig()
    robot: RobotConfig = RobotConfig()

    def with_screen(self: C) -> C:
        """For an operator who is known to see the numbered candidates."""
        return self.model_copy(update={"dialogue": self.dialogue.model_copy(update={"screen": True})})


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested groups as `group.name` keys."""
    flat: dict[str, Any] = {}
    for name, value in values.items():
        flat |= flatten(value, f"{prefix}{name}.") if isinstance(value, Mapping) else {f"{prefix}{name}": value}
    return flat


def nest(flat: Mapping[str, Any]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in flat.items():
        group, _, name = key.rpartition(".")
        if group in flat:
            raise InputError(f"bad setting {key}: {group} is given a value of its own")
        (values.setdefault(group, {}) if group else values)[name] = value
    return values
