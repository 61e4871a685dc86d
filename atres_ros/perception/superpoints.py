"""Small patches of surface that no crease, change of colour or edge of a mask crosses."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from atres_ros.perception.sightings import Sightings
from atres_ros.perception.surface import Surface, unique_pairs
from atres_ros.scene.geometry import unit

LEAST_VOXELS, MOST_VOXELS = 10, 200
EVEN = 0.12  # a cost below which patches join whatever their size


def superpoints(surface: Surface, sightings: Sightings) -> np.ndarray:
    return patches(surface, sightings.normals, sightings.parted)


def patches(surface: Surface, oriented: np.ndarray, parted: np.ndarray | float = 0.0) -> np.ndarray:
    """Each voxel's superpoint. In each round the small ones join their likest neighbour.

    `oriented` are the normals with their signs, and `parted` is how often a mask's edge crosses each edge.
    """
    labels, (a, b) = np.arange(len(surface.points)), surface.edges.T
    crease = 1 - np.abs((surface.normals[a] * surface.normals[b]).sum(1))
    costs = np.column_stack([np.ones(len(a)), crease + 0.6 * parted])
    edges, totals = surface.edges, np.column_stack([np.ones(len(labels)), oriented, np.sqrt(surface.colors)])
    for least in (2, 2, 4, 4, 7, *[LEAST_VOXELS] * 5):
        if not len(edges):
            break
        (a, b), size = edges.T, totals[:, 0]
        normals, colors = unit(totals[:, 1:4]), totals[:, 4:] / size[:, None]
        cost = costs[:, 1] / costs[:, 0] + 1 - np.abs((normals[a] * normals[b]).sum(1))
        cost += 1.2 * np.linalg.norm(colors[a] - colors[b], axis=1) + 0.1 / costs[:, 0]
        best = np.full(len(size), np.inf)
        np.minimum.at(best, edges.ravel(), cost.repeat(2))
        is_best = best[edges] == cost[:, None]
        even = is_best.all(1) & (cost < EVEN) & (size[edges].sum(1) < MOST_VOXELS)
        groups = grouped(edges[(is_best & (size[edges] < least)).any(1) | even], len(size))
        labels, totals = groups[labels], summing(groups) @ totals
        edges, costs = contracted(groups[edges], costs)
    return labels


def grouped(pairs: np.ndarray, count: int) -> np.ndarray:
    """The group of each of `count` things, once those in a pair are joined."""
    links = sparse.coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), (count, count))
    return connected_components(links, directed=False)[1]


def summing(groups: np.ndarray) -> sparse.csr_array:
    """The matrix that adds up the rows of each group."""
    shape = (groups.max(initial=-1) + 1, len(groups))
    return sparse.csr_array((np.ones(len(groups), np.float32), (groups, np.arange(len(groups)))), shape)


def contracted(edges: np.ndarray, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Edges without loops or repeats, and the sum of the rows that each stands for."""
    between = edges[:, 0] != edges[:, 1]
    pairs, where = unique_pairs(edges[between])
    return pairs, summing(where) @ totals[between]
