"""Which candidates are whole things, which are parts of them, and which are only doubtful pieces."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from atres_ros.mapping.association.objectness import LARGEST_PART, NESTED, Candidates
from atres_ros.mapping.association.surface_graph import SurfaceGraph
from atres_ros.perception.naming import STRUCTURE, everyday_names
from atres_ros.perception.priors import ROOM_HEIGHT_M


class Strictness(NamedTuple):
    whole: float  # the least objectness of a listed whole, once those taken before it have counted against it
    member: float  # of a candidate's own objectness: with that much, smaller things in it make it a group
    size_power: float  # how far a larger candidate goes before a likelier one
    knows_parts: bool = False  # names are sure enough to tell a part from a thing


# A camera's masks are trusted further than those of rendered views. A close-up shows every thing clearly, and small
# things have few parts. The constants here were searched on scans that the tables were not fitted on.
CAMERA, RENDERED, CLOSE_UP = Strictness(0.04, 0.8, 0.15, True), Strictness(0.15, 0.9, 0.15), Strictness(0.25, 0.5, 0)
NESTED_WHOLE = 0.5  # of a whole's objectness: the least for another of its name that lies within it
WHOLE_BY_AREA = ([2.0, 6.0], [0.0, 0.45])  # square metres, and the least objectness: a large false object hides many
FACE = 0.8  # of the face of a sparse candidate's box, which counts as its area in that
GROUP_COVER = 0.5  # of a group, by its members
PIECE = 0.03  # the least objectness of anything that is kept
PART = 0.15  # and of a listed part
ROOM_M2, MIN_ROOMS = 140.0, 0.5  # the surface that `max_objects` is for, and the share that any scene gets
SPARE_PIECES, PIECES_PER_WHOLE = 100, 2  # parts and doubtful pieces that are kept
# A thing in a photograph nearly always gets a mask of its own, unless it is large. A candidate that has none goes
# later, but is exempt if it is very large, or is not small and has a sure name.
UNOUTLINED = ([0.4, 0.8], [0.8, 0.0])  # the IoU with its best mask; the loss of precedence
SMALL_M2, LARGE_M2, SURE_NAME = (0.35, 0.7), (0.8, 1.5), (0.3, 0.5)
# How far a whole counts against a candidate that it shares surface with: in any case, by how alike their names are,
# and by the share of the larger one that they have in common.
AGAINST_PART = (0.5, 0.3, 1.5)
AGAINST_GROUP = (0.5, 1.0, 2.0)
ON_TOP = 0.25  # the factor on that for a thing that lies on a table or a shelf
OBJECTNESS_POWER = 0.35  # the power of the whole's own objectness in that
DUPLICATE_IOU, STRUCTURE_IOU = 0.45, 0.6  # from which a candidate repeats another, or a floor, a wall or a ceiling
INSIDE = 0.6  # the share of a part that lies in its whole
MIN_LEFT = 0.25  # of a whole, once the smaller ones in it are taken out
FINEST_ZOOM = 4  # the zoom of the finest voxels
PART_LIKENESS = 0.35  # the least chance that something is a part
PART_SHARE, PART_HOLDER = 0.4, 0.25  # for a whole to take in a part beside it: the most of its area; its objectness
STRUCTURE_EVERY = 4  # floors, walls and ceilings take at most one in this many of the places for wholes
ON_WALL = 0.25  # from this objectness, a flat thing on a wall is no part of the wall


@dataclass(eq=False)
class Instance:
    member: np.ndarray  # bool, (superpoints,)
    objectness: float
    structure: str = ""  # floor, wall or ceiling
    whole: "Instance | None" = None  # what it is a part of
    listed: bool = True


def select(graph: SurfaceGraph, found: Candidates, objectness: np.ndarray, per_room: int) -> list[Instance]:
    """Up to `per_room` wholes for each room's worth of surface, and some parts and pieces.

    No two listed wholes share a superpoint.
    """
    areas = graph.regions.area
    limit = max(1, round(per_room * max(areas.sum() / ROOM_M2, MIN_ROOMS)))
    for _, plane in graph.structure.parts:  # drop the duplicates of a floor, a wall or a ceiling
        common = found.members @ (plane * areas)
        objectness = objectness * (common < STRUCTURE_IOU * (found.areas + plane @ areas - common))
    # A thing that no picture shows cannot be named, so it is dropped.
    rows, is_seen = np.flatnonzero(objectness > PIECE), graph.patches.shares.sum(1) > 0
    found, objectness = found.select(rows), objectness[rows]
    strictness = (
        CLOSE_UP if graph.regions.zoom == FINEST_ZOOM else CAMERA if graph.regions.masks.photographed else RENDERED
    )
    spans_m2 = np.maximum(found.areas, FACE * np.exp(found.features["length"] + found.features["height"]))
    least = np.maximum(strictness.whole, np.interp(spans_m2 / graph.regions.zoom**2, *WHOLE_BY_AREA))
    least[_is_flat_structure(found) & (found.names @ np.isin(everyday_names(), STRUCTURE) > 0.5)] = 1
    structure_count = min(len(graph.structure.parts), limit // STRUCTURE_EVERY)
    precedence = _precedence(found, strictness)
    chosen = _choose_wholes(found, objectness, precedence, least, strictness, limit - structure_count)
    members = (
        _with_parts(graph, found, chosen, objectness)
        if strictness.knows_parts
        else {n: found.member(n) for n in chosen}
    )
    wholes = _disjoint(found, members, objectness, areas)
    planes = _planes(graph, [thing for thing in wholes.values() if thing.objectness > ON_WALL])
    wholes = {row: thing for row, thing in wholes.items() if is_seen[thing.member].any()}
    planes = [plane for plane in planes if is_seen[plane.member].any()][: limit - len(wholes)]
    return [
        *wholes.values(),
        *planes,
        *islice(_pieces(found, objectness, precedence, wholes, areas), SPARE_PIECES + PIECES_PER_WHOLE * limit),
    ]


def _precedence(found: Candidates, strictness: Strictness) -> np.ndarray:
    """The factor on each candidate's objectness in the order that they are taken."""
    exemption = np.minimum(np.interp(found.areas, SMALL_M2, [0, 1]), np.interp(found.names.max(1), SURE_NAME, [0, 1]))
    exemption = np.maximum(exemption, np.interp(found.areas, LARGE_M2, [0, 1]) if strictness.knows_parts else 1)
    return found.areas**strictness.size_power * (
        1 - (1 - exemption) * np.interp(found.features["best_outline"], *UNOUTLINED)
    )


