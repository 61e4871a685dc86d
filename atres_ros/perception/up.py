"""Which way is up in sensor data."""

import logging

import numpy as np
from scipy.spatial import KDTree

from atres_ros.errors import InputError
from atres_ros.scene.frame import Frame
from atres_ros.scene.geometry import AXES, local_planes, opposite, unit, voxel_ids

log = logging.getLogger(__name__)
MIN_TILT, MAX_TILT = np.radians([3, 45])  # of a bare cloud's floor, between which it is levelled
LEVEL = 0.95  # the cosine between up and a level surface's normal
CLEARER = 1.5  # one direction must have this many times another's score to be taken over it
DOUBTFUL = 1.3  # times as much furniture under the top as over the bottom, for z not to be taken on trust
MIN_SCORE = 0.007  # below this, a cloud shows no floor; scanned rooms have 0.01 to 0.2
MIN_CEILING = 0.25  # of the floor's area
STOREY_M = 2.8
MIN_ROOM_M, MAX_ROOM_M = 2.2, 3.1  # from a room's floor to its ceiling
WALL_GAIN = 10  # the most times the floor's score that a wall has, in a scan of a part of a room
SLAB = 3  # a cloud that is this many times higher than it is thick may be a site on its side
UPRIGHT = 0.3  # the most that the cosine between up and a wall's normal is
TABLES_M = 0.6, 1.2  # above the floor; lamps and lowered ceilings seldom hang as far
FEW_TOPS = 0.003  # of the surface; so few level points say nothing
END_PERCENTILES = [1, 99]  # of the heights: the bottom and the top, without stray points
LAYER_M = 0.2  # the floor lies this near the bottom, and the ceiling this near the top
MIN_HEIGHT_M = 2  # a lower cloud's floor scores no higher for being low
MIN_TILTED, TILT_GAIN = 0.05, 1.3  # for a tilted floor: its least share of the normals; the factor on the axis's score

# Normals are estimated on a thinned cloud: so many voxels across, of a size within this range.
VOXELS_ACROSS, VOXEL_M = 150, (0.005, 0.05)
SAMPLE, NEIGHBOURS, MAX_ROUGHNESS = 20_000, 20, 0.1
# The commonest normal is the best of so many trials within the first angle, refined by mean shift within the second.
TRIALS, TRIAL_RAD, SHIFT_RAD, SHIFTS = 300, 0.1, 0.12, 3

USUAL_PITCH = 0.4  # the tangent of a camera's usual angle below level
NEAR_HINT, MAX_ROLL = 0.6, 0.35  # cosines of a floor's normal: with the cameras' usual up, and with their x axes
MIN_LEVEL_SHARE, MIN_LEVEL_POINTS = 0.02, 10  # with fewer such normals, the cameras' own up is taken
SNAP_RAD = 0.03  # an up this near an axis is that axis


