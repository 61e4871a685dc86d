"""How likely each proposal is to be one whole thing, given its appearance and the proposals that overlap it."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit, logsumexp, softmax

from atres_ros.mapping.association.linear import Features, Quadratic, Tables
from atres_ros.mapping.association.proposals import propose
from atres_ros.mapping.association.regions import BOX_MARGIN_M
from atres_ros.mapping.association.surface_graph import SurfaceGraph
from atres_ros.perception.naming import PARTS, STRUCTURE, SUPPORTS, everyday_names
from atres_ros.perception.priors import log_fit, log_frequency, shape_traits

MIN_CHANCE = 0.02  # by its outline alone, for a proposal to be judged further
# For a first guess at the name, from photographs and from rendered views: the weights of the cosine, of its mean over
# the room, of the name's frequency and of the fit of the size. They are rounded from a fit to true masks.
NAME_WEIGHTS = {True: (85.0, 0.0, 0.0, 0.6), False: (90.0, -80.0, 0.7, 1.0)}
OUTLINED = ([0.4, 0.8], [0.0, 0.12])  # the IoU with the best mask, over the views; the least objectness
OTHER_NAME = 0.35  # the summed chance of a group of names, from which a proposal counts as one of them
CARRIED_SHARE = 0.12  # the most of a support's area that a thing on it has
TOO_SMALL = 0.5  # log odds of the size
NESTED = 0.8  # of a proposal that lies within another
SAME_IOU, LARGEST_PART = (
    0.6,
    0.75,
)  # shares of the outer one's area: a duplicate has over the first, a part under the second
MIN_FILLED = 0.01  # patches; it keeps the logarithm finite


@dataclass(frozen=True, eq=False)
class Candidates:
    members: sparse.csr_array  # (K, superpoints)
    areas: np.ndarray  # (K,) square metres, at a room's scale
    common: np.ndarray  # (K, K): the area that each two share
    names: np.ndarray  # (K, everyday names): each one's chance of each
    fits: np.ndarray  # (K, everyday names): the log odds of each one's size, for each name against anything
    features: Features

    def select(self, rows: np.ndarray) -> "Candidates":
        features = {name: values[rows] for name, values in self.features.items()}
        return Candidates(
            self.members[rows],
            self.areas[rows],
            self.common[np.ix_(rows, rows)],
            self.names[rows],
            self.fits[rows],
            features,
        )

    def part_chances(self, parts: np.ndarray, wholes: np.ndarray) -> np.ndarray:
        """(parts, wholes): the chance that one has a part's name, or resembles the other but is too small."""
        names, by_appearance = (
            self.names[wholes].argmax(1),
            np.log(self.names[parts] + 1e-30) - NAME_WEIGHTS[True][-1] * self.fits[parts],
        )
        is_too_small = self.fits[parts][:, names] < self.fits[wholes, names] - TOO_SMALL
        chances = (
            softmax(by_appearance, 1)[:, names] * is_too_small
            + (self.names[parts] @ np.isin(everyday_names(), PARTS))[:, None]
        )
        can_hold = ~np.isin(np.array(everyday_names())[names], [*STRUCTURE, *PARTS])
        return chances * can_hold * (self.areas[parts, None] < LARGEST_PART * self.areas[wholes])

    def lies_on(self, rows: np.ndarray, support: int) -> np.ndarray:
        """Which are small things with a name of their own, if `support` is a table or a shelf."""
        names = everyday_names()
        is_furniture = self.names[rows] @ np.isin(names, [*SUPPORTS, *PARTS, *STRUCTURE]) > OTHER_NAME
        is_small = self.areas[rows] < CARRIED_SHARE * self.areas[support]
        return is_small & ~is_furniture & (self.names[support] @ np.isin(names, SUPPORTS) > OTHER_NAME)

    def member(self, row: int) -> np.ndarray:
        """Which superpoints one holds: bool, (superpoints,)."""
        member, starts = np.zeros(self.members.shape[1], bool), self.members.indptr
        member[self.members.indices[starts[row] : starts[row + 1]]] = True
        return member

    @property
    def iou(self) -> np.ndarray:
        return self.common / (self.areas[:, None] + self.areas - self.common)


def judge(graph: SurfaceGraph, tables: Tables) -> tuple[Candidates, np.ndarray]:
    """The proposals that may be objects, and the objectness of each."""
    members, features = propose(graph.regions, graph.borders, tables.pairs)
    found = candidates(graph, members, features, tables.outlines(features))
    return found, objectness_of(found, tables.objects)


