"""What can be asked about the candidates, and how a person would judge each of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from atres_ros.grounding.colors import NAMES, color_fits, lab
from atres_ros.grounding.grounder import Grounder
from atres_ros.grounding.layout import Layout, sigmoid
from atres_ros.grounding.relations import RELATIONS, Pairs
from atres_ros.grounding.rooms import with_article
from atres_ros.grounding.viewer import Viewer
from atres_ros.language.nouns import kinship, may_name
from atres_ros.language.triples import Constraint, Mention

MAX_LANDMARKS = 16
ROOM_EASE = 1.3  # over 1, since whoever cannot see a thing still knows its room
RELATION_WORDS = {
    "on": "on the {}",
    "under": "under the {}",
    "above": "above the {}",
    "near": "next to the {}",
    "supporting": "the one with the {} on it",
}


@dataclass(frozen=True, eq=False)
class Trait:
    constraint: Constraint
    words: str  # they complete "Is it ...?"
    holds: np.ndarray  # for each candidate, the chance that a person sees it so; 0.5 is a borderline
    topic: str  # traits of one topic make an either/or question
    ease: float = 1.0  # the share of people who can tell
    landmark: int | None = None  # its row in the layout
    view: str = ""  # where left and right are seen from
    eye: np.ndarray | None = None  # that place, in the layout
    brief: str = ""  # the words for a later option, of a topic whose traits have an order


@dataclass(frozen=True, eq=False)
class Candidates:
    """The objects in the belief."""

    grounder: Grounder
    rows: np.ndarray
    plausible: np.ndarray  # positions in `rows`
    noun: str

    @cached_property
    def landmarks(self) -> np.ndarray:
        """The nearest that are no candidate, no part of one, not of their kind, and no person, who may have moved."""
        layout, overlap, rows = self.grounder.layout, self.grounder.scene.overlap, self.rows[self.plausible]
        kept = [
            n
            for n in self.grounder.landmarks
            if max(overlap[rows, n].max(), overlap[n, rows].max()) < 0.5
            and not may_name(self.noun, layout.labels[n])
            and kinship("person", layout.labels[n]) != "same"
        ]
        marks = np.array(kept, int)
        return marks[np.argsort(layout.gap(rows, marks).min(0) - 2 * self.salience(marks))[:MAX_LANDMARKS]]

    def salience(self, rows: np.ndarray) -> np.ndarray:
        return salience(self.grounder.layout, rows)

    def pairs(self, referents: np.ndarray) -> Pairs:
        return Pairs.of(Viewer(self.grounder.layout), self.rows, referents)


def salience(layout: Layout, rows: np.ndarray) -> np.ndarray:
    """People know where a door is, and less often where a cup is; a doubtful name may mislead them."""
    confidence = np.array([layout.scene.objects[n].confidence for n in rows])
    return confidence * (0.4 + 0.6 * np.minimum(np.sort(layout.size[rows], 1)[:, 1] / 0.6, 1))


def relation_to(slot: str, label: str, rank: int = 1) -> Constraint:
    return Constraint("relation", slot, label, (Mention(label),), rank=rank)


def own_traits(candidates: Candidates) -> Iterator[Trait]:
    """Those that hold of an object whatever the other candidates are like."""
    yield from _looks(candidates)
    yield from _relations(candidates)
    yield from _rooms(candidates)
    layout = candidates.grounder.layout
    if layout.is_wall.sum() > 2:  # a part of a room has edges, but they are no corners
        reach = layout.corner_gaps[candidates.rows].max(1)
        yield Trait(Constraint("place", "corner"), "in a corner", _soft((0.6 - reach) / 0.15), "corner", 0.8)


def _rooms(candidates: Candidates) -> Iterator[Trait]:
    """An operator knows the places that they drew, but may see an inferred room's border elsewhere."""
    layout = candidates.grounder.layout
    for name in dict.fromkeys(place.name for place in layout.places):
        own = [n for n, place in enumerate(layout.places) if place.name == name]
        is_inferred = layout.places[own[0]].inferred
        holds = _soft(layout.depths[candidates.rows][:, own].max(1) / (0.1 if is_inferred else 0.02))
        if holds[candidates.plausible].max() > 0.75 and holds[candidates.plausible].min() < 0.25:
            yield Trait(
                Constraint("place", "room", name),
                f"in {with_article(name)}",
                holds,
                "room",
                1 if is_inferred else ROOM_EASE,
            )


