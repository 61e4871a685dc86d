"""From a room's points to the features of its points, superpoints and objects."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from atres_ros.network.room import Room
from atres_ros.network.settings import NetworkConfig
from atres_ros.network.unet import UNet

INPUTS = 10  # colour, the normal's products, height
HEADS = 4
REACHES_M = (0.3, 0.6, 1.5, 5.0)  # how far each head looks, before training


@dataclass(frozen=True, eq=False)
class Encoded:
    points: Tensor  # (N, C), which NASA acts on
    superpoints: Tensor  # (S, D)
    objectness: Tensor  # (S,) logits
    objects: Tensor  # (K, D)
    sizes: Tensor  # (S,) in points
    held: Tensor  # (K, S): how many of them are each object's


def mlp(inputs: int, hidden: int, outputs: int, quiet: bool = False) -> nn.Module:
    """A quiet one starts with a small output, so that it adds little noise before it has learned."""
    last = nn.Linear(hidden, outputs)
    last.weight.data *= 0.02 if quiet else 1
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), last)


class Pooling(nn.Module):
    """All that sees the room after the U-Net."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        first, width = config.widths[0], config.width
        self._voxel_m = config.voxel_m
        self.point = mlp(first + INPUTS, 2 * first, 2 * first)
        self.lift, self.place = (
            nn.Sequential(nn.LayerNorm(2 * first), nn.Linear(2 * first, width)),
            mlp(3, width, width, quiet=True),
        )
        self.layers, self.norm = nn.ModuleList(_Layer(width) for _ in range(config.layers)), nn.LayerNorm(width)
        self.objectness, self.object = nn.Linear(width, 1), mlp(width + 6, 2 * width, width)

    def forward(self, room: Room, unet: UNet) -> Encoded:
        def tensor(values: np.ndarray) -> Tensor:
            return torch.as_tensor(values, device=self.norm.weight.device)

        points, labels = tensor(room.points), tensor(room.superpoint).long()
        a, b = np.triu_indices(3)  # products of a normal's parts do not depend on its sign
        inputs = tensor(np.c_[4 * room.colors - 2, 2 * room.normals[:, a] * room.normals[:, b], room.points[:, 2] - 1])
        cells = ((points - points.amin(0)) / self._voxel_m).long()
        keys, voxel = (cells[:, 0] << 42 | cells[:, 1] << 21 | cells[:, 2]).unique(return_inverse=True)
        voxels = unet(_means(inputs, voxel), torch.stack([keys >> 42, keys >> 21 & 2**21 - 1, keys & 2**21 - 1], 1))
        features = self.point(torch.cat([voxels.index_select(0, voxel), inputs], 1))

        centers = _means(points, labels)
        superpoints = self.lift(_means(features, labels)) + self.place(centers / 2)
        for layer in self.layers:
            superpoints = layer(superpoints, centers)
        superpoints = self.norm(superpoints)

        held = tensor(room.held([[n] for n in range(len(room.is_thing))]))
        pooled = held @ superpoints / held.sum(1, keepdim=True).clamp(min=1)
        objects = pooled + self.object(torch.cat([pooled, tensor(_shapes(room))], 1))
        return Encoded(features, superpoints, self.objectness(superpoints)[:, 0], objects, labels.bincount(), held)


class _Layer(nn.Module):
    """Self-attention whose logits fall with the squared distance."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.inputs = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.log_reach, self.output = nn.Parameter(torch.tensor(REACHES_M).log()), nn.Linear(width, width)
        self.forward_net = nn.Sequential(nn.LayerNorm(width), mlp(width, 2 * width, width))

    def forward(self, x: Tensor, centers: Tensor) -> Tensor:
        query, key, value = self.inputs(x).unflatten(1, (3, HEADS, -1)).permute(1, 2, 0, 3)
        # -|a - b|² is 2a·b - |b|² and a constant, so four more dimensions carry it, and no (S, S) bias is stored.
        places = centers / self.log_reach.exp()[:, None, None]
        query = torch.cat([query * query.shape[2] ** -0.5, 2 * places, -torch.ones_like(places[..., :1])], 2)
        key, value = torch.cat([key, places, places.square().sum(2, True)], 2), nn.functional.pad(value, (0, 4))
        seen = nn.functional.scaled_dot_product_attention(query[None], key[None], value[None], scale=1)[0, ..., :-4]
        x = x + self.output(seen.transpose(0, 1).flatten(1))
        return x + self.forward_net(x)


def _means(values: Tensor, groups: Tensor) -> Tensor:
    counts = groups.bincount()
    return values.new_zeros(len(counts), values.shape[1]).index_add(0, groups, values) / counts[:, None]


def _shapes(room: Room) -> np.ndarray:
    """(K, 6): each object's mean place, and the logs of its two level spreads and its upright one."""
    shapes, masks = np.zeros((len(room.is_thing), 6), np.float32), room.masks
    for n in np.flatnonzero(np.diff(masks.indptr)):
        points = room.points[masks.indices[masks.indptr[n] : masks.indptr[n + 1]]]
        spread = np.cov(points.T, bias=True)
        variances = np.r_[np.linalg.eigvalsh(spread[:2, :2]), spread[2, 2]]
        shapes[n] = np.r_[points.mean(0) / 2, np.log(variances + 1e-3) / 2 + 2]
    return shapes
