"""Whether something is so of an object: by the grounder's verdicts, since its best candidate may not fit at all."""

from dataclasses import dataclass, field, replace

import numpy as np

from atres_ros.dialogue.traits import judged
from atres_ros.grounding import verdicts
from atres_ros.grounding.colors import NAMES, color_fit, color_fits
from atres_ros.grounding.evidence import Evidence
from atres_ros.grounding.named import Named
from atres_ros.grounding.qualities import quality
from atres_ros.grounding.relations import Pairs
from atres_ros.grounding.viewer import Viewer
from atres_ros.language.nouns import forms, is_name_of
from atres_ros.language.triples import Constraint, Mention, Reading
from atres_ros.room_qa.room import RANGES, RIVAL, Meant, Room

SIDES = ("left", "right", "front", "behind")
UNSEEN = ("material", "shape", "state", "facing")  # a box and one colour do not show these
STACKED = {"near": ("on", "supporting"), "at": ("on", "supporting"), "above": ("on",), "under": ("on",)}
CARRIED_SHARE, SUNK_M = 0.25, 0.1  # of a landmark's volume, for a thing on it; how far below its middle that may start
RAISED_M = 0.3  # lower than this, a thing is on the floor: scans lose the legs of furniture


@dataclass(eq=False)
class Fitting:
    """The objects that pass every check that could be made."""

    rows: np.ndarray
    anchors: list[Meant] = field(default_factory=list)
    anchor_rows: list[int] = field(default_factory=list)  # those of the anchors that some object is related to
    landmarks: dict[int, int] = field(default_factory=dict)  # for the first relation: each object's best landmark
    unchecked: list[Constraint] = field(default_factory=list)


def fitting(room: Room, reading: Reading, rows: np.ndarray) -> Fitting:
    """Raises `NoAnswerError` when a referent is absent."""
    found, related_to = Fitting(rows), []
    firm = [constraint for constraint in reading.target.constraints if not constraint.loose]
    colors = [c for c in firm if c.slot == "color" and c.value in NAMES and not c.negated]
    for constraint in sorted(firm, key=_compares):
        if not _can_check(room, constraint, found.rows):
            found.unchecked.append(constraint)
            continue
        anchors = _anchors(room, constraint, reading)
        found.anchors += anchors
        if not len(found.rows):
            continue
        if constraint.slot == "color":  # "the red and blue mugs" are those of either colour
            either = colors if constraint in colors else [constraint]
            holds = np.asarray(np.any([_has_color(room, found.rows, color.value) for color in either], 0))
        elif _compares(constraint):
            holds = _leads(room, replace(constraint, negated=False), reading, found.rows)
        elif anchors:
            referents, table = holding(room, constraint, reading, found.rows)
            holds = np.asarray(table.any(1))
            if constraint.negated and len(anchors[0].rows) == 1:  # the desk is not among what is not on the desk
                holds |= found.rows == anchors[0].rows[0]
            related_to.append((found.rows, referents, table))
            related_to += [(found.rows, far.rows, np.tile(holds[:, None], len(far.rows))) for far in anchors[1:]]
        else:
            holds = is_placed(room, constraint.value or constraint.slot, found.rows)
            holds &= (constraint.slot, constraint.value) != ("on", "wall") or ~is_placed(room, "floor", found.rows)
        found.rows = found.rows[holds != constraint.negated]
    found.anchor_rows = [n for tried, some, table in related_to for n in some[table[np.isin(tried, found.rows)].any(0)]]
    for tried, referents, table in related_to[:1]:
        found.landmarks = {row: referents[held.argmax()] for row, held in zip(tried, table, strict=True) if held.any()}
    return found


