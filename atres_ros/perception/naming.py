"""What each object is, from how it looks and from the priors."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import yaml
from platformdirs import user_cache_path
from scipy.special import expit, softmax

from atres_ros.config import ModelsConfig
from atres_ros.errors import InputError
from atres_ros.language.nouns import kinship
from atres_ros.perception.priors import is_ground, log_context, log_fit, log_frequency, traits
from atres_ros.progress import steps
from atres_ros.scene.files import writing
from atres_ros.scene.scene import Scene, SceneObject, Source


class Calibration(NamedTuple):
    """The weights of each kind of evidence, in a name's logit."""

    cosine: float  # between the object's embedding and the name's
    scene_cosine: float  # its mean over the scene, whose pictures share their light and backdrop
    frequency: float  # the log of how common the name is
    fit: float  # the log density of the object's size, height and colour
    context: float  # the log of how much likelier the name is in this kind of room
    recognised: float  # the cosine at which an object is as likely as not to show a name at all


RECOGNISED_SPREAD = 0.02  # in cosine: the width of the soft threshold at `Calibration.recognised`
SCENE_PRIOR = 10  # objects' worth of zeros in the scene's mean, so that a lone object is not its own backdrop
# Added to these names' logits for the surface that the scene stands on.
GROUND_ODDS = {"floor": 10.0, "table": 8.0, "rug": 7.0, "desk": 7.0, "counter": 6.0}
SUREST = 0.99  # the cap on a confidence from images; a higher one marks a plane found by geometry
PART_SHARE = 0.3  # a mask inside another, and covering less than this share of it, is a small part
PART_DOUBT = 0.9  # the share of its odds that a small part loses for the name of its whole
ASKED_ODDS = 1.5  # added to the logit of an asked name that is not among the everyday ones
NAMES_AT_ONCE = 8  # the text encoder's batch size
VECTORS_HELD = 2048  # the size of the cache of other names' embeddings
STRUCTURE = ("floor", "wall", "ceiling")
SUPPORTS = ("table", "desk", "coffee table", "end table", "nightstand", "counter", "workbench", "shelf", "bookshelf")
PARTS = ("drawer", "door handle", "wheel", "engine")  # everyday names of things that belong to a whole


def is_plane(item: SceneObject) -> bool:
    """Whether geometry, and no picture, said that it is a floor, a wall or a ceiling."""
    return item.label in STRUCTURE and item.confidence > SUREST


@cache
def everyday_names() -> list[str]:
    groups = yaml.safe_load(files(__package__).joinpath("names.yaml").read_text(encoding="utf-8"))
    return [name for group in groups.values() for name in group]


@lru_cache(VECTORS_HELD)
def is_everyday(name: str) -> bool:
    """A synonym counts, so that "the sofa" and "the couch" get one answer."""
    return any(kinship(name, other) == "same" for other in everyday_names())


@cache
def calibration(embedder: str, source: Source) -> Calibration:
    """An embedder that has no table of its own takes the default one's."""
    tables = json.loads(files(__package__).joinpath("naming.json").read_text(encoding="utf-8"))["embedders"]
    return Calibration(**tables.get(embedder, tables[ModelsConfig().embedder])[source])


def evidence(scene: Scene, cosines: np.ndarray, names: list[str]) -> np.ndarray:
    """(K, names, 4): the values that the first four weights of a `Calibration` multiply."""
    wholes = cosines[[item.is_whole for item in scene.objects]]
    backdrop = wholes.sum(0) / (len(wholes) + SCENE_PRIOR)
    return np.stack(np.broadcast_arrays(cosines, backdrop, log_frequency(names), log_fit(traits(scene), names)), -1)


