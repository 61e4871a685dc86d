"""What each object is, from how it looks and how large it is."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.resources import files

import numpy as np
import yaml
from platformdirs import user_cache_path

from atres_ros.errors import InputError
from atres_ros.progress import steps
from atres_ros.scene.files import writing
from atres_ros.scene.scene import Scene

# Logits for each unit of cosine. SigLIP's own 117 is too sure on crops, and more so on drawn ones.
SHARPNESS = {"camera": 90.0, "rendered": 70.0, "shaded": 40.0}
SIZE_WEIGHT, FREQUENCY_WEIGHT, SCENE_MEAN_WEIGHT = 0.5, 0.3, 0.5
FLOOR_ODDS = {"floor": 10.0, "rug": 7.0}


@cache
def everyday_names() -> list[str]:
    groups = yaml.safe_load(files(__package__).joinpath("names.yaml").read_text(encoding="utf-8"))
    return [name for group in groups.values() for name in group]


@cache
def _sizes() -> dict:
    return json.loads(files(__package__).joinpath("sizes.json").read_text(encoding="utf-8"))


def shape_features(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """(K, 3) from z-up boxes: the logs of the width across, the height, and the height off the floor."""
    size = high - low
    lengths = np.column_stack([np.hypot(size[:, 0], size[:, 1]), size[:, 2], low[:, 2] - low[:, 2].min()])
    return np.log(lengths + np.array([0.03, 0.05, 0.3]))


class Namer:
    """Scores objects against the everyday names, and against any other name that is asked for."""

    def __init__(self, model: str, embed: Callable[[list[str]], np.ndarray]) -> None:
        self._model, self._embed = model, embed
        self._vectors: np.ndarray | None = None

    def probabilities(self, scene: Scene, asked: str | None = None) -> tuple[list[str], np.ndarray]:
        """The names, and a (K, names) distribution over them for each object."""
        names, vectors = everyday_names(), self.everyday_vectors()
        if asked and asked not in names:
            names, vectors = [*names, asked], np.vstack([vectors, self._embed([asked])])
        cosines = np.array([item.embedding for item in scene.objects]) @ vectors.T
        # Every crop of one room shares its light and its backdrop; take that out.
        cosines -= SCENE_MEAN_WEIGHT * cosines.sum(0) / (len(cosines) + 10)
        logits = SHARPNESS[scene.imagery] * cosines + _prior(scene, names)
        odds = np.exp(logits - logits.max(1, keepdims=True))
        return names, odds / odds.sum(1, keepdims=True)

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


def size_fit(features: np.ndarray, names: list[str]) -> np.ndarray:
    """(K, names): the log density of the first few `shape_features`, for each name."""
    table = _sizes()
    rows = [table["names"].get(name, table["any"]) for name in names]
    mean, spread = (np.array([row[key] for row in rows])[:, : features.shape[1]] for key in ("mean", "spread"))
    deviation = (features[:, None] - mean) / spread
    return (-2.5 * np.log1p(deviation**2 / 4) - np.log(spread)).sum(-1)  # Student's t: masks are often partial


def _prior(scene: Scene, names: list[str]) -> np.ndarray:
    """(K, names) log odds from how common each name is and how well the size suits it."""
    low, high = scene.level_bounds
    # In a close-up the lowest thing seen is seldom the floor.
    features = shape_features(low, high)[:, : 3 if high[:, 2].max() - low[:, 2].min() > 1.4 else 2]
    counts = np.array([_sizes()["names"].get(name, {"count": 0})["count"] for name in names])
    prior = SIZE_WEIGHT * size_fit(features, names) + FREQUENCY_WEIGHT * np.log(counts + 30)
    # A crop of bare floor shows little but what stands on it, so geometry has to say what it is.
    is_floor = (high[:, 2] - low[:, 2].min() < 0.12) & (np.hypot(*(high - low)[:, :2].T) > 0.7)
    return prior + np.outer(is_floor, [FLOOR_ODDS.get(name, 0) for name in names])
