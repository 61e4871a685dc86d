"""The part of `spconv.pytorch` that the U-Net uses, in plain torch, with the same names and layout of weights."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import torch
from torch import Tensor, nn

CHUNK = 2**19  # numbers gathered at a time on a CPU, so that they stay in its cache


@dataclass(frozen=True, eq=False)
class Rules:
    """For each place in the kernel, the row that each output reads and the row that reads each input.

    One past the last row stands for none.
    """

    reads: Tensor
    read_by: Tensor
    indices: Tensor  # of the inputs
    spatial_shape: list[int]  # of the inputs


@dataclass(frozen=True, eq=False)
class SparseConvTensor:
    features: Tensor  # (V, C)
    indices: Tensor  # (V, 4): 0 for the one room, then the voxel's cell
    spatial_shape: list[int]
    batch_size: int
    rules: dict[str, Rules] = field(default_factory=dict)

    def replace_feature(self, features: Tensor) -> "SparseConvTensor":
        return replace(self, features=features)


class _Convolve(torch.autograd.Function):
    """One gather each way. Autograd's own would keep the gathered rows, and scatter them back."""

    @staticmethod
    def forward(ctx: Any, features: Tensor, weight: Tensor, reads: Tensor, read_by: Tensor) -> Tensor:
        ctx.save_for_backward(features, weight, read_by)
        return torch.cat([rows @ weight.flatten(1).T for _, rows in _gathered(features, reads)])

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        features, weight, read_by = ctx.saved_tensors
        kernel = weight.flatten(1, 3).transpose(0, 1).flatten(0, 1)  # (places * out, in)
        for_features, for_kernel = torch.empty_like(features), torch.zeros_like(kernel)
        for part, rows in _gathered(gradient, read_by):
            for_features[part] = rows @ kernel
            for_kernel.addmm_(rows.T, features[part])
        return for_features, for_kernel.unflatten(0, (-1, len(weight))).transpose(0, 1).reshape_as(weight), None, None


def _gathered(features: Tensor, table: Tensor) -> Iterator[tuple[slice, Tensor]]:
    padded, width = nn.functional.pad(features, (0, 0, 0, 1)), table.shape[1] * features.shape[1]
    step = max(CHUNK * (64 if features.is_cuda else 1) // width, 1)
    for start in range(0, len(table), step):
        part = slice(start, start + step)
        yield part, padded.index_select(0, table[part].flatten()).view(-1, width)


class _Convolution(nn.Module):
    SHAPE: tuple[int, int]

    def __init__(self, inputs: int, outputs: int, size: int, indice_key: str, bias: bool, stride: int = 1) -> None:
        super().__init__()
        if bias or (size, stride) != self.SHAPE:
            raise ValueError(f"only a size and stride of {self.SHAPE} are implemented, with no bias")
        self.key, self.weight = indice_key, nn.Parameter(torch.empty(outputs, size, size, size, inputs))
        nn.init.kaiming_uniform_(self.weight, 5**0.5)


class SubMConv3d(_Convolution):
    SHAPE = (3, 1)

    def forward(self, x: SparseConvTensor) -> SparseConvTensor:
        if self.key not in x.rules:
            keys = _keys(x.indices[:, 1:])
            ranked, order = keys.sort()
            wanted = keys[:, None] + _keys(keys.new_tensor(list(product((-1, 0, 1), repeat=3))))
            at = torch.searchsorted(ranked, wanted).clamp(max=len(keys) - 1)
            reads = order[at].where(ranked[at] == wanted, len(keys))
            x.rules[self.key] = Rules(reads, reads.flip(1), x.indices, x.spatial_shape)
        rules = x.rules[self.key]
        return x.replace_feature(_Convolve.apply(x.features, self.weight, rules.reads, rules.read_by))


class SparseConv3d(_Convolution):
    SHAPE = (2, 2)

    def forward(self, x: SparseConvTensor) -> SparseConvTensor:
        cells, shape = x.indices[:, 1:].long(), [size // 2 for size in x.spatial_shape]
        child = (cells // 2 < cells.new_tensor(shape)).all(1).nonzero()[:, 0]  # an odd size's last cells are dropped
        keys, parent = _keys(cells[child] // 2).unique(return_inverse=True)
        place = (cells[child] % 2 * cells.new_tensor([4, 2, 1])).sum(1)
        reads, read_by = cells.new_full((len(keys), 8), len(cells)), cells.new_full((len(cells), 8), len(keys))
        reads[parent, place], read_by[child, place] = child, parent
        x.rules[self.key] = Rules(reads, read_by, x.indices, x.spatial_shape)
        features = _Convolve.apply(x.features, self.weight, reads, read_by)
        return replace(x, features=features, indices=x.indices[reads.amin(1)] // 2, spatial_shape=shape)


class SparseInverseConv3d(_Convolution):
    SHAPE = (2, 1)

    def forward(self, x: SparseConvTensor) -> SparseConvTensor:
        rules = x.rules[self.key]
        features = _Convolve.apply(x.features, self.weight, rules.read_by, rules.reads)
        return replace(x, features=features, indices=rules.indices, spatial_shape=rules.spatial_shape)


def _keys(cells: Tensor) -> Tensor:
    """They add as the cells do."""
    return (cells.long() * torch.tensor([2**42, 2**21, 1], device=cells.device)).sum(1)
