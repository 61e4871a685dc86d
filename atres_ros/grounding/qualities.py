"""Attributes and places: what can be said of an object without naming another."""

from dataclasses import dataclass

import numpy as np

from atres_ros.grounding.colors import color_fit
from atres_ros.grounding.layout import Layout, sigmoid
from atres_ros.grounding.viewer import Viewer
from atres_ros.language.triples import Constraint

# The colours that a material usually has; boxes show nothing else of it.
MATERIAL_COLORS = {"wood": ("brown", "tan"), "metal": ("gray",), "leather": ("black", "brown")}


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
        return _among(sigmoid(metres / 0.08), rivals)
    if word in ("closest", "farthest"):  # from the speaker
        distance = np.linalg.norm(layout.center[targets, :2] - viewer.position, axis=1)
        return _by_measure(distance * (1 if word == "farthest" else -1) / 0.15, rivals)
    if word in ("middle", "end", "alone"):
        return _by_grouping(word, layout, targets, rivals)
    if (measure := _measure(word, layout, targets)) is not None:
        return _by_measure(measure, rivals)
    fit = _fit(word, layout, targets)
    return None if fit is None else _by_fit(fit)


def _measure(word: str, layout: Layout, targets: np.ndarray) -> np.ndarray | None:
    """For words that compare: in units of a difference that a person just notices."""
    size = layout.size[targets]
    bulk = np.log(np.sort(size, 1)[:, 1:].prod(1) * layout.volume[targets]) / 0.35
    length, height = np.log(size[:, :2].max(1)) / 0.08, np.log(size[:, 2]) / 0.07
    elevation = layout.center[targets, 2] / 0.06
    longest = np.log(size.max(1)) / 0.08
    measures = {
        "large": bulk, "small": -bulk, "tall": height, "short": -0.7 * height - 0.3 * longest, "long": longest,
        "wide": length, "narrow": -length, "top": elevation, "bottom": -elevation,
    }  # fmt: skip
    return measures.get(word)


def _fit(word: str, layout: Layout, targets: np.ndarray) -> np.ndarray | None:
    """For words that hold or fail by themselves."""
    size, walls = layout.size[targets], layout.wall_gaps[targets]
    thin, long = np.sort(size[:, :2], 1).T
    # A sheet, such as a picture, shows its shape on its face; anything else shows it from above.
    oblong = np.abs(np.log(long / np.where(thin < 0.25 * np.minimum(long, size[:, 2]), size[:, 2], thin)))
    upright = sigmoid(np.log(size[:, 2] / long) / 0.2)
    ajar = sigmoid((thin - 0.25) / 0.1) / 2 + sigmoid((walls.min(1) + thin - 0.3) / 0.1) / 2
    fits = {
        "wall": np.exp(-walls.min(1) / 0.4),
        "corner": np.exp(-np.hypot(*layout.corner_gaps[targets].T) / 0.8),
        "round": np.exp(-oblong / 0.25), "square": np.exp(-oblong / 0.25), "rectangular": 1 - np.exp(-oblong / 0.25),
        "l-shaped": sigmoid((thin - 1.2) / 0.2), "upright": upright, "flat": 1 - upright,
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
    fit = np.where([color is None for color in colors], 0.3, np.max([color_fit(name, rgb) for name in names], 0))
    strength = np.log(fit + 1e-4)
    return Quality(fit, sigmoid((strength[:, None] - strength) / 0.4))


def _by_grouping(word: str, layout: Layout, targets: np.ndarray, rivals: np.ndarray) -> Quality:
    centers = layout.center[targets]
    offsets = centers[None] - centers[:, None]
    distances = np.linalg.norm(offsets, axis=-1)
    company = rivals * (1 - np.eye(len(targets))) * np.exp(-distances / 1.5)
    if word == "alone":
        fit = np.exp(-3 * company.sum(1))
    else:
        # Its like pull on it from all sides in the middle of a group, and from one side at the end.
        pull = np.linalg.norm((company[..., None] * offsets / (distances[..., None] + 1e-6)).sum(1), axis=-1)
        lopsided = (pull + 0.02) / (company.sum(1) + 0.02)
        half = np.maximum((layout.room_high - layout.room_low)[:2] / 2, 0.1)
        reach = np.abs(centers[:, :2] - layout.room_center) / half
        fit = lopsided if word == "end" else np.maximum(1 - lopsided, 0.8 * np.exp(-3 * (reach**2).sum(1)))
    return _by_fit(fit)


def _by_fit(fit: np.ndarray) -> Quality:
    return Quality(fit, sigmoid((fit[:, None] - fit) / 0.05))


def _by_measure(measure: np.ndarray, rivals: np.ndarray) -> Quality:
    return _among(sigmoid(measure[:, None] - measure), rivals)


def _among(lead: np.ndarray, rivals: np.ndarray) -> Quality:
    """The fit is the share of its rivals that an object leads."""
    others = rivals * (1 - np.eye(len(rivals)))
    return Quality(((lead * others).sum(1) + 0.1) / (others.sum(1) + 0.1), lead)
