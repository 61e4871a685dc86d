"""A scene as arrays, turned so that z is up and the walls run along x and y."""

from copy import copy
from functools import cached_property

import numpy as np

from atres_ros.floorplan.rooms import Rooms
from atres_ros.floorplan.space import Space
from atres_ros.grounding.curves import sigmoid
from atres_ros.grounding.named import Named
from atres_ros.language.nouns import forms
from atres_ros.scene.geometry import unit
from atres_ros.scene.places import Place
from atres_ros.scene.scene import Scene

STRUCTURE = ("wall", "floor", "ceiling")
WALL_DIRECTIONS = np.array([[-1.0, 0], [0, -1], [1, 0], [0, 1]])
MIN_SIZE_M, VOLUME_PADDING_M = 0.01, 0.03  # so that a flat box has ratios of sides, and a volume
YAWS = np.radians(np.arange(0, 180, 3))  # tried for the walls' direction; the second half is square to the first
YAW_POINTS = 200  # of each object, at most, to bound the cost of that search
BOXED_SHARE = 0.7  # of the smaller box's volume
MAX_WALL_THICKNESS_M = 0.6  # a thicker box is a slanted or bent wall, and gives no plane
BESIDE_SHARE, BESIDE_LENGTH_M = 0.3, 0.5  # a thing is beside a wall that runs along this share of it, or of this length
LOAD_RISE_M, LOAD_GAP_M = 0.15, 0.1  # a load's base is this far above its support's base, and this near its top or less

# For `Layout.approach`. These are not fitted, and weights.json was fitted on top of them.
BULKY_POWER = -0.5  # on the aspect ratio of a footprint over 1 m each way: a bed is faced along its length
BACKING_DECAY_M = 0.3  # the gap over which a wall stops counting as an object's back
INNER_WALL_WEIGHT = 0.1  # the least for a wall that lies toward the room's centre
OUTWARD_WEIGHT = 0.3  # of looking away from the room's centre, which decides where no wall is near
BACKING_ASPECT, OUTWARD_ASPECT = (0.2, 5), (0.3, 3)  # limits on the aspect ratio, so that shape alone does not decide