def _choose_wholes(
    found: Candidates,
    objectness: np.ndarray,
    precedence: np.ndarray,
    least: np.ndarray,
    strictness: Strictness,
    limit: int,
) -> list[int]:
    """Soft non-maximum suppression: each whole that is taken counts against those that overlap it."""
    chances, root_chances = objectness.copy(), np.sqrt(found.names)
    least = least.copy()
    rows: list[int] = []
    while len(rows) < limit and (chances > least).any():
        n = int(np.argmax(chances * precedence * (chances > least)))
        near = np.flatnonzero(found.common[n])
        is_part = strictness.knows_parts & (found.part_chances(near, np.array([n]))[:, 0] > PART_LIKENESS)
        alike = root_chances[near] @ root_chances[n]
        is_member = chances[near] > strictness.member * chances[n]
        if _is_group(found, n, near[is_member & ~is_part], chances * precedence):
            chances[n] = 0
            continue
        rows.append(n)
        common, areas, own = found.common[n, near], found.areas[near], found.areas[n]
        causes = np.column_stack([np.ones(len(near)), alike**2, common / np.maximum(areas, own)])
        against = (
            np.where(areas < own, causes @ AGAINST_PART, causes @ AGAINST_GROUP) * objectness[n] ** OBJECTNESS_POWER
        )
        against *= np.where(found.lies_on(near, n) & strictness.knows_parts, ON_TOP, 1)
        against = np.maximum(against, is_part) * common / np.minimum(areas, own)
        chances[near] *= np.clip(1 - against, 0, 1) * (common < DUPLICATE_IOU * (areas + own - common))
        least[near] = np.maximum(least[near], NESTED_WHOLE * objectness[n] * alike**2 * common / areas)
    return rows


