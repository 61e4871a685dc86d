"""The models, loaded when they are first needed: a picture's masks and patch features, and objects' names."""

from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from atres_ros.config import Config
from atres_ros.models.device import choose_device
from atres_ros.models.hub import LOADING, locate
from atres_ros.perception.backends import EMBEDDERS, SEGMENTERS, Segmenter, open_backend
from atres_ros.perception.naming import Namer
from atres_ros.perception.presets import PRESETS
from atres_ros.scene.frame import Frame
from atres_ros.scene.render import picture_of
from atres_ros.scene.scene import Scene
from atres_ros.timing import Timings

if TYPE_CHECKING:
    from torch import Tensor


class Features(NamedTuple):
    """What the models make of one picture. The tensors are on the models' device."""

    image: np.ndarray  # (H, W, 3) uint8
    masks: "Tensor"  # bool, (K, h, w)
    quality: "Tensor"  # (K,) from 0 to 1
    patches: "Tensor"  # (rows, columns, D) unit vectors


class Perceiver:
    """Embedders go by name, since a saved scene is read with the one that made it."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.namer = cache(lambda name: Namer(name, lambda names: self.embedder(name).embed_names(names)))
        self.embedder = cache(lambda name: _shared("embedder", locate(name, config.models), self.device))

    @cached_property
    def device(self) -> str:
        return choose_device(self.config.device)

    @cached_property
    def segmenter(self) -> Segmenter:
        device = self.device
        return _shared("segmenter", locate(self.config.models.segmenter, self.config.models), device)

    def read(self, frame: Frame, embedder: str, timings: Timings) -> Features:
        """One pass through each model."""
        image = picture_of(frame)
        with timings.stage("masks"):
            masks, quality = self.segmenter.segment(image, frame.depth, PRESETS[self.config.perception.preset].prompts)
        with timings.stage("patch features"):
            return Features(image, masks, quality, self.embedder(embedder).embed_patches(image))

    def names(self, scene: Scene, asked: str) -> tuple[list[str], np.ndarray]:
        """Each object's distribution over the everyday names and the asked one."""
        return self.namer(scene.embedder).probabilities(scene, asked)

    def load(self) -> None:
        """Download and load now what a scan will need."""
        _, name = self.segmenter, self.config.models.embedder
        self.embedder(name)
        self.namer(name).everyday_vectors()

    def load_for(self, scene: Scene) -> None:
        """Load now what a new word about this scene will need."""
        if scene.embedder:
            _ = self.namer(scene.embedder).vector("object"), self.namer(scene.embedder).everyday_vectors()

    def load_search(self, scene: Scene) -> None:
        """Load now what a search of this scene's keyframes will need."""
        if scene.keyframes and scene.embedder:
            _ = self.segmenter, self.embedder(scene.embedder).embed_patches(scene.keyframes[0].image())


def _shared(kind: str, folder: Path, device: str) -> Any:
    """Perceivers that differ only in their settings share one copy of each model, whichever thread asks first."""
    with LOADING:
        return _opened(kind, folder, device)


@cache
def _opened(kind: str, folder: Path, device: str) -> Any:
    return open_backend(SEGMENTERS if kind == "segmenter" else EMBEDDERS, folder, device)
