"""Undirected graphs as arrays of edges, (E, 2), and sums over groups of nodes."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components


def grouped(pairs: np.ndarray, count: int) -> np.ndarray:
    """The connected component of each of `count` nodes."""
    links = sparse.coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), (count, count))
    return connected_components(links, directed=False)[1]


def summing(groups: np.ndarray) -> sparse.csr_array:
    """The (groups, nodes) matrix that adds up the rows of each group."""
    shape = (groups.max(initial=-1) + 1, len(groups))
    return sparse.csr_array((np.ones(len(groups), np.float32), (groups, np.arange(len(groups)))), shape)


def unique_pairs(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each unordered pair once, and where each given one went."""
    a, b = pairs.T
    keys, inverse = np.unique(np.minimum(a, b).astype(np.int64) << 32 | np.maximum(a, b), return_inverse=True)
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF]), inverse


def contracted(edges: np.ndarray, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Edges without loops or repeats, and the sum of the rows of `totals` that each stands for."""
    between = edges[:, 0] != edges[:, 1]
    pairs, where = unique_pairs(edges[between])
    return pairs, summing(where) @ totals[between]
