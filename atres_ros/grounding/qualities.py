"""Attributes and places: what can be said of an object without naming another."""

from dataclasses import dataclass

import numpy as np

from atres_ros.grounding.colors import color_fit
from atres_ros.grounding.curves import Step, blend, sigmoid
from atres_ros.grounding.layout import Layout
from atres_ros.grounding.viewer import Viewer
from atres_ros.language.triples import Constraint

# The colours that a material usually has; boxes show nothing else of it.
MATERIAL_COLORS = {"wood": ("brown", "tan"), "metal": ("gray",), "leather": ("black", "brown")}

# These are not fitted. weights.json was fitted on top of them, so run tools/fit_grounding.py after changing one.
# The difference between two objects that counts as one logit in a comparison.
NOTICEABLE_M = {"side": 0.08, "distance": 0.15, "elevation": 0.06}
NOTICEABLE_LOG = {"bulk": 0.35, "length": 0.08, "height": 0.07, "color": 0.4}
NOTICEABLE_FIT = 0.05
SHORT_WEIGHTS = (0.7, 0.3)  # of the height and of the longest side, since "short" can mean either

DECAY_M = {"wall": 0.4, "corner": 0.8, "group": 1.5}  # the distance over which being at or in one falls to 1/e
SHEET_RATIO = 0.25  # a sheet's thickness over its shorter side is below this
SQUARE_DECAY, UPRIGHT = 0.25, Step(0, 0.2)  # on the log of an aspect ratio
AJAR_DEPTH_M, AJAR_REACH_M = Step(0.25, 0.1), Step(0.3, 0.1)  # an open door's box is deep, and reaches from the wall
L_SHAPED_M = Step(1.2, 0.2)  # the shorter side of the footprint: an L is wide both ways
UNKNOWN_COLOR_FIT = 0.3  # for an object with no colour, among others that have one
COLOR_FLOOR = 1e-4  # keeps the log of a colour's fit finite

ALONE_DECAY = 3  # per neighbour of the same kind
ROOM_MIDDLE_FIT, ROOM_MIDDLE_DECAY = 0.8, 3  # "the middle one" may also be in the middle of the room
MIN_HALF_ROOM_M = 0.1  # avoids dividing by zero in a flat scene
END_PRIOR, LEAD_PRIOR = 0.02, 0.1  # pseudo-counts of rivals, so that a lone object is at the end, and leads


@dataclass(frozen=True, eq=False)
class Quality:
    fit: np.ndarray  # (T,) from 0 to 1
    lead: np.ndarray  # (T, T): the chance that the row's object has more of it than the column's


def quality(constraint: Constraint, viewer: Viewer, targets: np.ndarray, rivals: np.ndarray) -> Quality | None:
    """None when the scene cannot tell. `rivals` weighs the targets as the group that "the large one" is among."""
    layout, word = viewer.layout, constraint.value or constraint.slot
    if constraint.slot in ("color", "material"):
        return _by_color(layout, targets, (word,) if constraint.slot == "color" else MATERIAL_COLORS.get(word, ()))
    if word in ("left", "right", "leftmost", "rightmost", "front", "back"):
        right, beyond = viewer.offsets(targets, targets)
        metres = {"l": -right, "r": right, "f": -beyond, "b": beyond}[word[0]]
        return _among(sigmoid(metres / NOTICEABLE_M["side"]), rivals)
    if word in ("closest", "farthest"):  # from the speaker
        distance = np.linalg.norm(layout.center[targets, :2] - viewer.position, axis=1)
        return _by_measure(distance * (1 if word == "farthest" else -1) / NOTICEABLE_M["distance"], rivals)
    if word in ("middle", "end", "alone"):
        return _by_grouping(word, layout, targets, rivals)
    if (measure := _measure(word, layout, targets)) is not None:
        return _by_measure(measure, rivals)
    fit = _fit(word, layout, targets)
    return None if fit is None else _by_fit(fit)


def _measure(word: str, layout: Layout, targets: np.ndarray) -> np.ndarray | None:
    """(T,) for comparative words, in units of a noticeable difference."""
    size = layout.size[targets]
    bulk = np.log(np.sort(size, 1)[:, 1:].prod(1) * layout.volume[targets]) / NOTICEABLE_LOG["bulk"]
    length = np.log(size[:, :2].max(1)) / NOTICEABLE_LOG["length"]
    height = np.log(size[:, 2]) / NOTICEABLE_LOG["height"]
    elevation = layout.center[targets, 2] / NOTICEABLE_M["elevation"]
    longest = np.log(size.max(1)) / NOTICEABLE_LOG["length"]
    measures = {
        "large": bulk, "small": -bulk, "tall": height, "short": -blend(SHORT_WEIGHTS, height, longest), "long": longest,
        "wide": length, "narrow": -length, "top": elevation, "bottom": -elevation,
    }  # fmt: skip
    return measures.get(word)


