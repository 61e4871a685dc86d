"""The whole of perception: views, masks, objects, names."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from atres_ros.config import Config
from atres_ros.errors import InputError
from atres_ros.perception import models
from atres_ros.perception.fusion import View, fuse
from atres_ros.perception.naming import Namer
from atres_ros.perception.objects import appearance, describe, with_supports
from atres_ros.perception.surface import Surface
from atres_ros.perception.views import Capture, capture_cloud, capture_frames
from atres_ros.perception.wholes import with_wholes
from atres_ros.progress import steps
from atres_ros.scene.cloud import Cloud
from atres_ros.scene.frame import Frame
from atres_ros.scene.render import picture_of
from atres_ros.scene.scene import Scene

if TYPE_CHECKING:
    from atres_ros.perception.embedder import Embedder
    from atres_ros.perception.segmenter import Segmenter

log = logging.getLogger(__name__)
NO_COLOR = "the input has no colour: objects are found and named by their shape alone, which is much weaker"
FEW_VIEWS = 3  # up to this many, each is searched thoroughly


class Perceiver:
    """Holds the models. Each loads, and torch with it, when it is first needed."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.progress = True  # whether to draw progress bars
        self._namer = Namer(config.models.embedder, lambda names: self._embedder.names(names))

    def perceive(self, data: Cloud | Sequence[Frame]) -> Scene:
        if isinstance(data, Cloud):
            capture = capture_cloud(data, self.config.perception, self.progress)
        else:
            capture = capture_frames(data, self.config.perception, self.progress)
        if capture.imagery == "shaded":
            log.warning(NO_COLOR)
        self.load()
        frames = steps(capture.frames, "finding masks", self.progress)
        return self.build(capture, [self.look(frame, len(capture.frames) <= FEW_VIEWS) for frame in frames])

    def look(self, frame: Frame, thorough: bool) -> View:
        masks, quality = self._segmenter.masks(picture_of(frame), np.isfinite(frame.depth), thorough)
        return View(frame, np.packbits(masks, -1), quality)

    def build(self, capture: Capture, views: list[View]) -> Scene:
        surface = Surface(capture.cloud, capture.up)
        instances = fuse(views, surface, self.config.perception.max_objects)
        looks = [
            appearance(instance, views, surface, self._embedder.pictures)
            for instance in steps(instances, "naming objects", self.progress)
        ]
        objects = tuple(describe(n, instances[n], look, views, surface, capture.cloud) for n, look in enumerate(looks))
        scene = Scene(
            objects, capture.cloud, capture.up, capture.viewpoint, self.config.models.embedder, capture.imagery
        )
        if not objects:
            return scene
        return with_supports(self._named(with_wholes(self._named(scene), *self._namer.probabilities(scene))))

    def _named(self, scene: Scene) -> Scene:
        names, chances = self._namer.probabilities(scene)
        pairs = zip(scene.objects, chances, strict=True)
        named = (replace(item, label=names[p.argmax()], confidence=float(p.max())) for item, p in pairs)
        return replace(scene, objects=tuple(named))

    def names(self, scene: Scene, asked: str) -> tuple[list[str], np.ndarray]:
        """Each object's distribution over the everyday names and the asked one."""
        if scene.embedder != self.config.models.embedder:
            raise InputError(f"the scene was scanned with {scene.embedder}; set models.embedder to it, or scan again")
        return self._namer.probabilities(scene, asked)

    def load(self) -> None:
        """Download and load now what a scan will need."""
        _ = self._segmenter, self._embedder, self._namer.everyday_vectors()

    def load_for(self, scene: Scene) -> None:
        """Load now what a new word about this scene will need."""
        if scene.embedder:
            _ = self._embedder.names(["object"]), self._namer.everyday_vectors()

    @cached_property
    def _device(self) -> str:
        return models.choose_device(self.config.device)

    @cached_property
    def _segmenter(self) -> "Segmenter":
        device, folder = self._device, models.locate(self.config.models.segmenter, self.config.models)
        from atres_ros.perception.segmenter import Segmenter

        return Segmenter(folder, device)

    @cached_property
    def _embedder(self) -> "Embedder":
        device, folder = self._device, models.locate(self.config.models.embedder, self.config.models)
        from atres_ros.perception.embedder import Embedder

        return Embedder(folder, device)
