"""Objects as JSON: what a user's own detector writes, and what `atres scan --json` prints."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator

from atres_ros.scene.cloud import UNIT_TOP
from atres_ros.scene.files import known_version, read_text, reading
from atres_ros.scene.geometry import AXES, look_along, make_pose, unit
from atres_ros.scene.labels import plain_label, plain_name
from atres_ros.scene.limits import MAX_OBJECTS, MAX_REACH_M, check_limit
from atres_ros.scene.places import MAX_PLACES, PlaceEntry
from atres_ros.scene.scene import Scene, SceneObject

VERSION = 1
Coordinate = Annotated[float, Field(ge=-MAX_REACH_M, le=MAX_REACH_M)]
Vector = tuple[Coordinate, Coordinate, Coordinate]
Length = Annotated[float, Field(ge=0, le=MAX_REACH_M)]
Level = Annotated[float, Field(ge=0, le=255)]


class _Model(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class _Entry(_Model):
    id: int = Field(ge=0, lt=2**63)
    label: Annotated[str, AfterValidator(plain_label)]
    center: Vector
    size: tuple[Length, Length, Length]
    color: tuple[Level, Level, Level] | None = None
    confidence: float = Field(1.0, ge=0, le=1)
    last_seen_s: float = Field(0.0, ge=0)
    support_id: int | None = Field(None, ge=0, lt=2**63)
    objectness: float = Field(1.0, ge=0, le=1)
    part_of: int | None = Field(None, ge=0, lt=2**63)
    names: tuple[Annotated[str, AfterValidator(plain_name)], ...] = ()
    label_taught: bool = False


class _Viewpoint(_Model):
    position: Vector
    direction: Vector | None = None


class _ObjectList(_Model):
    version: Annotated[int, AfterValidator(partial(known_version, VERSION))] = VERSION
    objects: list[_Entry]
    up: Vector = (0, 0, 1)
    viewpoint: _Viewpoint | None = None
    places: list[PlaceEntry] | None = Field(None, max_length=MAX_PLACES)

    @field_validator("objects", mode="before")
    @classmethod
    def _not_too_many(cls, objects: Any) -> Any:
        check_limit(len(objects) if isinstance(objects, list) else 0, MAX_OBJECTS, "objects")
        return objects

    @field_validator("up", mode="before")
    @classmethod
    def _axis(cls, up: Any) -> Any:
        return tuple(AXES.get(up.lower().lstrip("+"), ())) or up if isinstance(up, str) else up

    @field_validator("viewpoint", mode="before")
    @classmethod
    def _position(cls, viewpoint: Any) -> Any:
        return {"position": viewpoint} if isinstance(viewpoint, list) else viewpoint


def read_object_list(path: Path, find_up: Callable[[Scene], np.ndarray] | None = None) -> Scene:
    """Lengths stay in the list's unit. One that gives no `up` gets that of `find_up`, or else z."""
    with reading(path, "object list"):
        listed = _parsed(read_text(path))
        if find_up and "up" not in listed.model_fields_set:
            listed.up = tuple(find_up(_scene(listed)))
        return _scene(listed)


def parse_object_list(text: str) -> Scene:
    return _scene(_parsed(text))


def _parsed(text: str) -> _ObjectList:
    # Parsing takes 25 times the text's size in memory. Extra fields may have centres too, hence the margin.
    if (centers := text.count('"center"')) > 3 * MAX_OBJECTS:
        check_limit(centers, MAX_OBJECTS, "objects")
    if not centers and text.count("{") > MAX_OBJECTS:
        raise ValueError('no object in it has a "center"')
    return _ObjectList.model_validate_json(text)


def _scene(listed: _ObjectList) -> Scene:
    if repeated := [n for n, count in Counter(entry.id for entry in listed.objects).items() if count > 1]:
        raise ValueError(f"the id {repeated[0]} is used more than once")
    if np.linalg.norm(listed.up) < 1e-9:
        raise ValueError("up must not be zero")
    colors = [entry.color for entry in listed.objects if entry.color]
    scale = 255 if colors and np.max(colors) < UNIT_TOP else 1
    objects = tuple(
        SceneObject(
            **entry.model_dump(exclude={"center", "size", "color"}),
            center=np.array(entry.center),
            size=np.array(entry.size),
            color=entry.color and tuple(min(round(level * scale), 255) for level in entry.color),  # type: ignore[arg-type]
        )
        for entry in listed.objects
    )
    up = unit(np.array(listed.up, float))
    viewpoint = _pose(listed.viewpoint, objects, up) if listed.viewpoint else None
    return Scene(objects, up=up, viewpoint=viewpoint, places=tuple(entry.place() for entry in listed.places or ()))


def _pose(viewpoint: _Viewpoint, objects: tuple[SceneObject, ...], up: np.ndarray) -> np.ndarray:
    """With no direction given, the viewer looks at the middle of the objects."""
    position = np.array(viewpoint.position)
    middle = np.mean([item.center for item in objects], 0) if objects else position
    direction = np.array(viewpoint.direction) if viewpoint.direction else middle - position
    if np.linalg.norm(np.cross(direction, up)) < 1e-9:
        return make_pose(np.eye(3), position)
    return look_along(position, direction, up)


def object_list(scene: Scene, points: bool = False) -> dict[str, Any]:
    """The scene's listed objects as plain data. `points` adds each mask, as indices into the scene's cloud."""
    entries = []
    for item in scene.listed:
        entry = item.summary() | {"color": item.color, "confidence": round(item.confidence, 4)}
        entry |= {"last_seen_s": item.last_seen_s, "support_id": item.support_id, "part_of": item.part_of}
        entry["objectness"] = round(item.objectness, 4)
        entry |= {"names": list(item.names)} if item.names else {}
        entry |= {"label_taught": True} if item.label_taught else {}
        if points:
            entry["points"] = [] if item.indices is None else item.indices.tolist()
        entries.append(entry)
    pose = scene.viewpoint
    viewpoint = None if pose is None else {"position": pose[:3, 3].tolist(), "direction": pose[:3, 2].tolist()}
    places = {"places": [place.to_json() for place in scene.places]} if scene.places else {}
    return {"version": VERSION, "up": scene.up.tolist(), "viewpoint": viewpoint, "objects": entries} | places