def _fit(word: str, layout: Layout, targets: np.ndarray) -> np.ndarray | None:
    """(T,) from 0 to 1, for words that need no comparison with other objects."""
    size, walls = layout.size[targets], layout.wall_gaps[targets]
    thin, long = np.sort(size[:, :2], 1).T
    # A sheet, such as a picture, shows its shape on its face; anything else shows it from above.
    oblong = np.abs(np.log(long / np.where(thin < SHEET_RATIO * np.minimum(long, size[:, 2]), size[:, 2], thin)))
    square, upright = np.exp(-oblong / SQUARE_DECAY), UPRIGHT.above(np.log(size[:, 2] / long))
    ajar = (AJAR_DEPTH_M.above(thin) + AJAR_REACH_M.above(walls.min(1) + thin)) / 2
    fits = {
        "wall": np.exp(-walls.min(1) / DECAY_M["wall"]),
        "corner": np.exp(-np.hypot(*layout.corner_gaps[targets].T) / DECAY_M["corner"]),
        "round": square, "square": square, "rectangular": 1 - square,
        "l-shaped": L_SHAPED_M.above(thin), "upright": upright, "flat": 1 - upright,
        "open": ajar, "closed": 1 - ajar,
    }  # fmt: skip
    if word in ("empty", "full"):
        empty = 1 / (1 + layout.load[targets])
        return empty if word == "empty" else 1 - empty
    return fits.get(word)


def _by_color(layout: Layout, targets: np.ndarray, names: tuple[str, ...]) -> Quality | None:
    colors = [layout.scene.objects[n].color for n in targets]
    if not names or not any(colors):
        return None
    rgb = np.array([color or (0, 0, 0) for color in colors], float)
    best = np.max([color_fit(name, rgb) for name in names], 0)
    fit = np.where([color is None for color in colors], UNKNOWN_COLOR_FIT, best)
    strength = np.log(fit + COLOR_FLOOR)
    return Quality(fit, sigmoid((strength[:, None] - strength) / NOTICEABLE_LOG["color"]))


def _by_grouping(word: str, layout: Layout, targets: np.ndarray, rivals: np.ndarray) -> Quality:
    centers = layout.center[targets]
    offsets = centers[None] - centers[:, None]
    distances = np.linalg.norm(offsets, axis=-1)
    neighbors = rivals * (1 - np.eye(len(targets))) * np.exp(-distances / DECAY_M["group"])
    if word == "alone":
        fit = np.exp(-ALONE_DECAY * neighbors.sum(1))
    else:
        # The unit vectors to an object's neighbours cancel in the middle of a group, and add up at its end.
        pull = np.linalg.norm((neighbors[..., None] * offsets / (distances[..., None] + 1e-6)).sum(1), axis=-1)
        lopsided = (pull + END_PRIOR) / (neighbors.sum(1) + END_PRIOR)
        half = np.maximum((layout.room_high - layout.room_low)[:2] / 2, MIN_HALF_ROOM_M)
        reach = np.abs(centers[:, :2] - layout.room_center) / half
        central = ROOM_MIDDLE_FIT * np.exp(-ROOM_MIDDLE_DECAY * (reach**2).sum(1))
        fit = lopsided if word == "end" else np.maximum(1 - lopsided, central)
    return _by_fit(fit)


def _by_fit(fit: np.ndarray) -> Quality:
    return Quality(fit, sigmoid((fit[:, None] - fit) / NOTICEABLE_FIT))


def _by_measure(measure: np.ndarray, rivals: np.ndarray) -> Quality:
    return _among(sigmoid(measure[:, None] - measure), rivals)


def _among(lead: np.ndarray, rivals: np.ndarray) -> Quality:
    """The fit is the share of its rivals that an object leads."""
    others = rivals * (1 - np.eye(len(rivals)))
    return Quality(((lead * others).sum(1) + LEAD_PRIOR) / (others.sum(1) + LEAD_PRIOR), lead)
