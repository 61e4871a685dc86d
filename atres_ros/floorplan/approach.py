"""Poses on free floor from which a robot sees and reaches a thing."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from atres_ros.config import RobotConfig
from atres_ros.floorplan.space import STEP_M, VOXEL_M, Space, floor_grid, tree
from atres_ros.scene.geometry import make_pose, unit
from atres_ros.scene.places import Place, at_height

MAX_POSES = 5
GRID_M = 0.08
MARGIN_M = 0.05  # beyond the robot's radius, for the map's voxels
ROOMY_M = 0.3  # more clearance than this is no better
SCAN_ERROR_M = 0.1  # a scan misses thin things and the edges of others, so this much more counts there
APART_M = 0.5  # between two poses of a list
BEYOND_REACH_M = 1.0  # how much farther a pose may be, where none is within reach
TRIED = 100  # about how many places have their line of sight checked
TOUCHING_M = 0.15  # what is this near the target does not hide it: its support, or a thing on it
# What a metre costs in the ranking, against a metre of reach.
TIGHT, IN_BOUNDS, OFF_CENTRE, DRIVE = 3.0, 8.0, 0.3, 0.03
UNSEEN = 1.5  # the cost of a footprint whose whole rim is on floor that was not seen
BOUNDS_MARGIN_M = 0.15  # a mapped box falls short of the true one by about this much
CUT_OFF = 3.0  # the cost of floor with no way to it from the camera's track
UNDRIVEN, NEAR_TRACK_M = 1.0, 1.0  # the cost of a metre from that track, up to this far
RIM = np.column_stack([np.cos(angles := np.arange(8) * np.pi / 4), np.sin(angles)])


@dataclass(frozen=True)
class ApproachPose:
    """In the scene's frame."""

    position: tuple[float, ...]  # of the base's centre, on the floor
    direction: tuple[float, ...]  # a level unit vector, towards the target
    distance_m: float  # seen from above, from the base's centre to the target
    clearance_m: float  # from the base's centre to the nearest obstacle; large ones are capped

    def pose(self, up: np.ndarray) -> np.ndarray:
        """(4, 4), with x ahead and z up."""
        return make_pose(np.column_stack([self.direction, np.cross(up, self.direction), up]), np.array(self.position))

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"position": list(self.position), "direction": list(self.direction)}


def approach_object(
    space: Space, object_id: int, robot: RobotConfig, viewpoint: np.ndarray | None = None
) -> tuple[ApproachPose, ...]:
    """Best first. Empty when the map shows no such pose."""
    row = space.rows[object_id]
    center, half, axes = (part[row] for part in space.boxes)
    flat = space.grid(row, robot.reach_m, GRID_M)
    nearest = center[:2] + np.clip(space.local(flat, np.array([row]))[:, 0], -half[:2], half[:2]) @ axes
    height = np.clip(space.floor_m + robot.height_m, space.bottoms[row], space.tops[row])
    return _ranked(space, flat, np.c_[nearest, np.full(len(flat), height)], center, robot, row, space.eye(viewpoint))


def closest_to_object(
    space: Space, object_id: int, robot: RobotConfig, viewpoint: np.ndarray | None = None
) -> tuple[ApproachPose, ...]:
    """Poses within reach, or failing that the nearest from which the robot still sees the object."""
    farther = robot.model_copy(update={"reach_m": robot.reach_m + BEYOND_REACH_M})
    return approach_object(space, object_id, robot, viewpoint) or approach_object(space, object_id, farther, viewpoint)


def approach_point(
    space: Space,
    point: np.ndarray,
    robot: RobotConfig,
    inside_id: int | None = None,
    viewpoint: np.ndarray | None = None,
) -> tuple[ApproachPose, ...]:
    """For a point of the scene's frame, which may be on or in the object `inside_id`."""
    target = space.scene.turn @ point
    steps = np.linspace(-robot.reach_m, robot.reach_m, 31)
    flat = target[:2] + np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
    flat = flat[np.linalg.norm(flat - target[:2], axis=1) > robot.radius_m + ROOMY_M / 2]
    row = None if inside_id is None else space.rows[inside_id]
    return _ranked(space, flat, np.tile(target, (len(flat), 1)), target, robot, row, space.eye(viewpoint))


