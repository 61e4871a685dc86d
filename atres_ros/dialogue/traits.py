"""What can be asked about the candidates, and how a person would judge each of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from atres_ros.dialogue.wording import is_group, one
from atres_ros.grounding.colors import NAMES, color_fits, lab
from atres_ros.grounding.curves import sigmoid
from atres_ros.grounding.grounder import Grounder
from atres_ros.grounding.layout import Layout
from atres_ros.grounding.relations import RELATIONS, Pairs
from atres_ros.grounding.rooms import with_article
from atres_ros.grounding.viewer import Viewer
from atres_ros.language.nouns import kinship, may_name
from atres_ros.language.triples import Constraint, Mention

MAX_LANDMARKS, MAX_NEIGHBOURS = 16, 96
MAX_COMPARED = 64  # of the likeliest candidates, wherever each is set against all of some others
ROOM_EASE = 1.3  # over 1, since whoever cannot see a thing still knows its room
CLEARLY, HARDLY = 0.75, 0.25  # of `Trait.holds`: beyond these a trait is plainly true, or plainly untrue
PART_OF_IT = 0.5  # the share of either mask that a landmark has in common with a candidate
SALIENCE_M = 2.0  # a landmark of full salience is worth this much nearness
MIN_SALIENCE, SALIENT_SIDE_M = 0.4, 0.6  # of a tiny thing; and the middle side of one that everybody knows of
DEFINITE = 0.5  # the least sureness of a landmark that something is said to be next to, with "the"
INDEFINITE_EASE = 0.9  # "next to a window", against "next to the window"
MISSED = 0.12  # the chance that a perceived candidate is beside a thing of some kind that the map lacks there
NEXT_TO_M, NEXT_TO_BLUR_M = 0.65, 0.15  # the gap at which half of people say "next to"
CORNER_M, CORNER_BLUR_M, CORNER_EASE = 0.6, 0.15, 0.8
INFERRED_BORDER_M, DRAWN_BORDER_M = 0.1, 0.02  # how blurred a room's border is
NAME_HOLDS = {"same": 1, "kind": 0.5, "general": 0.15}  # by kinship: an office chair is a chair too
COLOR_FIT, COLOR_SHARPNESS = 0.3, 3  # the fit at which half of people use a colour's name
LAB_WEIGHTS = (0.7, 1, 1)  # shade changes lightness more than hue
FAINT_CONTRAST, CLEAR_CONTRAST, MIN_EASE = 10, 40, 0.1  # in CIELAB units
BORDERLINE_FIT, FIT_BLUR = 0.5, 0.1  # of a relation's fit
STACKED = 0.5
LEVEL_M, OVERHEAD_M = 0.3, 0.1  # vertical gaps: the most for "next to", and the least for "above"
MIN_SPAN = 0.7  # of a thing that another is above or under, against that other
NEIGHBOUR_CONFIDENCE, NEIGHBOUR_EASE, MIN_NEIGHBOUR = 0.5, 0.6, 0.05
NEIGHBOUR_DECAY_M, NEIGHBOUR_M = 0.25, 1.0
RELATION_WORDS = {
    "on": "on {}",
    "under": "under {}",
    "above": "above {}",
    "near": "next to {}",
    "supporting": "the one with {} on it",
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
        """Those that a question may call "the ..."."""
        return self._nearest(self.grounder.landmarks.unique, is_definite=True)

    @cached_property
    def surroundings(self) -> np.ndarray:
        """Those that it may only call "a ...", since the scene has several, or may have."""
        known, labels = self.grounder.landmarks, self.grounder.layout.labels
        unique = {labels[n] for n in known.unique if known.sureness[n] >= DEFINITE}
        rows = [n for n in known.sure if labels[n] not in unique and not is_group(labels[n])]
        return self._nearest(np.array(rows, int), is_definite=False)

    def _nearest(self, rows: np.ndarray, is_definite: bool) -> np.ndarray:
        """Of those that are not of the candidates' kind, no candidate, and no part of one."""
        layout, likely = self.grounder.layout, self.rows[self.plausible[:MAX_COMPARED]]
        rows = np.setdiff1d(rows[[not may_name(self.noun, layout.labels[n]) for n in rows]], self.rows[self.plausible])
        if self.grounder.scene.cloud is not None:
            overlap = self.grounder.scene.overlap
            rows = rows[np.maximum(overlap[np.ix_(rows, likely)], overlap[np.ix_(likely, rows)].T).max(1) < PART_OF_IT]
        saliences = self.salience(rows) if is_definite else salience(layout, rows)
        return rows[np.argsort(layout.gap(likely, rows).min(0) - SALIENCE_M * saliences)[:MAX_LANDMARKS]]

    def salience(self, rows: np.ndarray) -> np.ndarray:
        """Of landmarks that are called "the ..."."""
        return salience(self.grounder.layout, rows) * self.grounder.landmarks.sureness[rows]

    def pairs(self, referents: np.ndarray) -> Pairs:
        return Pairs.of(Viewer(self.grounder.layout), self.rows, referents)