def normals(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A sample of the (N, 3) points that lie on flat patches, and their unsigned normals."""
    voxel_m = np.clip(np.ptp(np.percentile(points, [2, 98], axis=0), axis=0).max() / VOXELS_ACROSS, *VOXEL_M)
    points = points[voxel_ids(points, voxel_m)[0]]
    sample = points[:: len(points) // SAMPLE + 1]
    neighbours = KDTree(points).query(sample, range(1, min(NEIGHBOURS, len(points)) + 1))[1]
    directions, roughness = local_planes(points, neighbours)
    flat = (roughness < MAX_ROUGHNESS) & (len(points) > 2)
    return sample[flat], directions[flat].astype(float)


def up_from_cameras(points: np.ndarray, frames: list[Frame]) -> np.ndarray:
    """The commonest surface normal that upright cameras, looking level or down, would call up."""
    sides, tops, forwards = (np.array([frame.pose[:3, axis] for frame in frames]) for axis in range(3))
    hint = unit((-tops - USUAL_PITCH * forwards).mean(0))
    _, directions = normals(points)
    directions = directions * np.sign(directions @ hint)[:, None]
    # A camera pitches freely, but hardly rolls.
    upright = (directions @ hint > NEAR_HINT) & (np.abs(directions @ sides.T).mean(1) < MAX_ROLL)
    if upright.sum() < MIN_LEVEL_SHARE * len(directions) + MIN_LEVEL_POINTS:
        return unit(-tops.mean(0))
    best = _commonest(directions[upright], hint)
    axis = max(AXES.values(), key=lambda axis: axis @ best)
    return axis if axis @ best > np.cos(SNAP_RAD) else best


def up_of_bare_cloud(points: np.ndarray) -> np.ndarray:
    """The normal of the floor: z, as ROS has it, unless another direction is clearly likelier."""
    flat, directions = normals(points)
    if not len(flat):
        return AXES["z"]
    ups = {name: _levelled(flat, directions, axis) for name, axis in AXES.items()}
    floors = {name: _floor(flat, directions, up) for name, up in ups.items()}
    tops = {name: _lower_half_excess(flat, directions, up) for name, up in ups.items()}
    scores = {name: floors[name] * tops[name] * _height_prior(flat, directions, up) for name, up in ups.items()}
    # A corridor's wall is a large floor too, but it lies under as large a ceiling.
    scores = {name: scores[name] * floors[name] / (floors[name] + floors[opposite(name)] + 1e-9) for name in ups}
    name = _likeliest(scores, {name: _height(flat, up) for name, up in ups.items()})
    if floors[other := opposite(name)] > MIN_CEILING * floors[name]:  # the furniture tells a floor from a ceiling
        name = _floor_side({n: (tops[n], _table_height_share(flat, directions, ups[n])) for n in (name, other)})
    if name != "z":
        log.info("the cloud is %s up; if it is not, set perception.up (--up)", name)
    elif (tilt := np.degrees(np.arccos(ups["z"][2]))) > 0:
        log.info("the floor is tilted by %.0f degrees; to take z as up anyway, set perception.up (--up)", tilt)
    return ups[name]


def _likeliest(scores: dict[str, float], heights: dict[str, float]) -> str:
    """The direction with the best floor, where that cannot be a wall of a cloud that is z up."""
    upright = "-z" if scores["-z"] > max(scores["z"], MIN_SCORE) else "z"
    name, to_beat = max(scores, key=lambda name: scores[name]), max(scores["z"], scores["-z"])
    sideways = max(scores[name] for name in scores if "z" not in name)
    if upright == "-z" and heights["z"] < MIN_ROOM_M and to_beat < CLEARER * sideways < WALL_GAIN * to_beat:
        raise _doubt("z", name)  # a table's top and its side, with no floor under them
    if "z" in name or scores[name] < CLEARER * to_beat:
        return upright
    if heights["z"] < MAX_ROOM_M:
        # In a scan of a corner, one wall is often larger than the floor, and the scan ends close to it.
        is_wall = heights[name] < min(heights["z"], MIN_ROOM_M) and scores[name] < WALL_GAIN * to_beat
        if is_wall or scores[name] < MIN_SCORE:
            return upright
    elif scores[name] >= MIN_SCORE:
        return name
    elif heights["z"] < SLAB * heights[name]:
        return upright
    raise _doubt("z", name)


def _floor_side(signs: dict[str, tuple[float, float]]) -> str:
    """Which of two opposite directions is up, by each one's `_lower_half_excess` and `_table_height_share`."""
    name, other = sorted(signs, key=lambda name: name != "z")
    gains = np.divide(signs[other], signs[name])
    if gains[0] > CLEARER and gains[1] > CLEARER:
        return other
    if name == "z" and gains.prod() < DOUBTFUL:
        return name
    if gains[0] < 1 / CLEARER and gains[1] < 1:
        return name
    raise _doubt(name, other)


def _doubt(name: str, other: str) -> InputError:
    return InputError(f"the cloud could be {name} or {other} up; set perception.up (--up)")


def _height(flat: np.ndarray, up: np.ndarray) -> float:
    return float(np.ptp(np.percentile(flat @ up, END_PERCENTILES)))


def _table_height_share(flat: np.ndarray, directions: np.ndarray, up: np.ndarray) -> float:
    """The share of the surface that is not upright, at the height of tables and of the things on them."""
    heights = flat @ up - np.percentile(flat @ up, 1)
    is_at_hand = (heights > TABLES_M[0]) & (heights < min(TABLES_M[1], _height(flat, up) / 2))
    return float((is_at_hand & (np.abs(directions @ up) > UPRIGHT)).mean() + FEW_TOPS)


def _height_prior(flat: np.ndarray, directions: np.ndarray, up: np.ndarray) -> float:
    """Less than 1 for what is higher than a storey, or closed at the top: scans miss ceilings more than walls."""
    heights = flat @ up
    low, high = np.percentile(heights, END_PERCENTILES)
    closed = ((heights > high - LAYER_M) & (np.abs(directions @ up) > LEVEL)).mean()
    return float((STOREY_M / max(high - low, STOREY_M)) ** 2 * (1 - closed))


def _floor(flat: np.ndarray, directions: np.ndarray, up: np.ndarray) -> float:
    """The share of the surface that lies level at the bottom, for each metre of height: rooms are low."""
    heights = flat @ up
    low, high = np.percentile(heights, END_PERCENTILES)
    is_low = heights < low + min(LAYER_M, (high - low) / 2 + 0.01)  # a table top with its things may be thinner
    return float((is_low & (np.abs(directions @ up) > LEVEL)).mean() / max(high - low, MIN_HEIGHT_M))


def _lower_half_excess(flat: np.ndarray, directions: np.ndarray, up: np.ndarray) -> float:
    """How much more lies level in the lower half than in the upper, floor and ceiling aside: furniture's tops do."""
    heights = flat @ up
    low, high = np.percentile(heights, END_PERCENTILES)
    tops = heights[(np.abs(directions @ up) > LEVEL) & (heights > low + LAYER_M) & (heights < high - LAYER_M)]
    lower, prior = (tops < (low + high) / 2).sum(), FEW_TOPS * len(flat)
    return float((lower + prior) / (len(tops) + 2 * prior))


def _levelled(flat: np.ndarray, directions: np.ndarray, axis: np.ndarray) -> np.ndarray:
    """The axis, or the normal of a floor that is tilted from it."""
    facing = directions * np.sign(directions @ axis)[:, None]
    if len(near := facing[facing @ axis > np.cos(MAX_TILT)]) < MIN_TILTED * len(facing):
        return axis
    tilted = _commonest(near, axis)
    is_better = _floor(flat, directions, tilted) > TILT_GAIN * _floor(flat, directions, axis)
    return tilted if tilted @ axis < np.cos(MIN_TILT) and is_better else axis


def _commonest(directions: np.ndarray, hint: np.ndarray) -> np.ndarray:
    """The mode of (N, 3) unit directions, favouring those near the hint."""
    trials = directions[:: len(directions) // TRIALS + 1]
    best = trials[np.argmax((trials @ directions.T > np.cos(TRIAL_RAD)).sum(1) * (trials @ hint))]
    for _ in range(SHIFTS):
        best = unit(directions[directions @ best > np.cos(SHIFT_RAD)].mean(0))
    return best