def poses_in_place(space: Space, place: Place, robot: RobotConfig) -> tuple[ApproachPose, ...]:
    """On free floor inside a place, facing its middle. The nearest to the middle with room to turn comes first."""
    scene, least = space.scene, robot.radius_m + MARGIN_M
    middle, *corners = at_height(np.r_[place.middle[None], place.polygon], scene.up, space.floor_m) @ scene.turn.T
    flat = floor_grid(np.min(corners, 0)[:2], np.max(corners, 0)[:2], GRID_M)
    clearance = space.clearance(flat, robot.height_m, least + ROOMY_M)
    kept = (clearance >= least) & space.is_floor(flat) & (space.depth_in(place, flat) > 0)
    flat, clearance = flat[kept], clearance[kept]
    distance = np.linalg.norm(flat - middle[:2], axis=1)
    order = np.argsort(distance - TIGHT * clearance, kind="stable")
    return tuple(pose_at(space, flat[n], middle, distance[n], clearance[n]) for n in spread(flat, order))


def pose_at(space: Space, flat: np.ndarray, aim: np.ndarray, distance_m: float, clearance_m: float) -> ApproachPose:
    """At a (2,) point of the level frame, facing another."""
    ahead = aim[:2] - flat
    level = np.array([[*flat, space.floor_m], [*(unit(ahead) if ahead.any() else (1, 0)), 0]])
    position, direction = map(tuple, (level @ space.scene.turn).round(4).tolist())
    return ApproachPose(position, direction, round(float(distance_m), 3), round(float(clearance_m), 3))


def spread(flat: np.ndarray, order: np.ndarray) -> list[int]:
    """The first `MAX_POSES` of `order` that are `APART_M` from each other."""
    chosen: list[int] = []
    while len(order) and len(chosen) < MAX_POSES:
        chosen.append(order[0])
        order = order[np.linalg.norm(flat[order] - flat[order[0]], axis=1) >= APART_M]
    return chosen


