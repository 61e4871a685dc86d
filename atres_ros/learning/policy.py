"""Serve a trained dialogue network in place of the default policy."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
import torch
from pydantic import BaseModel, Field

from atres_ros.config import Device
from atres_ros.dialogue.policy import Policy, State
from atres_ros.dialogue.questions import Question
from atres_ros.dialogue.traits import Trait
from atres_ros.learning.batch import collate
from atres_ros.learning.dialogue_network import DialogueNetwork, Encoded
from atres_ros.learning.features import Features, features, tokens
from atres_ros.learning.rounds import Round, filtered
from atres_ros.learning.train_config import LossConfig, NetworkConfig
from atres_ros.models.checkpoint import load_checkpoint
from atres_ros.models.device import choose_device


class DialogueModel(BaseModel):
    """What a checkpoint says beside its weights."""

    network: NetworkConfig
    loss: LossConfig  # a head whose weight was 0 has learned nothing, and is never used
    vocabulary: list[str]
    embedder: str = ""  # whose embeddings it was trained on, if any
    embedding_width: int = Field(default=0, ge=0, le=2**14)
    validation: dict[str, float] = {}

    def build(self) -> DialogueNetwork:
        return DialogueNetwork(len(self.vocabulary), self.network.width, self.embedding_width)

    def indices(self) -> dict[str, int]:
        return {word: n for n, word in enumerate(self.vocabulary, 1)}


@dataclass(frozen=True, eq=False)
class _Inventory:
    traits: list[Trait]
    features: Features


class LearnedPolicy(Policy):
    """It was trained to find one object, so plurals go to the default."""

    numbers_after = None

    def __init__(self, model: DialogueModel, network: DialogueNetwork, device: str) -> None:
        self.model, self._network, self._device = model, network.to(device), device
        self._vocabulary = model.indices()
        self._inventories: WeakKeyDictionary[State, _Inventory] = WeakKeyDictionary()

    @torch.inference_mode()
    def ranked(self, state: State) -> list[Trait]:
        """The traits not yet asked, best first. Trained without the selection loss, it shuffles them."""
        if not len(state.prior.rows) or not (traits := self._inventory(state).traits):
            return []
        if self.model.loss.sel:
            every = torch.ones((1, len(traits)), dtype=torch.bool, device=self._device)
            scores = self._network.select(self._encode(state), every)[0].cpu().numpy()
        else:
            scores = _chance(state).random(len(traits))
        unasked = set(state.unasked())
        return [traits[n] for n in np.argsort(-scores, kind="stable") if traits[n] in unasked]

    def ask(self, state: State, asked: set[str]) -> Question | None:
        if state.reading.target.plural:
            return super().ask(state, asked)
        return next((q for q in map(state.yes_no, self.ranked(state)) if q.text not in asked), None)

    @torch.inference_mode()
    def weigh(self, state: State, question: Question, answer: int) -> np.ndarray:
        """Trained without the candidate loss, it weighs as the default does."""
        is_own = self.model.loss.cand and question.form == "yes/no" and not state.reading.target.plural
        if not is_own or question.options[0] not in (traits := self._inventory(state).traits):
            return super().weigh(state, question, answer)
        constraint, polarity = torch.tensor(
            [[[traits.index(question.options[0])]], [[1 - answer]]], device=self._device
        )
        logits = self._network.mask(self._encode(state), constraint, polarity)[:, 0]
        return filtered(logits.sigmoid().double().cpu().numpy(), self.model.network.alpha)

    @torch.inference_mode()
    def status(self, state: State, found_probability: float) -> str:
        """Trained without the stopping loss, it stops when one candidate is left."""
        belief = state.belief
        # The stop head has only seen targets that are there.
        if state.reading.target.plural or 1 - belief.none_probability < found_probability:
            return super().status(state, found_probability)
        if self.model.loss.stop:
            stops = self._network.stop(self._encode(state)).sigmoid().item() > self.model.network.beta
        else:
            stops = len(belief.plausible()) == 1
        return "found" if stops else "ambiguous"

    def _inventory(self, state: State) -> _Inventory:
        """A kind of constraint that the training data lacked is never asked."""
        if state not in self._inventories:
            traits = [trait for trait in state.traits if all(word in self._vocabulary for word in tokens(trait))]
            self._inventories[state] = _Inventory(traits, features(state, traits, self.model.embedder))
        return self._inventories[state]

    def _encode(self, state: State) -> Encoded:
        now, choice = Round(self._inventory(state).features, state.belief), self.model.network.target_choice
        return self._network.encode(collate([now], self._vocabulary, choice, _chance(state), self._device))


def _chance(state: State) -> np.random.Generator:
    """The same dialogue always runs the same way."""
    words = zlib.crc32(ascii(state.sentence.lower()).encode())
    return np.random.default_rng([words, len(state.turns), *state.prior.rows])


def load_policy(folder: str | Path, device: Device = "auto") -> LearnedPolicy:
    model, network = load_checkpoint(Path(folder).expanduser(), "dialogue", DialogueModel, DialogueModel.build)
    return LearnedPolicy(model, network, choose_device(device))
