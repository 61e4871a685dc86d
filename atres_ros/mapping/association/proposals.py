"""Sets of superpoints that may be objects, and how likely each is to be a whole one."""

import numpy as np
from scipy import sparse

from atres_ros.mapping.association.linear import Features, Quadratic
from atres_ros.mapping.association.merging import NEAR_WEIGHT, PRIOR_OUTLINE, over_views, tree
from atres_ros.mapping.association.regions import BORDER, Borders, Regions
from atres_ros.scene.graph import grouped, summing

MIN_VOXELS = 14  # of a proposal: a patch about 7 cm across at a room's scale
SEEN = 0.25  # of a superpoint, for a view to see it
MIN_SHARED = 0.15  # of a set, for a mask to be compared with it
SAME_IOU = 0.5  # of two masks, over what both of their views see
GROWING_ROUNDS = 2

# The features' constants. objects.json was fitted with them, so a change needs `tools/fit_objects.py` run again.
WELL_OUTLINED = 0.65  # IoU
PRIOR_EXCESS = 0.3
VIEWS = 0.2, 4  # the range that the number of views is clipped to
MAX_BASE_M, MAX_TOP_M = 2.2, 2.5
MIN_LEVEL, MAX_LEVEL = -3.5, 3  # log odds of a border
# Each mean over borders counts one imagined pair of voxels more: on the rim an open one, and inside a closed one.
PRIOR_LEVEL, PRIOR_RIM_ODDS, PRIOR_SEAM_ODDS = 3, 0.03, 0.002
MIN_RIM = 0.3  # of a proposal's side; it keeps the logarithm finite


def agreed(regions: Regions) -> sparse.csr_array:
    """(masks, superpoints): each mask, completed by the masks of other views that outline the same thing."""
    view_of, voxels = regions.masks.view_of, regions.totals["voxels"].astype(np.float32)
    sees, rows = (
        (regions.visible > SEEN).astype(np.float32),
        np.repeat(np.arange(len(regions)), np.diff(regions.held.indptr)),
    )
    masks = regions.over_masks((regions.share.data > 0.5) * sees[rows, view_of[regions.held.indices]]).T.tocsr(
        copy=True
    )
    masks.eliminate_zeros()
    weighed, grown, seen_voxels = masks.multiply(voxels).tocsr(), masks, sees * voxels[:, None]
    mask_in_view = masks @ seen_voxels  # (masks, views): how much of each mask each view sees
    supporters = np.eye(sees.shape[1], dtype=np.float32)[view_of]  # (masks, views): those that outline each set
    for _ in range(GROWING_ROUNDS):
        pairs = (grown @ weighed.T).tocoo()
        large = pairs.data > MIN_SHARED * (grown @ voxels)[pairs.row]
        one, other, common = pairs.row[large], pairs.col[large], pairs.data[large]
        known = (supporters[one] * mask_in_view[other]).max(1, initial=0)
        iou = common / np.maximum((grown @ seen_voxels)[one, view_of[other]] + np.maximum(known, common) - common, 1)
        # In each view, the mask that fits best supports the set.
        best = regions.by_view(sparse.csr_array((iou, (one, other)), pairs.shape))
        kept = (iou > SAME_IOU) & (iou >= best[one, view_of[other]] - 1e-6)
        supporters = (best > SAME_IOU).astype(np.float32)
        votes = (
            sparse.csr_array((np.ones(kept.sum(), np.float32), (one[kept], other[kept])), pairs.shape) @ masks
        ).tocoo()
        held = 2 * votes.data >= np.einsum("ij,ij->i", supporters[votes.row], sees[votes.col])
        grown = sparse.csr_array((np.ones(held.sum(), np.float32), (votes.row[held], votes.col[held])), masks.shape)
    return grown


def free_standing(regions: Regions, borders: Borders) -> sparse.csr_array:
    """(K, superpoints): the connected components once the floor, the walls and the ceiling are taken away."""
    free = regions.mean("floor") + regions.mean("wall") + regions.mean("ceiling") < 0.5
    links = borders.pairs[free[borders.pairs].all(1) & (borders.totals[:, 0] > 0)]
    return summing(grouped(links, len(regions)))


def distinct(members: sparse.csr_array, regions: Regions) -> sparse.csr_array:
    """The rows that are large enough, each once."""
    keys = members @ np.random.default_rng(0).integers(1, 2**30, members.shape[1]).astype(np.float64)
    first = np.unique(keys, return_index=True)[1]
    return members[first[(members[first] @ regions.totals["voxels"]) >= MIN_VOXELS]]


