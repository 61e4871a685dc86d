"""Places that the robot has not seen, and the poses from which it would see them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from atres_ros.config import RobotConfig
from atres_ros.floorplan.approach import MARGIN_M, ROOMY_M, ApproachPose, pose_at, spread
from atres_ros.floorplan.coverage import MAX_RANGE_M
from atres_ros.floorplan.occupancy import CELL_M
from atres_ros.floorplan.space import Space

Kind = Literal["region", "floor", "surface", "inside", "place"]
MAX_POSES = 3
STRIDE = 2  # of the occupancy grid's cells, between the places that are tried
RANGE_M = (0.7, 2.5)  # from above, between a pose and the middle of what it looks at
BEST_SLOPE = 0.7  # the camera's drop over its range: about 35 degrees, which a tilted camera has in view
HALF_VIEW_RAD = np.radians(30)  # of a narrow depth camera
TRIED, AIMS = 60, 9  # how many places have their view checked, and on how many points
MIN_VIEW = 0.3  # the share of those points that a pose must see
# What the ranking gives for a full view, and takes for a metre off the best range and for a metre of lost clearance.
VIEW, OFF_RANGE, TIGHT = 2.0, 0.5, 2.0


@dataclass(frozen=True, eq=False)
class UnseenArea:
    """In the scene's frame."""

    kind: Kind
    name: str  # "the floor in the kitchen", "the top of the desk"
    object_id: int | None  # of the object whose top or inside it is
    center: tuple[float, ...]  # what to point the camera at
    area_m2: float
    points: np.ndarray  # (N, 3): the middles of its cells
    poses: tuple[ApproachPose, ...]  # best first; none if no free floor has a view of it

    def to_json(self) -> dict[str, Any]:
        data = {"kind": self.kind, "name": self.name, "object_id": self.object_id, "center": list(self.center)}
        return data | {"area_m2": round(self.area_m2, 2), "poses": [pose.to_json() for pose in self.poses]}


class ViewpointSampler:
    """The floor that a robot can drive to, as places to look from. Points are in the level frame of `Space`."""

    def __init__(self, space: Space, robot: RobotConfig) -> None:
        self._space, self._robot = space, robot

    @cached_property
    def _places(self) -> tuple[np.ndarray, np.ndarray]:
        """(N, 2) points, and the (N,) clearance of each."""
        grid, least = self._space.occupancy, self._robot.radius_m + MARGIN_M
        tried = np.zeros(grid.shape, bool)
        tried[::STRIDE, ::STRIDE] = True
        flat = grid.centers(
            tried
            & (grid.is_floor | (grid.distance_to_track <= CELL_M))
            & grid.drivable(self._robot.radius_m, self._robot.height_m)
        )
        clearance = self._space.clearance(flat, self._robot.height_m, least + ROOMY_M) if len(flat) else np.empty(0)
        return flat[clearance >= least], clearance[clearance >= least]

    @property
    def has_places(self) -> bool:
        return bool(len(self._places[0]))

    def seeing(self, points: np.ndarray, center: np.ndarray) -> tuple[ApproachPose, ...]:
        """Poses with a view of (N, 3) points, best first. Each faces `center`."""
        (flat, clearance), eye_m = self._places, self._space.floor_m + self._robot.height_m
        distance = np.linalg.norm(flat - center[:2], axis=1)
        best_m = np.clip((eye_m - center[2]) / BEST_SLOPE, 1.5 * RANGE_M[0], RANGE_M[1])
        cost = OFF_RANGE * np.abs(distance - best_m) - TIGHT * clearance
        near = np.flatnonzero((distance > RANGE_M[0]) & (distance < RANGE_M[1]))
        if not len(near := near[:: len(near) // TRIED + 1]):
            return ()
        eyes = np.c_[flat[near], np.full(len(near), eye_m)]
        view = self._space.occupancy.is_clear(eyes, points[:: len(points) // AIMS + 1]).mean(1)
        order = np.argsort(cost[near] - VIEW * view, kind="stable")
        chosen = spread(flat, near[order[view[order] >= MIN_VIEW]])[:MAX_POSES]
        return tuple(pose_at(self._space, flat[n], center, distance[n], clearance[n]) for n in chosen)

    def in_view(self, pose: ApproachPose, points: np.ndarray) -> np.ndarray:
        """(N,): which of (N, 3) points a camera at this pose is likely to see."""
        position, ahead = np.array([pose.position, pose.direction]) @ self._space.scene.turn.T
        offsets, eye = points[:, :2] - position[:2], position + np.array([0, 0, self._robot.height_m])
        distance = np.linalg.norm(offsets, axis=1)
        shown = (offsets @ ahead[:2] > distance * np.cos(HALF_VIEW_RAD)) & (distance < MAX_RANGE_M)
        if shown.any():
            shown[shown] = self._space.occupancy.is_clear(eye[None], points[shown])[0]
        return np.asarray(shown)

    def nearest(self, center: np.ndarray) -> tuple[ApproachPose, ...]:
        """The pose that comes closest to a point, whether or not it has a view of it."""
        flat, clearance = self._places
        distance = np.linalg.norm(flat - center[:2], axis=1)
        return tuple(pose_at(self._space, flat[n], center, distance[n], clearance[n]) for n in distance.argsort()[:1])