def _looks(candidates: Candidates) -> Iterator[Trait]:
    scene = candidates.grounder.scene
    objects = [scene.objects[n] for n in candidates.rows]
    if not scene.is_perceived:  # a perceived label is too doubtful to tell two like things apart by
        for label in dict.fromkeys(objects[n].label for n in candidates.plausible):
            # An office chair is a chair too, so "Is it the chair?" does not tell them apart.
            kinds = [kinship(label, item.label) for item in objects]
            holds = np.array([{"same": 1, "kind": 0.5, "general": 0.15}.get(kind, 0) for kind in kinds], float)
            if kinship(candidates.noun, label) != "same":
                yield Trait(Constraint("class", "name", label), f"the {label}", holds, "name")
    if all(item.color for item in objects):
        rgb = np.array([item.color for item in objects], float)
        shown, colors = candidates.plausible, lab(rgb[candidates.plausible]) * [0.7, 1, 1]
        fits = color_fits(rgb)
        for column in dict.fromkeys(fits[shown].argmax(1).tolist()):
            color, holds = NAMES[column], _soft(3 * np.log(fits[:, column] / 0.3 + 1e-6))
            # Shade and lamplight change a dull colour's name, so it must stand well apart from the others'.
            alike, unlike = holds[shown] > 0.5, holds[shown] <= 0.5
            contrast = np.linalg.norm(colors[alike, None] - colors[unlike], axis=-1).max(initial=0)
            ease = float(np.clip((contrast - 10) / 30, 0.1, 1))
            yield Trait(Constraint("attribute", "color", color), color, holds, "color", ease)


def _relations(candidates: Candidates) -> Iterator[Trait]:
    landmarks, layout = candidates.landmarks, candidates.grounder.layout
    if not len(landmarks):
        return
    pairs, eases = candidates.pairs(landmarks), candidates.salience(landmarks)
    for slot, words in RELATION_WORDS.items():
        holds, fitting = judged(slot, pairs)
        for n in np.flatnonzero(fitting[candidates.plausible].any(0)):
            label = layout.labels[landmarks[n]]
            yield Trait(relation_to(slot, label), words.format(label), holds[:, n], "where", eases[n], landmarks[n])


def judged(slot: str, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
    """(T, R) each: the chance that a person agrees to a relation, and whether they would say it themselves."""
    layout, targets, referents = pairs.layout, pairs.targets, pairs.referents
    holds = _soft((0.65 - pairs.gap) / 0.15 if slot == "near" else (RELATIONS[slot](pairs) - 0.5) / 0.1)
    fitting = holds > 0.75
    if slot == "near":  # nobody says that a mug is next to the desk that it stands on
        fitting &= (pairs.stacked < 0.5) & (pairs.apart[..., 2] < 0.3)
    elif slot in ("above", "under"):  # nor that a chair is under a keyboard
        fitting &= layout.size[referents].max(1) > 0.7 * layout.size[targets].max(1, keepdims=True)
        fitting &= (pairs.apart[..., 2] > 0.1) | (slot == "under")
    elif slot in ("on", "supporting"):  # only a smaller thing is on another, and not just beside an upright one
        smaller = layout.volume[targets, None] < layout.volume[referents]
        fitting &= (pairs.stacked > 0.5) & (smaller == (slot == "on"))
    return holds, fitting


def neighbours(candidates: Candidates) -> list[Trait]:
    """What a person might answer to "What is it next to?". These need not be landmarks: the question names none."""
    layout, scene = candidates.grounder.layout, candidates.grounder.scene
    others = [
        n
        for n, item in enumerate(scene.objects)
        if item.confidence > 0.5 and not layout.is_structure[n] and n not in candidates.rows
    ]
    pairs = candidates.pairs(np.array(others, int))
    holds = np.exp(-pairs.gap / 0.25) * (pairs.gap < 1) * candidates.salience(pairs.referents)
    holds *= scene.overlap[np.ix_(pairs.referents, candidates.rows)].T < 0.5
    labels = np.array([layout.labels[n] for n in others], str)
    return [
        Trait(relation_to("near", label), f"next to the {label}", holds[:, labels == label].max(1), "neighbour", 0.6)
        for label in dict.fromkeys(labels[holds[candidates.plausible].max(0) > 0.05].tolist())
    ]


def _soft(margin: np.ndarray) -> np.ndarray:
    return 0.01 + 0.98 * sigmoid(margin)
