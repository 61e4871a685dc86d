"""Train the dialogue network on single rounds, and validate it on rooms that are held out."""

import logging
import math
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from atres_ros.config import Config, Device
from atres_ros.errors import InputError
from atres_ros.learning.batch import Batch, Labels, collate, label
from atres_ros.learning.dialogue_data import read_dialogues
from atres_ros.learning.dialogue_network import DialogueNetwork
from atres_ros.learning.generator import generate
from atres_ros.learning.losses import hits, predict, total_loss
from atres_ros.learning.policy import DialogueModel
from atres_ros.learning.rounds import LabelledRound, rounds_by_room
from atres_ros.learning.train_config import DataConfig, TrainConfig
from atres_ros.models.checkpoint import check_destination, save_checkpoint
from atres_ros.models.device import choose_device

MIN_USES = 5  # of a word, for it to be in the vocabulary
WARM_UP = 0.05  # of the steps
MAX_GRADIENT = 2.0

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Split:
    training: list[LabelledRound]
    held_out: list[LabelledRound]
    embedder: str = ""  # of the rounds that have embeddings


def train(config: TrainConfig, out: str | Path, device: Device = "auto", data: Split | None = None) -> dict[str, float]:
    """Write the checkpoint, and return its figures on the held-out rooms.

    `data` is what `prepare` gave, when several trainings share it.
    """
    check_destination(out := Path(out).expanduser())
    model, network = _Trainer(config, choose_device(device), data).fit()
    save_checkpoint(out, config.model, model, network)
    return model.validation


def prepare(config: DataConfig, core: Config | None = None) -> Split:
    """`core` gives the models that perceived scenes are read with."""
    core, scenes = core or Config(), [Path(config.scenes)] if config.scenes else []
    with tempfile.TemporaryDirectory(prefix="atres-") as folder:
        rows = (
            read_dialogues(config.file)
            if config.file
            else generate(Path(folder), scenes, config.rooms, config.seed, config=core)
        )
        rooms = list(rounds_by_room(rows, core, core.models.embedder).values())
    if len(rooms) < 2:
        source = config.file or config.scenes or "data.rooms"
        raise InputError(f"{source}: has usable rows in {len(rooms)} rooms; 2 are the least")
    order = np.random.default_rng(config.seed).permutation(len(rooms))
    held = min(math.ceil(config.held_out * len(rooms)), len(rooms) - 1)
    training, held_out = ([one for n in part for one in rooms[n]] for part in (order[held:], order[:held]))
    data = Split(training, held_out, core.models.embedder)
    log.info("training on %d rounds in %d rooms, with %d rooms held out", len(data.training), len(rooms) - held, held)
    return data


class _Trainer:
    def __init__(self, config: TrainConfig, device: str, data: Split | None) -> None:
        self._config, self._device, self._data = config, device, data or prepare(config.data)
        sentences = dict.fromkeys(one.features for one in self._data.training)
        words = Counter(word for f in sentences for word in f.words)
        vocabulary = {word for word in words if words[word] >= MIN_USES}
        vocabulary |= {word for f in sentences for parts in f.constraints for word in parts}
        width = max(one.features.embeddings.shape[1] for one in (*self._data.training, *self._data.held_out))
        self._model = DialogueModel(
            network=config.network,
            loss=config.loss,
            vocabulary=sorted(vocabulary),
            embedder=self._data.embedder if width else "",
            embedding_width=width,
        )
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(config.seed)
            self._network = self._model.build().to(device)

    def fit(self) -> tuple[DialogueModel, DialogueNetwork]:
        settings, network, rng = self._config.optimizer, self._network, np.random.default_rng(self._config.seed)
        optimizer = torch.optim.AdamW(
            network.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
        )
        steps = math.ceil(len(self._data.training) / settings.batch_size)

        def rate(step: int) -> float:
            done = (step + 0.5) / (steps * settings.epochs)
            return min(done / WARM_UP, (1 + math.cos(math.pi * done)) / 2) if settings.schedule == "cosine" else 1

        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, rate)
        for epoch in range(1, settings.epochs + 1):
            name, batches = f"epoch {epoch}/{settings.epochs}", self._batches(self._data.training, rng)
            for batch, labels in tqdm(batches, name, steps, leave=False, disable=None):
                optimizer.zero_grad()
                total_loss(predict(network, batch, labels), batch.shares > 0, labels, self._config.loss).backward()
                torch.nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT, foreach=True)
                optimizer.step()
                schedule.step()
            figures = self._validate()
            log.info("%s, held out: %s", name, ", ".join(f"{key} {value:.3f}" for key, value in figures.items()))
            if not math.isfinite(figures["loss"]):
                raise InputError(f"the loss is not finite; lower optimizer.learning_rate ({settings.learning_rate:g})")
            self._model.validation = figures
        return self._model, network

    @torch.inference_mode()
    def _validate(self) -> dict[str, float]:
        values: dict[str, list[float]] = defaultdict(list)
        for batch, labels in self._batches(self._data.held_out, np.random.default_rng(0)):
            outputs = predict(self._network, batch, labels)
            loss = total_loss(outputs, batch.shares > 0, labels, self._config.loss).expand_as(labels.stop)
            for name, value in ({"loss": loss} | hits(outputs, labels, self._config.network)).items():
                values[name] += value.tolist()
        return {name: float(np.mean(each)) for name, each in values.items() if each}

    def _batches(self, rounds: Sequence[LabelledRound], rng: np.random.Generator) -> Iterator[tuple[Batch, Labels]]:
        order, size, words = rng.permutation(len(rounds)), self._config.optimizer.batch_size, self._model.indices()
        for start in range(0, len(rounds), size):
            some = [rounds[n] for n in order[start : start + size]]
            batch = collate(some, words, self._config.network.target_choice, rng, self._device)
            yield batch, label(some, rng, self._device)
