"""Spatial relations. Each is one function from `Pairs` to a (targets, referents) fit between 0 and 1.

A new one needs no other file: the readers are given `RELATIONS` with its words, and it gets the weights that all share.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from atres_ros.grounding.layout import Layout, sigmoid
from atres_ros.grounding.viewer import Viewer
from atres_ros.language.relation_words import RelationWords
from atres_ros.scene.geometry import unit

# A pen that only a search found lies in its desk's mask. It is a separate thing if it fills less than this of it.
SEPARATE_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Pairs:
    layout: Layout
    viewer: Viewer
    targets: np.ndarray
    referents: np.ndarray
    weights: np.ndarray  # how well each referent fits its own description, up to 1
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
        """The greater share of either one's mask that lies in the other's, unless they are separate things."""
        overlap, targets, referents = self.layout.scene.overlap, self.targets, self.referents
        shares = overlap[np.ix_(targets, referents)], overlap[np.ix_(referents, targets)].T
        is_own = self.layout.is_own_thing
        is_separate = is_own[targets, None] & is_own[referents] & (np.minimum(*shares) < SEPARATE_SHARE)
        return np.maximum(*shares) * ~is_separate

    @cached_property
    def apart(self) -> np.ndarray:
        return self.layout.apart(self.targets, self.referents)

    @cached_property
    def gap(self) -> np.ndarray:
        return np.linalg.norm(np.maximum(self.apart, 0), axis=-1)

    @cached_property
    def offset(self) -> np.ndarray:
        """From the referent's centre to the target's."""
        return self.layout.center[self.targets, None] - self.layout.center[self.referents]

    @cached_property
    def distance(self) -> np.ndarray:
        return np.linalg.norm(self.offset, axis=-1)

    @cached_property
    def stacked(self) -> np.ndarray:
        """The share of the smaller footprint that lies over the other."""
        sizes = self.layout.size[:, :2] + 0.05
        common = np.maximum(0.05 - self.apart[..., :2], 0).prod(-1)
        return np.minimum(common / np.minimum(sizes[self.targets, None].prod(-1), sizes[self.referents].prod(-1)), 1)

    @cached_property
    def bearing(self) -> tuple[np.ndarray, np.ndarray]:
        """The cosines to the speaker's right and to straight ahead, from the referent to the target."""
        right, beyond = self.viewer.offsets(self.targets, self.referents)
        length = np.hypot(right, beyond) + 0.05
        return right / length, beyond / length

    @cached_property
    def flanked(self) -> np.ndarray:
        """(T, R, seconds): how well the target lies on the line from a referent to a second one."""
        onward = self.layout.center[self.seconds, :2] - self.layout.center[self.targets, None, :2]
        parts = unit(self.offset[..., :2]), unit(onward), self.gap, self.layout.gap(self.targets, self.seconds)
        toward, away, before, after, weights = (part.astype(np.float32) for part in (*parts, self.second_weights))
        straight = np.clip(toward @ away.transpose(0, 2, 1) * 0.75 + 0.25, 0, 1) ** 2
        return straight * weights / (1 + (before[..., None] + after[:, None]) / 4)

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
    return 1 / (1 + (p.gap / 0.6) ** 2)


@relation
def at(p: Pairs) -> np.ndarray:
    return 1 / (1 + (p.gap / 0.3) ** 2)


@relation
def against(p: Pairs) -> np.ndarray:
    return 1 / (1 + (p.gap / 0.15) ** 2)


@relation
def has(p: Pairs) -> np.ndarray:
    return at(p) * (0.6 + 0.4 * p.stacked)


@relation
def closest(p: Pairs) -> np.ndarray:
    return 1 / (1 + (p.gap + p.distance) / 2)


