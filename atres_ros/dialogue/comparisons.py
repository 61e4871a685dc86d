"""Traits that set a candidate against its like: the taller one, the one on the left, the closest to the door."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from atres_ros.dialogue.traits import Candidates, Trait, relation_to
from atres_ros.grounding.curves import sigmoid
from atres_ros.grounding.viewer import Viewer
from atres_ros.language.nouns import is_name_of
from atres_ros.language.triples import Constraint
from atres_ros.scene.geometry import unit

MAX_VIEWS = 6
CROWD = 150  # landmarks times candidates: in a crowd, "the closest to the door" seldom helps
FIELD_OF_VIEW = np.radians(120)  # things spread wider than this have no clear left and right
CONTENDERS = 32  # at each end of an order: whoever is behind all of these is neither first nor second
DOUBTFUL_EASE = 0.7  # the factor where it is unclear which objects count, or how large they are
# Differences that a person just notices: in the logs of an area, a height and a distance; in metres, and as a share of
# the objects' height, in level; in metres to the side, and in radians of bearing.
AREA_STEP, HEIGHT_STEP, DISTANCE_STEP = 0.3, 0.2, 0.05
LEVEL_STEP_M, LEVEL_STEP = 0.07, 0.2
SIDE_STEP_M, BEARING_STEP = 0.08, 0.06
MIN_HEIGHT_M = 0.1  # is added to each height, so that flat things do not differ by much
SIZE_EASE, VIEW_EASE, LANDMARK_VIEW_EASE = 0.85, 0.8, 0.72
OWN_VIEW = 0.08  # the share of people who pass over the stated viewpoint
IN_SIGHT = np.cos(np.radians(60))  # of the angle from the robot's heading
MIN_WIDTH_M, MIN_TALLNESS_M = 0.5, 0.4  # of a landmark to stand at: nobody stands at a cup
ONE_SPOT_M = 1.0  # a landmark that is wider than this and its distance, such as a long counter, is no one spot
UNDERFOOT_M = 0.8  # a candidate that is nearer to the viewpoint has no clear side
# The relation, its rank, its words, its place in an `Order`, and its ease.
DISTANCES = (
    ("closest", 1, "closest", "to", "first", 0.85),
    ("closest", 2, "second closest", "to", "second", 0.65),
    ("farthest", 1, "farthest", "from", "last", 0.75),
)
LEFT, RIGHT = ("left", 1, "the {} on the left", "first"), ("right", 1, "the {} on the right", "last")
# By how many there are.
SIDES = {
    2: (LEFT, RIGHT),
    3: (LEFT, ("middle", 1, "the {} in the middle", "second"), RIGHT),
    4: (
        ("left", 1, "the leftmost {}", "first"),
        ("left", 2, "the second {} from the left", "second"),
        ("right", 2, "the second {} from the right", "penultimate"),
        ("right", 1, "the rightmost {}", "last"),
    ),
}


class View(NamedTuple):
    words: str
    eye: np.ndarray  # (2,) in the layout
    ease: float
    landmark: int | None = None


@dataclass(frozen=True, eq=False)
class Order:
    """Each candidate's chance of being first, second, second to last and last."""

    first: np.ndarray
    second: np.ndarray
    penultimate: np.ndarray
    last: np.ndarray


def comparisons(candidates: Candidates, counted: np.ndarray) -> Iterator[Trait]:
    """`counted` is each candidate's chance of bearing the name, whether or not it fits the rest of the sentence."""
    if len(candidates.plausible) > 1 and len(kind := np.flatnonzero(counted)) > 1:
        compare = _Comparer(candidates, counted)
        traits = (*compare.sizes(), *compare.distances(), *compare.sides())
        # Some people would count a coffee table among "the tables".
        akin = sum(is_name_of(candidates.noun, label) for label in candidates.grounder.layout.labels)
        is_perceived = candidates.grounder.scene.is_perceived
        for trait in traits:
            # Perception misses some of a kind and cuts pieces off others, so it can neither count nor measure them.
            if not (is_perceived and trait.constraint.rank > 1):
                doubtful = (akin > len(kind) and not is_perceived) or (is_perceived and trait.constraint.slot == "size")
                yield replace(trait, ease=DOUBTFUL_EASE * trait.ease) if doubtful else trait


def comparison_groups(candidates: Candidates, kind: np.ndarray) -> tuple[np.ndarray, ...]:
    """Whom a person may count among: all of the kind, and then those of them that fit the sentence, if they differ."""
    fitting = np.intersect1d(kind, candidates.plausible)
    return (kind, fitting) if 1 < len(fitting) < len(kind) else (kind,)