class Namer:
    """Scores objects against the everyday names, and against any other name that is asked for."""

    def __init__(self, embedder: str, embed: Callable[[list[str]], np.ndarray]) -> None:
        self.embedder, self._embed = embedder, embed
        self._stored = cache(self._read_or_embed)
        self.vector = lru_cache(VECTORS_HELD)(lambda name: embed([name]))  # (1, D), for any other name
        self._everyday = lru_cache(2)(self._score)

    def probabilities(self, scene: Scene, asked: str | None = None) -> tuple[list[str], np.ndarray]:
        """The names, and each object's (K, names) chance of each. The rest of a row's 1 is for no name."""
        return self._score(scene, asked) if asked and not is_everyday(asked) else self._everyday(scene)

    def phrase(self, text: str) -> np.ndarray:
        """Any phrase's (D,) unit vector."""
        names = everyday_names()
        return self.everyday_vectors()[names.index(text)] if text in names else self.vector(text)[0]

    def labelled(self, scene: Scene) -> Scene:
        """With each object's likeliest everyday name. One that a search found keeps the name that it has."""
        if not scene.objects:
            return scene
        names, chances = self._score(scene)
        pairs = zip(scene.objects, chances, strict=True)
        return replace(
            scene,
            objects=tuple(
                o
                if o.hit
                else replace(o, label=names[p.argmax()], confidence=1.0 if is_plane(o) else min(float(p.max()), SUREST))
                for o, p in pairs
            ),
        )

    def _score(self, scene: Scene, other: str | None = None) -> tuple[list[str], np.ndarray]:
        names, vectors = everyday_names(), self.everyday_vectors()
        if other:
            names, vectors = [*names, other], np.vstack([vectors, self.vector(other)])
        cosines = np.array([item.embedding for item in scene.objects]) @ vectors.T
        weights = calibration(self.embedder, scene.source)
        recognised = expit((cosines - weights.recognised) / RECOGNISED_SPREAD)
        logits = evidence(scene, cosines, names) @ weights[:4]
        # A crop of a floor or a wall mostly shows the objects in front of it, so these are named by geometry.
        logits += np.outer(is_ground(scene), [GROUND_ODDS.get(name, 0) for name in names])
        known = np.array([is_plane(item) for item in scene.objects])
        witnesses = np.array([item.objectness * item.is_whole for item in scene.objects]) * ~known
        logits += weights.context * log_context(softmax(logits, 1), witnesses, names)
        logits += np.log(1 - PART_DOUBT * _named_whole(scene, softmax(logits, 1)))
        logits[:, len(everyday_names()) :] += ASKED_ODDS
        labels = np.array([item.label for item in scene.objects])
        return names, np.where(known[:, None], labels[:, None] == names, recognised * softmax(logits, 1))

    def everyday_vectors(self) -> np.ndarray:
        return self.vectors(tuple(everyday_names()))

    def vectors(self, phrases: tuple[str, ...]) -> np.ndarray:
        """(N, D). Those of a list are kept in the user's cache folder, since the everyday names take half a minute."""
        return self.vector(phrases[0]) if len(phrases) == 1 else self._stored(phrases)

    def _read_or_embed(self, phrases: tuple[str, ...]) -> np.ndarray:
        key = hashlib.sha256(json.dumps([self.embedder, phrases]).encode()).hexdigest()[:16]
        path = user_cache_path("atres_ros") / f"names-{key}.npy"
        with suppress(OSError, ValueError, EOFError):
            return np.load(path, allow_pickle=False)
        starts = steps(range(0, len(phrases), NAMES_AT_ONCE), "reading names (once)")
        vectors = np.concatenate([self._embed(list(phrases[n : n + NAMES_AT_ONCE])) for n in starts])
        with suppress(OSError, InputError):  # a read-only home only costs the time again
            path.parent.mkdir(parents=True, exist_ok=True)
            with writing(path) as scratch:
                np.save(scratch, vectors)
        return vectors


def _named_whole(scene: Scene, chances: np.ndarray) -> np.ndarray:
    """(K, names): the chance that each object is a small part of something of that name, and so only looks like one."""
    parts, wholes = np.nonzero(scene.inside & (scene.overlap.T < PART_SHARE))
    named = np.zeros_like(chances)
    np.maximum.at(named, parts, chances[wholes])
    return named
