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
from atres_ros.network.llava_encoder import LlavaEncoder
from atres_ros.network.model import Network, load_network
from atres_ros.network.settings import MODEL, NetworkModel, Space
from atres_ros.perception.naming import everyday_names
from atres_ros.training import curves
from atres_ros.training.config import TrainingConfig
from atres_ros.training.examples import Examples, write_bytes
from atres_ros.training.group import Group
from atres_ros.training.objective import Objective
from atres_ros.training.stages import Stage, stages
from atres_ros.training.state import read_state, restore_optimizer, restore_weights, save_state
from atres_ros.training.validation import FIGURES, detection, summed, validate

WARM_UP = 0.03  # of a stage's steps
MAX_GRADIENT = 1.0

log = logging.getLogger(__name__)


class Trainer:
    def __init__(
        self, settings: TrainingConfig, out: Path, models: ModelsConfig, accelerator: Any, group: Group
    ) -> None:
        self._settings, self._out, self._folder = settings, out, out / UNFINISHED
        self._accelerator, self._group, self._stages = accelerator, group, stages(settings)
        self._last_step = self._stages[-1].steps[-1]
        with group.together():
            self._state, self._data = read_state(self._folder, settings), Examples(settings, self._folder)
            language_model, checksum = find(settings.network.language_model, models)
            if self._state.step and checksum != self._state.language_model_sha256:
                raise InputError(f"{out}: its training began on other weights than those in {language_model}")
            self._state.language_model_sha256 = checksum
            self.network = self._network(language_model, models)

    def fit(self) -> None:
        if self._state.step:
            log.info("resuming after step %d", self._state.step)
        for stage in self._stages:
            if self._state.step < stage.steps[-1]:
                self._fit(stage)
                if stage is not self._stages[-1]:
                    self._accelerator.free_memory()  # the stage's wrapper must let go of the weights
        with self._group.together():
            if self._group.is_first:
                self._finish()

    def _network(self, language_model: Path, models: ModelsConfig) -> Network:
        settings, device = self._settings, str(self._accelerator.device)
        if settings.optimizer.start_from and not self._state.step:
            network = load_network(Path(settings.optimizer.start_from), models, device)[1]
            network.config = settings.network
        else:
            torch.manual_seed(settings.seed)
            network = self._new_network(language_model, device)
        if self._state.step:
            restore_weights(self._folder, self._state, network)
        elif settings.optimizer.encoder_weights and isinstance(network.unet, LlavaEncoder):
            network.unet.load(Path(settings.optimizer.encoder_weights))
        self._state.space = network.space
        return network

    def _new_network(self, language_model: Path, device: str) -> Network:
        config = self._settings.network
        if not config.embedder or self._state.step:
            return Network(config, language_model, device, self._state.space)
        names = torch.as_tensor(np.array([self._data.words(name) for name in everyday_names()]))
        network = Network(config, language_model, device, Space(words=len(names), width=names.shape[1]))
        network.relations.naming.vocabulary.copy_(names)
        return network

    def _fit(self, stage: Stage) -> None:
        state, run, accelerator = self._state, self._settings.run, self._accelerator
        adam = self._adamw(stage)
        objective = Objective(self.network, stage, self._settings, self._data, state.penalty)
        objective, optimizer = accelerator.prepare(objective, adam)
        if done := state.step + 1 - stage.steps.start:
            restore_optimizer(self._folder, state, adam, accelerator.process_index)
        hidden = None if self._group.is_first else True
        bar = tqdm(stage.steps[done:], stage.name, len(stage.steps), initial=done, disable=hidden)
        for state.step in bar:
            share = _schedule((state.step + 0.5 - stage.steps.start) / len(stage.steps))
            for group in adam.param_groups:
                group["lr"] = share * group["peak"]
            row = (
                {"step": state.step} | self._step(objective, optimizer) | {"learning_rate": share * stage.learning_rate}
            )
            bar.set_postfix(loss=f"{row['loss']:.3f}", refresh=False)
            if state.step % run.validate_every == 0 or state.step == self._last_step:
                row |= self._validate()
            state.curves.append(row)
            if state.step % run.save_every == 0 or state.step == stage.steps[-1]:
                self._save(adam)

    def _adamw(self, stage: Stage) -> torch.optim.AdamW:
        """Over the stage's weights. All others are frozen."""
        settings, by_kind = self._settings.optimizer, defaultdict(list)
        for name, weights in self.network.named_parameters():
            if weights.requires_grad_(stage.trains(name) and name not in self.network.borrowed).requires_grad:
                by_kind[".lora_" in name].append(weights)
        rates = {True: settings.lora_learning_rate, False: stage.learning_rate}
        groups = [{"params": weights, "peak": rates[is_lora]} for is_lora, weights in by_kind.items()]
        return torch.optim.AdamW(groups, weight_decay=settings.weight_decay, fused=True)

    def _step(self, objective: Any, optimizer: Any) -> dict[str, float]:
        accelerator, step, parts = self._accelerator, self._state.step, self._settings.optimizer.accumulation
        terms, counts = defaultdict(list), []
        for part in range(parts):
            rng = np.random.default_rng([self._settings.seed, step, accelerator.process_index * parts + part])
            with accelerator.accumulate(objective):
                loss, each, seen = objective(rng)
                accelerator.backward(loss)
                if accelerator.sync_gradients:
                    trained = [weights for group in optimizer.param_groups for weights in group["params"]]
                    accelerator.clip_grad_norm_(trained, MAX_GRADIENT)
                optimizer.step()
                optimizer.zero_grad()
            counts.append(seen)
            for name, value in each.items():
                terms[name].append(value)
        means = summed(np.mean(list(terms.values()), 1), accelerator) / accelerator.num_processes
        if not np.isfinite(means).all():
            raise InputError(f"the loss is not finite at step {step}; lower the learning rate")
        if self._settings.loss.aap:
            self._state.penalty.observe(summed(np.sum(counts, 0), accelerator))
            if step % self._settings.loss.aap_every == 0:
                self._state.penalty.update()
        return dict(zip(terms, means.round(5).tolist(), strict=True))

    def _validate(self) -> dict[str, float]:
        figures, (self._state.weight, self._state.perceived_weight) = validate(
            self.network, self._data, self._accelerator
        )
        scenes = "held-out" if self._data.index.validation else "training"
        log.info(
            "step %d, %s scenes: %s", self._state.step, scenes, ", ".join(f"{k} {v:.3f}" for k, v in figures.items())
        )
        return figures

    def _save(self, adam: torch.optim.AdamW) -> None:
        state = self._state
        save_state(self._folder, state, self.network, adam, self._group)
        if self._group.is_first:
            write_bytes(self._folder / CURVES, curves.lines(state.curves))
            log.info("step %d of %d saved; loss %.3f", state.step, self._last_step, state.curves[-1]["loss"])

    def _finish(self) -> None:
        settings, state = self._settings, self._state
        figures = {name: state.curves[-1][name] for name in FIGURES if name in state.curves[-1]}
        if any(state.penalty.mixtures):
            figures |= detection(self.network, self._data, state.penalty)
        model = NetworkModel(
            network=settings.network,
            language_model_sha256=state.language_model_sha256,
            space=state.space,
            weight=state.weight,
            perceived_weight=state.perceived_weight,
            mixtures=state.penalty.mixtures,
            validation=figures,
            training=settings.model_dump(exclude={"version", "model", "network"}),
        )
        save_checkpoint(self._out, MODEL, model, self.network, curves.files(state.curves))


def _schedule(done: float) -> float:
    """The share of the learning rate: a warm-up, then a cosine."""
    return min(done / WARM_UP, (1 + math.cos(math.pi * done)) / 2)
