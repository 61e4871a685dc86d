"""Small patches of surface that no crease, change of colour or border of a mask crosses."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from atres_ros.mapping.tensors import sums

MIN_VOXELS = (2, 3, 5, 8, 12, 12, 12, 12)  # round by round: a smaller patch joins its most similar neighbour
MAX_VOXELS = 250  # about 0.1 square metres at a room's scale
EVEN = 0.15  # a cost below which two patches join whatever their size
COLOR_WEIGHT = 1.2  # of a change in colour, against a crease
SHORT_BORDER = 0.1  # a cost that is spread over a border's edges, so that long borders close first


def superpoints(edges: Tensor, edge_costs: Tensor, normals: Tensor, colors: Tensor) -> Tensor:
    """Each voxel's superpoint, from (E, 2) edges, the cost of crossing each, and (N, 3) normals and colours."""
    labels, ones = torch.arange(len(normals), device=edges.device), torch.ones_like
    nodes, links = (
        torch.column_stack([ones(normals[:, 0]), normals, colors]),
        torch.stack([ones(edge_costs), edge_costs], 1),
    )
    for least in MIN_VOXELS:
        if not len(edges):
            break
        (a, b), size = edges.T, nodes[:, 0]
        normal, color = normalize(nodes[:, 1:4], dim=1), nodes[:, 4:] / size[:, None]
        cost = (links[:, 1] + SHORT_BORDER) / links[:, 0] + 1 - (normal[a] * normal[b]).sum(1).abs()
        cost += COLOR_WEIGHT * (color[a] - color[b]).norm(dim=1)
        groups = _join_to_cheapest(edges, cost, size, least)
        labels, nodes = groups[labels], sums(groups, nodes, int(groups.max()) + 1)
        edges, links = contract(groups[edges], links)
    return labels


def contract(edges: Tensor, totals: Tensor) -> tuple[Tensor, Tensor]:
    """Edges without loops or repeats, and the sum of the rows of `totals` that each stands for."""
    between = edges[:, 0] != edges[:, 1]
    a, b = edges[between].T
    keys, edge = (a.minimum(b) << 32 | a.maximum(b)).unique(return_inverse=True)
    return torch.stack([keys >> 32, keys & 0xFFFFFFFF], 1), sums(edge, totals[between], len(keys))


def _join_to_cheapest(edges: Tensor, cost: Tensor, size: Tensor, least: int) -> Tensor:
    """One round of Boruvka's algorithm: each node's group, numbered from 0."""
    count, (a, b), own = len(edges), edges.T, torch.arange(len(size), device=size.device)
    ranks = (cost * 2**16).long() * count + torch.arange(count, device=size.device)  # no ties, so no cycles
    none = torch.iinfo(torch.long).max
    best = torch.full_like(own, none).scatter_reduce(0, a, ranks, "amin").scatter_reduce(0, b, ranks, "amin")
    edge = best % count
    other = (a[edge] + b[edge] - own).where(best != none, own)
    even = (other[other] == own) & (cost[edge] < EVEN) & (size + size[other] < MAX_VOXELS)
    parent = other.where((size < least) | even, own)
    parent = parent.minimum(own).where(parent[parent] == own, parent)
    while not torch.equal(grandparent := parent[parent], parent):
        parent = grandparent
    return ((parent == own).cumsum(0) - 1)[parent]
