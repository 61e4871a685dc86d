"""What each object is, from how it looks and from the priors."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache
from importlib.resources import files

import numpy as np
import yaml
from platformdirs import user_cache_path
from scipy.special import expit, softmax

from atres_ros.errors import InputError
from atres_ros.perception.priors import is_ground, log_context, log_fit, log_frequency, traits
from atres_ros.progress import steps
from atres_ros.scene.files import writing
from atres_ros.scene.scene import Scene

# Logits for each unit of cosine. SigLIP's own 117 is too sure on crops, and more so on drawn ones.
SHARPNESS = {"camera": 90.0, "rendered": 80.0, "shaded": 40.0}
SCENE_MEAN_WEIGHT = {"camera": 0.3, "rendered": 0.7, "shaded": 0.7}
FIT_WEIGHT = {"camera": 0.5, "rendered": 1.0, "shaded": 1.0}
FREQUENCY_WEIGHT = {"camera": 0.4, "rendered": 0.65, "shaded": 0.65}
CONTEXT_WEIGHT = 0.5
RECOGNISED, SPREAD = 0.055, 0.02  # the cosine at which a real picture is as likely as not to show a name
GROUND_ODDS = {"floor": 10.0, "table": 8.0, "rug": 7.0, "desk": 7.0, "counter": 6.0}
PART_DOUBT = 0.9
ASKED_ODDS = 1.5  # for a name outside the everyday ones: its prior is vague, yet someone did say it
STRUCTURE = ("floor", "wall", "ceiling")


@cache
def everyday_names() -> list[str]:
    groups = yaml.safe_load(files(__package__).joinpath("names.yaml").read_text(encoding="utf-8"))
    return [name for group in groups.values() for name in group]


class Namer:
    """Scores objects against the everyday names, and against any other name that is asked for."""

    def __init__(self, model: str, embed: Callable[[list[str]], np.ndarray]) -> None:
        self._model, self._embed = model, embed
        self._vectors: np.ndarray | None = None
        self.vector = lru_cache(2048)(lambda name: embed([name]))  # of any other name; it holds for every scene
        self._everyday = lru_cache(2)(self._score)

    def probabilities(self, scene: Scene, asked: str | None = None) -> tuple[list[str], np.ndarray]:
        """The names, and each object's (K, names) chance of each. What a row lacks of 1 is for none of them."""
        return self._score(scene, asked) if asked and asked not in everyday_names() else self._everyday(scene)

    def _score(self, scene: Scene, other: str | None = None) -> tuple[list[str], np.ndarray]:
        names, vectors = everyday_names(), self.everyday_vectors()
        if other:
            names, vectors = [*names, other], np.vstack([vectors, self.vector(other)])
        cosines = np.array([item.embedding for item in scene.objects]) @ vectors.T
        recognised = expit((cosines - RECOGNISED) / SPREAD) if scene.imagery == "camera" else 1
        # Every crop of one room shares its light and its backdrop; take that out.
        cosines -= SCENE_MEAN_WEIGHT[scene.imagery] * cosines.sum(0) / (len(cosines) + 10)
        logits = SHARPNESS[scene.imagery] * cosines + FREQUENCY_WEIGHT[scene.imagery] * log_frequency(names)
        logits += FIT_WEIGHT[scene.imagery] * log_fit(traits(scene), names)
        # A crop of bare floor or wall shows little but what stands before it, so geometry says what those are.
        logits += np.outer(is_ground(scene), [GROUND_ODDS.get(name, 0) for name in names])
        known = np.array([item.label in STRUCTURE and item.confidence > 0.99 for item in scene.objects])
        weights = np.array([item.objectness for item in scene.objects]) * ~known
        logits += CONTEXT_WEIGHT * log_context(softmax(logits, 1), weights, names)
        logits += np.log(1 - PART_DOUBT * _named_whole(scene, softmax(logits, 1)))
        logits[:, len(everyday_names()) :] += ASKED_ODDS
        labels = np.array([item.label for item in scene.objects])
        return names, np.where(known[:, None], labels[:, None] == names, recognised * softmax(logits, 1))

    def everyday_vectors(self) -> np.ndarray:
        """Kept in the user's cache folder, since they take half a minute on a CPU."""
        if self._vectors is None:
            names = everyday_names()
            key = hashlib.sha256(json.dumps([self._model, names]).encode()).hexdigest()[:16]
            path = user_cache_path("atres_ros") / f"names-{key}.npy"
            try:
                self._vectors = np.load(path, allow_pickle=False)
            except (OSError, ValueError, EOFError):
                starts = steps(range(0, len(names), 8), "reading names (once)")
                self._vectors = np.concatenate([self._embed(names[n : n + 8]) for n in starts])
                with suppress(OSError, InputError):  # a read-only home only costs the time again
                    path.parent.mkdir(parents=True, exist_ok=True)
                    with writing(path) as scratch:
                        np.save(scratch, self._vectors)
        return self._vectors


def _named_whole(scene: Scene, chances: np.ndarray) -> np.ndarray:
    """(K, names): the chance that each object is a small part of something of that name, and so only looks like one."""
    parts, wholes = np.nonzero(scene.inside & (scene.overlap.T < 0.3))
    named = np.zeros_like(chances)
    np.maximum.at(named, parts, chances[wholes])
    return named
