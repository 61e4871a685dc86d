"""Objects as JSON: what a user's own detector writes, and what `atres scan --json` prints."""

import re
import unicodedata
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator

from atres_ros.scene.files import known_version, reading
from atres_ros.scene.geometry import AXES, look_along, make_pose, unit
from atres_ros.scene.scene import Scene, SceneObject

VERSION = 1
Vector = tuple[float, float, float]
Length = Annotated[float, Field(ge=0)]
Level = Annotated[float, Field(ge=0, le=255)]


def _plain_label(label: str) -> str:
    if not (plain := " ".join(re.split(r"[\s_]+", unicodedata.normalize("NFKC", label).lower())).strip(" .")):
        raise ValueError("must not be blank")
    return plain


class _Model(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class _Entry(_Model):
    id: int = Field(ge=0, lt=2**63)
    label: Annotated[str, AfterValidator(_plain_label)]
    center: Vector
    size: tuple[Length, Length, Length]
    color: tuple[Level, Level, Level] | None = None
    confidence: float = Field(1.0, ge=0, le=1)
    last_seen_s: float = Field(0.0, ge=0)
    support_id: int | None = Field(None, ge=0, lt=2**63)
    objectness: float = Field(1.0, ge=0, le=1)


class _Viewpoint(_Model):
    position: Vector
    direction: Vector | None = None


class _ObjectList(_Model):
    version: Annotated[int, AfterValidator(partial(known_version, VERSION))] = VERSION
    objects: list[_Entry]
    up: Vector = (0, 0, 1)
    viewpoint: _Viewpoint | None = None

    @field_validator("up", mode="before")
    @classmethod
    def _axis(cls, up: Any) -> Any:
        return tuple(AXES.get(up.lower().lstrip("+"), ())) or up if isinstance(up, str) else up

    @field_validator("viewpoint", mode="before")
    @classmethod
    def _position(cls, viewpoint: Any) -> Any:
        return {"position": viewpoint} if isinstance(viewpoint, list) else viewpoint


def read_object_list(path: Path) -> Scene:
    with reading(path, "object list"):
        return parse_object_list(path.read_text(encoding="utf-8-sig"))


def parse_object_list(text: str) -> Scene:
    listed = _ObjectList.model_validate_json(text)
    if repeated := [n for n, count in Counter(entry.id for entry in listed.objects).items() if count > 1]:
        raise ValueError(f"the id {repeated[0]} is used more than once")
    if not any(listed.up):
        raise ValueError("up must not be zero")
    colors = [entry.color for entry in listed.objects if entry.color]
    scale = 255 if colors and np.max(colors) <= 1 else 1
    objects = tuple(
        SceneObject(
            **entry.model_dump(exclude={"center", "size", "color"}),
            center=np.array(entry.center),
            size=np.array(entry.size),
            color=entry.color and tuple(round(level * scale) for level in entry.color),  # type: ignore[arg-type]
        )
        for entry in listed.objects
    )
    up = unit(np.array(listed.up, float))
    return Scene(objects, up=up, viewpoint=_pose(listed.viewpoint, objects, up) if listed.viewpoint else None)


def _pose(viewpoint: _Viewpoint, objects: tuple[SceneObject, ...], up: np.ndarray) -> np.ndarray:
    """With no direction given, the viewer looks at the middle of the objects."""
    position = np.array(viewpoint.position)
    middle = np.mean([item.center for item in objects], 0) if objects else position
    direction = np.array(viewpoint.direction) if viewpoint.direction else middle - position
    if np.linalg.norm(np.cross(direction, up)) < 1e-9:
        return make_pose(np.eye(3), position)
    return look_along(position, direction, up)


def object_list(scene: Scene, points: bool = False) -> dict[str, Any]:
    """The scene as plain data. `points` adds each mask, as indices into the scene's cloud."""
    entries = []
    for item in scene.objects:
        entry = item.summary() | {"color": item.color, "confidence": round(item.confidence, 4)}
        entry |= {"last_seen_s": item.last_seen_s, "support_id": item.support_id}
        entry["objectness"] = round(item.objectness, 4)
        if points:
            entry["points"] = [] if item.indices is None else item.indices.tolist()
        entries.append(entry)
    pose = scene.viewpoint
    viewpoint = None if pose is None else {"position": pose[:3, 3].tolist(), "direction": pose[:3, 2].tolist()}
    return {"version": VERSION, "up": scene.up.tolist(), "viewpoint": viewpoint, "objects": entries}
