"""From one source to its prepared files."""

import hashlib
import logging
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from atres_ros import api
from atres_ros.config import Config
from atres_ros.datasets.rooms import make_room
from atres_ros.datasets.scannet import Truth, read_scan
from atres_ros.errors import InputError
from atres_ros.evaluation.folders import is_scannet
from atres_ros.evaluation.overlay import SAME_POINT_M, Overlay
from atres_ros.grounding.layout import Layout
from atres_ros.grounding.relations import RELATIONS
from atres_ros.language.reader import reading_of
from atres_ros.network.objects import objects_of
from atres_ros.network.query import query_of
from atres_ros.network.room import Room, room_of
from atres_ros.network.surface import Surface
from atres_ros.scene.archive import save_scene
from atres_ros.scene.geometry import box_iou, transform
from atres_ros.scene.scene import Scene
from atres_ros.training.config import TrainingConfig
from atres_ros.training.examples import Example, Points, Sample, save_scene_files
from atres_ros.training.sentences import composed, generated
from atres_ros.training.sources import Said, Source

FORMAT = 1  # of the prepared files; a new one makes cached scenes be prepared again
COMPOSED_PER_GENERATED = 3
MAX_COMPARED = 100  # of a held-out scene's sentences, how many the default grounder answers too

log = logging.getLogger(__name__)


def key_of(source: Source, settings: TrainingConfig, config: Config) -> str:
    """It changes with all that the prepared files depend on."""
    network, said = settings.network, [(one.text, one.targets) for one in source.said]
    files = [_version(path) for path in (source.path, source.perceived)]
    points = network.point_m if source.has_points else None
    perception = (config.perception, config.models) if source.needs_perception else None
    how = points, network.embedder, network.prompt, config.language, perception
    what = files, said, source.validates, source.has_points, _to_generate(source, settings), settings.data_seed
    return _digest(FORMAT, how, what)


def prepare_scene(source: Source, key: str, settings: TrainingConfig, config: Config, folder: Path) -> None:
    network, truth = settings.network, _truth(source, settings.data_seed, config, folder)
    position = {item.id: n for n, item in enumerate(truth.scene.objects)}
    for one in source.said:
        if unknown := set(one.targets) - set(position):
            raise InputError(f"{one.place}: {source.path} has no object with id {min(unknown)}")
    scene = _perceived(source.perceived, config, folder) if source.perceived else truth.scene
    if not (scene.objects and truth.scene.objects):
        log.warning("%s: left out: it has no objects", source.path)
        return

    points, matches = None, np.eye(len(position), dtype=np.float32)
    if source.has_points:
        room, surface = room_of(scene, network.point_m, network.embedder)
        points = Points(room, room)
    is_thing = ~Layout(truth.scene).is_structure
    if source.perceived:
        overlay = Overlay.of_scene(scene, truth, source.perceived)
        points = Points(room, _true_room(room, surface, overlay, truth.scene, is_thing)) if truth.scene.cloud else None
        matches = _matches(overlay, Overlay.of_truth(truth), points)

    labels, examples = {item.label for item in scene.objects}, list[Example]()
    unsearched = replace(scene, keyframes=())  # a search would add objects that the prepared scene lacks
    for one in _sentences(source, truth.scene, settings):
        reading = None if network.prompt == "sentence" else reading_of(one.text, labels, RELATIONS, config.language)
        is_compared = source.validates and len(one.targets) == 1 and len(examples) < MAX_COMPARED
        example = Example(
            query=query_of(one.text, reading, network.prompt, labels),
            targets=[position[n] for n in one.targets],
            default=_by_default(unsearched, one.text, config) if is_compared else {},
        )
        examples.append(example)
    if not examples and settings.data.generate and source.has_points:
        log.warning("%s: it has no object that is named surely enough to describe", source.path)
    sample = Sample(objects_of(Layout(scene), network.embedder), matches, is_thing, examples)
    save_scene_files(folder, key, sample, points)


