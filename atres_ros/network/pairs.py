"""The geometry of pairs of boxes, from which relations are learned."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

PAIR_WIDTH = 28
TOUCHING_M, NEAR_M, STEP_M = 0.15, 0.7, 0.2  # the scales of a gap, and of a difference in height
PADDING_M = 0.05  # gives a flat box a volume


def pair_cues(targets: Tensor, referents: Tensor, anchor: Tensor) -> Tensor:
    """(C, T, R, PAIR_WIDTH), for (C, T, 1, 9) targets and (C, 1, R, 9) referents.

    Each row is a box's low and high corner, its front and its lightness. `anchor` is (C, T, 1, 4): the direction from
    the target to the clause's anchor, and that anchor's front; zeros where it has none.
    """
    (low, high, front, light), (other_low, other_high, other_front, other_light) = (
        rows.split([3, 3, 2, 1], -1) for rows in (targets, referents)
    )
    size, other_size = high - low + PADDING_M, other_high - other_low + PADDING_M
    apart = torch.maximum(low, other_low) - torch.minimum(high, other_high)
    offset, middle = (low + high - other_low - other_high) / 2, (low + high + other_low + other_high)[..., :2] / 4
    gap, distance = apart.clamp(min=0).norm(dim=-1), offset.norm(dim=-1)
    common = (PADDING_M - apart).clamp(min=0)
    direction = offset[..., :2] / (offset[..., :2].norm(dim=-1, keepdim=True) + PADDING_M)
    cues = [
        (-gap / TOUCHING_M).exp(),
        (-gap / NEAR_M).exp(),
        (gap + TOUCHING_M).log(),
        2 * (distance + NEAR_M).log(),
        distance / 2,
        (offset[..., 2] / STEP_M).tanh(),
        (apart[..., 2] / STEP_M).tanh(),
        ((low - other_low)[..., 2] / STEP_M).tanh(),
        common[..., :2].prod(-1) / torch.minimum(size[..., :2].prod(-1), other_size[..., :2].prod(-1)),
        common.prod(-1) / size.prod(-1),
        (size.prod(-1) / other_size.prod(-1)).log().tanh(),
        (4 * (size[..., 2] / other_size[..., 2]).log()).tanh(),
        (3 * (size[..., :2].amax(-1) / other_size[..., :2].amax(-1)).log()).tanh(),
        (2 * (light - other_light)[..., 0]).tanh(),
        (front * other_front).sum(-1).expand_as(gap),
        (offset[..., :2] / other_size[..., :2]).abs().amax(-1).tanh(),
    ]
    # Left and right depend on the gaze, which may be along either one's front, from the operator, or at the anchor.
    seen = normalize(middle, dim=-1)
    for gaze in (front, other_front, seen, normalize(front + other_front + seen, dim=-1), *anchor.chunk(2, -1)):
        cues += [(direction * gaze).sum(-1), direction[..., 0] * gaze[..., 1] - direction[..., 1] * gaze[..., 0]]
    return torch.stack(cues, -1)