def salience(layout: Layout, rows: np.ndarray) -> np.ndarray:
    """People know where a door is, and less often where a cup is; a doubtful name may mislead them."""
    confidence = np.array([layout.scene.objects[n].confidence for n in rows])
    return confidence * np.interp(np.sort(layout.size[rows], 1)[:, 1], [0, SALIENT_SIDE_M], [MIN_SALIENCE, 1])


def relation_to(slot: str, label: str, rank: int = 1) -> Constraint:
    return Constraint("relation", slot, label, (Mention(label),), rank=rank)


def own_traits(candidates: Candidates) -> Iterator[Trait]:
    """Those that hold of an object whatever the other candidates are like."""
    yield from _appearance(candidates)
    yield from _relations(candidates)
    yield from _rooms(candidates)
    layout = candidates.grounder.layout
    if layout.is_wall.sum() > 2:  # a part of a room has edges, but they are no corners
        reach = layout.corner_gaps[candidates.rows].max(1)
        yield Trait(
            Constraint("place", "corner"),
            "in a corner",
            soft((CORNER_M - reach) / CORNER_BLUR_M),
            "corner",
            CORNER_EASE,
        )


def _rooms(candidates: Candidates) -> Iterator[Trait]:
    """An operator knows the places that they drew, but may see an inferred room's border elsewhere."""
    layout = candidates.grounder.layout
    for name in dict.fromkeys(place.name for place in layout.places):
        own = [n for n, place in enumerate(layout.places) if place.name == name]
        is_inferred = layout.places[own[0]].inferred
        holds = soft(
            layout.depths[candidates.rows][:, own].max(1) / (INFERRED_BORDER_M if is_inferred else DRAWN_BORDER_M)
        )
        if holds[candidates.plausible].max() > CLEARLY and holds[candidates.plausible].min() < HARDLY:
            yield Trait(
                Constraint("place", "room", name),
                f"in {with_article(name)}",
                holds,
                "room",
                1 if is_inferred else ROOM_EASE,
            )


def _appearance(candidates: Candidates) -> Iterator[Trait]:
    scene = candidates.grounder.scene
    objects = [scene.objects[n] for n in candidates.rows]
    if not scene.is_perceived:  # a perceived label is too doubtful to tell two like things apart by
        for label in dict.fromkeys(objects[n].label for n in candidates.plausible):
            if kinship(candidates.noun, label) != "same":
                holds = np.array([NAME_HOLDS.get(kinship(label, item.label), 0) for item in objects], float)
                yield Trait(Constraint("class", "name", label), f"the {label}", holds, "name")
    if all(item.color for item in objects):
        rgb = np.array([item.color for item in objects], float)
        shown, fits = candidates.plausible[:MAX_COMPARED], color_fits(rgb)
        colors = lab(rgb[shown]) * LAB_WEIGHTS
        for column in dict.fromkeys(fits[candidates.plausible].argmax(1).tolist()):
            color, holds = NAMES[column], soft(COLOR_SHARPNESS * np.log(fits[:, column] / COLOR_FIT + 1e-6))
            # Shade and lamplight change a dull colour's name, so it must stand well apart from the others'.
            alike, unlike = holds[shown] > 0.5, holds[shown] <= 0.5
            contrast = np.linalg.norm(colors[alike, None] - colors[unlike], axis=-1).max(initial=0)
            ease = float(np.clip((contrast - FAINT_CONTRAST) / (CLEAR_CONTRAST - FAINT_CONTRAST), MIN_EASE, 1))
            yield Trait(Constraint("attribute", "color", color), color, holds, "color", ease)


def _relations(candidates: Candidates) -> Iterator[Trait]:
    landmarks, layout = candidates.landmarks, candidates.grounder.layout
    if not len(landmarks := landmarks[candidates.grounder.landmarks.sureness[landmarks] >= DEFINITE]):
        return
    pairs, eases = candidates.pairs(landmarks), candidates.salience(landmarks)
    for slot, words in RELATION_WORDS.items():
        holds, fitting = judged(slot, pairs)
        for n in np.flatnonzero(fitting[candidates.plausible].any(0)):
            label = layout.labels[landmarks[n]]
            said = words.format(f"the {label}")
            yield Trait(relation_to(slot, label), said, holds[:, n], "where", eases[n], landmarks[n])