def _truth(source: Source, seed: int, config: Config, folder: Path) -> Truth:
    path = source.path
    if isinstance(path, int):
        return Truth(make_room(seed, path), np.eye(4))
    if is_scannet(path):
        return read_scan(path)
    return Truth(api.scan(path, config) if source.is_labelled else _perceived(path, config, folder), np.eye(4))


def _perceived(path: Path, config: Config, folder: Path) -> Scene:
    """Perception takes minutes, so what it finds is kept for the next training."""
    if path.suffix.lower() in (".atres", ".json"):
        return api.scan(path, config)
    if not (saved := folder / f"{_digest(_version(path), config.perception, config.models)}.atres").exists():
        log.info("finding the objects in %s", path)
        save_scene(api.scan(path, config), saved)
    return api.scan(saved)


def _true_room(room: Room, surface: Surface, overlay: Overlay, true: Scene, is_thing: np.ndarray) -> Room:
    """Each of the room's points takes the true object of the nearest vertex."""
    assert true.cloud
    owner, valid = np.full(len(true.cloud.points), -1), true.cloud.valid
    for n, item in enumerate(true.objects):
        owner[item.indices] = n
    places = transform(overlay.pose, surface.samples)
    nearest = KDTree(true.cloud.points[valid]).query(places, distance_upper_bound=SAME_POINT_M)[1]
    owner = np.r_[owner[valid], -1][nearest]
    return replace(room, members=np.column_stack([owner, np.arange(len(owner))])[owner >= 0], is_thing=is_thing)


def _matches(seen: Overlay, true: Overlay, points: Points | None) -> np.ndarray:
    """(G, K): the IoU of the boxes, or where there are masks the mean of theirs and that."""
    wanted, found = (each.boxes([item.id for item in each.scene.objects]) for each in (true, seen))
    matches = box_iou(wanted[:, None, 0], wanted[:, None, 1], found[:, 0], found[:, 1])
    if points:
        masks, others = points.truth.masks, points.room.masks
        common = (masks @ others.T).toarray()
        matches = (matches + common / np.maximum(masks.sum(1)[:, None] + others.sum(1) - common, 1)) / 2
    return matches.astype(np.float32)


def _sentences(source: Source, scene: Scene, settings: TrainingConfig) -> list[Said]:
    """Those that were given, and then generated ones."""
    if not (most := _to_generate(source, settings)):
        return source.said
    name = source.path.name if isinstance(source.path, Path) else source.path
    rng = np.random.default_rng([settings.data_seed, zlib.crc32(ascii(name).encode())])
    # Of a perceived thing and its parts, only the likeliest whole is spoken of.
    kept = scene.distinct(np.array([item.objectness for item in scene.objects]))
    wholes = replace(scene, objects=tuple(item for item, keep in zip(scene.objects, kept, strict=True) if keep))
    said = generated(wholes, most, rng)
    if _is_composed(source):
        said |= composed(wholes, COMPOSED_PER_GENERATED * most, rng)
    return source.said + [Said(*pair) for pair in said.items()]


def _is_composed(source: Source) -> bool:
    """A made-up list stands in for people's sentences."""
    return isinstance(source.path, int) and not source.has_points


def _to_generate(source: Source, settings: TrainingConfig) -> int:
    if source.validates and source.said:
        return 0
    return settings.data.generate if source.has_points else settings.data.generate_in_lists


def _by_default(scene: Scene, text: str, config: Config) -> dict[int, float]:
    errand = api.start(
        scene, text, config.changed({"checkpoint": "", "dialogue.checkpoint": "", "dialogue.max_rounds": 0})
    )
    if not errand.result.understood:
        return {}
    return dict(zip(errand.state.prior.rows.tolist(), errand.state.prior.log_odds.tolist(), strict=True))


def _version(path: Path | int | None) -> object:
    """Changes when the file does, or an entry of the folder."""
    if not isinstance(path, Path):
        return path
    files = [path, *(sorted(path.iterdir()) if path.is_dir() else ())]
    return [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.exists()]


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
