"""The whole of perception: views, masks, objects, names."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from atres_ros.config import Config
from atres_ros.errors import InputError
from atres_ros.models.device import choose_device
from atres_ros.models.hub import locate
from atres_ros.perception.fusion import fuse
from atres_ros.perception.looks import appearances
from atres_ros.perception.naming import Namer
from atres_ros.perception.objects import describe, with_supports
from atres_ros.perception.presets import PRESETS
from atres_ros.perception.sightings import Sightings, View
from atres_ros.perception.surface import Surface
from atres_ros.perception.views import Capture, capture_cloud, capture_frames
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


class Perceiver:
    """Holds the models. Each loads, and torch with it, when it is first needed."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self._effort = PRESETS[config.perception.preset]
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
        frames, thorough = capture.frames, len(capture.frames) <= self._effort.few_views
        return self.build(capture, [self.look(f, thorough) for f in steps(frames, "finding masks", self.progress)])

    def look(self, frame: Frame, thorough: bool) -> View:
        prompts = self._effort.prompts * 3 // 2 if thorough else self._effort.prompts
        masks, quality = self._segmenter.masks(picture_of(frame), frame.depth, prompts, thorough)
        return View(frame, np.packbits(masks, -1), quality)

    def build(self, capture: Capture, views: list[View], least_extent_m: float = 0) -> Scene:
        """`least_extent_m` is for a capture that shows only a corner of a larger place."""
        cloud, config = capture.cloud, self.config.perception
        surface = Surface(cloud, capture.up, config.scale, least_extent_m)
        sightings = Sightings(views, surface)
        instances = fuse(sightings, surface, config.max_objects, capture.imagery == "camera")
        looks = appearances(instances, sightings, surface, self._effort.looks, self._embedder.pictures, self.progress)
        objects = tuple(describe(n, instances[n], look, sightings, surface, cloud) for n, look in enumerate(looks))
        scene = Scene(objects, cloud, capture.up, capture.viewpoint, self.config.models.embedder, capture.imagery)
        return with_supports(self._named(scene)) if objects else scene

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
            _ = self._namer.vector("object"), self._namer.everyday_vectors()

    @cached_property
    def _device(self) -> str:
        return choose_device(self.config.device)

    @cached_property
    def _segmenter(self) -> "Segmenter":
        device, folder = self._device, locate(self.config.models.segmenter, self.config.models)
        from atres_ros.perception.segmenter import Segmenter

        return _loaded(Segmenter, folder, device)

    @cached_property
    def _embedder(self) -> "Embedder":
        device, folder = self._device, locate(self.config.models.embedder, self.config.models)
        from atres_ros.perception.embedder import Embedder

        return _loaded(Embedder, folder, device)


@cache
def _loaded(model: Any, folder: Any, device: str) -> Any:
    """Perceivers that differ only in their settings share one copy."""
    return model(folder, device)