def objectness_of(found: Candidates, table: Quadratic) -> np.ndarray:
    return np.maximum(expit(table(found.features)), _min_objectness(found.features))


def _min_objectness(features: Features) -> np.ndarray:
    """A lower bound from the masks' IoU. The tables were fitted on furniture, and a clean mask may be anything."""
    return features["photographed"] * np.interp(features["outline_in_full_views"], *OUTLINED)


def candidates(graph: SurfaceGraph, members: sparse.csr_array, features: Features, log_odds: np.ndarray) -> Candidates:
    """The likelier proposals that some picture shows, with more features."""
    rows = np.flatnonzero(
        (np.maximum(expit(log_odds), _min_objectness(features)) > MIN_CHANCE)
        & (members @ graph.patches.shares.sum(1) > 0)
    )
    members, features = members[rows], {name: values[rows] for name, values in features.items()}
    weighted = members.multiply(graph.regions.area).tocsr()
    names, fits, appearance = _appearance(graph, members, features)
    found = Candidates(members, weighted.sum(1), (weighted @ members.T).toarray(), names, fits, features | appearance)
    found.features.update(_rivals(found, log_odds[rows]))
    return found


def _appearance(
    graph: SurfaceGraph, members: sparse.csr_array, features: Features
) -> tuple[np.ndarray, np.ndarray, Features]:
    names, (weights, filled) = everyday_names(), graph.patches.weights(members)
    cosines = weights @ graph.patches.cosines
    sharpness, room_weight, frequency_weight, fit_weight = NAME_WEIGHTS[graph.regions.masks.photographed]
    by_appearance = (
        sharpness * cosines + room_weight * graph.patches.cosines.mean(0) + frequency_weight * log_frequency(names)
    )
    by_appearance -= logsumexp(by_appearance, 1, keepdims=True)
    size = (np.exp([features[name] for name in ("length", "width", "height")]).T - BOX_MARGIN_M) / graph.regions.zoom
    base = features["base"] ** 2 if graph.regions.zoom == 1 else np.full(len(size), np.nan)
    fits = log_fit(shape_traits(size, base), [*names, "anything"])
    fits = fits[:, :-1] - fits[:, -1:]
    chances = softmax(by_appearance + fit_weight * fits, 1)
    return (
        chances,
        fits,
        {
            "name_chance": chances.max(1),
            "name_margin": cosines.max(1) - cosines.mean(1),
            "size_fits_name": logsumexp(by_appearance + fits, 1),
            "looks_like_structure": np.sqrt(np.exp(by_appearance) @ np.isin(names, STRUCTURE)),
            "looks_like_part": np.sqrt(chances @ np.isin(names, PARTS)),
            "patches_filled": np.log(filled + MIN_FILLED),
        },
    )


def _rivals(found: Candidates, log_odds: np.ndarray) -> Features:
    """The best proposals that are much the same as each, that hold it, and that lie in it."""
    count, chance, root_chances = len(log_odds), expit(log_odds), np.sqrt(found.names).astype(np.float32)
    one, other = np.nonzero(found.common > NESTED * found.areas[:, None])  # the first lies in the second
    share, alike = found.areas[one] / found.areas[other], np.einsum("ij,ij->i", root_chances[one], root_chances[other])
    same, nested = share > SAME_IOU, share <= SAME_IOU

    def best(rows: np.ndarray, values: np.ndarray, least: float = 0) -> np.ndarray:
        result = np.full(count, least, np.float32)
        np.maximum.at(result, rows, values.astype(np.float32))
        return result

    worth = (share < LARGEST_PART) * np.sqrt(share) * chance[one]  # a large part counts for more
    first, is_first = np.arange(count), (worth > 0) & (worth.astype(np.float32) == best(other, worth)[other])
    first[other[is_first]] = one[is_first]
    beside = found.common[one, first[other]] < (1 - NESTED) * found.areas[one]
    rival = np.maximum(best(one[same], log_odds[other[same]], -np.inf), best(other[same], log_odds[one[same]], -np.inf))
    return {
        "own_odds": log_odds,
        "lead": log_odds - rival,
        "best_whole": best(one, nested * chance[other]),
        "named_whole": best(one, nested * chance[other] * alike**2),
        "best_part": best(other, worth),
        "second_part": best(other, worth * beside),
        "named_part": best(other, worth * nested * alike**2),
        "other_part": best(other, worth * (1 - alike)),
    }
