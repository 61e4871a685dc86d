"""What takes up room in a scene. Everything here is in the level frame, `points @ scene.turn.T`, where z is up."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from atres_ros.floorplan.occupancy import Occupancy
from atres_ros.language.nouns import forms
from atres_ros.scene.geometry import voxel_ids
from atres_ros.scene.places import Place, from_above
from atres_ros.scene.scene import Scene

if TYPE_CHECKING:
    from scipy.spatial import KDTree

    from atres_ros.config import RobotConfig
    from atres_ros.floorplan.coverage import Coverage
    from atres_ros.floorplan.unseen import ViewpointSampler

VOXEL_M = 0.05
MAX_POINTS = 300_000  # that are read of a cloud, evenly spaced
STEP_M = 0.12  # what is lower is floor: a rug, a threshold, or the sensor's noise
FLOOR_SHARE = 0.2  # the floor is the lowest layer with this share of the fullest layer's points
TABLE_HEIGHT_M = 1.5  # a list whose objects all hover lower than this over zero has its floor at zero
THIN_WALL_M = 0.6  # a thicker wall's box spans a corner, or a wall that is askew
SEEN_WITHIN_M = 0.15  # floor this near a reading of it counts as seen
SHEETS = ("floor", "ground", "ceiling", "rug", "carpet", "mat")


class Space:
    """Arrays of boxes have a row for each object, in the scene's order."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.rows = {item.id: n for n, item in enumerate(scene.objects)}
        self.heads = np.array([forms(item.label)[-1] for item in scene.objects], str)
        self.surveys: dict[RobotConfig, tuple[Coverage, ViewpointSampler]] = {}  # filled when a thing is not found

    @cached_property
    def is_scanned(self) -> bool:
        """Whether a cloud shows the surroundings. That of a detector's map only fills its boxes."""
        scene = self.scene
        masked = sum(len(item.indices) for item in scene.objects if item.indices is not None)
        return scene.cloud is not None and (scene.is_perceived or masked < len(scene.cloud.points))

    @cached_property
    def boxes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The upright boxes: (K, 3) centres, (K, 3) half sizes, and (K, 2, 2) horizontal axes as rows."""
        scene = self.scene
        if scene.cloud is None and not any(item.box for item in scene.objects):
            low, high = scene.level_bounds
            return (low + high) / 2, (high - low) / 2, np.tile(np.eye(2), (len(low), 1, 1))
        boxes = [scene.upright_box(item) for item in scene.objects]
        poses = scene.turn @ np.reshape([box.pose[:3] for box in boxes], (-1, 3, 4))
        return poses[..., 3], np.reshape([box.size / 2 for box in boxes], (-1, 3)), poses[:, :2, :2].swapaxes(1, 2)

    @cached_property
    def bottoms(self) -> np.ndarray:
        return self.boxes[0][:, 2] - self.boxes[1][:, 2]

    @cached_property
    def tops(self) -> np.ndarray:
        return self.boxes[0][:, 2] + self.boxes[1][:, 2]

    @cached_property
    def is_solid(self) -> np.ndarray:
        """Which boxes count as filled. A cloud shows the walls better than their boxes do."""
        is_thin = 2 * self.boxes[1][:, :2].min(1) < THIN_WALL_M
        is_drawn = (self.heads != "wall") | (is_thin & (not self.is_scanned))
        return is_drawn & ~np.isin(self.heads, SHEETS) & np.array([item.listed for item in self.scene.objects], bool)

    @cached_property
    def points(self) -> np.ndarray:
        """(N, 3): one point of the cloud in each voxel. A list has none."""
        if (cloud := self.scene.cloud) is None or not self.is_scanned:
            return np.empty((0, 3))
        points = cloud.points[:: len(cloud.points) // MAX_POINTS + 1]
        points = points[np.isfinite(points[:, 0])] @ self.scene.turn.T
        return points[voxel_ids(points, VOXEL_M)[0]]

    @cached_property
    def floor_m(self) -> float:
        if not len(heights := self.points[:, 2]):
            floors = self.heads == "floor"
            lowest = float(self.bottoms.min()) if len(self.heads) else 0.0
            is_slab = floors & (self.tops - self.bottoms < 2 * STEP_M)
            return float(self.tops[is_slab].min()) if is_slab.any() else 0 if 0 < lowest < TABLE_HEIGHT_M else lowest
        layers, counts = np.unique(np.floor(heights / STEP_M), return_counts=True)
        lowest = (layers[np.argmax(counts > FLOOR_SHARE * counts.max())] + 0.5) * STEP_M
        return float(np.median(heights[np.abs(heights - lowest) < STEP_M]))

    @cached_property
    def _floor(self) -> "KDTree":
        return tree(self.points[np.abs(self.points[:, 2] - self.floor_m) < STEP_M, :2])

    @cached_property
    def occupancy(self) -> Occupancy:
        """Only for a scan."""
        return Occupancy(self, STEP_M)

    def eye(self, viewpoint: np.ndarray | None) -> np.ndarray:
        """(2,): where the robot is, by its camera's pose; with none, the middle of the objects."""
        if viewpoint is not None:
            return np.asarray((self.scene.turn @ viewpoint[:3, 3])[:2])
        return np.asarray((self.boxes[0] if self.scene.objects else self.points).mean(0)[:2])

    def local(self, flat: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """(N, R, 2): points seen from above, in the frames of these boxes."""
        centers, _, axes = self.boxes
        offsets = flat[:, None] - centers[rows, :2]
        return offsets[..., :1] * axes[rows, :, 0] + offsets[..., 1:] * axes[rows, :, 1]

    def gaps(self, flat: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """(N, R): from points to the footprints of these boxes; zero inside."""
        outside = np.maximum(np.abs(self.local(flat, rows)) - self.boxes[1][rows, :2], 0)
        return np.hypot(outside[..., 0], outside[..., 1])

    def solids(self, low_m: float, high_m: float, around: np.ndarray, margin_m: float) -> np.ndarray:
        """The rows of the filled boxes that reach between two heights, within a margin of (N, 2) points."""
        rows = np.flatnonzero(self.is_solid & (self.tops > low_m) & (self.bottoms < high_m))
        middle, radius = (around.min(0) + around.max(0)) / 2, np.linalg.norm(np.ptp(around, axis=0)) / 2
        return rows[self.gaps(middle[None], rows)[0] < radius + margin_m]

    def points_near(self, low_m: float, high_m: float, around: np.ndarray, margin_m: float) -> np.ndarray:
        """The cloud between two heights, within a margin of the bounds of (N, 2) points."""
        low, high = np.r_[around.min(0) - margin_m, low_m], np.r_[around.max(0) + margin_m, high_m]
        points = self.points[(self.points[:, 0] > low[0]) & (self.points[:, 0] < high[0])]  # one axis first is faster
        return points[((points > low) & (points < high)).all(1)]

    def distance_to_points(self, flat: np.ndarray, low_m: float, high_m: float, limit_m: float) -> np.ndarray:
        """(N,): seen from above, to the cloud between two heights; at most `limit_m`."""
        if not len(points := self.points_near(low_m, high_m, flat, limit_m)):
            return np.full(len(flat), limit_m)
        return np.minimum(tree(points[:, :2]).query(flat, distance_upper_bound=limit_m)[0], limit_m)

    def clearance(self, flat: np.ndarray, height_m: float, limit_m: float) -> np.ndarray:
        """(N,): from points of the floor to the nearest obstacle for a robot of this height; at most `limit_m`."""
        low, high = self.floor_m + STEP_M, self.floor_m + height_m
        to_boxes = self.gaps(flat, self.solids(low, high, flat, limit_m)).min(1, initial=limit_m)
        return np.minimum(to_boxes, self.distance_to_points(flat, low, high, limit_m))

    def depth_in(self, place: Place, flat: np.ndarray) -> np.ndarray:
        """(N,): how far inside a place (N, 2) points are; negative outside."""
        points = np.c_[flat, np.full(len(flat), self.floor_m)] @ self.scene.turn
        return place.depth(from_above(points, self.scene.up))

    def is_floor(self, flat: np.ndarray) -> np.ndarray:
        """(N,): where floor was seen. A list's floor ends at its floor and walls, if it has them all round."""
        if self.is_scanned:
            return np.asarray(np.isfinite(self._floor.query(flat, distance_upper_bound=SEEN_WITHIN_M)[0]))
        if (self.heads == "wall").sum() < 3 and "floor" not in self.heads:
            return np.ones(len(flat), bool)
        lows, highs = self.scene.level_bounds
        return np.asarray(((flat > lows.min(0)[:2]) & (flat < highs.max(0)[:2])).all(1))

    def grid(self, row: int, margin_m: float, step_m: float, most: int = 60) -> np.ndarray:
        """(N, 2) points over a box's footprint and a margin, along its axes, with at most `most` to a side."""
        center, half, axes = (part[row] for part in self.boxes)
        reach = np.maximum(half[:2] + margin_m, 0)
        x, y = (np.linspace(-r, r, 2 * min(int(np.ceil(r / step_m)), most // 2) + 1) for r in reach)
        return np.asarray(center[:2] + np.stack(np.meshgrid(x, y), -1).reshape(-1, 2) @ axes)


def floor_grid(low: np.ndarray, high: np.ndarray, step_m: float, most: int = 60) -> np.ndarray:
    """(N, 2) points between two (2,) corners, with at most `most` to a side."""
    x, y = (np.linspace(a, b, min(int((b - a) / step_m) + 2, most)) for a, b in zip(low, high, strict=True))
    return np.stack(np.meshgrid(x, y), -1).reshape(-1, 2)


def tree(points: np.ndarray) -> "KDTree":
    from scipy.spatial import KDTree  # late: slow to import, and object lists never need it

    return KDTree(points, balanced_tree=False, compact_nodes=False)
