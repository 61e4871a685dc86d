"""3D-LLaVA's point encoder (Deng et al., 2025), which the paper freezes. Its parts have their state dict's names."""

from collections import OrderedDict
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from torch import Tensor, nn

from atres_ros.errors import InputError
from atres_ros.network.encoder import Backbone, means, voxelized
from atres_ros.network.room import Room
from atres_ros.scene.files import reading

# The sizes of its released checkpoint, ost-sa-only-llava-align-scannet200.pth.
VOXEL_M, WIDTHS, BLOCKS = 0.02, (32, 64, 96, 128, 160), 2
WIDTH, HIDDEN, HEADS, LAYERS, ALIGNED_WIDTH = 256, 1024, 8, 3, 1024
MIN_GRID = 128  # voxels along each axis
NORM_EPSILON = 1e-4
QUERIES_AT_ONCE = 512  # bounds the memory of the attention's bias


class LlavaEncoder(nn.Module):
    """For inference only: its norms use their stored statistics."""

    def __init__(self, layers: ModuleType) -> None:
        super().__init__()
        first, self._tensor = WIDTHS[0], layers.SparseConvTensor
        self.input_conv = _Chain(layers.SubMConv3d(6, first, 3, indice_key=f"level{len(WIDTHS)}", bias=False))
        self.unet, self.output_layer = _Level(WIDTHS, layers), _Chain(_Norm(first), nn.ReLU())
        self.pos_encode = nn.Sequential(nn.Linear(3, first), nn.LayerNorm(first), nn.ReLU(), nn.Linear(first, first))
        self.decoder, self.alignment_proj = _Transformer(), nn.Sequential(nn.Linear(WIDTH, ALIGNED_WIDTH))

    @torch.no_grad()
    def forward(self, room: Room) -> Backbone:
        device = next(self.parameters()).device
        points, colors, labels = (
            torch.as_tensor(a, device=device) for a in (room.points, room.colors, room.superpoint)
        )
        low, high = points.amin(0), points.amax(0)
        points = points - torch.cat([(low + high)[:2] / 2, low[2:]])
        cells, voxel = voxelized(points, VOXEL_M)
        inputs = means(torch.cat([2 * colors - 1, points - points.mean(0)], 1), voxel)
        shape = (cells.amax(0) + 1).clamp(min=MIN_GRID).tolist()
        x = self._tensor(inputs, nn.functional.pad(cells, (1, 0)).int().contiguous(), shape, 1)
        features, labels = self.output_layer(self.unet(self.input_conv(x))).features[voxel], labels.long()
        superpoints = self.decoder(means(features + self.pos_encode(points), labels), means(points, labels))
        return Backbone(features, self.alignment_proj(superpoints))

    def load(self, path: Path) -> None:
        """From its own file. The heads that the file also holds are not needed."""
        with reading(path, "state dict of 3D-LLaVA's encoder"):
            saved = torch.load(path, map_location="cpu", weights_only=True)
            saved = {name.removeprefix("module."): value for name, value in saved.get("state_dict", saved).items()}
            for name, value in self.state_dict().items():
                if name not in saved:
                    raise InputError(f"is not 3D-LLaVA's encoder: it has no {name}")
                if saved[name].shape != value.shape:
                    raise InputError(f"its {name} is {tuple(saved[name].shape)}, not {tuple(value.shape)}")
        self.load_state_dict(saved, strict=False)


class _Norm(nn.Module):
    running_mean: Tensor
    running_var: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.ones(width)), nn.Parameter(torch.zeros(width))
        self.register_buffer("running_mean", torch.zeros(width))
        self.register_buffer("running_var", torch.ones(width))

    def forward(self, x: Tensor) -> Tensor:
        return nn.functional.batch_norm(
            x, self.running_mean, self.running_var, self.weight, self.bias, eps=NORM_EPSILON
        )


