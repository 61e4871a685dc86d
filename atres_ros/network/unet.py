"""The sparse 3D U-Net."""

import logging
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import Any

import torch
from torch import Tensor, nn

from atres_ros.errors import one_line
from atres_ros.network import plain_sparse

log = logging.getLogger(__name__)


def sparse_layers(device: str) -> ModuleType:
    """spconv under CUDA, and plain torch elsewhere. The same weights load in both."""
    if device.startswith("cuda"):
        try:
            if not import_module("spconv.cppconstants").CPU_ONLY_BUILD:
                return import_module("spconv.pytorch")
            cause = "it is the build for CPUs"
        except ImportError as error:
            cause = one_line(error)
        log.warning("no spconv for CUDA (%s), so plain torch convolves; pip install 'atres_ros[spconv-cu126]'", cause)
    return plain_sparse


class UNet(nn.Module):
    def __init__(self, inputs: int, widths: Sequence[int], blocks: int, layers: ModuleType) -> None:
        super().__init__()
        self._tensor, self._stride = layers.SparseConvTensor, 2 ** (len(widths) - 1)
        self.stem = layers.SubMConv3d(inputs, widths[0], 3, indice_key=f"level{len(widths)}", bias=False)
        self.top, self.norm = _Level(widths, blocks, layers), nn.LayerNorm(widths[0])

    def forward(self, features: Tensor, cells: Tensor) -> Tensor:
        """A row for each of the (V, 3) `cells`, which are distinct and not negative."""
        self.train(torch.is_grad_enabled())  # out of this mode, spconv on CUDA passes no gradient back
        shape = (cells.amax(0) // self._stride + 1) * self._stride  # spconv drops what an odd size leaves over
        x = self._tensor(features, nn.functional.pad(cells, (1, 0)).int().contiguous(), shape.tolist(), 1)
        return self.norm(self.top(self.stem(x)).features)


class _Level(nn.Module):
    def __init__(self, widths: Sequence[int], blocks: int, layers: ModuleType) -> None:
        super().__init__()
        width, key = widths[0], f"level{len(widths)}"
        self.before = nn.Sequential(*(_Block(width, key, layers) for _ in range(blocks)))
        self.below = _Level(widths[1:], blocks, layers) if widths[1:] else None
        if self.below:
            shared = {"indice_key": f"below_{key}", "bias": False}
            self.down = _Activated(width, layers.SparseConv3d(width, widths[1], 2, stride=2, **shared))
            self.up = _Activated(widths[1], layers.SparseInverseConv3d(widths[1], width, 2, **shared))
            self.join = nn.Linear(2 * width, width)
            self.after = nn.Sequential(*(_Block(width, key, layers) for _ in range(blocks)))

    def forward(self, x: Any) -> Any:
        x = self.before(x)
        if not self.below:
            return x
        coarse = self.up(self.below(self.down(x)))
        return self.after(x.replace_feature(self.join(torch.cat([x.features, coarse.features], 1))))


class _Block(nn.Sequential):
    def __init__(self, width: int, key: str, layers: ModuleType) -> None:
        convolutions = [layers.SubMConv3d(width, width, 3, indice_key=key, bias=False) for _ in range(2)]
        super().__init__(*(_Activated(width, convolution) for convolution in convolutions))

    def forward(self, x: Any) -> Any:
        y = super().forward(x)
        return y.replace_feature(x.features + y.features)


class _Activated(nn.Module):
    """A layer norm keeps no statistics, so training and serving agree at any batch size."""

    def __init__(self, width: int, convolution: nn.Module) -> None:
        super().__init__()
        self.norm, self.convolution = nn.LayerNorm(width), convolution

    def forward(self, x: Any) -> Any:
        return self.convolution(x.replace_feature(self.norm(x.features).relu()))