def _ranked(
    space: Space,
    flat: np.ndarray,
    aims: np.ndarray,
    center: np.ndarray,
    robot: RobotConfig,
    row: int | None,
    start: np.ndarray,
) -> tuple[ApproachPose, ...]:
    """`flat` are the places to try, and `aims` the point of the target that is nearest to each."""
    if not len(flat):
        return ()
    low, high, least = space.floor_m + STEP_M, space.floor_m + robot.height_m, robot.radius_m + MARGIN_M
    roomy = least + ROOMY_M + SCAN_ERROR_M * space.is_scanned
    distance, solids = np.linalg.norm(aims[:, :2] - flat, axis=1), space.solids(low, high, flat, roomy)
    clearance = space.clearance(flat, robot.height_m, roomy)
    kept = (clearance >= least) & (distance <= robot.reach_m) & space.is_floor(flat)
    if not kept.any():
        return ()
    flat, aims, distance, clearance = flat[kept], aims[kept], distance[kept], clearance[kept]

    # Prefer a short reach, room to turn, floor that was seen, the middle of a side, and a short drive.
    cost = distance + TIGHT * (roomy - clearance) + OFF_CENTRE * np.linalg.norm(flat - center[:2], axis=1)
    cost += UNSEEN * (~space.is_floor((flat[:, None] + least * RIM).reshape(-1, 2))).reshape(len(flat), -1).mean(1)
    if space.is_scanned:
        cost += IN_BOUNDS * np.maximum(least + BOUNDS_MARGIN_M - _gap_to_bounds(space, flat, solids), 0)
        cost += _risk(space, flat, robot)
    cost += DRIVE * np.linalg.norm(flat - start, axis=1)
    order = np.argsort(cost, kind="stable")
    for most in (TRIED, 10 * TRIED):  # the best places and a sample of the rest; more only if none has a view
        tried = np.r_[order[: most // 3], order[most // 3 :: len(order) // most + 1]]
        if (seeing := _is_in_sight(space, np.c_[flat[tried], np.full(len(tried), high)], aims[tried], row)).any():
            break
    # The robot faces the middle of a small thing, and the nearest part of a large one.
    is_large = (np.linalg.norm(center[:2] - flat, axis=1) > robot.reach_m) & (distance > 0)
    return tuple(
        pose_at(space, flat[n], aims[n] if is_large[n] else center, distance[n], clearance[n])
        for n in spread(flat, tried[seeing])
    )


def _risk(space: Space, flat: np.ndarray, robot: RobotConfig) -> np.ndarray:
    """The cost of floor that the robot may not get to, or that may hold what depth misses, such as a glass screen."""
    grid = space.occupancy
    cells = grid.cells(flat)
    cost = CUT_OFF * ~grid.drivable(robot.radius_m, robot.height_m)[cells]
    return np.asarray(cost + UNDRIVEN * np.minimum(grid.distance_to_track[cells], NEAR_TRACK_M))


def _gap_to_bounds(space: Space, flat: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """To the axis-aligned bounds of objects, whose corners may hold a part that was not seen."""
    low, high = (bounds[rows, :2] for bounds in space.scene.level_bounds)
    outside = np.maximum(np.maximum(low - flat[:, None], flat[:, None] - high), 0)
    return np.asarray(np.linalg.norm(outside, axis=-1).min(1, initial=np.inf))


def _is_in_sight(space: Space, eyes: np.ndarray, aims: np.ndarray, row: int | None) -> np.ndarray:
    """(N,): whether the line from each eye to its aim is clear."""
    length = np.linalg.norm(aims - eyes, axis=1, keepdims=True)
    ends = eyes + (aims - eyes) * np.maximum(1 - TOUCHING_M / np.maximum(length, 1e-6), 0)
    flat = np.r_[eyes, ends][:, :2]
    low, high = min(eyes[:, 2].min(), ends[:, 2].min()), max(eyes[:, 2].max(), ends[:, 2].max())
    if not space.is_scanned:
        return ~_hits_a_box(space, eyes, aims, space.solids(low - TOUCHING_M, high + TOUCHING_M, flat, TOUCHING_M), row)
    if not len(points := space.points_near(low - VOXEL_M, high + VOXEL_M, flat, VOXEL_M)):
        return np.ones(len(eyes), bool)
    shares = np.linspace(0, 1, int(length.max() / VOXEL_M) + 2)[:, None]
    samples = eyes[:, None] + shares * (ends - eyes)[:, None]
    return np.asarray(np.isinf(tree(points).query(samples, distance_upper_bound=VOXEL_M)[0]).all(1))


def _hits_a_box(space: Space, eyes: np.ndarray, aims: np.ndarray, rows: np.ndarray, row: int | None) -> np.ndarray:
    """The slab test. A box that holds the target, as a shelf or a refrigerator may, does not count."""
    centers, halves, _ = space.boxes
    rows = rows[rows != row]
    start, end = (np.dstack([space.local(p[:, :2], rows), p[:, 2:] - centers[rows, 2]]) for p in (eyes, aims))
    step = np.where(np.abs(end - start) < 1e-9, 1e-9, end - start)
    first, second = (-halves[rows] - start) / step, (halves[rows] - start) / step
    enters, leaves = np.minimum(first, second).max(-1), np.maximum(first, second).min(-1)
    return np.asarray(((enters < leaves) & (leaves > 0) & (leaves < 1 - 1e-6)).any(1))
