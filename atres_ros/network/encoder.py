"""From a room's points to the features of its points, superpoints and objects."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from atres_ros.network.room import Room
from atres_ros.network.settings import NetworkConfig

INPUTS = 10  # colour, the normal's products, height
HEADS = 4
REACHES_M = (0.3, 0.6, 1.5, 5.0)  # how far each head looks, before training
MIN_VARIANCE = 1e-3  # square metres, so that a flat object's spread has a log
QUIET = 0.02


class Backbone(NamedTuple):
    """The point encoder's output."""

    points: Tensor  # (N, C)
    superpoints: Tensor | None  # (S, F) in an image-text space, if it has one


@dataclass(frozen=True, eq=False)
class Encoded:
    points: Tensor  # (N, C), which NASA acts on
    surfaces: Tensor  # (S, C): their means
    features: Tensor  # (S, F) in the image-text space; F may be 0
    centers: Tensor  # (S, 3) metres
    superpoints: Tensor  # (S, D)
    objectness: Tensor  # (S,) logits
    objects: Tensor  # (K, D)
    sizes: Tensor  # (S,) in points
    held: Tensor  # (K, S): how many of them are each object's


def mlp(inputs: int, hidden: int, outputs: int, quiet: bool = False) -> nn.Module:
    """A quiet one starts with a small output, so that it adds little noise before it has learned."""
    last = nn.Linear(hidden, outputs)
    last.weight.data *= QUIET if quiet else 1
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), last)


def point_inputs(room: Room, device: torch.device) -> Tensor:
    """(N, INPUTS), each about the size of 1."""
    a, b = np.triu_indices(3)  # products of a normal's parts do not depend on its sign
    inputs = np.c_[4 * room.colors - 2, 2 * room.normals[:, a] * room.normals[:, b], room.points[:, 2] - 1]
    return torch.as_tensor(inputs, device=device)


def voxelized(points: Tensor, voxel_m: float) -> tuple[Tensor, Tensor]:
    """The (V, 3) occupied cells, and each point's row among them."""
    cells = ((points - points.amin(0)) / voxel_m).long()
    keys, voxel = (cells[:, 0] << 42 | cells[:, 1] << 21 | cells[:, 2]).unique(return_inverse=True)
    return torch.stack([keys >> 42, keys >> 21 & 2**21 - 1, keys & 2**21 - 1], 1), voxel


class Pooling(nn.Module):
    """All that sees the room after the point encoder, whose two widths are given. The second may be 0."""

    def __init__(self, config: NetworkConfig, first: int, feature_width: int) -> None:
        super().__init__()
        width = config.width
        self.point = mlp(first + INPUTS, 2 * first, 2 * first)
        self.lift, self.place = (
            nn.Sequential(nn.LayerNorm(2 * first), nn.Linear(2 * first, width)),
            mlp(3, width, width, quiet=True),
        )
        self.layers, self.norm = nn.ModuleList(_Layer(width) for _ in range(config.layers)), nn.LayerNorm(width)
        self.objectness, self.object = nn.Linear(width, 1), mlp(width + 6, 2 * width, width)
        if feature_width:
            self.semantics = nn.Linear(feature_width, 2 * first + width)

    def forward(self, room: Room, backbone: Backbone) -> Encoded:
        def tensor(values: np.ndarray) -> Tensor:
            return torch.as_tensor(values, device=self.norm.weight.device)

        labels = tensor(room.superpoint).long()
        centers = means(tensor(room.points), labels)
        points = self.point(torch.cat([backbone.points, point_inputs(room, labels.device)], 1))
        superpoints, features = self.place(centers / 2), centers[:, :0]
        if backbone.superpoints is not None:
            features = backbone.superpoints
            # Image-text features share most of their length. Without the room's mean, what differs is left.
            semantics = self.semantics(nn.functional.normalize(features - features.mean(0)))
            points = points + semantics[:, : points.shape[1]].index_select(0, labels)
            superpoints = superpoints + semantics[:, points.shape[1] :]

        surfaces = means(points, labels)
        superpoints = self.lift(surfaces) + superpoints
        for layer in self.layers:
            superpoints = layer(superpoints, centers)
        superpoints = self.norm(superpoints)

        held = tensor(room.held_by_each)
        pooled = held @ superpoints / held.sum(1, keepdim=True).clamp(min=1)
        objects = pooled + self.object(torch.cat([pooled, tensor(_shapes(room))], 1))
        objectness = self.objectness(superpoints)[:, 0]
        return Encoded(points, surfaces, features, centers, superpoints, objectness, objects, labels.bincount(), held)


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


def means(values: Tensor, groups: Tensor) -> Tensor:
    """The mean of the (N, C) rows in each group: (groups, C)."""
    counts = groups.bincount()
    return values.new_zeros(len(counts), values.shape[1]).index_add(0, groups, values) / counts[:, None]


def _shapes(room: Room) -> np.ndarray:
    """(K, 6): each object's mean place, and the logs of its two level spreads and its upright one."""
    points, counts = room.points.astype(float), room.masks.sum(1)[:, None]
    centers = room.masks @ points / np.maximum(counts, 1)
    products = room.masks @ (points[:, :, None] * points[:, None]).reshape(-1, 9) / np.maximum(counts, 1)
    spreads = products.reshape(-1, 3, 3) - centers[:, :, None] * centers[:, None]
    variances = np.c_[np.linalg.eigvalsh(spreads[:, :2, :2]), spreads[:, 2, 2]]
    return (np.c_[centers / 2, np.log(variances + MIN_VARIANCE) / 2 + 2] * (counts > 0)).astype(np.float32)