class _Pointwise(nn.Module):
    """spconv stores a 1x1x1 kernel as (out, 1, 1, 1, in), and reads that memory as (in, out)."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(outputs, 1, 1, 1, inputs))

    def forward(self, x: Tensor) -> Tensor:
        return x @ self.weight.view(x.shape[1], -1)


class _Chain(nn.Sequential):
    """Of sparse layers, and of dense ones that act on the features."""

    def forward(self, x: Any) -> Any:
        for layer in self:
            x = x.replace_feature(layer(x.features)) if isinstance(layer, _Norm | _Pointwise | nn.ReLU) else layer(x)
        return x


class _Block(nn.Module):
    def __init__(self, inputs: int, width: int, key: str, layers: ModuleType) -> None:
        super().__init__()
        first, second = (layers.SubMConv3d(each, width, 3, indice_key=key, bias=False) for each in (inputs, width))
        self.i_branch = _Chain() if inputs == width else _Chain(_Pointwise(inputs, width))
        self.conv_branch = _Chain(_Norm(inputs), nn.ReLU(), first, _Norm(width), nn.ReLU(), second)

    def forward(self, x: Any) -> Any:
        y = self.conv_branch(x)
        return y.replace_feature(y.features + self.i_branch(x).features)


class _Level(nn.Module):
    def __init__(self, widths: tuple[int, ...], layers: ModuleType) -> None:
        super().__init__()
        width, key = widths[0], f"level{len(widths)}"

        def blocks(inputs: int) -> nn.Module:
            named = ((f"block{n}", _Block(width if n else inputs, width, key, layers)) for n in range(BLOCKS))
            return nn.Sequential(OrderedDict(named))

        self.blocks = blocks(width)
        self.u = _Level(widths[1:], layers) if widths[1:] else None
        if self.u:
            shared = {"indice_key": f"below_{key}", "bias": False}
            self.conv = _Chain(_Norm(width), nn.ReLU(), layers.SparseConv3d(width, widths[1], 2, stride=2, **shared))
            self.deconv = _Chain(_Norm(widths[1]), nn.ReLU(), layers.SparseInverseConv3d(widths[1], width, 2, **shared))
            self.blocks_tail = blocks(2 * width)

    def forward(self, x: Any) -> Any:
        x = self.blocks(x)
        if not self.u:
            return x
        coarse = self.deconv(self.u(self.conv(x)))
        return self.blocks_tail(x.replace_feature(torch.cat([x.features, coarse.features], 1)))


class _Attention(nn.Module):
    """Its logits fall with the distance, at a rate that each query sets for each head."""

    def __init__(self) -> None:
        super().__init__()
        self.attn, self.norm = nn.MultiheadAttention(WIDTH, HEADS), nn.LayerNorm(WIDTH)
        self.gen_tau, self.scale_factor = nn.Linear(WIDTH, HEADS), nn.Parameter(torch.ones(HEADS))

    def forward(self, x: Tensor, centers: Tensor) -> Tensor:
        seen = []
        for queries, places in zip(x.split(QUERIES_AT_ONCE), centers.split(QUERIES_AT_ONCE), strict=True):
            bias = -(self.gen_tau(queries) * self.scale_factor).T[..., None] * (places[:, None] - centers).norm(dim=-1)
            seen.append(self.attn(queries, x, x, attn_mask=bias, need_weights=False)[0])
        return self.norm(x + torch.cat(seen))


class _FeedForward(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.net = nn.Sequential(nn.Linear(WIDTH, HIDDEN), nn.GELU(), nn.Identity(), nn.Linear(HIDDEN, WIDTH))
        self.norm = nn.LayerNorm(WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(x + self.net(x))


class _Transformer(nn.Module):
    """The Omni Superpoint Transformer."""

    def __init__(self) -> None:
        super().__init__()
        self.query_proj = nn.Sequential(nn.Linear(WIDTHS[0], WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH))
        self.self_attn_layers = nn.ModuleList(_Attention() for _ in range(LAYERS))
        self.ffn_layers = nn.ModuleList(_FeedForward() for _ in range(LAYERS))

    def forward(self, superpoints: Tensor, centers: Tensor) -> Tensor:
        x = self.query_proj(superpoints)
        for attention, feed_forward in zip(self.self_attn_layers, self.ffn_layers, strict=True):
            x = feed_forward(attention(x, centers))
        return x
