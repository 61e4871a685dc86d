"""A scene as arrays, turned so that z is up and the walls run along x and y."""

from copy import copy
from functools import cached_property

import numpy as np

from atres_ros.floorplan.rooms import Rooms
from atres_ros.floorplan.space import Space
from atres_ros.grounding.named import Named
from atres_ros.language.nouns import forms
from atres_ros.scene.geometry import unit
from atres_ros.scene.places import Place
from atres_ros.scene.scene import Scene

STRUCTURE = ("wall", "floor", "ceiling")
WALL_DIRECTIONS = np.array([[-1.0, 0], [0, -1], [1, 0], [0, 1]])


def sigmoid(x: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(x / 2)


class Layout:
    """Every array has a row for each object, in the scene's order."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._turn = scene.turn
        self.space = Space(scene)
        self.rooms = Rooms(self.space)
        self.low, self.high = scene.level_bounds
        if scene.cloud is not None and scene.objects:
            self._square_up()
        self.center, self.size = (self.low + self.high) / 2, np.maximum(self.high - self.low, 0.01)
        self.volume = (self.size + 0.03).prod(1)
        self.labels = [item.label for item in scene.objects]
        heads = np.array([forms(label)[-1] for label in self.labels], str)
        self.is_wall, self.is_structure = heads == "wall", np.isin(heads, STRUCTURE)
        self.room_low = self.low.min(0) if scene.objects else np.zeros(3)
        self.room_high = self.high.max(0) if scene.objects else np.zeros(3)
        self.room_center = (self.room_low + self.room_high)[:2] / 2
        self.by_name: dict[tuple[str, bool], Named] = {}  # a perceived scene's candidates, by noun and `is_referent`
        self._stand(scene)

    def seen_from(self, scene: Scene) -> "Layout":
        """For a scene that differs only in its viewpoint."""
        moved = copy(self)
        moved._stand(scene)
        return moved

    def _stand(self, scene: Scene) -> None:
        self.scene = scene
        # The operator stands where the camera last did, else in the middle of the room.
        self.has_viewpoint = scene.viewpoint is not None
        self.eye = self.room_center if scene.viewpoint is None else (self._turn @ scene.viewpoint[:3, 3])[:2]
        self.heading = None if scene.viewpoint is None else unit((self._turn @ scene.viewpoint[:3, 2])[:2])

    def _square_up(self) -> None:
        """Turn about the vertical to where the objects' footprints are least."""
        extents = [self.scene.level_extent(item) for item in self.scene.objects]
        angles = np.radians(np.arange(0, 180, 3))
        directions = np.array([np.cos(angles), np.sin(angles)])
        widths = np.array([np.ptp(e[:: len(e) // 200 + 1, :2] @ directions, axis=0) for e in extents])
        cos, sin = directions[:, np.argmin((widths[:, :30] * widths[:, 30:]).sum(0))]
        yaw = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
        self._turn, extents = yaw @ self._turn, [extent @ yaw.T for extent in extents]
        self.low, self.high = np.array([e.min(0) for e in extents]), np.array([e.max(0) for e in extents])

    def apart(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """(A, B, 3): the clear space between boxes along each axis; negative where they overlap."""
        return np.maximum(self.low[a, None], self.low[b]) - np.minimum(self.high[a, None], self.high[b])

    def gap(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.linalg.norm(np.maximum(self.apart(a, b), 0), axis=-1)

    @property
    def places(self) -> tuple[Place, ...]:
        return self.rooms.several

    @property
    def depths(self) -> np.ndarray:
        return self.rooms.depths

    @cached_property
    def bulk(self) -> np.ndarray:
        """Each mask's points over those of the median mask, or each box's volume over the median's."""
        scene = self.scene
        sizes = self.volume if scene.cloud is None else np.array([len(scene.extent(o)) for o in scene.objects])
        return sizes / np.median(sizes)

    @cached_property
    def is_own_thing(self) -> np.ndarray:
        """Which are no part of another object, and are listed or were found by a search."""
        return np.array([item.part_of is None and bool(item.listed or item.hit) for item in self.scene.objects], bool)

    @cached_property
    def boxed(self) -> np.ndarray:
        """(K, K): whether the smaller box lies largely in the larger, as those of one plant's leaves do."""
        boxed, (low, high) = np.zeros((len(self.low),) * 2, bool), (self.low.T, self.high.T + 0.03)
        a, b = np.nonzero((low[0, :, None] < high[0]) & (high[0, :, None] > low[0]))
        common = np.maximum(np.minimum(high[:, a], high[:, b]) - np.maximum(low[:, a], low[:, b]), 0).prod(0)
        boxed[a, b] = common > 0.7 * np.minimum(self.volume[a], self.volume[b])
        return boxed

    @cached_property
    def wall_gaps(self) -> np.ndarray:
        """(K, 4): the distance to the wall, or to the room's edge, in each of `WALL_DIRECTIONS`."""
        gaps = np.hstack([self.low[:, :2] - self.room_low[:2], self.room_high[:2] - self.high[:, :2]])
        for wall in np.flatnonzero(self.is_wall & (self.size[:, :2].min(1) < 0.6)):
            across = int(self.size[wall, :2].argmin())
            apart = self.apart(np.arange(len(gaps)), np.array([wall]))[:, 0]
            beside = np.flatnonzero(apart[:, 1 - across] < -0.3 * np.minimum(self.size[:, 1 - across], 0.5))
            side = across + 2 * (self.center[wall, across] > self.center[beside, across])
            gaps[beside, side] = np.minimum(gaps[beside, side], np.maximum(apart[beside, across], 0))
        return gaps

    @cached_property
    def corner_gaps(self) -> np.ndarray:
        """(K, 2): the distance to the nearer wall along x, and along y."""
        return np.minimum(self.wall_gaps[:, :2], self.wall_gaps[:, 2:])

    @cached_property
    def approach(self) -> np.ndarray:
        """(K, 2): the way that a person looks when facing each object from the open floor."""
        outward = unit(self.center[:, :2] - self.room_center)
        # A thing that is long one way is faced across the other, unless it is as bulky as a bed.
        slim = (self.size[:, 1::-1] / self.size[:, :2]) ** np.where(self.size[:, :2].min(1) < 1, 1, -0.5)[:, None]
        backing = np.exp(-self.wall_gaps / 0.3) * np.tile(np.clip(slim, 0.2, 5), 2)
        backing *= sigmoid((self.center[:, :2] - self.room_center) @ WALL_DIRECTIONS.T * 2) + 0.1
        return unit(backing**2 @ WALL_DIRECTIONS + 0.3 * unit(outward * np.clip(slim, 0.3, 3)))

    @cached_property
    def load(self) -> np.ndarray:
        """How many smaller things stand on or in each object."""
        everything = np.arange(len(self.low))
        centers = self.center[:, None, :2]
        inside = ((centers > self.low[:, :2]) & (centers < self.high[:, :2])).all(-1)
        raised = (self.low[:, None, 2] > self.low[:, 2] + 0.15) & (self.apart(everything, everything)[..., 2] < 0.1)
        return (inside & raised & (self.volume[:, None] < self.volume)).sum(0)
