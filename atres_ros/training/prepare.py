"""From the sources to examples on disk. Every file is read before the first step of training."""

import hashlib
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from atres_ros import api
from atres_ros.config import Config
from atres_ros.datasets.rooms import make_room
from atres_ros.datasets.scannet import read_scan
from atres_ros.errors import InputError
from atres_ros.evaluation.folders import is_scannet
from atres_ros.grounding.relations import RELATIONS
from atres_ros.language.reader import reading_of
from atres_ros.network.language_model import prompt
from atres_ros.network.room import Room, room_of
from atres_ros.scene.archive import save_scene
from atres_ros.scene.scene import Scene
from atres_ros.training.config import TrainingConfig
from atres_ros.training.examples import Example, Index, save_index, save_room
from atres_ros.training.sentences import generated
from atres_ros.training.sources import Said, Source

log = logging.getLogger(__name__)


def prepare(sources: list[Source], settings: TrainingConfig, config: Config, folder: Path) -> None:
    index = Index()
    ordered = sorted(sources, key=lambda source: not source.is_labelled)  # a fault shows before the slow perception
    for number, source in enumerate(tqdm(ordered, "preparing", unit="scan", delay=2, disable=None)):
        scene, rng = _scene(source, settings.seed, config, folder), np.random.default_rng([settings.seed, number])
        if not (examples := _examples(source, scene, settings, config, rng)):
            log.warning("%s: left out: it has no object that is named surely enough to describe", source.path)
            continue
        room = room_of(scene, settings.network.point_m)[0]
        save_room(folder, number, room)
        if source.validates:
            index.validation[number] = examples
        else:
            index.training[number] = [_corrupted(one, room, settings.data.corrupt, rng) for one in examples]
    if not index.training:
        raise InputError("no scan to train on has a sentence")
    counts = [n for part in (index.training, index.validation) for n in (sum(map(len, part.values())), len(part))]
    log.info("training on %d sentences in %d scans, and validating on %d in %d", *counts)
    save_index(folder, index)


def _scene(source: Source, seed: int, config: Config, folder: Path) -> Scene:
    path = source.path
    if isinstance(path, int):
        return make_room(seed, path)
    if source.is_labelled:
        return read_scan(path).scene if is_scannet(path) else api.scan(path, config)
    # Perception takes minutes, so a training that is started again keeps what it found.
    key = f"{path} {path.stat().st_mtime_ns} {config.perception} {config.models}"
    if not (saved := folder / f"{hashlib.sha256(ascii(key).encode()).hexdigest()[:16]}.atres").exists():
        log.info("%s has no labels, so its objects are found first", path)
        save_scene(api.scan(path, config), saved)
    return api.scan(saved)


def _examples(
    source: Source, scene: Scene, settings: TrainingConfig, config: Config, rng: np.random.Generator
) -> list[Example]:
    said, position = list(source.said), {item.id: n for n, item in enumerate(scene.objects)}
    for one in said:
        if unknown := set(one.targets) - set(position):
            raise InputError(f"{one.place}: {source.path} has no object with id {min(unknown)}")
    if not scene.objects:
        return []
    if settings.data.generate and not (source.validates and said):
        # Of a perceived thing and its parts, only the likeliest whole is spoken of.
        kept = scene.distinct(np.array([item.objectness for item in scene.objects]))
        wholes = replace(scene, objects=tuple(item for item, keep in zip(scene.objects, kept, strict=True) if keep))
        said += [Said(*pair) for pair in generated(wholes, settings.data.generate, rng).items()]
    labels, form = {item.label for item in scene.objects}, settings.network.prompt
    readings = (
        None if form == "sentence" else reading_of(one.text, labels, RELATIONS, config.language) for one in said
    )
    return [
        Example(prompt=prompt(one.text, reading, form), targets=[position[n] for n in one.targets])
        for one, reading in zip(said, readings, strict=True)
    ]


def _corrupted(example: Example, room: Room, share: float, rng: np.random.Generator) -> Example:
    """With this chance, another object is labelled as the target."""
    others = np.setdiff1d(np.flatnonzero(room.is_thing), example.targets)
    if not (example.targets and len(others) and rng.random() < share):
        return example
    return Example(prompt=example.prompt, targets=[int(rng.choice(others))], corrupted=True)
