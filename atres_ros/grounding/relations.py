"""Spatial relations. Each is one function from `Pairs` to a (targets, referents) fit between 0 and 1.

A new one needs no other file: the readers are given `RELATIONS` with its words, and it gets the weights that all share.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from atres_ros.grounding.curves import Step, blend, sigmoid
from atres_ros.grounding.layout import Layout
from atres_ros.grounding.viewer import Viewer
from atres_ros.language.relation_words import RelationWords
from atres_ros.scene.geometry import unit

# These are not fitted. weights.json was fitted on top of them, so run tools/fit_grounding.py after changing one.
NEAR_M, AT_M, AGAINST_M, BETWEEN_M = 0.6, 0.3, 0.15, 4.0  # the gap that halves each relation's fit
PADDING_M = 0.05  # added to footprints and offsets, so that thin or coincident boxes give stable ratios
GOOD_MATCH = 0.5  # a referent's weight or a fit above this counts as a match
HAS_WEIGHTS = (0.6, 0.4)  # of being at it, and of also sharing its footprint

HIGHER_M = 0.08  # the difference in the centres' heights that starts to count
CONTACT_M = Step(0.15, 0.05)  # the vertical gap under a thing that rests on another
SURFACE_HEIGHT, SURFACE_M = 0.4, Step(-0.12, 0.05)  # a seat or a shelf can be this share of the way up a box, less this
PANEL_THICKNESS_M, PANEL_HEIGHT_M = 0.4, 0.9  # things can hang on a box that is thinner and taller, such as a door
ABOVE_WEIGHTS, OVERHANG_M = (0.6, 0.4), 0.25  # of a shared footprint, and of a sideways gap that decays over this
TUCKED_BASE_M, TUCKED_WEIGHT = Step(-0.2, 0.05), 0.8  # a table's base over that of a chair under it; the best such fit
IN_WEIGHTS, IN_MARGIN_M = (0.7, 0.3), 0.1  # of being inside the box, give or take this, and of being at it

STRAIGHT_WEIGHTS = (0.75, 0.25)  # of the cosine of the bend at a target between two things, and of a constant
SIDE_GAIN, SIDE_BIAS = 4, 0.8  # logits from a bearing's cosine; with the bias, straight ahead is neither left nor right
OPPOSITE_POWER, OPPOSITE_GAP_M = 3, Step(0.4, 0.2)  # narrows the sector in front of a thing; the space across it
FACING_WEIGHTS = (0.6, 0.4)  # of the direction, and of being near
MIDDLE_DECAY, END = 3, Step(0.7, 0.15)  # on the position along a referent: 0 at its middle, 1 at its ends

# A pen that only a search found lies in its desk's mask. It is a separate thing if it fills less than this of it.
SEPARATE_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Pairs:
    """The geometry of T targets and R referents, which are rows of the layout. In metres, in the layout's frame."""

    layout: Layout
    viewer: Viewer
    targets: np.ndarray
    referents: np.ndarray
    weights: np.ndarray  # (R,) how well each referent fits its own description, up to 1
    seconds: np.ndarray  # the far side of `between`: the referents again when only one is named
    second_weights: np.ndarray

    @classmethod
    def of(
        cls, viewer: Viewer, targets: np.ndarray, referents: np.ndarray, seconds: np.ndarray | None = None
    ) -> "Pairs":
        """With referents that are known for sure."""
        seconds = referents if seconds is None else seconds
        return cls(viewer.layout, viewer, targets, referents, np.ones(len(referents)), seconds, np.ones(len(seconds)))

    @cached_property
    def nested(self) -> np.ndarray:
        """(T, R): the greater share of either one's mask that lies in the other's, unless they are separate things."""
        overlap, targets, referents = self.layout.scene.overlap, self.targets, self.referents
        shares = overlap[np.ix_(targets, referents)], overlap[np.ix_(referents, targets)].T
        is_own = self.layout.is_own_thing
        is_separate = is_own[targets, None] & is_own[referents] & (np.minimum(*shares) < SEPARATE_SHARE)
        return np.maximum(*shares) * ~is_separate

    @cached_property
    def apart(self) -> np.ndarray:
        """(T, R, 3): the clear space between the boxes along each axis; negative where they overlap."""
        return self.layout.apart(self.targets, self.referents)

    @cached_property
    def gap(self) -> np.ndarray:
        """(T, R): the shortest distance between the boxes."""
        return np.linalg.norm(np.maximum(self.apart, 0), axis=-1)

    @cached_property
    def offset(self) -> np.ndarray:
        """(T, R, 3): from the referent's centre to the target's."""
        return self.layout.center[self.targets, None] - self.layout.center[self.referents]

    @cached_property
    def distance(self) -> np.ndarray:
        """(T, R): between the centres."""
        return np.linalg.norm(self.offset, axis=-1)

    @cached_property
    def stacked(self) -> np.ndarray:
        """(T, R): the share of the smaller footprint that lies over the other."""
        sizes = self.layout.size[:, :2] + PADDING_M
        common = np.maximum(PADDING_M - self.apart[..., :2], 0).prod(-1)
        return np.minimum(common / np.minimum(sizes[self.targets, None].prod(-1), sizes[self.referents].prod(-1)), 1)

    @cached_property
    def bearing(self) -> tuple[np.ndarray, np.ndarray]:
        """(T, R) each: the cosines to the speaker's right and to straight ahead, from the referent to the target."""
        right, beyond = self.viewer.offsets(self.targets, self.referents)
        length = np.hypot(right, beyond) + PADDING_M
        return right / length, beyond / length

    @cached_property
    def flanked(self) -> np.ndarray:
        """(T, R, seconds): how well the target lies on the line from a referent to a second one."""
        onward = self.layout.center[self.seconds, :2] - self.layout.center[self.targets, None, :2]
        parts = unit(self.offset[..., :2]), unit(onward), self.gap, self.layout.gap(self.targets, self.seconds)
        toward, away, before, after, weights = (part.astype(np.float32) for part in (*parts, self.second_weights))
        straight = np.clip(blend(STRAIGHT_WEIGHTS, toward @ away.transpose(0, 2, 1), 1), 0, 1) ** 2
        return straight * weights / (1 + (before[..., None] + after[:, None]) / BETWEEN_M)

    def swapped(self) -> "Pairs":
        return Pairs.of(self.viewer, self.referents, self.targets)


