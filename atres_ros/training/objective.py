"""A batch's loss in each stage."""

from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from atres_ros.network.encoder import Backbone
from atres_ros.network.model import Network
from atres_ros.network.room import Room
from atres_ros.training import aap
from atres_ros.training.config import TrainingConfig
from atres_ros.training.examples import ROOMS_HELD, Examples, augmented
from atres_ros.training.losses import Labels, binary, contrastive_loss, feature_cosines, mask_losses
from atres_ros.training.nasa import nasa_loss
from atres_ros.training.stages import Stage


class _Scene(NamedTuple):
    terms: dict[str, Tensor]
    counts: np.ndarray | float = 0.0  # for AAP
    pairs: tuple[Tensor, Tensor, Tensor] | None = (
        None  # its sentences, objects and targets, to contrast with the batch's
    )


class Objective(nn.Module):
    """The network with a stage's losses, as one module for accelerate to wrap."""

    def __init__(
        self, network: Network, stage: Stage, settings: TrainingConfig, data: Examples, penalty: aap.Penalty
    ) -> None:
        super().__init__()
        self.network, self._stage, self._settings, self._data, self._penalty = network, stage, settings, data, penalty
        self._chances, self._frozen = stage.chances(data.index.training), lru_cache(ROOMS_HELD)(self._backbone)

    def forward(self, rng: np.random.Generator) -> tuple[Tensor, dict[str, float], np.ndarray]:
        """Of a batch that it draws: the weighted sum, each term, and the histograms for AAP."""
        losses = {"pretraining": self._pretraining, "relations": self._relations, "masks": self._masks}
        drawn = rng.choice(len(self._chances), self._stage.batch_size, p=self._chances)
        scenes = [losses[self._stage.name](self._data.index.training[n].key, rng) for n in drawn]
        terms = defaultdict(list)
        for scene in scenes:
            for name, value in scene.terms.items():
                terms[name].append(value)
        means = {name: torch.stack(values).mean() for name, values in terms.items()}
        if pairs := [scene.pairs for scene in scenes if scene.pairs]:
            sentences, objects, each = zip(*pairs, strict=True)
            means["contrastive"] = contrastive_loss(torch.cat(sentences), torch.cat(objects), torch.block_diag(*each))
        total = torch.stack([getattr(self._settings.loss, name) * value for name, value in means.items()]).sum()
        counts = np.zeros((aap.KINDS, 2, aap.BINS)) + sum(scene.counts for scene in scenes)
        return total, {name: value.item() for name, value in ({"loss": total} | means).items()}, counts

    def _pretraining(self, key: str, rng: np.random.Generator) -> _Scene:
        room = self._varied(self._data.points(key).room, rng)
        predicted = self.network.backbone(room).superpoints
        assert predicted is not None
        return _Scene({"features": (1 - feature_cosines(predicted, room.features)).sum()})

    def _relations(self, key: str, rng: np.random.Generator) -> _Scene:
        sample, relations = self._data.some(key, self._stage.sentences, rng), self.network.relations
        # Names that perception gave can teach nothing about how things look.
        objects = sample.objects.as_listed() if sample.is_self_labelled else sample.objects
        logits = relations(objects, [example.query for example in sample.examples], self._data.words)
        labels = Labels.of(logits, sample, self._penalty)
        shape = relations.shape_loss(sample.objects, self._data.words)
        return _Scene({"reference": labels.reference_loss(logits), "shape": shape}, labels.counts)

    def _masks(self, key: str, rng: np.random.Generator) -> _Scene:
        sample, points = self._data.some(key, self._stage.sentences, rng), self._data.points(key)
        room, queries = self._varied(points.room, rng), [example.query for example in sample.examples]
        encoded = self.network.encode(room, None if "unet" in self._stage.parts else self._frozen(key))
        scores = self.network.score(encoded, sample.objects, queries, self._data.words, with_text_loss=True)
        labels = Labels.of(scores.objects, sample, self._penalty)
        # The outline learns from the right objects, whichever the network would have chosen.
        masks = self.network.masks(encoded, scores, queries, self._data.words, labels.nearest)
        things = points.truth.held([np.flatnonzero(points.truth.is_thing).tolist()])[0]
        assert scores.text_loss is not None
        terms = mask_losses(masks, points.truth, sample.examples, labels.trust) | {
            "reference": labels.reference_loss(scores.objects),
            "objectness": binary(encoded.objectness, masks.new_tensor(things) / encoded.sizes),
            "text": scores.text_loss,
        }
        if self._settings.loss.nasa:
            terms["nasa"] = self._nasa(encoded.points, points.truth, rng)
        return _Scene(terms, labels.counts, (scores.sentences, encoded.objects, (labels.targets == 1).float()))

    @torch.no_grad()
    def _backbone(self, key: str) -> Backbone:
        """A frozen encoder sees each room as it was scanned, so its output can be kept."""
        return self.network.backbone(self._data.points(key).room)

    def _varied(self, room: Room, rng: np.random.Generator) -> Room:
        return augmented(room, rng) if self._settings.data.augment else room

    def _nasa(self, features: Tensor, truth: Room, rng: np.random.Generator) -> Tensor:
        owner = np.full(len(truth.points), -1)
        owner[truth.members[:, 1]] = truth.members[:, 0]
        some = rng.permutation(np.flatnonzero(owner >= 0))[: self._settings.loss.nasa_points]
        rows, normals, owners = (
            torch.as_tensor(a, device=features.device) for a in (some, truth.normals[some], owner[some])
        )
        return nasa_loss(features.index_select(0, rows), normals, owners)
