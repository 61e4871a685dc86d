"""Which way is up in a list of boxes: furniture stands on one floor."""

import re
from collections.abc import Sequence

import numpy as np

from atres_ros.errors import InputError
from atres_ros.scene.geometry import AXES, opposite

FURNITURE = re.compile(
    r"(chair|stool|sofa|couch|bench|ottoman|bed|table|desk|dresser|nightstand|wardrobe|bookcase|bookshelf|toilet"
    r"|bathtub|refrigerator|fridge|door|trash can|garbage can|person)$"
)
MIN_FURNITURE, MIN_BOXES = 3, 5  # fewer line up by chance
SAME_FLOOR_M = 0.15  # between the bottoms of two boxes that stand side by side
STOREY_M = 3.5  # the most that a room's objects span in height
# Of `_lift`. In 99% of scanned rooms it is under 0.55 m along the true up, and no other direction's is 0.3 m less.
MAX_LIFT_M, CLEARER_M = 0.55, 0.3
FLAT = 3  # a floor is this many times as wide as it is thick
NEARLY_ALL = 0.8  # of the objects, which are above the floor
FAR_M = 1.5  # a box that is farther from the floor counts as this far


def up_of_boxes(labels: Sequence[str], centers: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """z, unless the boxes clearly stand in another direction. Raises `InputError` if they may stand in several."""
    if len(labels) < MIN_FURNITURE:
        return AXES["z"]
    if (up := _up_of_floor(labels, centers, sizes)) is not None:
        return up
    bottoms = {name: centers @ up - sizes @ np.abs(up) / 2 for name, up in AXES.items()}
    heights = {name: -bottoms[opposite(name)].min() - bottoms[name].min() for name in AXES}
    low = [name for name in AXES if heights[name] < STOREY_M]
    is_furniture = np.array([bool(FURNITURE.search(label)) for label in labels])
    likely: list[str] = []
    if is_furniture.sum() >= MIN_FURNITURE:
        lifts = {name: _lift(bottom, is_furniture) for name, bottom in bottoms.items()}
        best, second, *_ = sorted(AXES, key=lambda name: lifts[name])
        if lifts["z"] > MAX_LIFT_M:
            likely = [name for name in low if lifts[name] < min(lifts["z"] - CLEARER_M, MAX_LIFT_M)]
        if best in likely and "z" not in low and lifts[second] > lifts[best] + CLEARER_M:
            return AXES[best]
    elif len(labels) >= MIN_BOXES and "z" not in low:
        standing = {name: (bottom < bottom.min() + SAME_FLOOR_M).mean() for name, bottom in bottoms.items()}
        likely = [name for name in low if standing[name] > max(2 * standing["z"], 0.25)]
    if likely:
        raise InputError(
            f"its objects do not stand along z, and it could be {' or '.join(likely)} up; "
            'give the list an "up", or set perception.up (--up)'
        )
    return AXES["z"]


def _up_of_floor(labels: Sequence[str], centers: np.ndarray, sizes: np.ndarray) -> np.ndarray | None:
    """The side of the largest listed floor that the objects are on, or z among stairs."""
    if not (floors := [n for n, label in enumerate(labels) if label == "floor"]):
        return None
    floor = max(floors, key=lambda n: np.sort(sizes[n])[1:].prod())
    axis, (thickness, width, _) = np.eye(3)[sizes[floor].argmin()], np.sort(sizes[floor])
    if width > FLAT * thickness:
        heights = np.delete(centers - centers[floor], floors, 0) @ axis
        for sign in (1, -1):
            if (sign * heights > 0).sum() > NEARLY_ALL * len(heights):
                return sign * axis + 0.0
    return AXES["z"] if axis[2] and any("stair" in label for label in labels) else None


def _lift(bottoms: np.ndarray, is_furniture: np.ndarray) -> float:
    """How far the furniture is from the floor, on average. A stray box below the floor is passed over."""
    return float(np.minimum(np.abs(bottoms[is_furniture] - np.percentile(bottoms, 10, method="nearest")), FAR_M).mean())
