"""A batch's losses."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from atres_ros.network.model import Network, Output
from atres_ros.network.room import Room
from atres_ros.training.aap import Penalty, histogram
from atres_ros.training.config import LossConfig
from atres_ros.training.examples import Example
from atres_ros.training.nasa import nasa_loss

CONTRAST_TEMPERATURE = 0.1
Batch = list[tuple[Room, list[Example]]]
binary = nn.functional.binary_cross_entropy_with_logits


@dataclass(frozen=True, eq=False)
class Labelled:
    """Points of one superpoint and one label have one loss, so these (2, Q, S) arrays stand for every point."""

    losses: Tensor  # Eq. 9, for the label 0 and for 1
    points: Tensor  # how many have it
    weights: Tensor  # Eq. 11

    @classmethod
    def of(cls, logits: Tensor, room: Room, examples: list[Example], penalty: Penalty) -> "Labelled":
        inside = room.held([example.targets for example in examples])
        points = logits.new_tensor(np.array([np.bincount(room.superpoint) - inside, inside]))
        losses = nn.functional.softplus(torch.stack([logits, -logits]))
        return cls(losses, points, logits.new_tensor(penalty.weights(losses.detach().cpu().numpy())))

    @property
    def loss(self) -> Tensor:
        """Eq. 12"""
        return (self.weights * self.points * self.losses).sum() / self.points.sum()

    @property
    def trust(self) -> Tensor:
        """(Q,): the mean weight of each sentence's target points; 1 where it has none."""
        return ((self.weights[1] * self.points[1]).sum(1) + 1e-6) / (self.points[1].sum(1) + 1e-6)


class Objective(nn.Module):
    """The network with its losses, as one module for accelerate to wrap."""

    def __init__(self, network: Network, config: LossConfig, penalty: Penalty) -> None:
        super().__init__()
        self.network, self._config, self._penalty = network, config, penalty

    def forward(self, batch: Batch, rng: np.random.Generator) -> tuple[Tensor, dict[str, float], np.ndarray]:
        """The weighted sum, each term, and the histogram of the points' losses."""
        terms, pairs, counts = defaultdict(list), [], []
        for room, examples in batch:
            output = self.network(room, [example.prompt for example in examples])
            labelled = Labelled.of(output.decoded.masks, room, examples, self._penalty)
            targets = torch.zeros_like(output.decoded.objects)
            for row, example in zip(targets, examples, strict=True):
                row[example.targets] = 1
            for name, value in self._terms(output, room, labelled, targets, rng).items():
                terms[name].append(value)
            pairs.append((output.decoded.sentences, output.room.objects, targets))
            counts.append(histogram(labelled.losses.detach().cpu().numpy(), labelled.points.cpu().numpy()))
        means = {name: torch.stack(values).mean() for name, values in terms.items()}
        sentences, objects, each = zip(*pairs, strict=True)
        means["contrastive"] = contrastive_loss(torch.cat(sentences), torch.cat(objects), torch.block_diag(*each))
        total = torch.stack([getattr(self._config, name) * value for name, value in means.items()]).sum()
        return total, {name: value.item() for name, value in ({"loss": total} | means).items()}, np.sum(counts, 0)

    def _terms(
        self, output: Output, room: Room, labelled: Labelled, targets: Tensor, rng: np.random.Generator
    ) -> dict[str, Tensor]:
        chances, inside, sizes = output.decoded.masks.sigmoid(), labelled.points[1], output.room.sizes
        dice = -((2 * (chances * inside).sum(1) + 1) / ((chances * sizes + inside).sum(1) + 1)).log()
        things = chances.new_tensor(room.held([np.flatnonzero(room.is_thing).tolist()])[0]) / sizes
        return {
            "mask": labelled.loss,
            "dice": (dice * labelled.trust * inside.any(1)).mean(),
            "reference": (reference_loss(output.decoded.objects, targets) * labelled.trust).mean(),
            "objectness": binary(output.room.objectness, things),
            "text": output.text_loss,
        } | ({"nasa": self._nasa(output.room.points, room, rng)} if self._config.nasa else {})

    def _nasa(self, features: Tensor, room: Room, rng: np.random.Generator) -> Tensor:
        owner = np.full(len(room.points), -1)
        owner[room.members[:, 1]] = room.members[:, 0]
        some = rng.permutation(np.flatnonzero(owner >= 0))[: self._config.nasa_points]
        rows, normals, owners = (
            torch.as_tensor(a, device=features.device) for a in (some, room.normals[some], owner[some])
        )
        return nasa_loss(features.index_select(0, rows), normals, owners)


def reference_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """(Q,) AmbiRefer3D's B.1: binary over the objects, and a softmax too where there is one target."""
    single = -(logits.log_softmax(1) * targets).sum(1) * (targets.sum(1) == 1)
    return binary(logits, targets, reduction="none").sum(1) / targets.sum(1).clamp(min=1) + single


def contrastive_loss(sentences: Tensor, objects: Tensor, targets: Tensor) -> Tensor:
    """B.1's symmetric loss: each sentence picks its targets among the objects, and each target its sentences."""
    logits = nn.functional.normalize(sentences) @ nn.functional.normalize(objects).T / CONTRAST_TEMPERATURE
    each_way = [
        -(logits.log_softmax(way) * targets / targets.sum(way, True).clamp(min=1)).sum()
        / targets.any(way).sum().clamp(min=1)
        for way in (0, 1)
    ]
    return torch.stack(each_way).mean()
