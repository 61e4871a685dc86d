"""The training loop, as each process runs it."""

import logging
import math
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from atres_ros.config import ModelsConfig
from atres_ros.errors import InputError
from atres_ros.models.checkpoint import CURVES, UNFINISHED, save_checkpoint
from atres_ros.network.language_model import find
from atres_ros.network.model import Network, load_network
from atres_ros.network.settings import MODEL, NetworkModel
from atres_ros.scene.files import writing
from atres_ros.training import aap, curves
from atres_ros.training.config import OptimizerConfig, TrainingConfig
from atres_ros.training.examples import Examples
from atres_ros.training.losses import Objective
from atres_ros.training.state import read_state, restore_optimizer, restore_weights, save_state
from atres_ros.training.validation import FIGURES, detection, summed, validate

WARM_UP = 0.03  # of the steps
MAX_GRADIENT = 1.0

log = logging.getLogger(__name__)


class Trainer:
    def __init__(self, settings: TrainingConfig, out: Path, models: ModelsConfig, accelerator: Any) -> None:
        self._settings, self._out, self._folder, self._accelerator = settings, out, out / UNFINISHED, accelerator
        self._state, self._data = read_state(self._folder, settings), Examples(self._folder)
        language_model, checksum = find(settings.network.language_model, models)
        if self._state.step and checksum != self._state.language_model_sha256:
            raise InputError(f"{out}: its unfinished training began on other weights than those in {language_model}")
        self._state.language_model_sha256 = checksum
        self.network = self._network(language_model, models)
        self._adam = _adamw(self.network, settings.optimizer)
        objective = Objective(self.network, settings.loss, self._state.penalty)
        self._objective, self._optimizer = accelerator.prepare(objective, self._adam)
        if self._state.step:
            restore_optimizer(self._folder, self._state, self._adam, accelerator.process_index)
            log.info("resuming after step %d", self._state.step)

    def fit(self) -> None:
        state, run, steps = self._state, self._settings.run, self._settings.optimizer.steps
        hidden = None if self._accelerator.is_main_process else True
        bar = tqdm(range(state.step + 1, steps + 1), "training", steps, initial=state.step, disable=hidden)
        for state.step in bar:
            row = {"step": state.step} | self._step()
            bar.set_postfix(loss=f"{row['loss']:.3f}", refresh=False)
            if state.step % run.validate_every == 0 or state.step == steps:
                figures = validate(self.network, self._data, self._accelerator)
                rooms = "held-out" if self._data.index.validation else "training"
                log.info(
                    "step %d, %s rooms: %s", state.step, rooms, ", ".join(f"{k} {v:.3f}" for k, v in figures.items())
                )
                row |= figures
            state.curves.append(row)
            if state.step % run.save_every == 0 or state.step == steps:
                self._save()
        if self._accelerator.is_main_process:
            self._finish({name: state.curves[-1][name] for name in FIGURES})

    def _network(self, language_model: Path, models: ModelsConfig) -> Network:
        settings, device = self._settings, str(self._accelerator.device)
        if settings.optimizer.start_from and not self._state.step:
            before, network = load_network(Path(settings.optimizer.start_from), models, device)
            network.config, self._state.penalty.mixtures = settings.network, before.mixtures * settings.loss.aap
        else:
            torch.manual_seed(settings.seed)
            network = Network(settings.network, language_model, device)
        if self._state.step:
            restore_weights(self._folder, self._state, network)
        for name, part in network.named_children():
            if name not in settings.optimizer.trains:
                part.requires_grad_(False)
        return network

    def _step(self) -> dict[str, float]:
        settings, accelerator, step = self._settings.optimizer, self._accelerator, self._state.step
        done = (step - 0.5) / settings.steps
        share = min(done / WARM_UP, (1 + math.cos(math.pi * done)) / 2)
        for group in self._adam.param_groups:
            group["lr"] = share * group["peak"]
        terms, counts = defaultdict(list), []
        for part in range(settings.accumulation):
            number = accelerator.process_index * settings.accumulation + part
            rng = np.random.default_rng([self._settings.seed, step, number])
            batch = [
                self._data.draw(settings.sentences, self._settings.data.augment, rng)
                for _ in range(settings.batch_size)
            ]
            with accelerator.accumulate(self._objective):
                loss, each, seen = self._objective(batch, rng)
                accelerator.backward(loss)
                if accelerator.sync_gradients:
                    accelerator.clip_grad_norm_(self._objective.parameters(), MAX_GRADIENT)
                self._optimizer.step()
                self._optimizer.zero_grad()
            counts.append(seen)
            for name, value in each.items():
                terms[name].append(value)
        means = summed(np.mean(list(terms.values()), 1), accelerator) / accelerator.num_processes
        if not np.isfinite(means).all():
            raise InputError(f"the loss is not finite at step {step}; lower optimizer.learning_rate")
        self._penalize(np.sum(counts, 0))
        row = dict(zip(terms, means.round(5).tolist(), strict=True))
        return row | {"learning_rate": share * settings.learning_rate}

    def _penalize(self, counts: np.ndarray) -> None:
        to_go = -self._state.step % self._settings.loss.aap_every
        if self._settings.loss.aap and to_go < aap.WINDOW:
            self._state.penalty.observe(summed(counts, self._accelerator))
            if not to_go:
                self._state.penalty.update()

    def _save(self) -> None:
        state, steps = self._state, self._settings.optimizer.steps
        save_state(self._folder, state, self.network, self._adam, self._accelerator)
        if self._accelerator.is_main_process:
            with writing(self._folder / CURVES) as scratch:
                scratch.write_bytes(curves.lines(state.curves))
            log.info("step %d of %d saved; loss %.3f", state.step, steps, state.curves[-1]["loss"])

    def _finish(self, figures: dict[str, float]) -> None:
        settings, penalty = self._settings, self._state.penalty
        if settings.data.corrupt and penalty.mixtures:
            figures |= detection(self.network, self._data, penalty)
        model = NetworkModel(
            network=settings.network,
            language_model_sha256=self._state.language_model_sha256,
            mixtures=penalty.mixtures,
            validation=figures,
            training=settings.model_dump(include={"seed", "data", "loss", "optimizer", "run"}),
        )
        save_checkpoint(self._out, MODEL, model, self.network, curves.files(self._state.curves))


def _adamw(network: Network, settings: OptimizerConfig) -> torch.optim.AdamW:
    by_kind = defaultdict(list)
    for name, weights in network.named_parameters():
        if weights.requires_grad:
            by_kind[".lora_" in name].append(weights)
    rates = {True: settings.lora_learning_rate, False: settings.learning_rate}
    groups = [{"params": weights, "peak": rates[is_lora]} for is_lora, weights in by_kind.items()]
    return torch.optim.AdamW(groups, weight_decay=settings.weight_decay, fused=True)
