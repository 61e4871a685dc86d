"""From the state at `[SEG]` to a mask, and to a score for each object."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from atres_ros.network.encoder import HEADS, Encoded, mlp

PRIOR = -3.5  # the first logit of a point or an object: targets are rare


@dataclass(frozen=True, eq=False)
class Decoded:
    masks: Tensor  # (Q, S) logits
    objects: Tensor  # (Q, K) logits
    sentences: Tensor  # (Q, D), to contrast with the objects' features


class Decoder(nn.Module):
    def __init__(self, state_width: int, width: int) -> None:
        super().__init__()
        self.query = nn.Sequential(nn.LayerNorm(state_width), mlp(state_width, 2 * width, width), nn.LayerNorm(width))
        self.attention = nn.MultiheadAttention(width, HEADS)
        self.forward_net = nn.Sequential(nn.LayerNorm(width), mlp(width, 2 * width, width))
        self.heads = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 2 * width + 2))
        self.sentence, self.agreement = nn.Linear(width, width), nn.Parameter(torch.tensor(4.0))

    def forward(self, states: Tensor, room: Encoded) -> Decoded:
        first = self.query(states)
        query = first + self.attention(first, room.superpoints, room.superpoints, need_weights=False)[0]
        for_mask, for_object = self.heads(query + self.forward_net(query)).chunk(2, 1)
        masks, objects = _logits(for_mask, room.superpoints), _logits(for_object, room.objects)
        objects = objects + masks @ room.held.T / room.held.sum(1).clamp(min=1) - PRIOR
        # An object that coincides with the mask is likelier than a part of it, or a group around it.
        chances = masks.detach().sigmoid()
        common = chances @ room.held.T
        iou = common / ((chances * room.sizes).sum(1, keepdim=True) + room.held.sum(1) - common + 1)
        return Decoded(masks, objects + self.agreement * iou, self.sentence(first))


def _logits(queries: Tensor, features: Tensor) -> Tensor:
    return queries[:, 1:] @ features.T * features.shape[1] ** -0.5 + queries[:, :1] + PRIOR
