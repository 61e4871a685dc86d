"""From the views' masks and the surface to whole objects."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit

from atres_ros.perception.choice import best, outlined
from atres_ros.perception.linear import Quadratic, fitted
from atres_ros.perception.merging import tree
from atres_ros.perception.priors import ROOM_HEIGHT_M
from atres_ros.perception.proposals import agreed, distinct, free_standing, object_features
from atres_ros.perception.regions import Borders, Regions, regions_of
from atres_ros.perception.sightings import Sightings
from atres_ros.perception.superpoints import superpoints
from atres_ros.perception.surface import Surface

LEAST = 0.16  # of a proposal's chance
LEAST_IN_A_GLANCE = 0.08  # one picture of a wide scene shows most things small or in part
TABLETOP = 2.5  # the zoom from which a scene is not wide
CLOSE_UP = 1.5  # the zoom from which a scene is too small to tell a floor from a table
SPARE = 100  # proposals taken beyond the limit, to choose among
COPY_IOU = 0.65
SURE = 0.25  # from this objectness, a flat thing on a wall is no part of the wall


@dataclass(frozen=True, eq=False)
class Instance:
    member: np.ndarray  # whether each voxel is in it
    objectness: float  # the chance that it is one whole thing
    structure: str = ""  # floor, wall or ceiling


def fuse(sightings: Sightings, surface: Surface, limit: int, photographed: bool) -> list[Instance]:
    """At most `limit` instances: things, the likeliest first, and then structure. One may be a part of another."""
    labels = superpoints(surface, sightings)
    regions, borders, structure = regions_of(labels, surface, sightings)
    members, features = proposals(regions, borders, fitted("pairs"))
    chances = np.maximum(expit(fitted("objects")(features)), outlined(members, regions, borders, photographed))
    for _, part in structure.parts:  # a second copy of a wall is no thing
        common = members @ (part * regions.area)
        chances[common > COPY_IOU * (members @ regions.area + part @ regions.area - common)] = 0
    least = LEAST_IN_A_GLANCE if len(sightings.views) == 1 and surface.zoom < TABLETOP else LEAST
    rows, objectness = best(members, regions.area, chances, least, limit + SPARE)
    things = members[rows].toarray() > 0
    found = [Instance(thing[labels], chance) for thing, chance in zip(things, objectness, strict=True)]
    sure, planes = things[chances[rows] > SURE].any(0), []
    for name, part in structure.parts:
        if surface.zoom < CLOSE_UP and regions.high[:, 2].max() > ROOM_HEIGHT_M * surface.zoom:
            planes.append(Instance((part & ~sure if name == "wall" else part)[labels], 1.0, name))
        elif name == "floor":  # or a table: its picture has to say
            planes.append(Instance(part[labels], 1.0))
    # With no picture of a thing, nothing could name it.
    found, planes = ([i for i in group if sightings.visible[i.member].any()] for group in (found, planes))
    planes = planes[: max(limit // 4, limit - len(found))]
    # When there is no room for all, a large whole is missed more than one of its likelier parts.
    worth = [-thing.objectness * float(thing.member.sum()) ** 0.3 for thing in found]
    return [found[n] for n in np.sort(np.argsort(worth, kind="stable")[: limit - len(planes)])] + planes


def proposals(regions: Regions, borders: Borders, pairs: Quadratic) -> tuple[sparse.csr_array, np.ndarray]:
    """The sets of superpoints that merging made, that views agree on or that stand free, and the features of each."""
    nodes, levels = tree(regions, borders, pairs)
    members = distinct(sparse.vstack([nodes, agreed(regions), free_standing(regions, borders)], "csr"), regions)
    return members, object_features(members, regions, borders, levels)