def _is_group(found: Candidates, n: int, rivals: np.ndarray, priority: np.ndarray) -> bool:
    """Whether two or more of the rivals lie side by side in a candidate, and cover most of it."""
    areas, members = found.areas[rivals], np.zeros(0, int)
    inside = rivals[(found.common[n, rivals] > NESTED * areas) & (areas < LARGEST_PART * found.areas[n])]
    for row in inside[np.argsort(-priority[inside])]:
        if found.common[row, members].sum() < (1 - NESTED) * found.areas[row]:
            members = np.append(members, row)
    return len(members) > 1 and found.common[n, members].sum() > GROUP_COVER * found.areas[n]


def _with_parts(
    graph: SurfaceGraph, found: Candidates, rows: list[int], objectness: np.ndarray
) -> dict[int, np.ndarray]:
    """The superpoints of each whole, by its row, once it has taken in the parts that touch it."""
    members, chosen = {row: found.member(row) for row in rows}, np.array(rows, int)
    columns, touching = found.members[chosen].tocsc(), graph.borders.pairs[graph.borders.totals[:, 0] > 0]
    contact = (columns[:, touching[:, 0]] @ columns[:, touching[:, 1]].T).toarray()
    chances, areas = found.part_chances(chosen, chosen), found.areas[chosen]
    fits = (chances > PART_LIKENESS) & (areas[:, None] < PART_SHARE * areas) & (objectness[chosen] > PART_HOLDER)
    fits &= ~_is_flat_structure(found)[chosen, None]
    holds = fits * (contact + contact.T) * chances
    for n in np.argsort(areas):
        if holds[n].any():
            members[rows[holds[n].argmax()]] |= members.pop(rows[n])
    return members


def _is_flat_structure(found: Candidates) -> np.ndarray:
    """Which lie mostly in the plane of a floor, a wall or a ceiling."""
    return found.features["floor"] ** 2 + found.features["wall"] > 0.5


def _disjoint(
    found: Candidates, members: dict[int, np.ndarray], objectness: np.ndarray, areas: np.ndarray
) -> dict[int, Instance]:
    """By their rows. The smaller of two keeps what they share, so a desk does not hold what lies on it."""
    free, wholes = np.ones(len(areas), bool), {}
    for row in sorted(members, key=lambda row: found.areas[row]):
        member = members[row] & free
        if member @ areas > MIN_LEFT * found.areas[row]:
            wholes[row], free = Instance(member, float(objectness[row])), free & ~member
    return {row: wholes[row] for row in members if row in wholes}


def _pieces(
    found: Candidates, objectness: np.ndarray, precedence: np.ndarray, wholes: dict[int, Instance], areas: np.ndarray
) -> Iterator[Instance]:
    """The other candidates, the best of each set of near duplicates, best first."""
    things = list(wholes.values())
    masks, duplicates = (
        np.reshape([thing.member for thing in things], (-1, len(areas))) * areas,
        found.iou > DUPLICATE_IOU,
    )
    common, sizes = found.members @ masks.T, masks.sum(1)
    free = (common < DUPLICATE_IOU * (found.areas[:, None] + sizes - common)).all(1)
    free[list(wholes)] = False
    listed = np.zeros(len(free), bool)  # overlaps a listed part
    for row in np.argsort(-objectness * precedence, kind="stable").tolist():
        if free[row]:
            free &= ~duplicates[row]
            piece = Instance(found.member(row), float(objectness[row]), listed=False)
            if things and common[row, holder := common[row].argmax()] > INSIDE * found.areas[row]:
                if piece.objectness > PART and found.lies_on(np.array([row]), list(wholes)[holder])[0]:
                    things[holder].member = things[holder].member & ~piece.member
                    yield piece
                    continue
                piece.whole = things[holder]
                piece.listed = bool(piece.objectness > PART and not listed[row])
                listed |= piece.listed & (found.common[row] > 0)
            yield piece


def _planes(graph: SurfaceGraph, things: list[Instance]) -> list[Instance]:
    taken = np.any([np.zeros(len(graph.regions), bool), *(thing.member for thing in things)], 0)
    if graph.regions.zoom == 1 and graph.regions.high[:, 2].max() > ROOM_HEIGHT_M:
        return [Instance(plane & ~taken, 1.0, name) for name, plane in graph.structure.parts]
    # In a close-up the lowest plane may be a table, so its picture has to name it.
    return [Instance(plane & ~taken, 1.0) for name, plane in graph.structure.parts if name == "floor"]
