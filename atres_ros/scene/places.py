"""Named places: polygons seen from above, and the YAML file that lists them."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from atres_ros.errors import InputError, one_line
from atres_ros.scene.files import read_yaml, reading
from atres_ros.scene.labels import plain_name
from atres_ros.scene.limits import MAX_REACH_M

MAX_PLACES, MAX_CORNERS = 1000, 1000
MIN_AREA_M2 = 1e-4
Coordinate = Annotated[float, Field(ge=-MAX_REACH_M, le=MAX_REACH_M)]


@dataclass(frozen=True, eq=False)
class Place:
    """Several may share a name, and one may lie in another."""

    name: str
    polygon: np.ndarray  # (N, 2), in the coordinates that `from_above` gives
    inferred: bool = False  # from the walls and the furniture, and not named by a user

    @property
    def area(self) -> float:
        x, y = (self.polygon - self.polygon[0]).T
        return float(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2)

    @property
    def middle(self) -> np.ndarray:
        """(2,): about the point that is farthest inside."""
        flat = np.stack(np.meshgrid(*np.linspace(self.polygon.min(0), self.polygon.max(0), 21).T), -1).reshape(-1, 2)
        centrality = -1e-3 * np.linalg.norm(flat - flat.mean(0), axis=1)  # settles ties along a long room
        return np.asarray(flat[(self.depth(flat) + centrality).argmax()])

    def depth(self, points: np.ndarray) -> np.ndarray:
        """The distance from each of (N, 2) points to the outline: positive inside, and negative outside."""
        edges = np.roll(self.polygon, -1, 0) - self.polygon
        offsets = points[:, None] - self.polygon
        along = np.clip((offsets * edges).sum(-1) / np.maximum((edges**2).sum(-1), 1e-18), 0, 1)
        distance = np.linalg.norm(offsets - along[..., None] * edges, axis=-1).min(1)
        # A point is inside if a ray from it along x crosses an odd number of edges.
        is_above = offsets[..., 1] >= 0
        is_ahead = (edges[:, 0] * offsets[..., 1] - edges[:, 1] * offsets[..., 0]) * edges[:, 1] > 0
        crossings = ((is_above != np.roll(is_above, -1, 1)) & is_ahead).sum(1)
        return np.where(crossings % 2, distance, -distance)

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, "polygon": self.polygon.round(4).tolist()}


def from_above(points: np.ndarray, up: np.ndarray) -> np.ndarray:
    """(N, 3) points as (N, 2): x and y when z is up, x and z when y is, and y and z when x is."""
    axis = int(np.abs(up).argmax())
    return np.delete(points - points[:, axis, None] / up[axis] * up, axis, 1)


def at_height(flat: np.ndarray, up: np.ndarray, height: float) -> np.ndarray:
    """The inverse of `from_above`, for points at one height along `up`."""
    points = np.insert(flat, int(np.abs(up).argmax()), 0, 1)
    return points + (height - points @ up)[:, None] * up


def _has_area(corners: list[tuple[float, float]]) -> list[tuple[float, float]]:
    start = np.array(corners)
    edges = np.roll(start, -1, 0) - start
    # Which side of each edge each corner is on. Two edges cross if each has the other's ends on both sides.
    sides = np.sign(
        np.round(
            edges[:, None, 0] * (start[:, 1] - start[:, None, 1])
            - edges[:, None, 1] * (start[:, 0] - start[:, None, 0]),
            9,
        )
    )
    straddles = sides * np.roll(sides, -1, 1) < 0
    if (straddles & straddles.T).any():
        raise ValueError("crosses itself; list the corners in order round the place")
    if Place("", start).area < MIN_AREA_M2:
        raise ValueError("encloses no area")
    return corners


class PlaceEntry(BaseModel):
    """A place as a user writes it."""

    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)

    name: Annotated[str, AfterValidator(plain_name)]
    polygon: Annotated[
        list[tuple[Coordinate, Coordinate]], Field(min_length=3, max_length=MAX_CORNERS), AfterValidator(_has_area)
    ]

    def place(self) -> Place:
        return Place(self.name, np.array(self.polygon, float))


def checked_place(name: str, polygon: Iterable[Iterable[float]]) -> Place:
    try:
        return PlaceEntry.model_validate({"name": name, "polygon": [list(corner) for corner in polygon]}).place()
    except ValidationError as error:
        raise InputError(f"not a valid place: {one_line(error)}") from error


class _PlacesFile(BaseModel):
    places: list[PlaceEntry] = Field(max_length=MAX_PLACES)


def read_places(path: Path) -> tuple[Place, ...]:
    """A YAML or JSON file with the `places` of an object list."""
    with reading(path, "file of places"):
        return tuple(entry.place() for entry in _PlacesFile.model_validate(read_yaml(path)).places)


def merged(old: Iterable[Place], new: tuple[Place, ...]) -> tuple[Place, ...]:
    """The new places replace the old ones of the same names."""
    names = {place.name for place in new}
    return (*(place for place in old if place.name not in names), *new)
