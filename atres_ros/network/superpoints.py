"""The superpoints that the network pools over. Its checkpoints depend on exactly these."""

import numpy as np

from atres_ros.network.surface import Surface
from atres_ros.scene.geometry import unit
from atres_ros.scene.graph import contracted, grouped, summing

MIN_VOXELS, MAX_VOXELS = 10, 200
EVEN = 0.12  # a cost below which patches join whatever their size
MIN_BY_ROUND = (2, 2, 4, 4, 7, *[MIN_VOXELS] * 5)  # a smaller patch must join another
COLOR_COST, SHORT_BORDER_COST = 1.2, 0.1  # against a right angle between the normals, which costs 1


def patches(surface: Surface, oriented: np.ndarray) -> np.ndarray:
    """Each voxel's superpoint. In each round the small ones join their likest neighbour.

    `oriented` are the normals with their signs.
    """
    labels, (a, b) = np.arange(len(surface.points)), surface.edges.T
    crease = 1 - np.abs((surface.normals[a] * surface.normals[b]).sum(1))
    costs = np.column_stack([np.ones(len(a)), crease])
    edges, totals = surface.edges, np.column_stack([np.ones(len(labels)), oriented, np.sqrt(surface.colors)])
    for least in MIN_BY_ROUND:
        if not len(edges):
            break
        (a, b), size = edges.T, totals[:, 0]
        normals, colors = unit(totals[:, 1:4]), totals[:, 4:] / size[:, None]
        cost = costs[:, 1] / costs[:, 0] + 1 - np.abs((normals[a] * normals[b]).sum(1))
        cost += COLOR_COST * np.linalg.norm(colors[a] - colors[b], axis=1) + SHORT_BORDER_COST / costs[:, 0]
        best = np.full(len(size), np.inf)
        np.minimum.at(best, edges.ravel(), cost.repeat(2))
        is_best = best[edges] == cost[:, None]
        even = is_best.all(1) & (cost < EVEN) & (size[edges].sum(1) < MAX_VOXELS)
        groups = grouped(edges[(is_best & (size[edges] < least)).any(1) | even], len(size))
        labels, totals = groups[labels], summing(groups) @ totals
        edges, costs = contracted(groups[edges], costs)
    return labels
