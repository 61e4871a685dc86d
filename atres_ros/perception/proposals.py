"""Sets of superpoints that may be objects, and how likely each is to be a whole one."""

import numpy as np
from scipy import sparse

from atres_ros.perception.merging import over_views
from atres_ros.perception.regions import Borders, Regions
from atres_ros.perception.superpoints import grouped, summing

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


def object_features(members: sparse.csr_array, regions: Regions, borders: Borders, levels: np.ndarray) -> np.ndarray:
    """`levels` are the log odds at which the tree closed each border."""
    whole = regions.joined(members)
    size, visible, outline = whole.high - whole.low + 0.04, whole.visible, whole.outline
    axes = whole.mean("axes")
    return np.column_stack(
        [
            over_views(outline, visible, 0.2),
            over_views(outline > 0.65, visible, 0),
            over_views(outline, visible**3, 0.2),
            (outline * np.sqrt(visible / (visible.max(1, keepdims=True) + 1e-6))).max(1),
            # High for a part: some mask holds all of it, and much else.
            over_views(whole.by_view(whole.share.multiply(whole.masks.quality**2) - whole.iou), visible, 0.3),
            np.minimum(visible.sum(1), 1),
            *_edges(members, whole, regions, borders, levels),
            np.log(whole.area),
            np.log(size[:, :2].max(1)),
            np.log(size[:, :2].min(1)),
            np.log(size[:, 2]),
            np.log(whole.area / (size[:, 0] * size[:, 1] + size[:, 2] * size[:, :2].sum(1))),
            np.sqrt(np.clip(whole.low[:, 2], 0, 2.2)),
            np.clip(whole.high[:, 2], 0, 2.5),
            axes[:, 2],
            axes.max(1),
            np.sqrt(whole.mean("floor") + whole.mean("ceiling")),
            whole.mean("wall"),
        ]
    ).astype(np.float32)


def _edges(
    members: sparse.csr_array, whole: Regions, regions: Regions, borders: Borders, levels: np.ndarray
) -> list[np.ndarray]:
    """How firmly each holds together, and how cleanly it parts from the rest."""
    columns = members.tocsc()
    first, second = (columns[:, end].tocsr() for end in borders.pairs.T)
    inner = first.multiply(second).tocsr()
    outer = (first + second - 2 * inner).tocsr()
    touching, length = borders.totals[:, 0], borders.totals[:, 0] + 0.1 * borders.totals[:, 1]
    on_floor, on_wall = (regions.mean(name)[borders.pairs].max(1) for name in ("floor", "wall"))
    rim, seams, levels = outer @ length + 1, inner @ length + 1, np.clip(levels, -3.5, 3)
    free = length * (1 - np.maximum(on_floor, on_wall))
    return [
        (outer @ (length * levels) - 3) / rim,
        np.log((outer @ (length * np.exp(levels)) + 0.03) / rim),
        (inner @ (length * levels) + 3) / seams,
        np.log((inner @ (length * np.exp(-2 * levels)) + 0.002) / seams),
        np.log(rim / np.sqrt(whole.totals["voxels"]) + 0.3),
        np.log((outer @ free) / np.sqrt(whole.totals["voxels"]) + 0.3),
        outer @ (length * on_floor) / rim,
        outer @ (length * on_wall) / rim,
        *(outer @ borders.totals[:, 2:6] / (outer @ touching + 1)[:, None]).T,
        inner @ borders.totals[:, 3] / (inner @ touching + 1),
        inner @ borders.totals[:, 5] / (inner @ touching + 1),
    ]
