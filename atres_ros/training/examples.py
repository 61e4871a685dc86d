"""Prepared data on disk, a few files for each scene. Every process reads them as it needs them."""

from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from pydantic import BaseModel, TypeAdapter
from scipy.spatial.transform import Rotation

from atres_ros.network.objects import Objects
from atres_ros.network.query import Query
from atres_ros.network.room import Room
from atres_ros.network.words import WordStore
from atres_ros.scene.files import reading, write_arrays, writing
from atres_ros.training.config import TrainingConfig

INDEX = "examples.json"
SAMPLES_HELD, ROOMS_HELD = 256, 16  # in memory at once; a room has points, and a sample has none
# How far a room is changed: the range of its scale, the spread of its shift in metres, and the ranges of its light.
SCALES, SHIFT_M, BRIGHTNESS, TINT = (0.93, 1.07), (0.5, 0.5, 0.02), (0.8, 1.2), (0.96, 1.04)


class Example(BaseModel):
    query: Query
    targets: list[int]  # positions among the true objects
    default: dict[int, float] = {}  # in a held-out scene: the default grounder's log odds, by position of the object
    corrupted: bool = False  # only ever reported on


class Entry(BaseModel):
    """What is known of a prepared scene without reading it."""

    key: str  # its files' names start with this
    sentences: int
    has_points: bool
    has_features: bool


class Summary(Entry):
    phrases: list[str]


class Index(BaseModel):
    training: list[Entry]
    validation: list[Entry]


@dataclass(frozen=True, eq=False)
class Sample:
    """A scene's K objects, its G true ones, and its sentences. Unless it was perceived apart, those are the same."""

    objects: Objects
    matches: np.ndarray  # (G, K): each object's overlap with each true one, from 0 to 1
    is_thing: np.ndarray  # (G,)
    examples: list[Example]

    @property
    def is_self_labelled(self) -> bool:
        """Its true objects are only what perception found."""
        return self.objects.is_perceived and np.array_equal(self.matches, np.eye(len(self.objects.labels)))


@dataclass(frozen=True, eq=False)
class Points:
    room: Room
    truth: Room  # the same points, with the true objects' masks


EXAMPLES = TypeAdapter(list[Example])


def save_scene_files(folder: Path, key: str, sample: Sample, points: Points | None) -> None:
    """The summary comes last, so a scene that has one is whole."""
    arrays = asdict(sample.objects) | {"matches": sample.matches, "is_thing": sample.is_thing}
    write_arrays(folder / f"{key}_objects.npz", arrays, compressed=False)
    if points:
        true = {"true_members": points.truth.members, "true_is_thing": points.truth.is_thing}
        write_arrays(folder / f"{key}_points.npz", asdict(points.room) | true, compressed=False)
    write_bytes(folder / f"{key}_examples.json", EXAMPLES.dump_json(sample.examples, exclude_defaults=True))
    summary = Summary(
        key=key,
        sentences=len(sample.examples),
        has_points=points is not None,
        has_features=bool(points and points.room.features.any()),
        phrases=sorted(set(sample.objects.labels.tolist()).union(*(one.query.phrases for one in sample.examples))),
    )
    write_bytes(summary_path(folder, key), summary.model_dump_json().encode())


def summary_path(folder: Path, key: str) -> Path:
    return folder / f"{key}.json"


def read_summary(folder: Path, key: str) -> Summary:
    with reading(path := summary_path(folder, key), "prepared scene"):
        return Summary.model_validate_json(path.read_bytes())


def write_bytes(path: Path, content: bytes) -> None:
    with writing(path) as scratch:
        scratch.write_bytes(content)


def cache_folder(settings: TrainingConfig, unfinished: Path) -> Path:
    return Path(settings.data.cache or unfinished)


class Examples:
    def __init__(self, settings: TrainingConfig, unfinished: Path) -> None:
        with reading(unfinished / INDEX, "list of prepared examples"):
            self.index = Index.model_validate_json((unfinished / INDEX).read_bytes())
        self._settings, self._folder = settings, cache_folder(settings, unfinished)
        self._positions = {entry.key: n for n, entry in enumerate(self.index.training)}
        self.words = WordStore(self._folder, settings.network.embedder)
        self.sample, self.points = lru_cache(SAMPLES_HELD)(self._sample), lru_cache(ROOMS_HELD)(self._points)

    def some(self, key: str, sentences: int, rng: np.random.Generator) -> Sample:
        """A scene with some of its sentences."""
        sample = self.sample(key)
        return replace(sample, examples=[sample.examples[n] for n in rng.permutation(len(sample.examples))[:sentences]])

    def _sample(self, key: str) -> Sample:
        with reading(path := self._folder / f"{key}_examples.json", "prepared scene"):
            examples = EXAMPLES.validate_json(path.read_bytes())
        with reading(path := self._folder / f"{key}_objects.npz", "prepared scene"), np.load(path) as file:
            arrays = dict(file)
            matches, is_thing = arrays.pop("matches"), arrays.pop("is_thing")
            objects = Objects(**arrays)
        if (share := self._settings.data.corrupt) and key in self._positions:
            rng = np.random.default_rng([self._settings.seed, self._positions[key]])
            examples = [_corrupted(one, is_thing, share, rng) for one in examples]
        return Sample(objects, matches, is_thing, examples)

    def _points(self, key: str) -> Points:
        with reading(path := self._folder / f"{key}_points.npz", "prepared scene"), np.load(path) as file:
            arrays = dict(file)
            members, is_thing = arrays.pop("true_members"), arrays.pop("true_is_thing")
            return Points(room := Room(**arrays), replace(room, members=members, is_thing=is_thing))


def _corrupted(example: Example, is_thing: np.ndarray, share: float, rng: np.random.Generator) -> Example:
    """With this chance, another object is labelled as the target."""
    if not example.targets or rng.random() >= share:
        return example
    others = [n for n in np.flatnonzero(is_thing).tolist() if n not in example.targets]
    return (
        Example(query=example.query, targets=[others[rng.integers(len(others))]], corrupted=True) if others else example
    )


def augmented(room: Room, rng: np.random.Generator) -> Room:
    """Turned, moved, scaled and lit anew. It is never mirrored, which would swap left and right."""
    turn = Rotation.from_euler("z", rng.uniform(0, 2 * np.pi)).as_matrix()
    points = room.points @ turn.T * rng.uniform(*SCALES) + rng.normal(0, SHIFT_M)
    colors = room.colors * rng.uniform(*BRIGHTNESS) * rng.uniform(*TINT, 3)
    points, colors, normals = (values.astype(np.float32) for values in (points, colors, room.normals @ turn.T))
    return replace(room, points=points, colors=colors, normals=normals)
