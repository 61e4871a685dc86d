"""Whether a constraint is true of a candidate, by a fixed standard and whatever its rivals are like.

The belief ranks the candidates; these tests reject a best candidate that does not fit. Each limit passes about 95% of
the true descriptions in the `tune` rooms of Nr3D and ScanRefer.
"""

from typing import TYPE_CHECKING

import numpy as np

from atres_ros.grounding.colors import could_be
from atres_ros.grounding.evidence import SELF_PRIOR, Evidence
from atres_ros.grounding.layout import Layout
from atres_ros.grounding.pictures import REFUTED
from atres_ros.grounding.relations import BETWEEN_M
from atres_ros.language.nouns import is_name_of
from atres_ros.perception.priors import usual_shape

if TYPE_CHECKING:
    from atres_ros.grounding.grounder import Scored

# For each relation, the least fit and the greatest gap in metres.
LIMITS = {
    "near": (0, 1.0), "at": (0, 0.6), "against": (0, 0.35), "has": (0, 0.6), "in": (0.45, 0.2), "on": (0.5, 0.25),
    "supporting": (0.3, 0.25), "above": (0.25, 1.8), "under": (0.3, 1.8), "between": (0.15, 2.0),
    "middle_of": (0.2, 1.5), "end_of": (0, 0.8), "left_side": (0, 1.5), "right_side": (0, 1.5), "opposite": (0.05, 9),
    "facing": (0, 5), "far": (0.3, np.inf), "closest": (0, np.inf), "farthest": (0, np.inf),
}  # fmt: skip
SIDES = ("left", "right", "front", "behind")
SIDE_FIT, SIDE_GAP_M = 0.1, 2.5
TUCKED_FIT = 0.55  # a chair under a table is level with it, so their footprints must overlap
TUCKED_HEIGHT_M = 0.3  # a chair's back may rise this far above the table that it is under
ABOVE_SLACK_M = 0.1  # the upper thing's base may be this far below the lower one's centre
RIM_M = 0.02  # a thing in a container has its base at least this far below the rim
LOW_SUPPORT_M, RAISED_M = 0.5, 0.12  # a thing on a support taller than the first is the second above its base
ON_THE_LINE = 0.75  # the least fit of `between`, without its decay with distance
BEARING_FIT = 0.3  # the least fit of a direction from the robot
NOT_COLOR_FIT = 0.7  # the least fit of a negated colour
NOT_FIT, NOT_MARGIN = 0.5, 0.1  # any other negation passes above this fit, or this far above the worst candidate's
PUSHED_IN_M = 0.15  # a seat whose base is this far below a top is pushed under it
OVERSIZED, MIN_VOLUME_M3 = 4.0, 0.25  # times the usual volume of a kind of thing, which counts as at least this
ANY_RELATION = (0.2, np.inf)  # for one that a user has added
QUALITY_FIT = {"corner": 0.25, "wall": 0.15, "material": 0.1, "open": 0.25, "closed": 0.25, "empty": 0.6, "full": 0.4}
QUALITY_FIT |= {"round": 0.12, "square": 0.12}
COMPARED_FIT = 0.2  # "the large one" is larger than this share of its rivals
COMPARED = ("large", "small", "tall", "short", "long", "wide", "narrow", "top", "bottom")
MIN_REFERENT = -3.0  # the log odds of a landmark's name, against those of the best


def verdict(evidence: Evidence, rows: np.ndarray, layout: Layout) -> np.ndarray:
    """(T,): False where the scene shows that it does not hold. What the scene cannot tell passes."""
    constraint, fit = evidence.constraint, evidence.fit[:, 0]
    if evidence.key.startswith("unseen"):
        return np.ones(len(rows), bool)
    if evidence.shown is not None:
        return np.asarray(evidence.shown != REFUTED)
    if constraint.negated:
        least = NOT_COLOR_FIT if constraint.slot == "color" else min(NOT_FIT, float(fit.min()) + NOT_MARGIN)
        return np.greater(fit, least)
    if evidence.key == "bearing":
        return fit > BEARING_FIT
    if constraint.rank > 1:
        return np.full(len(rows), len(rows) >= constraint.rank)
    if evidence.referents is not None:
        return np.asarray(pairs(evidence, rows, layout).any(1))
    if constraint.slot == "color":
        colors = [item.color for item in layout.scene.objects]
        return could_be(constraint.value, colors)[rows]
    name = constraint.value or constraint.slot
    return fit >= (COMPARED_FIT if name in COMPARED else QUALITY_FIT.get(name, QUALITY_FIT.get(constraint.slot, 0)))


