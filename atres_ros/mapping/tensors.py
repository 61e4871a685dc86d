"""Operations on points that run on whichever device holds them."""

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

DISTANCES_AT_ONCE = 2**28  # 1 GB of GPU memory
MATRICES_AT_ONCE = 4096  # cuSOLVER's batched `eigh` refuses more than about 32,000, and takes much memory before that
KEY_BITS = 21  # for each axis of a cell's key: 10 km at 5 mm


def transformed(pose: np.ndarray, points: Tensor) -> Tensor:
    """(N, 3) points, moved by a (4, 4) pose."""
    matrix = points.new_tensor(pose)
    return torch.addmm(matrix[:3, 3], points, matrix[:3, :3].T)


def indices_of(flags: Tensor) -> Tensor:
    return flags.nonzero()[:, 0]


def bounds_of(xyz: Tensor) -> np.ndarray:
    """(2, 3): the low and high corners of one or more points."""
    return torch.stack(xyz.aminmax(dim=0)).cpu().numpy()


def sums(groups: Tensor, values: Tensor, count: int) -> Tensor:
    """The sum of the rows of `values` in each of `count` groups."""
    return values.new_zeros((count, *values.shape[1:])).index_add_(0, groups, values)


def cell_keys(points: Tensor, size_m: float) -> Tensor:
    """One integer for each point's cell, on a grid with a corner at the origin."""
    cells = ((points / size_m).floor().long() + 2 ** (KEY_BITS - 1)).clamp(0, 2**KEY_BITS - 1)
    return cells[:, 0] << 2 * KEY_BITS | cells[:, 1] << KEY_BITS | cells[:, 2]


def one_per_cell(points: Tensor, size_m: float) -> Tensor:
    """The index of the first point in each occupied cell."""
    keys, order = cell_keys(points, size_m).sort(stable=True)
    return order[keys.diff(prepend=keys[:1] - 1) != 0]


def nearest(queries: Tensor, points: Tensor, count: int, within_m: float) -> tuple[Tensor, Tensor]:
    """The distances and indices of each query's nearest points: (Q, count) each, with inf and 0 where none is in reach.

    A CPU searches a k-d tree, and a GPU compares every pair.
    """
    if not len(points) or not len(queries):
        distances = queries.new_full((len(queries), count), torch.inf)
        return distances, torch.zeros_like(distances).long()
    if queries.is_cuda:
        blocks = queries.split(DISTANCES_AT_ONCE // len(points) + 1)
        found = [_nearest_of_all(block, points, min(count, len(points))) for block in blocks]
        missing = (0, count - min(count, len(points)))
        distances = torch.nn.functional.pad(torch.cat([pair[0] for pair in found]), missing, value=torch.inf)
        indices = torch.nn.functional.pad(torch.cat([pair[1] for pair in found]), missing)
        distances[distances > within_m] = torch.inf
    else:
        tree = KDTree(points.numpy(), leafsize=24, balanced_tree=False, compact_nodes=False)  # quick to build
        found_m, numbers = tree.query(queries.numpy(), range(1, count + 1), distance_upper_bound=within_m)
        distances, indices = torch.from_numpy(found_m).float(), torch.from_numpy(numbers)
    return distances, indices * distances.isfinite()


def _nearest_of_all(queries: Tensor, points: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Centred first, since `cdist` expands the square and loses precision far from the origin."""
    middle = queries.mean(0)
    distances, indices = torch.cdist(queries - middle, points - middle).topk(count, largest=False)
    return distances, indices


def batched_eigh(matrices: Tensor) -> tuple[Tensor, Tensor]:
    """The (N, 3) eigenvalues and (N, 3, 3) eigenvectors of symmetric matrices, in batches that CUDA accepts."""
    eigenvalues, eigenvectors = zip(*map(torch.linalg.eigh, matrices.split(MATRICES_AT_ONCE)), strict=True)
    return torch.cat(eigenvalues), torch.cat(eigenvectors)
