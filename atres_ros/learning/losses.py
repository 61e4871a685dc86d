"""The losses of AmbiRefer3D's Appendix B.2, and the share of rounds that each head gets right."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from atres_ros.learning.batch import Batch, Labels
from atres_ros.learning.dialogue_network import DialogueNetwork
from atres_ros.learning.train_config import LossConfig, NetworkConfig

Outputs = tuple[Tensor, Tensor, Tensor]  # the logits of the selector, the mask head and the stop head


def predict(network: DialogueNetwork, batch: Batch, labels: Labels) -> Outputs:
    encoded = network.encode(batch)
    selector = network.select(encoded, labels.inventory & labels.asks[:, None])
    return selector, network.mask(encoded, labels.probes, labels.polarity), network.stop(encoded)


def total_loss(outputs: Outputs, current: Tensor, labels: Labels, weights: LossConfig) -> Tensor:
    """Eq. 9. `current` is (B, M), true for the candidates in each round's set."""
    selector, mask, stop = outputs
    selection = _softmax_loss(selector, labels.inventory, labels.probes[:, 0], labels.asks)  # Eq. 10
    ranking = _softmax_loss(mask[:, 0].expand_as(current), current, labels.target, labels.asks)  # Eq. 11
    # A softmax is blind to a shift of all its logits, so alone it leaves Eq. 5's threshold without meaning.
    binary = binary_cross_entropy_with_logits(mask, labels.agrees)
    stopping = binary_cross_entropy_with_logits(stop, labels.stop)  # Eq. 12
    return weights.sel * selection + weights.cand * (ranking + weights.binary * binary) + weights.stop * stopping


def hits(outputs: Outputs, labels: Labels, settings: NetworkConfig) -> dict[str, Tensor]:
    """Whether each decision is right. The mask's are counted on the true constraint."""
    selector, mask, stop = outputs
    chosen = selector.argmax(1)
    return {
        "selector": (chosen == labels.probes[:, 0])[labels.asks],
        "mask": (mask[:, 0].sigmoid() >= settings.alpha) == (labels.agrees[:, 0] >= settings.alpha),
        "stop": (stop.sigmoid() > settings.beta) == labels.stop.bool(),
    }


def _softmax_loss(logits: Tensor, allowed: Tensor, truth: Tensor, asks: Tensor) -> Tensor:
    """The mean over the rounds that ask."""
    total = cross_entropy(logits[asks].masked_fill(~allowed[asks], -torch.inf), truth[asks], reduction="sum")
    return total / asks.sum().clamp(min=1)