def passing(scored: "Scored", layout: Layout) -> np.ndarray:
    """(T,): the candidates that pass every firm constraint."""
    firm = [verdict(evidence, scored.rows, layout) for evidence in scored.evidence if not evidence.constraint.loose]
    return np.all([np.ones(len(scored.rows), bool), *firm], 0)


def pairs(evidence: Evidence, rows: np.ndarray, layout: Layout) -> np.ndarray:
    """(T, R): whether a relation holds between each candidate and each object that has its referent's name."""
    assert evidence.gap is not None and evidence.referents is not None
    slot = evidence.constraint.slot
    least, reach = (SIDE_FIT, SIDE_GAP_M) if slot in SIDES else LIMITS.get(slot, ANY_RELATION)
    holds = (evidence.fit >= least) & (evidence.gap <= reach)
    if slot in ("above", "under"):  # of two things side by side, the higher is not above the other
        lower, upper = (evidence.referents, rows[:, None])[:: 1 if slot == "above" else -1]
        is_clear = layout.low[upper, 2] > layout.center[lower, 2] - ABOVE_SLACK_M
        is_level = layout.high[upper, 2] > layout.high[lower, 2] - TUCKED_HEIGHT_M
        is_tucked = (slot == "under") & (evidence.fit > TUCKED_FIT) & is_level
        holds &= is_clear | is_tucked
    elif slot == "between":
        holds |= is_on_the_line(evidence, rows, layout)
    elif slot == "in":
        holds &= layout.low[rows, None, 2] < layout.high[evidence.referents, 2] - RIM_M
    elif slot in ("on", "supporting"):  # what stands beside a door does not hang on it
        lower, upper = (evidence.referents, rows[:, None])[:: 1 if slot == "on" else -1]
        is_flat = layout.size[lower, 2] < LOW_SUPPORT_M
        holds &= is_flat | (layout.low[upper, 2] > layout.low[lower, 2] + RAISED_M)
        holds &= ~(_is_seat(layout)[upper] & (layout.low[upper, 2] < layout.high[lower, 2] - PUSHED_IN_M))
    if layout.scene.is_perceived and slot not in SIDES:
        holds &= ~_is_oversized(layout, evidence.referents, evidence.constraint.value)
    if layout.is_structure[evidence.referents].any() and slot not in SIDES:  # walls and floors are seen in part
        holds |= (evidence.gap <= reach) & layout.is_wall[evidence.referents]
    is_another = evidence.prior > SELF_PRIOR + 1
    return holds & is_another & (_name_odds(evidence.inner[0], evidence.referents) > MIN_REFERENT)


def is_on_the_line(evidence: Evidence, rows: np.ndarray, layout: Layout) -> np.ndarray:
    """(T, R): squarely between two landmarks, however far apart they are."""
    assert evidence.gap is not None and evidence.seconds is not None
    gaps = evidence.gap + layout.gap(rows, np.unique(evidence.seconds)).min(1, keepdims=True)
    return np.asarray(evidence.fit * (1 + gaps / BETWEEN_M) > ON_THE_LINE)


def _is_seat(layout: Layout) -> np.ndarray:
    return np.array([is_name_of("seat", label) for label in layout.labels], bool)


def _is_oversized(layout: Layout, rows: np.ndarray, name: str) -> np.ndarray:
    """(R,): the masks that are no whole object and far too large for the name, and so cannot be landmarks."""
    is_whole = np.array([layout.scene.objects[n].is_whole for n in rows], bool)
    length, width, height, _ = usual_shape(name or "anything")
    is_larger = layout.size[rows].prod(1) > OVERSIZED * max(length * width * height, MIN_VOLUME_M3)
    return ~is_whole & is_larger & ~layout.is_structure[rows]


def _name_odds(scored: "Scored", rows: np.ndarray) -> np.ndarray:
    odds = scored.named.log_odds
    return (odds - odds.max())[np.searchsorted(scored.rows, rows)]