Fit = Callable[[Pairs], np.ndarray]


@dataclass(frozen=True, kw_only=True)
class Relation(RelationWords):
    fit: Fit

    def __call__(self, pairs: Pairs) -> np.ndarray:
        return self.fit(pairs)


RELATIONS: dict[str, Relation] = {}


def relation(function: Fit | None = None, *, said: Sequence[str] = (), inverse: str | None = None) -> Any:
    """Register a relation under its function's name. One that gives no phrases has them in grammar.yaml.

    `said` lists the phrases for it, and `inverse` names the relation that the referent then has to the target.
    """
    if function is None:
        return partial(relation, said=said, inverse=inverse)
    phrases = (said,) if isinstance(said, str) else tuple(said)
    RELATIONS[function.__name__.rstrip("_")] = Relation(phrases, inverse, fit=function)
    return function


@relation
def near(p: Pairs) -> np.ndarray:
    return 1 / (1 + (p.gap / NEAR_M) ** 2)


@relation
def at(p: Pairs) -> np.ndarray:
    return 1 / (1 + (p.gap / AT_M) ** 2)


@relation
def against(p: Pairs) -> np.ndarray:
    return 1 / (1 + (p.gap / AGAINST_M) ** 2)


@relation
def has(p: Pairs) -> np.ndarray:
    return at(p) * blend(HAS_WEIGHTS, 1, p.stacked)


@relation
def closest(p: Pairs) -> np.ndarray:
    return 1 / (1 + (p.gap + p.distance) / 2)


@relation
def far(p: Pairs) -> np.ndarray:
    """Far from every one that fits, not just from one of them."""
    distance = (p.gap + p.distance) / 2
    itself = p.targets[:, None] == p.referents
    nearest = np.where((p.weights > GOOD_MATCH) & ~itself, distance, np.inf).min(1, keepdims=True)
    distance = (distance + np.minimum(distance, nearest)) / 2
    return distance / (distance + 2)


@relation
def farthest(p: Pairs) -> np.ndarray:
    return far(p)


