"""Which scenes there are to train on, and what is said of each. Faults in the files are found here."""

import logging
import math
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from atres_ros.datasets.referring import read_dataset
from atres_ros.errors import InputError
from atres_ros.evaluation.folders import SCANS, by_scan, entries, has_frames, is_scannet, kind_of
from atres_ros.learning.dialogue_data import numbered_dialogues
from atres_ros.training.config import DataConfig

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

    @property
    def room(self) -> str:
        """ScanNet scans a room several times, and no room may be on both sides of the split."""
        name = self.path.stem if isinstance(self.path, Path) else ""
        return match[1] if (match := re.match(r"(scene\d{4})_\d\d", name)) else str(self.path)


def sources(config: DataConfig, seed: int) -> list[Source]:
    scans = _scans(config) if config.scans else {}
    training, validation = (_read(files, scans, config) for files in (config.sentences, config.validation))
    if config.generate:
        training |= {scan.path: training.get(scan.path, scan) for scan in scans.values()}
        training |= {number: Source(number) for number in range(config.rooms)}
    elif config.rooms:
        raise InputError("data.rooms needs data.generate, which gives their sentences")
    if not training:
        needed = "data.sentences or data.generate" if scans else "data.scans, data.sentences or --data"
        raise InputError(f"there is nothing to train on; give {needed}")
    if validation:
        held = {source.room for source in validation.values()}
        kept = [source for source in training.values() if source.room not in held]
        if not kept:
            raise InputError(f"{config.validation[0]}: names every room, so none is left to train on")
        if lost := sum(len(source.said) for source in training.values() if source.room in held):
            log.warning("%d training sentences are left out: data.validation has their rooms", lost)
        return [*kept, *(Source(s.path, s.is_labelled, s.said, validates=True) for s in validation.values())]
    rooms = np.random.default_rng(seed).permutation(sorted({source.room for source in training.values()}))
    held = set(rooms[: min(math.ceil(config.held_out * len(rooms)), len(rooms) - 1)])
    return [Source(s.path, s.is_labelled, s.said, s.room in held) for s in training.values()]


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


def _read(files: tuple[str, ...], scans: dict[str, Source], config: DataConfig) -> dict[Path | int, Source]:
    said: dict[Path | int, list[Said]] = defaultdict(list)
    for file in map(Path, files):
        if not file.exists():
            raise InputError(f"{file}: No such file or directory")
        for path, one in _generated_rows(file) if file.suffix.lower() == ".jsonl" else _rows(file, scans, config):
            said[path].append(one)
    return {path: Source(path, said=rows) for path, rows in said.items()}


def _rows(file: Path, scans: dict[str, Source], config: DataConfig) -> list[tuple[Path | int, Said]]:
    dataset = read_dataset(file, list)
    if dataset.name == "ScanQA":
        raise InputError(f"{file}: has questions and answers, and no targets to train on")
    if not scans:
        raise InputError(f"{file}: needs data.scans, the folder of the scans that it describes")
    missing = [query for query in dataset.queries if query.scan not in scans or not scans[query.scan].is_labelled]
    if missing and (not config.skip_missing_scans or len(missing) == len(dataset.queries)):
        hint = "" if config.skip_missing_scans else "; data.skip_missing_scans leaves such rows out"
        raise InputError(f"{file}: {missing[0].place}: {config.scans} has no labelled scan {missing[0].scan}{hint}")
    for reason, count in {**dataset.left_out, "scan missing": len(missing)}.items():
        if count:
            log.warning("%s: rows left out, %s: %d", file, reason, count)
    absent = {query.scan for query in missing}
    queries = [query for query in dataset.queries if query.scan not in absent]
    return [(scans[q.scan].path, Said(q.text, q.targets, f"{file}: {q.place}")) for q in queries]


def _generated_rows(file: Path) -> list[tuple[Path | int, Said]]:
    """An ambiguous sentence means all its candidates, and the full one its target."""
    rows: dict[tuple[Path | int, str, tuple[int, ...]], str] = {}
    for number, row in numbered_dialogues(file):
        for text, targets in ((row.text, row.candidates or row.targets), (row.full_text, row.targets)):
            if text:
                rows.setdefault((row.scene, text, tuple(targets)), f"{file}: row {number}")
    return [(path, Said(text, targets, place)) for (path, text, targets), place in rows.items()]
