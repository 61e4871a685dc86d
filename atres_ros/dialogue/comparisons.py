"""Traits that set a candidate against its like: the taller one, the one on the left, the closest to the door."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from atres_ros.dialogue.traits import Candidates, Trait, relation_to
from atres_ros.grounding.layout import sigmoid
from atres_ros.grounding.viewer import Viewer
from atres_ros.language.nouns import is_name_of
from atres_ros.language.triples import Constraint
from atres_ros.scene.geometry import unit

MAX_VIEWS = 6
CROWD = 150  # landmarks times candidates: in a crowd, "the closest to the door" seldom helps
FIELD_OF_VIEW = np.radians(120)  # things spread wider than this have no clear left and right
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


@dataclass(frozen=True, eq=False)
class Order:
    """Each candidate's chance of being first, second, second to last and last."""

    first: np.ndarray
    second: np.ndarray
    penultimate: np.ndarray
    last: np.ndarray


def comparisons(candidates: Candidates, kind: np.ndarray) -> Iterator[Trait]:
    """`kind` holds the positions of all that bear the name, whether or not they fit the rest of the sentence."""
    if len(candidates.plausible) > 1 and len(kind) > 1:
        compare = _Comparer(candidates, kind)
        traits = (*compare.sizes(), *compare.distances(), *compare.sides())
        # Some people would count a coffee table among "the tables".
        akin = sum(is_name_of(candidates.noun, label) for label in candidates.grounder.layout.labels)
        is_perceived = candidates.grounder.scene.is_perceived
        for trait in traits:
            # Perception misses some of a kind and cuts pieces off others, so it can neither count nor measure them.
            if not (is_perceived and trait.constraint.rank > 1):
                doubtful = (akin > len(kind) and not is_perceived) or (is_perceived and trait.constraint.slot == "size")
                yield replace(trait, ease=0.7 * trait.ease) if doubtful else trait


def comparison_groups(candidates: Candidates, kind: np.ndarray) -> tuple[np.ndarray, ...]:
    """Whom a person may count among: all of the kind, and then those of them that fit the sentence, if they differ."""
    fitting = np.intersect1d(kind, candidates.plausible)
    return (kind, fitting) if 1 < len(fitting) < len(kind) else (kind,)


class _Comparer:
    def __init__(self, candidates: Candidates, kind: np.ndarray) -> None:
        self._candidates, self._layout, self._rows = candidates, candidates.grounder.layout, candidates.rows
        self._kind, self._noun = kind, candidates.noun
        self._landmarks = candidates.landmarks[: max(CROWD // len(kind), 1)]

    def sizes(self) -> Iterator[Trait]:
        size, many = self._layout.size[self._rows], len(self._kind) > 2
        # Scans cut pieces off things, so only a large difference in size is one that a person sees.
        scales = (
            ("bulk", np.log(np.sort(size, 1)[:, 1:].prod(1)) / 0.3, ("large", "small"), 0.85),
            ("height", np.log(size[:, 2] + 0.1) / 0.2, ("tall", "short"), 0.85),
            ("level", self._layout.low[self._rows, 2] / (0.07 + 0.2 * size[:, 2].mean()), ("high", "low"), 1.0),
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
            by_gap, by_middle = (self._order(np.log(d[:, n] + 1) / 0.05) for d in (pairs.gap, pairs.distance))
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
        # A person may pass over the stated viewpoint, so one that agrees with the natural one is safer.
        natural = self._order(Viewer(layout).offsets(self._rows, self._rows[self._kind])[0].mean(1) / 0.08)
        for view, eye, ease, landmark in self._views()[:MAX_VIEWS]:
            order = self._order(bearings(layout.center[self._rows, :2] - eye, self._kind) / 0.06)
            for slot, rank, words, place in SIDES[min(count, 4)]:
                holds = 0.92 * getattr(order, place) + 0.08 * getattr(natural, place)
                constraint, brief = Constraint("place", slot, rank=rank), words.replace(" {} from", " from")
                yield Trait(constraint, words.format(noun), holds, view, ease, landmark, view, eye, brief.format("one"))

    def _views(self) -> list[tuple[str, np.ndarray, float, int | None]]:
        """Places to imagine standing at, from which all of the kind lie ahead. The easiest come first."""
        layout, rows = self._layout, self._rows[self._kind]
        in_sight = (
            layout.heading is not None and (unit(layout.center[rows, :2] - layout.eye) @ layout.heading).min() > 0.5
        )
        views: list[tuple[str, np.ndarray, float, int | None]] = [
            ("As I see them", layout.eye, 0.8, None)
            if in_sight
            else ("Seen from the middle of the room", layout.room_center, 0.8, None)
        ]
        for n, salience in zip(self._landmarks, self._candidates.salience(self._landmarks), strict=True):
            # Nobody stands at a cup, and a long counter is no one spot.
            width, height = layout.size[n, :2].max(), layout.size[n, 2]
            if width > 0.5 and height > 0.4 and width < 1 + layout.gap(rows, np.array([n])).min():
                views.append((f"Seen from the {layout.labels[n]}", layout.center[n, :2], 0.72 * salience, n))

        def is_clear(eye: np.ndarray) -> bool:
            offsets = layout.center[rows, :2] - eye
            return (
                np.linalg.norm(offsets, axis=1).min() > 0.8 and np.ptp(bearings(offsets, slice(None))) < FIELD_OF_VIEW
            )

        return sorted((view for view in views if is_clear(view[1])), key=lambda view: -view[2])

    def _order(self, measure: np.ndarray) -> Order:
        """Least first, in units of a difference that a person just notices. Where the groups differ, it is a mean."""
        chances = []
        for group in comparison_groups(self._candidates, self._kind):
            other = np.arange(len(measure))[:, None] != group
            ahead = np.clip(sigmoid(measure[:, None] - measure[group]), 1e-4, 1 - 1e-4)
            before, after = ahead * other, (1 - ahead) * other
            first, last = (1 - before).prod(1), (1 - after).prod(1)
            chances.append([first, first * (before / (1 - before)).sum(1), last * (after / (1 - after)).sum(1), last])
        return Order(*np.mean(chances, 0))


def bearings(offsets: np.ndarray, group: np.ndarray | slice) -> np.ndarray:
    """Radians to the right of the group's mean direction."""
    directions = np.exp(1j * np.arctan2(offsets[:, 1], offsets[:, 0]))
    return -np.angle(directions * np.conj(directions[group].sum()))
