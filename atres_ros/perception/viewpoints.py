"""Where to put a virtual camera, so that a few rendered views show all of a fused cloud."""

import numpy as np
from scipy.spatial import KDTree

from atres_ros.scene.cloud import Cloud
from atres_ros.scene.frame import Camera
from atres_ros.scene.geometry import level, look_along, voxel_ids
from atres_ros.scene.render import render

VIRTUAL_CAMERA = Camera(400, 300, 300, 300, 199.5, 149.5)
TRIAL_CAMERA = Camera(80, 60, 60, 60, 39.5, 29.5)
TRIALS_PER_VIEW = 10
COARSE_M, PLACE_M = 0.05, 0.1  # the spacing of the cloud that poses are tried on, and of the places that they see
ROOM_M2 = 120.0  # the surface of a furnished room, in cells of `COARSE_M`
DISTANCE_M = (0.3, 2.2)  # from the camera to its target, in a small cloud and in a room
PITCH_RAD = (0.15, 0.7)  # downwards, as a person holds a camera
EXTENT_SHARE = 0.8  # of the cloud's extent, as the distance between those two
NEAR, BLOCKED = 2, 0.4  # in those distances: what is farther is too coarse, and what is nearer blocks the view
BLOCKED_POWER = 3  # of the unblocked share of a view, in its worth
POINT_WIDTH = 1.6  # in spacings, so that surfaces have no holes
ABOVE_FLOOR_M = 0.15  # the least height of a target
OVER_CLOUD_M = 0.4  # a camera is inside the room if a point is this near it, seen from above
SEEN_AGAIN = 0.4  # the factor on a place's worth each time that a view shows it
OUTSIDE = 0.2  # the factor on a view from outside the room, which shows the backs of walls


def choose_viewpoints(cloud: Cloud, up: np.ndarray, views_per_room: int) -> list[np.ndarray]:
    """(4, 4) optical poses, the most useful first. Their number grows with the cloud's surface. No point may be NaN."""
    coarse = Cloud(cloud.points[voxel_ids(cloud.points, COARSE_M)[0]])
    count = round(views_per_room * max(1, len(coarse.points) * COARSE_M**2 / ROOM_M2))
    heights, tree = coarse.points @ up, KDTree(coarse.points)
    raised = coarse.points[heights >= min(np.percentile(heights, 1) + ABOVE_FLOOR_M, np.median(heights))]
    distance_m = float(np.clip(EXTENT_SHARE * np.ptp(coarse.points, axis=0).max(), *DISTANCE_M))
    random, poses, seen, merit = np.random.default_rng(0), [], [], []
    for target in raised[random.integers(len(raised), size=TRIALS_PER_VIEW * count)]:
        yaw, pitch = random.uniform(0, 2 * np.pi), random.uniform(*PITCH_RAD)
        direction = np.array([np.cos(yaw), np.sin(yaw), -np.tan(pitch)]) @ level(up) * np.cos(pitch)
        poses.append(look_along(target - distance_m * direction, direction, up))
        around = coarse.select(np.array(tree.query_ball_point(target, NEAR * distance_m)))
        points, worth = _try_pose(around, poses[-1], up, distance_m)
        seen.append(points)
        merit.append(worth)
    return [poses[n] for n in _greedy_cover(seen, np.array(merit), count)]


def _try_pose(cloud: Cloud, pose: np.ndarray, up: np.ndarray, distance_m: float) -> tuple[np.ndarray, float]:
    """The (N, 3) points that a pose shows from near enough, and the share of its picture that is of use."""
    frame = render(cloud, TRIAL_CAMERA, pose, POINT_WIDTH * COARSE_M)
    near, blocked = frame.depth < NEAR * distance_m, frame.depth < BLOCKED * distance_m
    inside = (np.linalg.norm(np.cross(cloud.points - pose[:3, 3], up), axis=1) < OVER_CLOUD_M).any()
    worth = (near & ~blocked).mean() * (1 - blocked.mean()) ** BLOCKED_POWER * (1 if inside else OUTSIDE)
    return frame.cloud().points[near.ravel()], float(worth) + 1e-3


def _greedy_cover(seen: list[np.ndarray], merit: np.ndarray, count: int) -> list[int]:
    places = voxel_ids(np.concatenate(seen), PLACE_M)[1]
    views = [np.unique(part) for part in np.split(places, np.cumsum([len(points) for points in seen])[:-1])]
    worth = np.ones(places.max(initial=0) + 1)
    chosen: list[int] = []
    gains = np.array([len(view) for view in views]) * merit
    while len(chosen) < count:  # gains only fall, so only the leader's needs to be brought up to date
        best = int(gains.argmax())
        gains[best] = worth[views[best]].sum() * merit[best]
        if gains[best] >= gains.max():
            chosen.append(best)
            worth[views[best]] *= SEEN_AGAIN
            gains[best] = -1
    return chosen
