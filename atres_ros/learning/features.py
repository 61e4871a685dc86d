"""What the dialogue network sees: words, appearance and geometry. Whether a trait holds is left for it to learn."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from atres_ros.dialogue.comparisons import bearings, comparison_groups
from atres_ros.dialogue.policy import State
from atres_ros.dialogue.traits import Trait
from atres_ros.grounding.colors import lightness_chroma_hue
from atres_ros.language.nouns import kinship
from atres_ros.language.tagger import words_of

OBJECT_WIDTH, LANDMARK_WIDTH, PAIR_WIDTH = 39, 6, 33
TOKENS = 4  # of a constraint
KIN = ("same", "kind", "general")


@dataclass(frozen=True, eq=False)
class Features:
    """Of one sentence, with N candidates and K constraints."""

    words: list[str]
    objects: np.ndarray  # (N, OBJECT_WIDTH)
    embeddings: np.ndarray  # (N, D): each one's appearance, less the mean of its namesakes'; D is 0 when it has none
    constraints: list[tuple[str, ...]]  # K times TOKENS words
    landmarks: np.ndarray  # (K, LANDMARK_WIDTH); zeros for a constraint with none
    pairs: np.ndarray  # (N, K, PAIR_WIDTH): each candidate against each constraint's landmark and value


def tokens(trait: Trait) -> tuple[str, ...]:
    """A landmark's name is left out: "closest" means the same of a door and of a piano."""
    constraint = trait.constraint
    value = constraint.value if constraint.type == "attribute" else ""
    return f"type={constraint.type}", f"slot={constraint.slot}", f"value={value}", f"rank={constraint.rank}"


def features(state: State, traits: Sequence[Trait], embedder: str = "") -> Features:
    """The objects' embeddings are taken if `embedder` made them."""
    counted = comparison_groups(state.candidates, state.namesakes)
    groups = counted[0], counted[-1]
    marks = {mark: _against(state, mark, groups) for mark in {trait.landmark for trait in traits}}
    pairs = np.zeros((len(state.prior.rows), len(traits), PAIR_WIDTH), np.float32)
    landmarks = np.zeros((len(traits), LANDMARK_WIDTH), np.float32)
    layout = state.grounder.layout
    for k, trait in enumerate(traits):
        pairs[:, k, len(KIN) :] = marks[trait.landmark]
        if trait.constraint.type == "class":
            kinds = [kinship(trait.constraint.value, layout.labels[row]) for row in state.prior.rows]
            pairs[:, k, : len(KIN)] = np.array(kinds)[:, None] == np.array(KIN)
        if (n := trait.landmark) is not None:
            height, confidence = layout.low[n, 2] - layout.room_low[2], layout.scene.objects[n].confidence
            landmarks[k] = [1, confidence, np.tanh(height), *np.tanh(np.sort(layout.size[n]))]
    objects = _objects(state, groups).astype(np.float32)
    embeddings, constraints = _embeddings(state, embedder), [tokens(trait) for trait in traits]
    return Features(words_of(state.sentence), objects, embeddings, constraints, landmarks, pairs)


def _embeddings(state: State, embedder: str) -> np.ndarray:
    """What like objects share says nothing about which is meant, so it is taken out."""
    scene, rows = state.grounder.scene, state.prior.rows
    if not embedder or scene.embedder != embedder:
        return np.zeros((len(rows), 0), np.float32)
    embeddings = np.array([scene.objects[n].embedding for n in rows], np.float32)
    return embeddings - embeddings[state.namesakes].mean(0)


def _objects(state: State, groups: Sequence[np.ndarray]) -> np.ndarray:
    layout, rows = state.grounder.layout, state.prior.rows
    colors = [layout.scene.objects[n].color for n in rows]
    lightness, chroma, hue = lightness_chroma_hue(np.array([color or (0, 0, 0) for color in colors], float))
    vivid, angle = np.tanh(chroma / 12), np.radians(hue)
    hues = [vivid * wave(times * angle) for times in (1, 2, 3) for wave in (np.cos, np.sin)]
    size = layout.size[rows]
    level = layout.center[rows, 2] - layout.room_low[2]
    scales = np.log(np.sort(size, 1)[:, 1:].prod(1)) / 2, np.log(size[:, 2] + 0.1), level
    return np.column_stack(
        [
            np.array([color is not None for color in colors]),
            (lightness - 45) / 20,
            np.log1p(chroma) - 2,
            *hues,
            np.tanh(size[:, 2]),
            np.tanh(size[:, :2].max(1)),
            np.tanh(level),
            np.tanh(np.sort(layout.corner_gaps[rows], 1) / 0.3 - 2),
            np.exp(state.scored.named.log_odds),  # how well the name fits: by appearance, in a scanned scene
            *(_margins(scale / 0.4, group) for scale in scales for group in groups),
        ]
    )


def _against(state: State, mark: int | None, groups: Sequence[np.ndarray]) -> np.ndarray:
    """Where each candidate is from a landmark. With none, only its bearing from the operator is given."""
    layout, rows = state.grounder.layout, state.prior.rows
    offsets = layout.center[rows, :2] - (layout.eye if mark is None else layout.center[mark, :2])
    bearing = -bearings(offsets, groups[0])
    columns = [_margins(bearing / 0.15, group) for group in groups]
    if mark is not None:
        pairs = state.candidates.pairs(np.array([mark]))
        columns += [_margins(np.log1p(d[:, 0]) / 0.12, group) for d in (pairs.gap, pairs.distance) for group in groups]
        lengths = pairs.gap / 0.4 - 1.5, pairs.distance / 3, pairs.apart[..., 2] / 0.2, pairs.offset[..., 2] / 0.3
        columns += [*np.tanh(lengths), pairs.stacked, np.tanh(np.log(layout.volume[rows] / layout.volume[mark]))]
    known = np.column_stack(columns)
    return np.pad(known, ((0, 0), (0, PAIR_WIDTH - len(KIN) - known.shape[1])))


def _margins(measure: np.ndarray, group: np.ndarray) -> np.ndarray:
    """(N, 4): each one's lead over the two least and the two greatest of the group's others, from -1 to 1."""
    ends = []
    for sign in (1, -1):
        three = group[np.argsort(sign * measure[group], kind="stable")[:3]]  # one of them may be the object itself
        others = np.where(np.arange(len(measure))[:, None] == three, np.inf, sign * (measure[three] - measure[:, None]))
        ends.append(-sign * np.sort(np.pad(others, ((0, 0), (0, 1)), constant_values=np.inf))[:, :2])
    return np.tanh(np.hstack(ends))