class Layout:
    """Every array has a row for each of the K objects, in the scene's order. Lengths are metres in the turned frame."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._turn = scene.turn
        self.space = Space(scene)
        self.rooms = Rooms(self.space)
        self.low, self.high = scene.level_bounds
        if scene.cloud is not None and scene.objects:
            self._square_up()
        self.center, self.size = (self.low + self.high) / 2, np.maximum(self.high - self.low, MIN_SIZE_M)
        self.volume = (self.size + VOLUME_PADDING_M).prod(1)
        self.labels = [item.label for item in scene.objects]
        heads = np.array([forms(label)[-1] for label in self.labels], str)
        self.is_wall, self.is_structure = heads == "wall", np.isin(heads, STRUCTURE)
        self.room_low = self.low.min(0) if scene.objects else np.zeros(3)
        self.room_high = self.high.max(0) if scene.objects else np.zeros(3)
        self.room_center = (self.room_low + self.room_high)[:2] / 2
        self.by_name: dict[tuple[str, bool], Named] = {}  # a perceived scene's candidates, by noun and `is_referent`
        self._set_viewpoint(scene)

    def seen_from(self, scene: Scene) -> "Layout":
        """For a scene that differs only in its viewpoint."""
        moved = copy(self)
        moved._set_viewpoint(scene)
        return moved

    def _set_viewpoint(self, scene: Scene) -> None:
        self.scene = scene
        # The operator stands where the camera last did, else in the middle of the room.
        self.has_viewpoint = scene.viewpoint is not None
        self.eye = self.room_center if scene.viewpoint is None else (self._turn @ scene.viewpoint[:3, 3])[:2]
        self.heading = None if scene.viewpoint is None else unit((self._turn @ scene.viewpoint[:3, 2])[:2])

    def _square_up(self) -> None:
        """Rotate about z to the yaw that minimises the total area of the objects' axis-aligned footprints."""
        extents = [self.scene.level_extent(item) for item in self.scene.objects]
        directions = np.array([np.cos(YAWS), np.sin(YAWS)])
        widths = np.array([np.ptp(e[:: len(e) // YAW_POINTS + 1, :2] @ directions, axis=0) for e in extents])
        along, across = np.hsplit(widths, 2)
        cos, sin = directions[:, np.argmin((along * across).sum(0))]
        yaw = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
        self._turn, extents = yaw @ self._turn, [extent @ yaw.T for extent in extents]
        self.low, self.high = np.array([e.min(0) for e in extents]), np.array([e.max(0) for e in extents])

    def apart(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """(A, B, 3): the clear space between boxes along each axis; negative where they overlap."""
        return np.maximum(self.low[a, None], self.low[b]) - np.minimum(self.high[a, None], self.high[b])

    def gap(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """(A, B): the shortest distance between boxes."""
        return np.linalg.norm(np.maximum(self.apart(a, b), 0), axis=-1)

    @property
    def places(self) -> tuple[Place, ...]:
        return self.rooms.several

    @property
    def depths(self) -> np.ndarray:
        return self.rooms.depths

    @cached_property
    def bulk(self) -> np.ndarray:
        """(K,): each mask's points over those of the median mask, or each box's volume over the median's."""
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
        boxed, (low, high) = np.zeros((len(self.low),) * 2, bool), (self.low.T, self.high.T + VOLUME_PADDING_M)
        a, b = np.nonzero((low[0, :, None] < high[0]) & (high[0, :, None] > low[0]))
        common = np.maximum(np.minimum(high[:, a], high[:, b]) - np.maximum(low[:, a], low[:, b]), 0).prod(0)
        boxed[a, b] = common > BOXED_SHARE * np.minimum(self.volume[a], self.volume[b])
        return boxed

    @cached_property
    def wall_gaps(self) -> np.ndarray:
        """(K, 4): the distance to the wall, or to the room's edge, in each of `WALL_DIRECTIONS`."""
        gaps = np.hstack([self.low[:, :2] - self.room_low[:2], self.room_high[:2] - self.high[:, :2]])
        for wall in np.flatnonzero(self.is_wall & (self.size[:, :2].min(1) < MAX_WALL_THICKNESS_M)):
            across = int(self.size[wall, :2].argmin())
            apart = self.apart(np.arange(len(gaps)), np.array([wall]))[:, 0]
            least_overlap = BESIDE_SHARE * np.minimum(self.size[:, 1 - across], BESIDE_LENGTH_M)
            beside = np.flatnonzero(apart[:, 1 - across] < -least_overlap)
            side = across + 2 * (self.center[wall, across] > self.center[beside, across])
            gaps[beside, side] = np.minimum(gaps[beside, side], np.maximum(apart[beside, across], 0))
        return gaps

    @cached_property
    def corner_gaps(self) -> np.ndarray:
        """(K, 2): the distance to the nearer wall along x, and along y."""
        return np.minimum(self.wall_gaps[:, :2], self.wall_gaps[:, 2:])

    @cached_property
    def approach(self) -> np.ndarray:
        """(K, 2): the unit view direction of a person who faces each object from the open floor."""
        outward = unit(self.center[:, :2] - self.room_center)
        # A thing that is long one way is faced across the other, unless it is as bulky as a bed.
        power = np.where(self.size[:, :2].min(1) < 1, 1, BULKY_POWER)
        slim = (self.size[:, 1::-1] / self.size[:, :2]) ** power[:, None]
        backing = np.exp(-self.wall_gaps / BACKING_DECAY_M) * np.tile(np.clip(slim, *BACKING_ASPECT), 2)
        backing *= sigmoid((self.center[:, :2] - self.room_center) @ WALL_DIRECTIONS.T * 2) + INNER_WALL_WEIGHT
        return unit(backing**2 @ WALL_DIRECTIONS + OUTWARD_WEIGHT * unit(outward * np.clip(slim, *OUTWARD_ASPECT)))

    @cached_property
    def load(self) -> np.ndarray:
        """(K,): how many smaller things stand on or in each object."""
        everything = np.arange(len(self.low))
        centers = self.center[:, None, :2]
        inside = ((centers > self.low[:, :2]) & (centers < self.high[:, :2])).all(-1)
        raised = self.low[:, None, 2] > self.low[:, 2] + LOAD_RISE_M
        raised &= self.apart(everything, everything)[..., 2] < LOAD_GAP_M
        return (inside & raised & (self.volume[:, None] < self.volume)).sum(0)