def propose(regions: Regions, borders: Borders, pairs: Quadratic) -> tuple[sparse.csr_array, Features]:
    """The (K, superpoints) sets that merging made, that views agree on or that stand free, and the features of each."""
    nodes, levels = tree(regions, borders, pairs)
    members = distinct(sparse.vstack([nodes, agreed(regions), free_standing(regions, borders)], "csr"), regions)
    whole = regions.joined(members)
    return members, _outline(whole) | _shape(whole) | _edges(members, whole, regions, borders, levels)


def _outline(whole: Regions) -> Features:
    """How well the masks outline each."""
    visible, outline = whole.visible, whole.outline
    excess = whole.over_masks(whole.share.data * whole.masks.quality[whole.held.indices] ** 2 - whole.iou.data)
    return {
        "outline": over_views(outline, visible, PRIOR_OUTLINE),
        "well_outlined_views": over_views(outline > WELL_OUTLINED, visible, 0),
        "outline_in_full_views": over_views(outline, visible**3, PRIOR_OUTLINE),
        "best_outline": (outline * np.sqrt(visible / (visible.max(1, keepdims=True) + 1e-6))).max(1),
        "in_larger_mask": over_views(whole.by_view(excess), visible, PRIOR_EXCESS),
        "views": np.log(np.clip(visible.sum(1), *VIEWS)),
        "zoom": np.full(len(whole), np.log(whole.zoom)),
        "photographed": np.full(len(whole), whole.masks.photographed),
    }


def _shape(whole: Regions) -> Features:
    size, axes = whole.size, whole.mean("axes")
    return {
        "area": np.log(whole.area),
        "length": np.log(size[:, :2].max(1)),
        "width": np.log(size[:, :2].min(1)),
        "height": np.log(size[:, 2]),
        "box_filled": np.log(whole.area / (size[:, 0] * size[:, 1] + size[:, 2] * size[:, :2].sum(1))),
        "base": np.sqrt(np.clip(whole.low[:, 2], 0, MAX_BASE_M)),
        "top": np.clip(whole.high[:, 2], 0, MAX_TOP_M),
        "level": axes[:, 2],
        "flat": axes.max(1),
        "floor": np.sqrt(whole.mean("floor") + whole.mean("ceiling")),
        "wall": whole.mean("wall"),
        "semantic_unity": np.linalg.norm(whole.mean("semantic"), axis=1),
    }


def _edges(
    members: sparse.csr_array, whole: Regions, regions: Regions, borders: Borders, levels: np.ndarray
) -> Features:
    """Features of each proposal's inner borders (seams) and outer ones (rim).

    `levels` are the (E,) log odds at which the tree closed each border.
    """
    columns = members.tocsc()
    first, second = (columns[:, end].tocsr() for end in borders.pairs.T)
    inner = first.multiply(second).tocsr()
    outer = (first + second - 2 * inner).tocsr()
    totals = dict(zip(BORDER, borders.totals.T, strict=True))
    touching, length = totals["touching"], totals["touching"] + NEAR_WEIGHT * totals["near"]
    on_floor, on_wall = (regions.mean(name)[borders.pairs].max(1) for name in ("floor", "wall"))
    rim, seams, levels = outer @ length + 1, inner @ length + 1, np.clip(levels, MIN_LEVEL, MAX_LEVEL)
    free, side = length * (1 - np.maximum(on_floor, on_wall)), np.sqrt(whole.totals["voxels"])
    return {
        "rim_level": (outer @ (length * levels) - PRIOR_LEVEL) / rim,
        "strongest_rim": np.log((outer @ (length * np.exp(levels)) + PRIOR_RIM_ODDS) / rim),
        "seam_level": (inner @ (length * levels) + PRIOR_LEVEL) / seams,
        "weakest_seam": np.log((inner @ (length * np.exp(-2 * levels)) + PRIOR_SEAM_ODDS) / seams),
        "rim_length": np.log(rim / side + MIN_RIM),
        "free_rim_length": np.log((outer @ free) / side + MIN_RIM),
        "rim_on_floor": outer @ (length * on_floor) / rim,
        "rim_on_wall": outer @ (length * on_wall) / rim,
        **{f"rim_{name}": outer @ totals[name] / (outer @ touching + 1) for name in BORDER[2:6]},
        **{f"seam_{name}": inner @ totals[name] / (inner @ touching + 1) for name in ("convex", "cut")},
    }
