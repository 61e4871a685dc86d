"""The stages of a training, in order: the point encoder, the relations, then the masks."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from atres_ros.training.config import TrainingConfig
from atres_ros.training.examples import Entry

Name = Literal["pretraining", "relations", "masks"]
# The network's attributes that each part of `optimizer.trains` stands for.
PARTS = {
    "unet": ("unet", "projection"),
    "relations": ("relations",),
    "pooling": ("pooling",),
    "language": ("language",),
    "decoder": ("decoder", "outline", "gates"),
}
LACKS = {
    "pretraining": "pretraining needs scans with network.embedder's keyframes: unlabelled ones, or data.perceived",
    "relations": "no scene to train on has a sentence",
    "masks": "no scan to train on has a sentence",
}


@dataclass(frozen=True)
class Stage:
    name: Name
    steps: range  # counted from 1, through the whole training
    parts: tuple[str, ...]
    learning_rate: float
    batch_size: int  # scenes
    sentences: int  # of each scene

    @property
    def lacks(self) -> str:
        """What to say when it has no data."""
        return LACKS[self.name]

    def trains(self, parameter: str) -> bool:
        return any(parameter.partition(".")[0] in PARTS[part] for part in self.parts)

    def chances(self, entries: list[Entry]) -> np.ndarray:
        """Of each scene being drawn. They go by its number of sentences, and are all 0 when none will do."""
        if self.name == "pretraining":
            return _shares(np.array([entry.has_features for entry in entries], float))
        is_usable = [entry.has_points or self.name == "relations" for entry in entries]
        return _shares(np.array([entry.sentences for entry in entries], float) * is_usable)


def stages(settings: TrainingConfig) -> list[Stage]:
    """Those that have steps. A pretrained encoder stays frozen after the first, as in the paper's §4.1."""
    first, second, last = settings.pretraining, settings.relations, settings.optimizer
    ends = np.cumsum([1, first.steps, second.steps, last.steps]).tolist()
    steps = [range(*ends[n : n + 2]) for n in range(3)]
    parts = tuple(part for part in last.trains if part != "unet" or not settings.has_pretrained_encoder)
    every = (
        Stage("pretraining", steps[0], ("unet",), first.learning_rate, last.batch_size, 0),
        Stage("relations", steps[1], ("relations",), second.learning_rate, second.batch_size, second.sentences),
        Stage("masks", steps[2], parts, last.learning_rate, last.batch_size, last.sentences),
    )
    return [stage for stage in every if stage.steps]


def _shares(weights: np.ndarray) -> np.ndarray:
    return weights / (weights.sum() or 1)
