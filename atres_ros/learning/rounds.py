"""Single rounds of a dialogue: what the network is given, and in training what it should say."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.special import softmax
from tqdm import tqdm

from atres_ros.config import Config
from atres_ros.dialogue.policy import State
from atres_ros.grounding.belief import Belief
from atres_ros.learning.clarifications import FITS, agreement, clarify, find_trait
from atres_ros.learning.dialogue_data import DialogueRow
from atres_ros.learning.features import Features, features
from atres_ros.learning.listener import listeners, positions

PRUNED = 0.02  # the likelihood of a filtered candidate: out of the set, yet later replies can bring it back

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Round:
    features: Features
    belief: Belief

    @cached_property
    def current(self) -> np.ndarray:
        """The candidates still in the set, best first."""
        return self.belief.plausible()

    @cached_property
    def shares(self) -> np.ndarray:
        return softmax(self.belief.log_odds[self.current])


@dataclass(frozen=True, eq=False)
class LabelledRound(Round):
    holds: np.ndarray  # (N, K): the labels of the mask head's binary term
    target: int
    asked: tuple[int, ...]
    constraint: int | None = None  # the one to ask; None in a dialogue's last round
    is_yes: bool = True
    stop: bool = False


def filtered(compatibility: np.ndarray, alpha: float) -> np.ndarray:
    """Eq. 5 as a log likelihood, for each candidate and then none."""
    return np.log(np.r_[np.where(compatibility >= alpha, compatibility, min(PRUNED, alpha)), 0.5])


def rounds_by_room(rows: Sequence[DialogueRow], config: Config, embedder: str = "") -> dict[str, list[LabelledRound]]:
    """ScanNet's scans of one room, `scene0011_00` and `scene0011_01`, count as one."""
    by_scene: dict[Path, list[DialogueRow]] = defaultdict(list)
    for row in rows:
        by_scene[row.scene].append(row)
    rooms: dict[str, list[LabelledRound]] = defaultdict(list)
    used, listener_in = 0, listeners(config)
    for path, group in tqdm(by_scene.items(), "grounding", unit="room", delay=2, disable=None):
        listener, seen = listener_in(path), dict[State, tuple[Features, np.ndarray]]()
        for row in group:
            if (state := listener.hear(row.text)) is None or not state.traits:
                continue
            if state not in seen:
                seen[state] = (
                    features(state, state.traits, embedder),
                    np.array([t.holds for t in state.traits], np.float32).T,
                )
            if rounds := list(_rounds(row, state, *seen[state])):
                rooms[re.sub(r"(scene\d{4})_\d\d\.\w+$", r"\1", str(path))] += rounds
                used += 1
    if used < len(rows):
        log.warning(
            "%d of %d rows are left out: their one target is not retrieved, or not told apart",
            len(rows) - used,
            len(rows),
        )
    return dict(rooms)


def _rounds(row: DialogueRow, state: State, given: Features, holds: np.ndarray) -> Iterator[LabelledRound]:
    """Each round follows the true answers to the earlier ones."""
    belief, target = state.prior, positions(state).get(row.targets[0])
    if len(row.targets) > 1 or target is None or target not in belief.plausible():
        return
    steps = row.clarifications
    if not steps or any(find_trait(state, step) is None for step in steps):
        if (made := clarify(state, target, belief.plausible().tolist())) is None:
            return
        steps = made
    asked: tuple[int, ...] = ()
    for step in steps:
        if (constraint := find_trait(state, step)) is None or constraint in asked:
            continue
        if len(current := belief.plausible()) == 1 or target not in current:
            break
        yield LabelledRound(given, belief, holds, target, asked, constraint, step.answer == "yes")
        likelihood = filtered(agreement(state.traits[constraint], step.answer), FITS)
        belief, asked = belief.updated(likelihood[:-1], likelihood[-1]), (*asked, constraint)
    yield LabelledRound(given, belief, holds, target, asked, stop=belief.plausible().tolist() == [target])
