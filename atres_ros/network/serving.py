"""A trained network as the candidate generator: AmbiRefer3D's first stage."""

from functools import cached_property, lru_cache

import numpy as np
import torch
from scipy.special import expit, log_expit

from atres_ros.grounding.appearance import WHOLENESS, NameScores
from atres_ros.grounding.grounder import Grounder, Scored
from atres_ros.grounding.named import Named
from atres_ros.language.triples import Reading
from atres_ros.network.encoder import Encoded
from atres_ros.network.language_model import prompt
from atres_ros.network.model import Network
from atres_ros.network.room import Room, room_of
from atres_ros.network.surface import Surface
from atres_ros.scene.scene import Scene


class NetworkGrounder(Grounder):
    """The network reads the request. Questions, replies and destinations stay with the default's geometry."""

    def __init__(self, network: Network, scene: Scene, names: NameScores | None = None) -> None:
        super().__init__(scene, names)
        self._network, self._logits = network, lru_cache(4)(self._decode)

    def retrieve(self, sentence: str, reading: Reading) -> Scored:
        """The objects over τ. When there is none the best one stays, with the odds against it."""
        if not self.scene.objects:
            return super().retrieve(sentence, reading)
        logits = self._logits(prompt(sentence, reading, self._network.config.prompt))[1]
        chances = expit(logits) + 1e-12
        wholeness = np.array([item.objectness + 1e-6 for item in self.scene.objects]) ** WHOLENESS
        over = chances >= min(self._network.config.threshold, chances.max())
        rows = np.flatnonzero(self.scene.distinct(over * chances * wholeness))
        log_odds = np.log(chances * wholeness / wholeness[rows].max())[rows]
        return Scored(Named(rows, np.log(chances[rows]), float(log_expit(-logits[rows]).sum())), log_odds, learned=True)

    def segment(self, sentence: str, reading: Reading | None) -> np.ndarray:
        """The decoder's own mask, as indices into the scene's cloud."""
        (room, surface, _), text = self._seen, prompt(sentence, reading, self._network.config.prompt)
        return surface.cloud_indices(self._logits(text)[0][room.superpoint] > 0)

    @cached_property
    @torch.inference_mode()
    def _seen(self) -> tuple[Room, Surface, Encoded]:
        room, surface = room_of(self.scene, self._network.config.point_m)
        return room, surface, self._network.encode(room)

    @torch.inference_mode()
    def _decode(self, text: str) -> tuple[np.ndarray, np.ndarray]:
        decoded = self._network.decode(self._seen[2], [text])
        return decoded.masks[0].cpu().numpy(), decoded.objects[0].double().cpu().numpy()
