"""Join superpoints, the surest pairs first, into a tree whose nodes are parts, objects and groups."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from atres_ros.mapping.association.linear import Features
from atres_ros.mapping.association.regions import BORDER, Borders, Regions
from atres_ros.scene.graph import grouped, summing

# Each round joins the pairs above these log odds that are each other's best.
THRESHOLDS = np.r_[[3.0] * 2, [2.0] * 3, np.arange(1.6, -3.3, -0.2)]
SURE, CERTAIN = 2, 3  # log odds. From the first, any smaller region is a fragment; from the second, joins make no node
FRAGMENT = 0.15  # of its best neighbour's area

# The features' constants. objects.json was fitted with them, so a change needs `tools/fit_objects.py` run again.
PRIOR_VIEWS = 0.1  # the weight of a prior in a mean over views
PRIOR_OUTLINE, PRIOR_BEST_MASK, PRIOR_SHARED = 0.2, 0.3, 0.4
SHARED_VOTES, ALL_VOTES = 0.02, 0.05  # pseudo-counts, whose ratio is `PRIOR_SHARED`
NEAR_WEIGHT = 0.1  # of a pair of voxels that are near, against one that touches, in a border's length
STEP_M, RISE_M = 0.08, 0.3  # the scales of one region's offset along the other's normal, and upwards
MAX_BASE_M = 2


@dataclass(frozen=True, eq=False)
class Round:
    groups: np.ndarray  # (superpoints,) each one's region
    pairs: np.ndarray  # (E, 2) neighbouring regions
    features: Features
    log_odds: np.ndarray  # (E,) that each pair is of one object
    joins: np.ndarray  # indices of the pairs that join


def rounds(regions: Regions, borders: Borders, log_odds_of: Callable[[Features], np.ndarray]) -> Iterator[Round]:
    groups = np.arange(len(regions))
    for threshold in THRESHOLDS:
        if not len(pairs := borders.pairs):
            return
        features = pair_features(regions, borders)
        log_odds, best = log_odds_of(features), np.full(len(regions), -np.inf)
        np.maximum.at(best, pairs.ravel(), log_odds.repeat(2))
        is_best, area = best[pairs] == log_odds[:, None], regions.area[pairs]
        # A large region takes in all its fragments at once, or a floor would need a round for each.
        is_fragment = is_best & (area < (FRAGMENT if threshold < SURE else 1) * area[:, ::-1])
        joins = np.flatnonzero((log_odds > threshold) & (is_best.all(1) | is_fragment.any(1)))
        yield Round(groups, pairs, features, log_odds, joins)
        joined = grouped(pairs[joins], len(regions))
        groups, regions, borders = joined[groups], regions.joined(summing(joined)), borders.between(joined)


def tree(
    regions: Regions, borders: Borders, log_odds_of: Callable[[Features], np.ndarray]
) -> tuple[sparse.csr_array, np.ndarray]:
    """The (nodes, superpoints) matrix, and for each border the log odds at which its two sides came together."""
    nodes, levels = [], np.full(len(borders.pairs), THRESHOLDS[-1])
    for step, threshold in zip(rounds(regions, borders, log_odds_of), THRESHOLDS, strict=False):
        joined = grouped(step.pairs[step.joins], step.groups.max() + 1)
        weakest_join = np.full(joined.max() + 1, np.inf)
        np.minimum.at(weakest_join, joined[step.pairs[step.joins, 0]], step.log_odds[step.joins])
        before, after = step.groups[borders.pairs], joined[step.groups][borders.pairs]
        closed = (before[:, 0] != before[:, 1]) & (after[:, 0] == after[:, 1])
        levels[closed] = np.minimum(weakest_join[after[closed, 0]], threshold + 1)
        if threshold < CERTAIN:
            nodes.append(summing(step.groups)[np.unique(step.pairs[step.joins])])
    last = joined[step.groups] if len(borders.pairs) else np.arange(len(regions))
    return sparse.vstack([*nodes, summing(last)], "csr"), levels


def pair_features(regions: Regions, borders: Borders) -> Features:
    swap = regions.area[borders.pairs[:, 0]] > regions.area[borders.pairs[:, 1]]
    pairs = np.where(swap[:, None], borders.pairs[:, ::-1], borders.pairs)  # the smaller first
    ones, starts = np.ones(pairs.size, np.float32), np.arange(0, pairs.size + 1, 2)
    union = regions.joined(sparse.csr_array((ones, pairs.ravel(), starts), (len(pairs), len(regions))), ["voxels"])
    return (
        _agreement(regions, union, *pairs.T) | _contact(regions, borders, *pairs.T) | _shapes(regions, union, *pairs.T)
    )


def over_views(values: np.ndarray, weights: np.ndarray, prior: float) -> np.ndarray:
    """A weighted mean of (rows, views) values, which stays near `prior` when the weights are small."""
    return (np.einsum("ij,ij->i", values, weights, dtype=np.float32) + PRIOR_VIEWS * prior) / (
        weights.sum(1) + PRIOR_VIEWS
    )


def _agreement(regions: Regions, union: Regions, a: np.ndarray, b: np.ndarray) -> Features:
    """Features of the masks that two regions share."""
    masks, weights = regions.masks, np.sqrt(regions.visible[a] * regions.visible[b])
    votes = regions.over_masks(regions.share.data * masks.quality[regions.held.indices] ** 2)
    together = votes[a].minimum(votes[b])
    both, each = (regions.by_view(matrix, np.add) for matrix in (together, votes))
    alone = over_views(regions.outline, regions.visible, PRIOR_OUTLINE)
    return {
        "shared_masks": over_views(
            (both + SHARED_VOTES) / (each[a] + each[b] - both + ALL_VOTES), weights, PRIOR_SHARED
        ),
        "shared_masks_of_smaller": over_views((both + SHARED_VOTES) / (each[a] + ALL_VOTES), weights, PRIOR_SHARED),
        "shared_masks_of_larger": over_views((both + SHARED_VOTES) / (each[b] + ALL_VOTES), weights, PRIOR_SHARED),
        "best_shared_mask": over_views(regions.by_view(together), weights, PRIOR_BEST_MASK),
        "union_outline": over_views(union.outline, weights, PRIOR_OUTLINE),
        "outline_gain": over_views(union.outline - np.maximum(regions.outline[a], regions.outline[b]), weights, 0),
        "outline_of_smaller": alone[a],
        "outline_of_larger": alone[b],
        "shared_views": np.minimum(weights.sum(1), 1),
    }


def _contact(regions: Regions, borders: Borders, a: np.ndarray, b: np.ndarray) -> Features:
    """Features of the border between two regions."""
    touching, near = borders.totals[:, :2].T
    around = np.bincount(borders.pairs.ravel(), (touching + NEAR_WEIGHT * near).repeat(2), len(regions))
    normal, color, semantic = regions.mean("normal"), regions.mean("color"), regions.mean("semantic")
    apart = regions.mean("point")[a] - regions.mean("point")[b]
    return {
        "border_length": np.log1p(touching / np.sqrt(regions.totals["voxels"][a])),
        "touching": np.minimum(touching, 2),
        "border_share_of_smaller": np.sqrt((touching + NEAR_WEIGHT * near) / around[a]),
        "border_share_of_larger": np.sqrt((touching + NEAR_WEIGHT * near) / around[b]),
        **dict(zip(BORDER[2:], borders.totals[:, 2:].T / np.maximum(touching, 1), strict=True)),
        "color_distance": np.sqrt(np.linalg.norm(color[a] - color[b], axis=1)),
        "semantic_distance": np.linalg.norm(semantic[a] - semantic[b], axis=1),
        "normal_cosine": (normal[a] * normal[b]).sum(1),
        "smaller_in_front": np.tanh((apart * normal[b]).sum(1) / STEP_M),
        "larger_behind": np.tanh((apart * normal[a]).sum(1) / STEP_M),
        "smaller_above": np.tanh(apart[:, 2] / RISE_M),
    }


def _shapes(regions: Regions, union: Regions, a: np.ndarray, b: np.ndarray) -> Features:
    """Features of the shapes of two regions, and of their union."""
    size, whole = regions.size, union.size
    level, floor, wall = (
        regions.mean("axes")[:, 2],
        regions.mean("floor") + regions.mean("ceiling"),
        regions.mean("wall"),
    )
    footprint = size[:, 0] * size[:, 1]
    return {
        "area_of_smaller": np.log(regions.area[a]),
        "area_of_larger": np.log(regions.area[b]),
        "length": np.log(np.maximum(whole[:, 0], whole[:, 1])),
        "width": np.log(np.minimum(whole[:, 0], whole[:, 1])),
        "height": np.log(whole[:, 2]),
        "footprint_growth": np.log(whole[:, 0] * whole[:, 1] / np.maximum(footprint[a], footprint[b])),
        "height_growth": np.log(whole[:, 2] / np.maximum(size[a, 2], size[b, 2])),
        "base": np.sqrt(np.clip(union.low[:, 2], 0, MAX_BASE_M)),
        "level_of_smaller": level[a],
        "level_of_larger": level[b],
        "one_is_floor": np.abs(floor[a] - floor[b]),
        "both_are_floor": np.minimum(floor[a], floor[b]),
        "wall_of_smaller": wall[a],
        "wall_of_larger": wall[b],
    }
