"""Claims about a floor, a wall or a ceiling that the scene may not list, checked by the other objects."""

import numpy as np

from atres_ros.grounding.doubt import Doubt
from atres_ros.grounding.layout import Layout
from atres_ros.language.triples import Constraint, Mention

BACKDROPS = ("floor", "ground", "wall", "ceiling")
OFF_THE_FLOOR_M = 0.6  # a scan may miss a thing's legs, so its box can start this high
NOT_ON_THE_FLOOR = 0.25  # the fit of a raised thing: low enough to fail its check, and to be asked about
OVERHEAD_M = 1.7  # what hangs from a ceiling reaches at least this high
CONTACT_M = 0.03  # between a thing and the top that it rests on
EDGE_M = 0.15  # a thing on a wall behind a desk is within this of the desk's edge
RAISED_M = 0.25  # a thing whose base is this far above that of one below it is off the floor
HIDING = ("under", "behind", "in")  # these may put a thing out of the room


def floor_fit(layout: Layout, constraint: Constraint, rows: np.ndarray) -> np.ndarray | None:
    """(T,) for "on the floor" in a list that has no floor; None for any other claim."""
    is_claimed = constraint.value in ("floor", "ground") and constraint.slot in ("on", "at")
    if not is_claimed or "floor" in layout.labels or layout.scene.is_perceived:
        return None
    return np.where([_is_on_the_floor(layout, row) for row in rows], 1, NOT_ON_THE_FLOOR)


def backdrop_doubts(layout: Layout, constraint: Constraint, row: int) -> list[Doubt]:
    floor = layout.room_low[2]
    if constraint.value == "ceiling" and constraint.slot in ("on", "at", "in", "near", "against"):
        holds = layout.high[row, 2] - floor > OVERHEAD_M
    elif constraint.value in ("floor", "ground") and constraint.slot in ("on", "at"):
        holds = _is_on_the_floor(layout, row)
    elif constraint.slot in HIDING and constraint.value != "ceiling":
        return [Doubt("unchecked", str(constraint), constraint, is_detail=True)]
    else:
        return []
    return [] if holds != constraint.negated else [Doubt("untrue", str(constraint), constraint)]


def wall_doubts(layout: Layout, mention: Mention, row: int) -> list[Doubt]:
    """The grounder takes "on the wall" as near the room's edge, which a thing that lies on a desk may be too."""
    said = [c for c in mention.constraints if (c.slot, c.value) == ("on", "wall") and not (c.negated or c.loose)]
    return [Doubt("untrue", str(c), c) for c in said if _lies_on_furniture(layout, row)]


def _lies_on_furniture(layout: Layout, row: int) -> bool:
    """Whether it rests on top of a piece of furniture, away from every edge."""
    margins = np.minimum(layout.low[row, :2] - layout.low[:, :2], layout.high[:, :2] - layout.high[row, :2])
    rests = np.abs(layout.high[:, 2] - layout.low[row, 2]) < CONTACT_M
    return bool((rests & (margins.min(1) > EDGE_M) & ~layout.is_structure).any())


def _is_on_the_floor(layout: Layout, row: int) -> bool:
    return not _is_raised(layout, row) and bool(layout.low[row, 2] - layout.room_low[2] < OFF_THE_FLOOR_M)


def _is_raised(layout: Layout, row: int) -> bool:
    """Whether it is on, in or over another object."""
    apart = layout.apart(np.array([row]), np.arange(len(layout.low)))[0]
    return bool(((apart[:, :2] < 0).all(1) & (layout.low[:, 2] < layout.low[row, 2] - RAISED_M)).any())