def holding(room: Room, constraint: Constraint, reading: Reading, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A relation's landmarks, best first, and (rows, landmarks): where it holds by the verdicts that `ground` uses.

    Of several outlines of one landmark, each object gets only the best.
    """
    layout, alone = room.layout, replace(reading, target=Mention(None, (replace(constraint, negated=False),)))
    [evidence] = room.grounder.score(alone, Named(rows, np.zeros(len(rows)), 0)).evidence
    if evidence.referents is None:
        return rows[:0], np.zeros((len(rows), 0), bool)
    referents, inner = evidence.referents, evidence.inner[0]
    described = np.where(verdicts.passing(inner, layout), inner.log_odds - inner.named.log_odds, -np.inf)
    is_meant = np.isfinite(described) & (described >= described.max() + np.log(RIVAL))
    if room.is_perceived:
        is_meant &= inner.named.log_odds > inner.named.none
    table = verdicts.pairs(evidence, rows, layout) & is_meant[np.searchsorted(inner.rows, referents)]
    if reading.target.noun is None:
        table &= _is_worth_listing(room, evidence, rows)
    if room.is_perceived:
        is_same = (room.scene.inside | room.scene.inside.T | layout.boxed)[np.ix_(referents, referents)]
        table &= ~(table @ np.triu(is_same, 1))
    return referents, table


def _is_worth_listing(room: Room, evidence: Evidence, rows: np.ndarray) -> np.ndarray:
    """(rows, landmarks): "what is next to the desk?" asks for less than all that the words could be true of."""
    assert evidence.referents is not None
    layout, slot, referents = room.layout, evidence.constraint.slot, evidence.referents
    listed = np.ones((len(rows), len(referents)), bool)
    for other in STACKED.get(slot, ()):
        listed &= ~related(room, other, rows, referents) | layout.is_wall[referents]
    if slot == "between":
        listed &= verdicts.is_on_the_line(evidence, rows, layout)
    if room.is_perceived:
        sure = room.called(evidence.constraint.referents[0].noun)[0]
        if slot == "on":  # not a part of the landmark, nor furniture that stands against it
            listed &= layout.volume[rows, None] < CARRIED_SHARE * layout.volume[referents].max()
            listed &= (layout.low[rows, 2:] > layout.center[referents, 2] - SUNK_M) | layout.is_wall[referents]
        if len(sure):  # a doubtful landmark counts only if its own label is of that kind
            name = evidence.constraint.value
            is_own = [
                n in sure or (is_name_of(name, layout.labels[n]) and not room.is_outline_of(np.array([n]), sure)[0])
                for n in referents
            ]
            listed &= np.array(is_own) | layout.is_structure[referents]
    return listed


def related(room: Room, slot: str, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(rows, others): where the relation is so plain that a person would use it to say where a thing is."""
    layout = room.layout
    if slot == "supporting":
        return related(room, "on", others, rows).T
    pairs = Pairs.of(Viewer(layout), rows, others)
    holds, is_said = judged(slot, pairs)
    is_wall, over = layout.is_wall[others], layout.low[rows, 2:] - layout.high[others, 2]
    if slot == "on":
        is_said = _is_on(room, pairs, holds, is_said)
    elif slot in ("near", "at"):  # a chair that is pushed under a table is next to it
        stacked = related(room, "on", rows, others) | related(room, "supporting", rows, others)
        is_said = (holds > 0.5) & (pairs.apart[..., 2] < 0.3) & (is_wall | ~stacked)
    elif slot == "above":
        is_said = (holds > 0.75) & ~is_wall & (over > -0.15) & ~related(room, "on", rows, others)
    elif slot == "under":
        is_lower = layout.high[rows, 2:] < layout.high[others, 2] + 0.15
        is_said = (holds > 0.75) & ~is_wall & is_lower & ~related(room, "on", rows, others)
    elif slot in SIDES:
        is_said &= pairs.stacked < 0.5
    return is_said & (pairs.nested < 0.5)


def _is_on(room: Room, pairs: Pairs, holds: np.ndarray, is_said: np.ndarray) -> np.ndarray:
    layout, rows, others = room.layout, pairs.targets, pairs.referents
    supports = np.array([room.scene.objects[n].support_id for n in rows], object)[:, None] == room.ids(others)
    stands = (is_said & (layout.low[rows, 2:] > layout.low[others, 2] + 0.02)) | supports
    # A towel hangs on a door, and a picture on a wall.
    is_slab = (layout.size[others, :2].min(1) < 0.3) & (layout.volume[rows, None] < 0.3 * layout.volume[others])
    hangs = (holds > 0.75) & (pairs.gap < 0.05) & (layout.size[rows, :2].min(1, keepdims=True) < 0.45)
    hangs &= ~is_placed(room, "floor", rows)[:, None] & (layout.is_wall[others] | (is_slab & (pairs.stacked > 0.2)))
    # A chair that is pushed in shares the table's box, but a pillow on a bed does too.
    is_seat = np.array([is_name_of("seat", label) for label in room.names(rows)], bool)
    pushed_in = is_seat[:, None] & (layout.low[rows, 2:] - layout.high[others, 2] <= -0.05)
    return ((stands & ~layout.is_wall[others]) | hangs) & ~pushed_in


def is_placed(room: Room, place: str, rows: np.ndarray) -> np.ndarray:
    """On the floor, at a wall, in a corner, or else in the middle of the room."""
    layout = room.layout
    if place in ("floor", "ground"):
        floors = [n for n, label in enumerate(layout.labels) if label == "floor"]
        level = np.median(layout.center[floors, 2]) if floors else layout.room_low[2]
        return layout.low[rows, 2] < level + RAISED_M
    if place == "wall":
        return layout.wall_gaps[rows].min(1) < 0.2
    if place == "corner":
        return layout.corner_gaps[rows].max(1) < 0.5
    reach = 0.2 * (layout.room_high - layout.room_low)[:2]
    return (np.abs(layout.center[rows, :2] - layout.room_center) < reach).all(1)


def _anchors(room: Room, constraint: Constraint, reading: Reading) -> list[Meant]:
    """None for the floor, and for the walls of a scene that lists none."""
    name = forms(constraint.value)[0] if constraint.referents else ""
    if name in ("floor", "ground") or (name == "wall" and not room.layout.is_wall.any()):
        return []
    anchors = [room.meant(replace(reading, target=referent)) for referent in constraint.referents]
    return [replace(anchor, is_ambiguous=False, doubt="") for anchor in anchors] if name == "wall" else anchors


def _compares(constraint: Constraint) -> bool:
    """Such a word picks among what the others leave."""
    if constraint.type == "place":
        return constraint.slot not in ("corner", "middle")
    return constraint.slot in ("size", *RANGES)


def _leads(room: Room, constraint: Constraint, reading: Reading, rows: np.ndarray) -> np.ndarray:
    viewer, even = room.grounder.viewer(reading), np.ones(len(rows))
    if constraint.slot in ("left", "right", "front", "back") and constraint.rank == 1:
        found = quality(constraint, viewer, rows, even)
        return np.zeros(len(rows), bool) if found is None else found.fit > 0.5
    alone = replace(reading, target=Mention(None, (constraint,)))
    odds = room.grounder.score(alone, Named(rows, np.log(even), 0)).log_odds
    return odds > odds.max() - 0.7 if reading.target.plural else np.arange(len(rows)) == odds.argmax()


def _can_check(room: Room, constraint: Constraint, rows: np.ndarray) -> bool:
    if constraint.slot == "color":
        return all(room.scene.objects[n].color for n in rows)
    return constraint.slot not in UNSEEN and not room.lacks_viewpoint_for(constraint)


def _has_color(room: Room, rows: np.ndarray, name: str) -> np.ndarray:
    rgb = np.array([room.scene.objects[n].color for n in rows], float)
    return color_fit(name, rgb) >= (0.7 * color_fits(rgb).max(1) if name in NAMES else 0.5)
