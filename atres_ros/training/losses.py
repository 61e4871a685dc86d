"""The losses of one scene's sentences."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from atres_ros.network.room import Room
from atres_ros.training import aap
from atres_ros.training.examples import Example, Sample

CONTRAST_TEMPERATURE = 0.1
MIN_MATCH = 0.2  # the overlap from which a perceived object stands for a true one
MIN_CHANCE = 1e-12
binary = nn.functional.binary_cross_entropy_with_logits


@dataclass(frozen=True, eq=False)
class Labels:
    """Of Q sentences and K objects."""

    targets: Tensor  # (Q, K): 1 for the object that best stands for a target, and less for other outlines of it
    nearest: Tensor  # (Q, K) bool: the object that overlaps each target most, however little
    is_single: Tensor  # (Q,)
    is_usable: Tensor  # (Q,) false where perception has missed the target
    trust: Tensor  # (Q,) Eq. 11
    counts: np.ndarray  # (KINDS, 2, BINS) for AAP's next update

    @classmethod
    def of(cls, logits: Tensor, sample: Sample, penalty: aap.Penalty) -> "Labels":
        matches, is_perceived = sample.matches, sample.objects.is_perceived
        meant = np.zeros((len(sample.examples), len(matches)), np.float32)
        for row, example in zip(meant, sample.examples, strict=True):
            row[example.targets] = 1
        assignments = assignments_of(matches)
        targets = (meant[:, :, None] * assignments).max(1)
        nearest = meant @ ((matches == matches.max(1, keepdims=True)) & (matches > 0)) > 0

        # The loss of each sentence's label, and the loss that each other true object would have in its place.
        chances, is_matched = logits.detach().softmax(1).cpu().numpy(), targets.any(1)
        given, others = (
            -np.log(np.clip(each, MIN_CHANCE, 1)) for each in ((chances * targets).sum(1), chances @ assignments.T)
        )
        rivals = (1 - meant) * (sample.is_thing & assignments.any(1)) * is_matched[:, None]
        counts = np.zeros((aap.KINDS, 2, aap.BINS))
        counts[int(is_perceived)] = (
            aap.histogram(given[is_matched]),
            aap.histogram(others, rivals / np.maximum(rivals.sum(1, keepdims=True), 1)),
        )
        trust = np.where(is_matched, penalty.weights(given, is_perceived), 1).astype(np.float32)
        arrays = targets, nearest, meant.sum(1) == 1, is_matched | ~meant.any(1), trust
        return cls(*(torch.as_tensor(array, device=logits.device) for array in arrays), counts)  # type: ignore[call-arg, arg-type]

    def reference_loss(self, logits: Tensor) -> Tensor:
        return (reference_loss(logits, self.targets, self.is_single) * self.trust * self.is_usable).mean()


def assignments_of(matches: np.ndarray) -> np.ndarray:
    """(G, K): how well each object stands for each true one, from 0 to 1 for the best."""
    best = np.maximum(matches.max(1, keepdims=True), MIN_MATCH)
    return (matches / best) ** 2 * (matches >= MIN_MATCH)


def mask_losses(logits: Tensor, truth: Room, examples: list[Example], trust: Tensor) -> dict[str, Tensor]:
    """Eq. 9 and 12, and minus the log of the Dice score. A superpoint's points share its (Q, S) logit."""
    inside = logits.new_tensor(truth.held([example.targets for example in examples]))
    sizes, chances = logits.new_tensor(np.bincount(truth.superpoint)), logits.sigmoid()
    entropy = (binary(logits, inside / sizes, reduction="none") * sizes).sum(1) / sizes.sum()
    dice = -((2 * (chances * inside).sum(1) + 1) / ((chances * sizes + inside).sum(1) + 1)).log()
    return {"mask": (entropy * trust).mean(), "dice": (dice * trust * inside.any(1)).mean()}


def reference_loss(logits: Tensor, targets: Tensor, is_single: Tensor) -> Tensor:
    """(Q,) AmbiRefer3D's B.1: binary over the objects, and a softmax too where there is one target.

    An object whose target value is between 0 and 1 is a lesser outline, which the binary term leaves out.
    """
    is_best, is_clear = targets == 1, (targets == 1) | (targets == 0)
    single = -(logits.log_softmax(1) + targets.clamp(min=MIN_CHANCE).log()).logsumexp(1) * is_single
    each = binary(logits, is_best.float(), reduction="none") * is_clear
    return each.sum(1) / is_best.sum(1).clamp(min=1) + single


def contrastive_loss(sentences: Tensor, objects: Tensor, targets: Tensor) -> Tensor:
    """B.1's symmetric loss: each sentence picks its targets among the objects, and each target its sentences."""
    logits = nn.functional.normalize(sentences) @ nn.functional.normalize(objects).T / CONTRAST_TEMPERATURE
    each_way = [
        -(logits.log_softmax(way) * targets / targets.sum(way, True).clamp(min=1)).sum()
        / targets.any(way).sum().clamp(min=1)
        for way in (0, 1)
    ]
    return torch.stack(each_way).mean()


def feature_cosines(predicted: Tensor, lifted: np.ndarray) -> Tensor:
    """(2,): OpenScene's mean cosine over the superpoints that a keyframe has seen, and the same about the room's mean.

    Features share most of their length, so the first is high for any constant. Both inputs are (S, D).
    """
    wanted = predicted.new_tensor(lifted)
    pair = torch.stack([predicted, wanted])[:, wanted.any(1)]
    return torch.stack([nn.functional.cosine_similarity(*each).mean() for each in (pair, pair - pair.mean(1, True))])