class _Comparer:
    def __init__(self, candidates: Candidates, counted: np.ndarray) -> None:
        self._candidates, self._layout, self._rows = candidates, candidates.grounder.layout, candidates.rows
        self._counted, self._kind, self._noun = counted, np.flatnonzero(counted), candidates.noun
        self._groups = comparison_groups(candidates, self._kind)
        self._landmarks = candidates.landmarks[: max(CROWD // len(self._kind), 1)]

    def sizes(self) -> Iterator[Trait]:
        size, many = self._layout.size[self._rows], len(self._kind) > 2
        # Scans cut pieces off things, so only a large difference in size is one that a person sees.
        scales = (
            ("bulk", np.log(np.sort(size, 1)[:, 1:].prod(1)) / AREA_STEP, ("large", "small"), SIZE_EASE),
            ("height", np.log(size[:, 2] + MIN_HEIGHT_M) / HEIGHT_STEP, ("tall", "short"), SIZE_EASE),
            (
                "level",
                self._layout.low[self._rows, 2] / (LEVEL_STEP_M + LEVEL_STEP * size[self._kind, 2].mean()),
                ("high", "low"),
                1.0,
            ),
        )
        for topic, measure, (most, least), ease in scales:
            order = self._order(-measure)
            for word, holds in ((most, order.first), (least, order.last)):
                place = {"high": "top", "low": "bottom"}.get(word)
                constraint = Constraint("place", place) if place else Constraint("attribute", "size", word)
                degree = f"the {word.removesuffix('e')}{'est' if many else 'er'}"
                yield Trait(constraint, f"{degree} {self._noun}", holds, topic, ease, brief=f"{degree} one")

    def distances(self) -> Iterator[Trait]:
        pairs, eases = self._candidates.pairs(self._landmarks), self._candidates.salience(self._landmarks)
        for n, landmark in enumerate(self._landmarks):
            # People go by the gap or by the middles, so both must agree.
            by_gap, by_middle = (self._order(np.log(d[:, n] + 1) / DISTANCE_STEP) for d in (pairs.gap, pairs.distance))
            label = self._layout.labels[landmark]
            for slot, rank, degree, link, place, ease in DISTANCES[: 3 if len(self._kind) > 2 else 1]:
                yield Trait(
                    relation_to(slot, label, rank),
                    f"the {self._noun} {degree} {link} the {label}",
                    (getattr(by_gap, place) + getattr(by_middle, place)) / 2,
                    f"from {label}",
                    ease * eases[n],
                    landmark,
                    brief=f"the {degree}",
                )

    def sides(self) -> Iterator[Trait]:
        layout, count, noun = self._layout, len(self._kind), self._noun
        if not (views := self._views()):
            return
        # A person may pass over the stated viewpoint, so one that agrees with the natural one is safer.
        sample = self._rows[self._kind[:: count // CONTENDERS + 1]]
        natural = self._order(Viewer(layout).offsets(self._rows, sample)[0].mean(1) / SIDE_STEP_M)
        for view, eye, ease, landmark in views:
            order = self._order(bearings(layout.center[self._rows, :2] - eye, self._kind) / BEARING_STEP)
            for slot, rank, words, place in SIDES[min(count, 4)]:
                holds = (1 - OWN_VIEW) * getattr(order, place) + OWN_VIEW * getattr(natural, place)
                constraint, brief = Constraint("place", slot, rank=rank), words.replace(" {} from", " from")
                yield Trait(constraint, words.format(noun), holds, view, ease, landmark, view, eye, brief.format("one"))

    def _views(self) -> list[View]:
        """Places where a person can stand, from which all of the kind lie ahead. The easiest come first."""
        layout, rows, known = self._layout, self._rows[self._kind], self._candidates.grounder.landmarks
        views = []
        if (
            layout.heading is not None
            and (unit(layout.center[rows, :2] - layout.eye) @ layout.heading).min() > IN_SIGHT
        ):
            views.append(View("As I see them", layout.eye, VIEW_EASE))
        elif known.has_middle:
            views.append(View("Seen from the middle of the room", layout.room_center, VIEW_EASE))
        for n, salience in zip(self._landmarks, self._candidates.salience(self._landmarks), strict=True):
            width, height = layout.size[n, :2].max(), layout.size[n, 2]
            if MIN_WIDTH_M < width < ONE_SPOT_M + layout.gap(rows, np.array([n])).min() and height > MIN_TALLNESS_M:
                views.append(
                    View(f"Seen from the {layout.labels[n]}", layout.center[n, :2], LANDMARK_VIEW_EASE * salience, n)
                )

        def is_clear(view: View) -> bool:
            offsets = layout.center[rows, :2] - view.eye
            return (
                np.linalg.norm(offsets, axis=1).min() > UNDERFOOT_M
                and np.ptp(bearings(offsets, slice(None))) < FIELD_OF_VIEW
                and (view.landmark is None or known.can_stand_at(view.landmark))
            )

        return list(islice(filter(is_clear, sorted(views, key=lambda view: -view.ease)), MAX_VIEWS))

    def _order(self, measure: np.ndarray) -> Order:
        """Least first, in units of a difference that a person just notices, and averaged over the groups."""
        chances = [(*self._leading(measure, group), *self._leading(-measure, group)[::-1]) for group in self._groups]
        return Order(*np.mean(chances, 0))

    def _leading(self, measure: np.ndarray, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each candidate's chance that none of the group is before it, and that exactly one is."""
        if len(group) > CONTENDERS:
            group = group[np.argpartition(measure[group], CONTENDERS)[:CONTENDERS]]
        before = np.minimum(sigmoid(measure[:, None] - measure[group]) * self._counted[group], 1 - 1e-4)
        before[group, np.arange(len(group))] = 0
        first = (1 - before).prod(1)
        return first, first * (before / (1 - before)).sum(1)


def bearings(offsets: np.ndarray, group: np.ndarray | slice) -> np.ndarray:
    """Radians to the right of the group's mean direction."""
    directions = np.exp(1j * np.arctan2(offsets[:, 1], offsets[:, 0]))
    return -np.angle(directions * np.conj(directions[group].sum()))
