"""A mapper on the stage, and what it has found there."""

from stage import BLUE, GREEN, RED, picture
from truth import NAMES, Truth

from atres_ros.mapping.inputs import moved
from atres_ros.mapping.mapper import Mapper
from atres_ros.mapping.settings import MapConfig

ALL = (RED, BLUE, GREEN)
COLORS = {NAMES[RED.color]: "red", NAMES[BLUE.color]: "blue", NAMES[GREEN.color]: "green"}


def start(*poses, accumulate=True, limits=None, **perception):
    """A map that has seen every block from these poses."""
    live = Mapper(truth := Truth(**perception), MapConfig(**limits or {}), accumulate=accumulate)
    live.truth, truth.origin = truth, lambda: live.grid.pose
    for n, pose in enumerate(poses, 1):
        assert live.integrate(picture(ALL, pose)[0], n).is_keyframe
    return live


def show(live, blocks, pose, stamp_s=10.0, error=None, **options):
    """Whether the frame became a keyframe. `error` is what is wrong with the pose that the robot states."""
    frame = picture(blocks, pose, seed=round(stamp_s))[0]
    return live.integrate(frame if error is None else moved(frame, error), stamp_s, **options).is_keyframe


def blocks_in(scene):
    return [item for item in scene.objects if item.is_whole and item.label in COLORS]


def ids(live):
    named = {COLORS[item.label]: item.id for item in blocks_in(live.scene)}
    assert len(named) == len(blocks_in(live.scene)), "an object is in the map twice"
    return named


def named(live, label):
    return live.scene.object(ids(live)[label])
