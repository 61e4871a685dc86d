"""Which way is up in a list of boxes: furniture stands on one floor, and each kind of thing has a usual shape."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.special import logsumexp

from atres_ros.config import PerceptionConfig
from atres_ros.errors import InputError
from atres_ros.perception.priors import log_fit, shape_traits
from atres_ros.readers.units import METRES
from atres_ros.scene.geometry import AXES, level, opposite
from atres_ros.scene.scene import Scene

log = logging.getLogger(__name__)
FURNITURE = re.compile(
    r"(chair|stool|sofa|couch|bench|ottoman|bed|table|desk|dresser|nightstand|wardrobe|bookcase|bookshelf|toilet"
    r"|bathtub|refrigerator|fridge|door|trash can|garbage can|person)$"
)
MIN_FURNITURE, MIN_BOXES = 3, 5  # fewer line up by chance
SAME_FLOOR_M = 0.15  # between the bottoms of two boxes that stand side by side
MIN_STANDING = 0.25  # of boxes with unknown names, for their common bottom to be a floor
STOREY_M = 3.5  # the most that a room's objects span in height
# Of `_lift`. In 99% of scanned rooms it is under 0.55 m along the true up, and no other direction's is 0.3 m less.
MAX_LIFT_M, CLEARER_M = 0.55, 0.3
FLAT = 3  # a floor is this many times as wide as it is thick
NEARLY_ALL = 0.8  # of the objects, which are above the floor
FAR_M = 1.5  # a box that is farther from the floor counts as this far
FLOOR_BELOW_M = np.array([0, 0.1, 0.4, 0.7, 0.85, 1.2])  # the lowest box may stand on a seat, a table or a shelf
# Log odds of a sideways direction against z, by the boxes' shapes. Of z-up lists of 2 to 10 objects from scanned
# rooms, about 1 in 200 is over the first.
SIDEWAYS_REFUSED, SIDEWAYS_LOGGED = 4.0, 1.0
ALIKE_M = 0.02  # sizes, or heights of centres or bottoms, that are all this alike were typed in, and show nothing
REPEATS_DISCOUNT = 0.75  # the power of a name's count that divides its evidence: a row of books all lie one way
MAX_COMPARED = 200  # boxes whose shapes are compared


def up_of_list(path: Path, config: PerceptionConfig, scene: Scene) -> np.ndarray:
    """For an object list that does not say, and is still in its own unit."""
    if config.up != "auto":
        return AXES[config.up]
    centers, sizes = np.reshape([(o.center, o.size) for o in scene.objects], (-1, 2, 3)).swapaxes(0, 1)
    up = up_of_boxes([o.label for o in scene.objects], centers * METRES[config.unit], sizes * METRES[config.unit])
    if (name := max(AXES, key=lambda name: AXES[name] @ up)) != "z":
        log.info("%s: it is %s up; if it is not, set perception.up (--up)", path, name)
    return up


def up_of_boxes(labels: Sequence[str], centers: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """z, unless the (N, 3) boxes clearly stand in another direction. Raises `InputError` if that is in doubt."""
    if len(labels) < 2:
        return AXES["z"]
    if len(labels) >= MIN_FURNITURE and (up := _up_of_floor(labels, centers, sizes)) is not None:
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
        likely = [name for name in low if standing[name] > max(2 * standing["z"], MIN_STANDING)]
    if likely := likely or _sideways_by_shape(labels, centers, sizes):
        raise InputError(
            f"its objects do not stand along z, and it could be {' or '.join(likely)} up; "
            'give the list an "up", or set perception.up (--up)'
        )
    return AXES["z"]


def _sideways_by_shape(labels: Sequence[str], centers: np.ndarray, sizes: np.ndarray) -> list[str]:
    """The directions across z in which the boxes are clearly likelier for their names, the likeliest first."""
    spreads = np.ptp(sizes, axis=0).max(), np.ptp(centers[:, 2]), np.ptp(centers[:, 2] - sizes[:, 2] / 2)
    if min(spreads) < ALIKE_M:
        return []
    some = slice(None, None, len(labels) // MAX_COMPARED + 1)
    fits = {name: _log_likelihood(labels[some], centers[some], sizes[some], AXES[name]) for name in AXES}
    odds = {name: fit - max(fits["z"], fits["-z"]) for name, fit in fits.items() if "z" not in name}
    ranked = sorted(odds, key=odds.__getitem__, reverse=True)
    if SIDEWAYS_LOGGED < odds[ranked[0]] <= SIDEWAYS_REFUSED:
        log.warning("the list is taken as z up, and may be %s up; if so, set perception.up (--up)", ranked[0])
    return [name for name in ranked if odds[name] > max(SIDEWAYS_REFUSED, odds[ranked[0]] - SIDEWAYS_REFUSED)]


def _log_likelihood(labels: Sequence[str], centers: np.ndarray, sizes: np.ndarray, up: np.ndarray) -> float:
    """Of the boxes' sizes and heights above an unseen floor, given their names and this direction."""
    upright = sizes @ np.abs(level(up)).T
    bottoms = centers @ up - upright[:, 2] / 2
    names, own, counts = np.unique(labels, return_inverse=True, return_counts=True)
    totals = []
    for below_m in FLOOR_BELOW_M:
        traits = shape_traits(upright, bottoms - bottoms.min() + below_m)
        # The traits are logarithms, so their sum turns the density into one over lengths.
        fits = log_fit(traits, names.tolist())[np.arange(len(own)), own] - traits.sum(1)
        totals.append(fits @ counts[own] ** -REPEATS_DISCOUNT)
    return float(logsumexp(totals))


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