@relation
def far(p: Pairs) -> np.ndarray:
    """Far from every one that fits, not just from one of them."""
    distance = (p.gap + p.distance) / 2
    itself = p.targets[:, None] == p.referents
    nearest = np.where((p.weights > 0.5) & ~itself, distance, np.inf).min(1, keepdims=True)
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
    resting = np.sqrt(p.stacked) * sigmoid((0.15 - p.apart[..., 2]) / 0.05) * sigmoid(p.offset[..., 2] / 0.08 + 1)
    resting *= sigmoid((raised - 0.4 * layout.size[referents, 2] + 0.12) / 0.05)
    upright = (layout.size[referents, :2].min(1) < 0.4) & (layout.size[referents, 2] > 0.9)
    return np.maximum(resting, against(p) * (upright | layout.is_wall[referents]))


@relation
def supporting(p: Pairs) -> np.ndarray:
    return on(p.swapped()).T


@relation
def above(p: Pairs) -> np.ndarray:
    sideways = np.linalg.norm(np.maximum(p.apart[..., :2], 0), axis=-1)
    return sigmoid(p.offset[..., 2] / 0.08 - 1) * (0.6 * np.sqrt(p.stacked) + 0.4 * np.exp(-sideways / 0.25))


@relation
def under(p: Pairs) -> np.ndarray:
    """A chair that is pushed under a table is lower at its base, if not at its centre."""
    layout = p.layout
    tucked = p.stacked * (layout.volume[p.targets, None] < layout.volume[p.referents])
    tucked *= sigmoid((layout.low[p.referents, 2] - layout.low[p.targets, None, 2] + 0.2) / 0.05)
    return np.maximum(above(p.swapped()).T, 0.8 * tucked)


@relation
def in_(p: Pairs) -> np.ndarray:
    inside = np.clip((0.1 - p.apart) / (p.layout.size[p.targets, None] + 0.1), 0, 1).prod(-1)
    return 0.7 * np.sqrt(inside) + 0.3 * at(p)


@relation
def between(p: Pairs) -> np.ndarray:
    return p.flanked.max(-1)


@relation
def left(p: Pairs) -> np.ndarray:
    return sigmoid(-4 * p.bearing[0] - 0.8)


@relation
def right(p: Pairs) -> np.ndarray:
    return sigmoid(4 * p.bearing[0] - 0.8)


@relation
def left_side(p: Pairs) -> np.ndarray:
    """On or at its left part."""
    return sigmoid(-4 * p.bearing[0]) * near(p)


@relation
def right_side(p: Pairs) -> np.ndarray:
    return sigmoid(4 * p.bearing[0]) * near(p)


@relation
def front(p: Pairs) -> np.ndarray:
    return sigmoid(-4 * p.bearing[1] - 0.8)


@relation
def behind(p: Pairs) -> np.ndarray:
    return sigmoid(4 * p.bearing[1] - 0.8)


@relation
def opposite(p: Pairs) -> np.ndarray:
    """Out along the way that the referent faces, with room between them."""
    ahead = -(unit(p.offset[..., :2]) * p.layout.approach[p.referents]).sum(-1)
    return np.clip(0.5 + 0.5 * ahead, 0, 1) ** 3 * sigmoid((p.gap - 0.4) / 0.2)


@relation
def facing(p: Pairs) -> np.ndarray:
    """Boxes have no front, so a thing is taken to face away from the wall behind it."""
    return opposite(p.swapped()).T * 0.6 + 0.4 * near(p)


@relation
def middle_of(p: Pairs) -> np.ndarray:
    return np.maximum(np.exp(-3 * _along(p) ** 2) * at(p), between(p))


@relation
def end_of(p: Pairs) -> np.ndarray:
    return sigmoid((_along(p) - 0.7) / 0.15) * at(p)


def _along(p: Pairs) -> np.ndarray:
    """Where the target is on the referent's length: 0 at its middle, 1 at either end."""
    sizes = p.layout.size[p.referents, :2]
    return np.abs(p.offset[:, np.arange(len(sizes)), sizes.argmax(1)]) / (sizes.max(1) / 2)
