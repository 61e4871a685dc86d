"""Ambiguous sentences and their clarifications, after AmbiRefer3D's §5.1. It needs no LLM."""

import json
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from atres_ros.config import Config
from atres_ros.datasets.rooms import make_room
from atres_ros.datasets.scene_graph import repeated_classes
from atres_ros.errors import InputError, one_line
from atres_ros.learning.ablation import Description, describe
from atres_ros.learning.clarifications import clarify
from atres_ros.learning.dialogue_data import Clarification, DialogueRow, write_dialogues
from atres_ros.learning.listener import SUFFIXES, Listener, listeners, positions
from atres_ros.learning.rewording import Reworder
from atres_ros.scene.files import writing
from atres_ros.scene.object_list import object_list

FILE = "dialogues.jsonl"


def generate(
    out: Path,
    scenes: Sequence[Path] = (),
    rooms: int = 0,
    seed: int = 0,
    reworder: Reworder | None = None,
    config: Config | None = None,
) -> list[DialogueRow]:
    """Write `out/dialogues.jsonl` for `scenes`, which are files or folders of them, and for `rooms` made-up ones."""
    paths = [path.resolve() for scene in scenes for path in _scene_files(scene.expanduser())]
    try:
        (out / "rooms" if rooms else out).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{out}: cannot make the folder: {one_line(error)}") from error
    paths += [_write_room(out.resolve() / "rooms", seed, number) for number in range(rooms)]
    progress = tqdm(dict.fromkeys(paths), "generating", unit="room", delay=2, disable=None)
    listener = listeners(config or Config())
    rows = [row for path in progress for row in dialogues_in(path, listener(path), seed, reworder)]
    if not rows:
        raise InputError(f"{paths[0] if len(paths) == 1 else 'the scenes'}: no two like objects that can be told apart")
    for number, row in enumerate(rows):
        row.id = number
    write_dialogues(rows, out / FILE)
    return rows


def dialogues_in(path: Path, listener: Listener, seed: int, reworder: Reworder | None = None) -> Iterator[DialogueRow]:
    """They depend on the seed and on this scene, and not on which others are generated with it."""
    rng = np.random.default_rng([seed, zlib.crc32(path.stem.encode())])

    def worded(description: Description) -> str:
        return reworder.reword(description.text, listener) if reworder else description.text

    for of in repeated_classes(listener.grounder, listener.words):
        for target in of.targets:
            if (full := describe(of, target, rng)) is None:
                continue
            for ambiguity, rest in full.ablations():
                text = worded(rest)
                if steps := _verified(listener, text, target, rest.matches):
                    yield DialogueRow(
                        scene=path,
                        text=text,
                        full_text=worded(full),
                        ambiguity=ambiguity,
                        targets=[target],
                        candidates=sorted(rest.matches),
                        clarifications=steps,
                    )


def _verified(listener: Listener, text: str, target: int, matches: frozenset[int]) -> list[Clarification] | None:
    """The clarifications, if a blind listener is left with several candidates and the target is one."""
    if (state := listener.hear(text)) is None:
        return None
    position, retrieved = positions(state), state.prior.plausible().tolist()
    if len(retrieved) < 2 or position.get(target) not in retrieved:
        return None
    return clarify(state, position[target], [*retrieved, *(position[n] for n in matches if n in position)])


def _scene_files(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"{path}: No such file or directory")
    files = sorted(f for f in path.glob("*") if f.suffix.lower() in SUFFIXES) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path}: the folder holds no object list (.json) and no saved scene (.atres)")
    return files


def _write_room(folder: Path, seed: int, number: int) -> Path:
    path = folder / f"room_{seed}_{number:04}.json"
    with writing(path) as scratch:
        scratch.write_text(json.dumps(object_list(make_room(seed, number))))
    return path
