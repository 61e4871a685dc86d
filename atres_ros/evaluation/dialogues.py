"""Play a file of dialogues with the simulated operator, under one way of choosing questions or several."""

import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, cast

from tqdm import tqdm

from atres_ros import api
from atres_ros.config import Config
from atres_ros.dialogue.policy import Policy
from atres_ros.errors import InputError
from atres_ros.evaluation.dialogue_metrics import Played
from atres_ros.evaluation.selectors import GainSelector, GreedySelector, RandomSelector, TopKSelector, by_gain
from atres_ros.evaluation.transcript import play, with_max_rounds
from atres_ros.learning.dialogue_data import DialogueRow, numbered_dialogues
from atres_ros.scene.files import writing
from atres_ros.scene.scene import Scene

if TYPE_CHECKING:
    from atres_ros.learning.policy import LearnedPolicy


@dataclass(frozen=True)
class Contender:
    config: Config
    policy: Callable[[str], Policy | None]  # for one dialogue, from its seed; None is the one that the config names
    last_resorts: bool = False


def contenders(config: Config, compare: bool) -> dict[str, Contender]:
    """In a comparison no selector may fall back on numbers, which settle any dialogue. The last line shows them."""
    if not compare:
        return {"product": Contender(config, lambda _: None, last_resorts=True)}
    policy = api.configured_policy(config)
    learned = None if type(policy) is Policy else cast("LearnedPolicy", policy)
    return {
        "no questions": Contender(with_max_rounds(config, 0), lambda _: Policy()),
        "random": Contender(config, lambda seed: RandomSelector(f"selector {seed}")),
        "greedy": Contender(config, lambda _: GreedySelector()),
        "top-K": Contender(config, lambda _: TopKSelector(learned.ranked if learned else by_gain)),
        **({"learned": Contender(config, lambda _: learned)} if learned else {}),
        "information gain": Contender(config, lambda _: GainSelector()),
        "gain with numbers": Contender(config, lambda _: Policy(), last_resorts=True),
    }


def play_file(
    file: Path, config: Config = api.DEFAULTS, noise: float = 0.0, seed: int = 0, compare: bool = False
) -> dict[str, list[Played]]:
    """Each contender's dialogues, grouped by scene. A row's operator has the same seed for all contenders."""
    by_scene = defaultdict(list)
    for number, row in numbered_dialogues(file):
        by_scene[row.scene].append((number, row))
    entered = contenders(config, compare)
    played: dict[str, list[Played]] = {name: [] for name in entered}
    for path, group in tqdm(by_scene.items(), "playing scenes", delay=5, disable=None):
        scene = api.scan(path, config)
        _check_ids(scene, group, file)
        for name, one in entered.items():
            for number, row in group:
                own = f"{seed} {number}"
                transcript = play(
                    scene, row.text, row.targets, one.config, one.policy(own), noise, own, one.last_resorts
                )
                played[name].append(Played(row, transcript))
    return played


def save_transcripts(played: dict[str, list[Played]], path: Path) -> None:
    with writing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        for name, group in played.items():
            for one in group:
                head = {"selector": name, "id": one.row.id, "scene": str(one.row.scene)}
                print(json.dumps(head | {"right": one.transcript.is_right} | asdict(one.transcript)), file=file)


def _check_ids(scene: Scene, rows: list[tuple[int, DialogueRow]], file: Path) -> None:
    ids = {item.id for item in scene.objects}
    for number, row in rows:
        if unknown := {*row.targets, *row.candidates} - ids:
            raise InputError(f"{file}: row {number}: {row.scene} has no object with id {min(unknown)}")