def indefinite_relations(candidates: Candidates) -> Iterator[Trait]:
    """ "Next to a window", "on a desk": they hold with any object of that kind."""
    layout, known, near = candidates.grounder.layout, candidates.grounder.landmarks, candidates.surroundings
    if not len(near):
        return
    kinds = {name: known.called(name) for name in map(known.common_name, near)}
    others = np.union1d(near, _closest(candidates, np.flatnonzero(np.any(list(kinds.values()), 0))))
    pairs, is_sure = candidates.pairs(others), np.isin(others, near)
    least, eases = MISSED * layout.scene.is_perceived, INDEFINITE_EASE * salience(layout, others)
    for slot, words in RELATION_WORDS.items():
        holds, fitting = judged(slot, pairs)
        said = fitting[candidates.plausible] & is_sure
        # Each kind's object beside the likeliest candidate that has one.
        columns = {known.common_name(others[n]): n for n in np.nonzero(said)[1][::-1]}
        for label, n in columns.items():
            with_any = holds[:, kinds[label][others]].max(1, initial=least)
            yield Trait(relation_to(slot, label), words.format(one(label)), with_any, "where", eases[n], others[n])


def judged(slot: str, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
    """(T, R) each: the chance that a person agrees to a relation, and whether they would say it themselves."""
    layout, targets, referents = pairs.layout, pairs.targets, pairs.referents
    holds = soft(
        (NEXT_TO_M - pairs.gap) / NEXT_TO_BLUR_M
        if slot == "near"
        else (RELATIONS[slot](pairs) - BORDERLINE_FIT) / FIT_BLUR
    )
    fitting = holds > CLEARLY
    if slot == "near":  # nobody says that a mug is next to the desk that it stands on
        fitting &= (pairs.stacked < STACKED) & (pairs.apart[..., 2] < LEVEL_M)
    elif slot in ("above", "under"):  # nor that a chair is under a keyboard
        fitting &= layout.size[referents].max(1) > MIN_SPAN * layout.size[targets].max(1, keepdims=True)
        fitting &= (pairs.apart[..., 2] > OVERHEAD_M) | (slot == "under")
    elif slot in ("on", "supporting"):  # only a smaller thing is on another, and not just beside an upright one
        smaller = layout.volume[targets, None] < layout.volume[referents]
        fitting &= (pairs.stacked > STACKED) & (smaller == (slot == "on"))
    return holds, fitting


def neighbours(candidates: Candidates) -> list[Trait]:
    """What a person might answer to "What is it next to?". These need not be landmarks: the question names none."""
    layout, scene = candidates.grounder.layout, candidates.grounder.scene
    is_named = np.array([item.confidence > NEIGHBOUR_CONFIDENCE for item in scene.objects]) & ~layout.is_structure
    others = np.sort(_closest(candidates, np.setdiff1d(np.flatnonzero(is_named), candidates.rows)))
    gaps = layout.gap(candidates.rows, others)
    holds = np.exp(-gaps / NEIGHBOUR_DECAY_M) * (gaps < NEIGHBOUR_M) * salience(layout, others)
    if scene.cloud is not None:
        holds *= scene.overlap[np.ix_(others, candidates.rows)].T < PART_OF_IT
    labels = np.array([layout.labels[n] for n in others], str)
    return [
        Trait(
            relation_to("near", label),
            f"next to the {label}",
            holds[:, labels == label].max(1),
            "neighbour",
            NEIGHBOUR_EASE,
        )
        for label in dict.fromkeys(labels[holds[candidates.plausible].max(0) > MIN_NEIGHBOUR].tolist())
    ]


def _closest(candidates: Candidates, rows: np.ndarray) -> np.ndarray:
    """A bounded number of these objects: those nearest to the likeliest candidates."""
    gaps = candidates.grounder.layout.gap(candidates.rows[candidates.plausible[:MAX_COMPARED]], rows)
    return rows[np.argsort(gaps.min(0), kind="stable")[:MAX_NEIGHBOURS]]


def soft(margin: np.ndarray) -> np.ndarray:
    """A chance that is never certain, from a margin in units of what a person just notices."""
    return 0.01 + 0.98 * sigmoid(margin)
