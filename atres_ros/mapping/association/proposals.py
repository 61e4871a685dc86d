"""Sets of superpoints that may be objects, and how likely each is to be a whole one."""

import numpy as np
from scipy import sparse

from atres_ros.mapping.association.linear import Features, Quadratic
from atres_ros.mapping.association.merging import over_views, tree
from atres_ros.mapping.association.regions import BORDER, Borders, Regions
from atres_ros.scene.graph import grouped, summing

LEAST_VOXELS = 14
SAME_IOU = 0.5  # of two masks, over what both of their views see


def agreed(regions: Regions) -> sparse.csr_array:
    """(masks, superpoints): each mask, completed by the masks of other views that outline the same thing."""
    view_of, voxels = regions.masks.view_of, regions.totals["voxels"].astype(np.float32)
    sees = (regions.visible > 0.25).astype(np.float32)
    masks = (regions.share > 0.5).multiply(regions.held > 0).multiply(sees[:, view_of] > 0).T.astype(np.float32).tocsr()
    weighed, grown = masks.multiply(voxels).tocsr(), masks
    witnesses = sparse.eye_array(len(view_of), format="csr", dtype=np.float32)
    for _ in range(2):
        common = (grown @ weighed.T).toarray()
        in_view = grown @ (sees * voxels[:, None])
        known = ((witnesses @ sees.T[view_of]) > 0).astype(np.float32) @ weighed.T
        iou = common / np.maximum(in_view[:, view_of] + known - common, 1)
        iou *= (iou > SAME_IOU) & (common > 0.15 * (grown @ voxels)[:, None])
        best = regions.by_view(sparse.csr_array(iou))
        witnesses = sparse.csr_array((iou > 0) & (iou >= best[:, view_of] - 1e-6), dtype=np.float32)
        votes = (witnesses @ masks).toarray()
        grown = sparse.csr_array((votes > 0) & (2 * votes >= witnesses @ sees.T[view_of]), dtype=np.float32)
    return grown


def free_standing(regions: Regions, borders: Borders) -> sparse.csr_array:
    """What hangs together once the floor, the walls and the ceiling are taken away."""
    free = regions.mean("floor") + regions.mean("wall") + regions.mean("ceiling") < 0.5
    links = borders.pairs[free[borders.pairs].all(1) & (borders.totals[:, 0] > 0)]
    return summing(grouped(links, len(regions)))


def distinct(members: sparse.csr_array, regions: Regions) -> sparse.csr_array:
    """The rows that are large enough, each once."""
    keys = members @ np.random.default_rng(0).integers(1, 2**30, members.shape[1]).astype(np.float64)
    first = np.unique(keys, return_index=True)[1]
    return members[first[(members[first] @ regions.totals["voxels"]) >= LEAST_VOXELS]]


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
        "outline": over_views(outline, visible, 0.2),
        "well_outlined_views": over_views(outline > 0.65, visible, 0),
        "outline_in_full_views": over_views(outline, visible**3, 0.2),
        "best_outline": (outline * np.sqrt(visible / (visible.max(1, keepdims=True) + 1e-6))).max(1),
        "in_larger_mask": over_views(whole.by_view(excess), visible, 0.3),
        "views": np.log(np.clip(visible.sum(1), 0.2, 4)),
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
        "base": np.sqrt(np.clip(whole.low[:, 2], 0, 2.2)),
        "top": np.clip(whole.high[:, 2], 0, 2.5),
        "level": axes[:, 2],
        "flat": axes.max(1),
        "floor": np.sqrt(whole.mean("floor") + whole.mean("ceiling")),
        "wall": whole.mean("wall"),
        "semantic_unity": np.linalg.norm(whole.mean("semantic"), axis=1),
    }


def _edges(
    members: sparse.csr_array, whole: Regions, regions: Regions, borders: Borders, levels: np.ndarray
) -> Features:
    """How firmly each holds together, and how cleanly it parts from the rest.

    `levels` are the log odds at which the tree closed each border.
    """
    columns = members.tocsc()
    first, second = (columns[:, end].tocsr() for end in borders.pairs.T)
    inner = first.multiply(second).tocsr()
    outer = (first + second - 2 * inner).tocsr()
    totals = dict(zip(BORDER, borders.totals.T, strict=True))
    touching, length = totals["touching"], totals["touching"] + 0.1 * totals["near"]
    on_floor, on_wall = (regions.mean(name)[borders.pairs].max(1) for name in ("floor", "wall"))
    rim, seams, levels = outer @ length + 1, inner @ length + 1, np.clip(levels, -3.5, 3)
    free, side = length * (1 - np.maximum(on_floor, on_wall)), np.sqrt(whole.totals["voxels"])
    return {
        "rim_level": (outer @ (length * levels) - 3) / rim,
        "strongest_rim": np.log((outer @ (length * np.exp(levels)) + 0.03) / rim),
        "seam_level": (inner @ (length * levels) + 3) / seams,
        "weakest_seam": np.log((inner @ (length * np.exp(-2 * levels)) + 0.002) / seams),
        "rim_length": np.log(rim / side + 0.3),
        "free_rim_length": np.log((outer @ free) / side + 0.3),
        "rim_on_floor": outer @ (length * on_floor) / rim,
        "rim_on_wall": outer @ (length * on_wall) / rim,
        **{f"rim_{name}": outer @ totals[name] / (outer @ touching + 1) for name in BORDER[2:6]},
        **{f"seam_{name}": inner @ totals[name] / (inner @ touching + 1) for name in ("convex", "cut")},
    }
