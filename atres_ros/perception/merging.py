"""Join superpoints, the surest pairs first, into a tree whose nodes are parts, objects and groups."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from atres_ros.perception.regions import Borders, Regions
from atres_ros.perception.superpoints import grouped, summing

# Each round joins the pairs above these log odds that are each other's best.
BARS = np.r_[[3.0] * 5, [2.0] * 5, np.arange(1.6, -3.6, -0.16)]


@dataclass(frozen=True, eq=False)
class Round:
    groups: np.ndarray  # each superpoint's region
    pairs: np.ndarray  # (E, 2) neighbouring regions
    features: np.ndarray  # (E, F)
    log_odds: np.ndarray  # that each pair is of one object
    joins: np.ndarray  # the pairs that join


def rounds(regions: Regions, borders: Borders, judge: Callable[[np.ndarray], np.ndarray]) -> Iterator[Round]:
    groups = np.arange(len(regions))
    for bar in BARS:
        if not len(pairs := borders.pairs):
            return
        features = pair_features(regions, borders)
        log_odds, best = judge(features), np.full(len(regions), -np.inf)
        np.maximum.at(best, pairs.ravel(), log_odds.repeat(2))
        is_best, area = best[pairs] == log_odds[:, None], regions.area[pairs]
        # A large region takes in its crumbs all at once, or a floor would need a round for each.
        crumb = is_best & (area < (0.15 if bar < 2 else 1) * area[:, ::-1])
        joins = np.flatnonzero((log_odds > bar) & (is_best.all(1) | crumb.any(1)))
        yield Round(groups, pairs, features, log_odds, joins)
        joined = grouped(pairs[joins], len(regions))
        groups, regions, borders = joined[groups], regions.joined(summing(joined)), borders.between(joined)


def tree(
    regions: Regions, borders: Borders, judge: Callable[[np.ndarray], np.ndarray]
) -> tuple[sparse.csr_array, np.ndarray]:
    """The (nodes, superpoints) matrix, and for each border the log odds at which its two sides came together."""
    nodes, levels = [], np.full(len(borders.pairs), BARS[-1])
    for step, bar in zip(rounds(regions, borders, judge), BARS, strict=False):
        joined = grouped(step.pairs[step.joins], step.groups.max() + 1)
        sureness = np.full(joined.max() + 1, np.inf)
        np.minimum.at(sureness, joined[step.pairs[step.joins, 0]], step.log_odds[step.joins])
        before, after = step.groups[borders.pairs], joined[step.groups][borders.pairs]
        closed = (before[:, 0] != before[:, 1]) & (after[:, 0] == after[:, 1])
        levels[closed] = np.minimum(sureness[after[closed, 0]], bar + 1)
        if bar < 3:
            nodes.append(summing(step.groups)[np.unique(step.pairs[step.joins])])
    last = joined[step.groups] if len(borders.pairs) else np.arange(len(regions))
    return sparse.vstack([*nodes, summing(last)], "csr"), levels


def pair_features(regions: Regions, borders: Borders) -> np.ndarray:
    swap = regions.area[borders.pairs[:, 0]] > regions.area[borders.pairs[:, 1]]
    pairs = np.where(swap[:, None], borders.pairs[:, ::-1], borders.pairs)  # the smaller first
    ones = np.ones(pairs.size, np.float32)
    union = regions.joined(
        sparse.csr_array((ones, pairs.ravel(), np.arange(0, pairs.size + 1, 2)), (len(pairs), len(regions)))
    )
    return np.column_stack(
        [
            *_agreement(regions, union, *pairs.T),
            *_contact(regions, borders, *pairs.T),
            *_shapes(regions, union, *pairs.T),
        ]
    ).astype(np.float32)


def over_views(values: np.ndarray, weights: np.ndarray, usual: float) -> np.ndarray:
    """A weighted mean that stays near `usual` when few views tell."""
    return ((values * weights).sum(1) + 0.1 * usual) / (weights.sum(1) + 0.1)


def _agreement(regions: Regions, union: Regions, a: np.ndarray, b: np.ndarray) -> list[np.ndarray]:
    """What the masks say."""
    masks, weights = regions.masks, np.sqrt(regions.visible[a] * regions.visible[b])
    votes = regions.share.multiply(masks.quality**2).tocsr()
    per_view = sparse.csr_array(
        (np.ones(len(masks.view_of)), (np.arange(len(masks.view_of)), masks.view_of)),
        (len(masks.view_of), weights.shape[1]),
    )
    together = votes[a].minimum(votes[b])
    both, each = (together @ per_view).toarray(), (votes @ per_view).toarray()
    alone = over_views(regions.outline, regions.visible, 0.2)
    return [
        over_views((both + 0.02) / (each[a] + each[b] - both + 0.05), weights, 0.4),
        over_views((both + 0.02) / (each[a] + 0.05), weights, 0.4),
        over_views((both + 0.02) / (each[b] + 0.05), weights, 0.4),
        over_views(regions.by_view(together), weights, 0.3),
        over_views(union.outline, weights, 0.2),
        over_views(union.outline - np.maximum(regions.outline[a], regions.outline[b]), weights, 0),
        alone[a],
        alone[b],
        np.minimum(weights.sum(1), 1),
    ]


def _contact(regions: Regions, borders: Borders, a: np.ndarray, b: np.ndarray) -> list[np.ndarray]:
    """What the border is like."""
    touching, near = borders.totals[:, :2].T
    around = np.bincount(borders.pairs.ravel(), (touching + 0.1 * near).repeat(2), len(regions))
    normal, color = regions.mean("normal"), regions.mean("color")
    apart = regions.mean("point")[a] - regions.mean("point")[b]
    return [
        np.log1p(touching / np.sqrt(regions.totals["voxels"][a])),
        np.minimum(touching, 2),
        np.sqrt((touching + 0.1 * near) / around[a]),
        np.sqrt((touching + 0.1 * near) / around[b]),
        *(borders.totals[:, 2:] / np.maximum(touching, 1)[:, None]).T,
        np.sqrt(np.linalg.norm(color[a] - color[b], axis=1)),
        (normal[a] * normal[b]).sum(1),
        np.tanh((apart * normal[b]).sum(1) / 0.08),
        np.tanh((apart * normal[a]).sum(1) / 0.08),
        np.tanh(apart[:, 2] / 0.3),
    ]


def _shapes(regions: Regions, union: Regions, a: np.ndarray, b: np.ndarray) -> list[np.ndarray]:
    """What the two are like, and what they would make."""
    size, whole = regions.high - regions.low + 0.04, union.high - union.low + 0.04
    level, floor, wall = (
        regions.mean("axes")[:, 2],
        regions.mean("floor") + regions.mean("ceiling"),
        regions.mean("wall"),
    )
    return [
        np.log(regions.area[a]),
        np.log(regions.area[b]),
        np.log(whole[:, :2].max(1)),
        np.log(whole[:, :2].min(1)),
        np.log(whole[:, 2]),
        np.log(whole[:, :2].prod(1) / np.maximum(size[a, :2].prod(1), size[b, :2].prod(1))),
        np.log(whole[:, 2] / np.maximum(size[a, 2], size[b, 2])),
        np.sqrt(np.clip(union.low[:, 2], 0, 2)),
        level[a],
        level[b],
        np.abs(floor[a] - floor[b]),
        np.minimum(floor[a], floor[b]),
        wall[a],
        wall[b],
    ]
