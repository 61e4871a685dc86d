"""From the chosen objects to the mask: which superpoints belong with them."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from atres_ros.network.encoder import Encoded, mlp
from atres_ros.perception.backends import LOGIT_SCALE

CUES, HIDDEN = 10, 24
REACHES_M = (0.1, 0.4)  # a superpoint that touches the chosen objects, and one that is near them
FAR_M = 10.0
INSIDE_LOGIT, OUTSIDE_LOGIT = 2.0, -5.0  # before training


class MaskRefiner(nn.Module):
    """A perceived object is often a part of the thing that is meant, or holds a part of its neighbour."""

    def __init__(self) -> None:
        super().__init__()
        self.linear, self.residual = nn.Linear(CUES, 1), mlp(CUES, HIDDEN, 1, quiet=True)
        with torch.no_grad():
            self.linear.weight.zero_()
            self.linear.weight[0, 0], self.linear.bias[0] = INSIDE_LOGIT - OUTSIDE_LOGIT, OUTSIDE_LOGIT

    def forward(self, room: Encoded, chosen: Tensor, chances: Tensor, names: Tensor) -> Tensor:
        """(Q, S) logits. `chosen` is bool and `chances` each object's, both (Q, K); `names` are the (Q, D) targets."""
        shares, picked = room.held / room.sizes, chosen.float()
        inside = (picked @ shares).clamp(max=1)
        weights = normalize(inside * room.sizes, p=1)
        # The other outlines of the same thing vote, as far as they overlap the chosen ones and fit the sentence.
        common = inside @ room.held.T
        iou = common / ((inside * room.sizes).sum(1, keepdim=True) + room.held.sum(1) - common + 1)
        votes = [normalize(each, p=1) @ shares for each in (iou, iou.sqrt() * chances)]
        foreign = ((common < 1).float() @ shares).clamp(max=1)
        gaps = torch.stack([_gaps(room.centers, row > 0.5) for row in inside])
        near = [(-gaps / reach).exp() for reach in REACHES_M]

        surfaces = normalize(room.surfaces)  # what NASA makes alike within an object
        alike = normalize(weights @ surfaces) @ surfaces.T
        features = normalize(room.features - room.features.mean(0))
        named = LOGIT_SCALE / 4 * names @ room.features.T
        named = (named - (weights * named).sum(1, keepdim=True)).tanh()
        similarity = normalize(weights @ features) @ features.T
        cues = torch.stack([inside, *votes, foreign, *near, alike, alike * near[1], named, similarity], -1)
        return (self.linear(cues) + self.residual(cues))[..., 0]


def _gaps(centers: Tensor, is_chosen: Tensor) -> Tensor:
    """(S,) metres from each superpoint to the nearest chosen one."""
    return nn.functional.pad(torch.cdist(centers, centers[is_chosen]), (0, 1), value=FAR_M).amin(1)
