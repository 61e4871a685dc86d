"""Normal-Aware Spatial Alignment: the paper's Eq. 5 to 7."""

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

TEMPERATURE = 0.07
PAIRS = 2**21  # held at a time


def nasa_loss(features: Tensor, normals: Tensor, instances: Tensor, pairs: int = PAIRS) -> Tensor:
    """Of (N, C) features, (N, 3) unit normals and (N,) ids. Each block of pairs is worked out again going back."""
    features = nn.functional.normalize(features, dim=1)

    def block(features: Tensor, rows: Tensor) -> Tensor:
        angles = (normals[rows] @ normals.T).abs().clamp(max=1).acos()  # an estimated normal has no sign
        logits = features[rows] @ features.T * (angles.exp() / TEMPERATURE)
        own = logits.masked_fill(instances[rows, None] != instances, -torch.inf)
        return (logits.logsumexp(1) - own.logsumexp(1)).sum()

    blocks = torch.arange(len(features), device=features.device).split(max(pairs // len(features), 1))
    sums = [checkpoint(block, features, rows, use_reentrant=False) for rows in blocks]
    return torch.stack(sums).sum() / len(features)