@relation
def on(p: Pairs) -> np.ndarray:
    """Resting on it, or hanging on it when it is thin and upright."""
    layout, targets, referents = p.layout, p.targets, p.referents
    raised = layout.low[targets, None, 2] - layout.low[referents, 2]
    resting = np.sqrt(p.stacked) * CONTACT_M.below(p.apart[..., 2]) * sigmoid(p.offset[..., 2] / HIGHER_M + 1)
    resting *= SURFACE_M.above(raised - SURFACE_HEIGHT * layout.size[referents, 2])
    upright = (layout.size[referents, :2].min(1) < PANEL_THICKNESS_M) & (layout.size[referents, 2] > PANEL_HEIGHT_M)
    return np.maximum(resting, against(p) * (upright | layout.is_wall[referents]))


@relation
def supporting(p: Pairs) -> np.ndarray:
    return on(p.swapped()).T


@relation
def above(p: Pairs) -> np.ndarray:
    sideways = np.linalg.norm(np.maximum(p.apart[..., :2], 0), axis=-1)
    aligned = blend(ABOVE_WEIGHTS, np.sqrt(p.stacked), np.exp(-sideways / OVERHANG_M))
    return sigmoid(p.offset[..., 2] / HIGHER_M - 1) * aligned


@relation
def under(p: Pairs) -> np.ndarray:
    """A chair that is pushed under a table is lower at its base, if not at its centre."""
    layout = p.layout
    tucked = p.stacked * (layout.volume[p.targets, None] < layout.volume[p.referents])
    tucked *= TUCKED_BASE_M.above(layout.low[p.referents, 2] - layout.low[p.targets, None, 2])
    return np.maximum(above(p.swapped()).T, TUCKED_WEIGHT * tucked)


@relation
def in_(p: Pairs) -> np.ndarray:
    inside = np.clip((IN_MARGIN_M - p.apart) / (p.layout.size[p.targets, None] + IN_MARGIN_M), 0, 1).prod(-1)
    return blend(IN_WEIGHTS, np.sqrt(inside), at(p))


@relation
def between(p: Pairs) -> np.ndarray:
    return p.flanked.max(-1)


@relation
def left(p: Pairs) -> np.ndarray:
    return sigmoid(-SIDE_GAIN * p.bearing[0] - SIDE_BIAS)


@relation
def right(p: Pairs) -> np.ndarray:
    return sigmoid(SIDE_GAIN * p.bearing[0] - SIDE_BIAS)


@relation
def left_side(p: Pairs) -> np.ndarray:
    """On or at its left part."""
    return sigmoid(-SIDE_GAIN * p.bearing[0]) * near(p)


@relation
def right_side(p: Pairs) -> np.ndarray:
    return sigmoid(SIDE_GAIN * p.bearing[0]) * near(p)


@relation
def front(p: Pairs) -> np.ndarray:
    return sigmoid(-SIDE_GAIN * p.bearing[1] - SIDE_BIAS)


@relation
def behind(p: Pairs) -> np.ndarray:
    return sigmoid(SIDE_GAIN * p.bearing[1] - SIDE_BIAS)


@relation
def opposite(p: Pairs) -> np.ndarray:
    """In the direction that the referent faces, with room between them."""
    ahead = -(unit(p.offset[..., :2]) * p.layout.approach[p.referents]).sum(-1)
    return np.clip((1 + ahead) / 2, 0, 1) ** OPPOSITE_POWER * OPPOSITE_GAP_M.above(p.gap)


@relation
def facing(p: Pairs) -> np.ndarray:
    """Boxes have no front, so a thing is taken to face away from the wall behind it."""
    return blend(FACING_WEIGHTS, opposite(p.swapped()).T, near(p))


@relation
def middle_of(p: Pairs) -> np.ndarray:
    return np.maximum(np.exp(-MIDDLE_DECAY * _along(p) ** 2) * at(p), between(p))


@relation
def end_of(p: Pairs) -> np.ndarray:
    return END.above(_along(p)) * at(p)


def _along(p: Pairs) -> np.ndarray:
    """(T, R): where the target is on the referent's length: 0 at its middle, 1 at either end."""
    sizes = p.layout.size[p.referents, :2]
    return np.abs(p.offset[:, np.arange(len(sizes)), sizes.argmax(1)]) / (sizes.max(1) / 2)
