"""Prepared data on disk: a file for each room, and its sentences. Every process reads from it."""

from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from pydantic import BaseModel
from scipy.spatial.transform import Rotation

from atres_ros.network.room import Room
from atres_ros.scene.files import reading, write_arrays, writing

INDEX = "examples.json"


class Example(BaseModel):
    prompt: str
    targets: list[int]  # positions in the room's objects
    corrupted: bool = False  # only ever reported on


class Index(BaseModel):
    """By the number of their room's file."""

    training: dict[int, list[Example]] = {}
    validation: dict[int, list[Example]] = {}


def save_room(folder: Path, number: int, room: Room) -> None:
    write_arrays(folder / f"room_{number}.npz", asdict(room), compressed=False)


def save_index(folder: Path, index: Index) -> None:
    with writing(folder / INDEX) as scratch:
        scratch.write_text(index.model_dump_json(), encoding="utf-8")


class Examples:
    def __init__(self, folder: Path) -> None:
        with reading(folder / INDEX, "list of prepared examples"):
            self.index = Index.model_validate_json((folder / INDEX).read_bytes())
        self._folder, self.room = folder, lru_cache(64)(self._read)
        counts = np.array([len(examples) for examples in self.index.training.values()])
        self._numbers, self._shares = list(self.index.training), counts / counts.sum()

    def draw(self, sentences: int, augment: bool, rng: np.random.Generator) -> tuple[Room, list[Example]]:
        """A training room, as often as it has sentences, and some of those."""
        number = int(rng.choice(self._numbers, p=self._shares))
        room, examples = self.room(number), self.index.training[number]
        room = augmented(room, rng) if augment else room
        return room, [examples[n] for n in rng.permutation(len(examples))[:sentences]]

    def _read(self, number: int) -> Room:
        with reading(path := self._folder / f"room_{number}.npz", "prepared room"), np.load(path) as arrays:
            return Room(**arrays)


def augmented(room: Room, rng: np.random.Generator) -> Room:
    """Turned, moved, scaled and lit anew. It is never mirrored, which would swap left and right."""
    turn = Rotation.from_euler("z", rng.uniform(0, 2 * np.pi)).as_matrix()
    points = room.points @ turn.T * rng.uniform(0.93, 1.07) + rng.normal(0, (0.5, 0.5, 0.02))
    colors = room.colors * rng.uniform(0.8, 1.2) * rng.uniform(0.96, 1.04, 3)
    points, colors, normals = (values.astype(np.float32) for values in (points, colors, room.normals @ turn.T))
    return replace(room, points=points, colors=colors, normals=normals)
