"""Which scenes there are to train on, and what is said of each. Faults in the files are found here."""

import logging
import math
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from atres_ros.datasets.referring import read_dataset
from atres_ros.errors import InputError
from atres_ros.evaluation.folders import SCANS, by_scan, entries, has_frames, is_scannet, kind_of, scene_paths
from atres_ros.learning.dialogue_data import numbered_dialogues
from atres_ros.training.config import DataConfig, TrainingConfig

LABELLED = ("scannet", ".atres", ".json")
KINDS = (*LABELLED, *SCANS, "recording")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Said:
    text: str
    targets: tuple[int, ...]  # ids
    place: str = ""  # its file and row


@dataclass
class Source:
    path: Path | int  # or the number of a made-up room
    is_labelled: bool = True  # otherwise perception finds its objects
    said: list[Said] = field(default_factory=list)
    validates: bool = False
    has_points: bool = True  # false for one of `data.lists`
    perceived: Path | None = None  # the same scan, as perception sees it

    @property
    def needs_perception(self) -> bool:
        return not self.is_labelled or (
            self.perceived is not None and kind_of(self.perceived) not in (".atres", ".json")
        )

    @property
    def room(self) -> str:
        """ScanNet scans a room several times, and no room may be on both sides of the split."""
        name = self.path.stem if isinstance(self.path, Path) else ""
        return match[1] if (match := re.match(r"(scene\d{4})_\d\d", name)) else name or str(self.path)


Scans = dict[str, list[Source]]  # by name: a scan, a list, or one of each
Sources = dict[Path | int, Source]


def sources(settings: TrainingConfig) -> list[Source]:
    config, scans = settings.data, _named(settings.data)
    training, validation = (_read(files, scans, config) for files in (config.sentences, config.validation))
    for source in (source for forms in scans.values() for source in forms):
        if (config.generate or settings.pretraining.steps) if source.has_points else config.generate_in_lists:
            training.setdefault(source.path, source)
    if config.rooms and not config.generate:
        raise InputError("data.rooms needs data.generate, which gives their sentences")
    training |= {number: Source(number) for number in range(config.rooms)}
    if not training:
        needed = "data.sentences or data.generate" if scans else "data.scans, data.sentences or --data"
        raise InputError(f"there is nothing to train on; give {needed}")
    if settings.relations.steps and not config.lists:
        made_up = range(config.rooms, config.rooms + settings.relations.rooms)
        training |= {number: Source(number, has_points=False) for number in made_up}
    if not validation:
        held = _held_out(list(training.values()), config.held_out, settings.data_seed)
        return [replace(source, validates=source.room in held) for source in training.values()]
    held = {source.room for source in validation.values()}
    kept = [source for source in training.values() if source.room not in held]
    if not kept:
        raise InputError(f"{config.validation[0]}: names every room, so none is left to train on")
    if lost := sum(len(source.said) for source in training.values() if source.room in held):
        log.warning("%d training sentences are left out: data.validation has their rooms", lost)
    return [*kept, *(replace(source, validates=True) for source in validation.values())]


def _held_out(every: list[Source], share: float, seed: int) -> set[str]:
    """That share of the rooms with points, and of the others. One of each is always left."""
    scanned, held = {source.room for source in every if source.has_points}, set[str]()
    for names in (scanned, {source.room for source in every} - scanned):
        rooms = np.random.default_rng(seed).permutation(sorted(names))
        held.update(rooms[: min(math.ceil(share * len(rooms)), len(rooms) - 1)].tolist())
    return held


def _named(config: DataConfig) -> Scans:
    scans = _scans(config) if config.scans else {}
    if config.perceived:
        twins = scene_paths(Path(config.perceived))
        if not (paired := [name for name in scans if name in twins and scans[name].is_labelled]):
            raise InputError(f"{config.perceived}: has no scan with the name of a labelled one in data.scans")
        scans |= {name: replace(scans[name], perceived=twins[name]) for name in paired}
    named = {name: [source] for name, source in scans.items()}
    if config.lists:
        taken = {*config.sentences, *config.validation, *(str(source.path) for source in scans.values())}
        paths = [path for path in entries(Path(config.lists)) if str(path) not in taken]
        if not (lists := by_scan(paths, (".json", ".atres"))):
            raise InputError(f"{config.lists}: holds no object list (.json) and no saved scene (.atres)")
        for name, (path, *_) in lists.items():
            named.setdefault(name, []).append(Source(path, has_points=False))
    return named


def _scans(config: DataConfig) -> dict[str, Source]:
    """By name. Of several with one name, the one that comes first in `KINDS` is taken."""
    folder = Path(config.scans)
    folder = folder / "scans" if (folder / "scans").is_dir() else folder  # as in ScanNet's download
    paths = [folder] if is_scannet(folder) or has_frames(folder) else entries(folder)
    paths = [path for path in paths if str(path) not in (*config.sentences, *config.validation)]
    scans = {}
    for name, (taken, *others) in by_scan(paths, KINDS).items():
        scans[name] = Source(taken, kind_of(taken) in LABELLED)
        for path in others:
            log.warning("%s is passed over for %s", path, taken)
    if not scans:
        raise InputError(f"{folder}: holds no ScanNet scan, cloud, folder of frames, rosbag, scene or object list")
    return scans


def _read(files: tuple[str, ...], scans: Scans, config: DataConfig) -> Sources:
    known, said = {source.path: source for forms in scans.values() for source in forms}, defaultdict(list)
    for file in map(Path, files):
        if not file.exists():
            raise InputError(f"{file}: No such file or directory")
        for path, one in _generated_rows(file) if file.suffix.lower() == ".jsonl" else _rows(file, scans, config):
            said[path].append(one)
    return {path: replace(known.get(path, Source(path)), said=rows) for path, rows in said.items()}


def _rows(file: Path, scans: Scans, config: DataConfig) -> list[tuple[Path | int, Said]]:
    dataset = read_dataset(file, list)
    if dataset.name == "ScanQA":
        raise InputError(f"{file}: has questions and answers, and no targets to train on")
    if not scans:
        raise InputError(f"{file}: needs data.scans, the folder of the scans that it describes")
    labelled = {name: [source.path for source in forms if source.is_labelled] for name, forms in scans.items()}
    missing = [query for query in dataset.queries if not labelled.get(query.scan)]
    if missing and (not config.skip_missing_scans or len(missing) == len(dataset.queries)):
        hint = "" if config.skip_missing_scans else "; data.skip_missing_scans leaves such rows out"
        raise InputError(
            f"{file}: {missing[0].place}: {config.scans or config.lists} has no labelled scan {missing[0].scan}{hint}"
        )
    for reason, count in {**dataset.left_out, "scan missing": len(missing)}.items():
        if count:
            log.warning("%s: rows left out, %s: %d", file, reason, count)
    said = [(query.scan, Said(query.text, query.targets, f"{file}: {query.place}")) for query in dataset.queries]
    return [(path, one) for scan, one in said for path in labelled.get(scan, ())]


def _generated_rows(file: Path) -> list[tuple[Path | int, Said]]:
    """An ambiguous sentence means all its candidates, and the full one its target."""
    rows: dict[tuple[Path | int, str, tuple[int, ...]], str] = {}
    for number, row in numbered_dialogues(file):
        for text, targets in ((row.text, row.candidates or row.targets), (row.full_text, row.targets)):
            if text:
                rows.setdefault((row.scene, text, tuple(targets)), f"{file}: row {number}")
    return [(path, Said(text, targets, place)) for (path, text, targets), place in rows.items()]
