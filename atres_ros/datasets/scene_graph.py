"""What is plainly true of each object of a class: its attributes, and its relations to other things."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from atres_ros.datasets.pictured import Words, pictured_attributes
from atres_ros.dialogue.wording import is_group, one
from atres_ros.grounding.colors import color_fit, color_name
from atres_ros.grounding.grounder import Grounder
from atres_ros.grounding.layout import Layout
from atres_ros.grounding.relations import Pairs
from atres_ros.grounding.viewer import Viewer
from atres_ros.language.nouns import UNNAMED, is_name_of, kinship, singular

NEXT_TO_M, TOUCHING_M, CORNER_M = 0.5, 0.1, 0.5
SURE = 0.5  # the confidence from which an object is spoken of by its label
CLEAR_LEAD_M = 0.3  # by which the closest or the farthest must beat the next
CLEAR_RATIO = 1.3  # by which the large or the tall ones must beat the rest


@dataclass(frozen=True)
class Fact:
    words: str  # an attribute's go before the noun, and a relation's after it
    members: frozenset[int]  # the ids of the objects that it is true of


@dataclass(frozen=True)
class ObjectClass:
    noun: str
    members: frozenset[int]
    targets: tuple[int, ...]  # those with this very label: an office chair is only a member of "chair"
    attributes: tuple[Fact, ...]
    relations: tuple[Fact, ...]


def repeated_classes(grounder: Grounder, words: Words | None = None) -> Iterator[ObjectClass]:
    """The multi-object filter: only a class with several objects can be ambiguous."""
    return object_classes(grounder, 2, words)


def object_classes(grounder: Grounder, least: int = 1, words: Words | None = None) -> Iterator[ObjectClass]:
    """With `words`, a perceived scene's objects also get the attributes that their pictures show."""
    layout, objects = grounder.layout, grounder.scene.objects
    ids, labels = np.array([item.id for item in objects], int), np.array(layout.labels, str)
    known = np.array([item.confidence > SURE and item.is_whole and item.label not in UNNAMED for item in objects], bool)
    known &= ~layout.is_structure
    nouns = sorted(set(labels[known].tolist()))

    def facts(found: Iterator[tuple[str, np.ndarray]]) -> tuple[Fact, ...]:
        return tuple(Fact(words, frozenset(ids[rows].tolist())) for words, rows in found if len(rows))

    named = {noun: np.flatnonzero(known & np.isin(labels, [n for n in nouns if is_name_of(noun, n)])) for noun in nouns}
    for noun, rows in named.items():
        if len(rows) >= least and singular(noun) == noun:
            others = {other: named[other] for other in nouns if kinship(noun, other) == "none"}
            attributes = facts(_attributes(layout, rows))
            if words and grounder.scene.is_perceived:
                shown = pictured_attributes(noun, np.array([objects[n].embedding for n in rows]), words)
                attributes += facts((word, rows[holds]) for word, holds in shown)
            yield ObjectClass(
                noun,
                frozenset(ids[rows].tolist()),
                tuple(ids[rows[labels[rows] == noun]].tolist()),
                attributes,
                facts(_relations(layout, rows, others)),
            )


def _attributes(layout: Layout, rows: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    colors = [color for n in rows if (color := layout.scene.objects[n].color)]
    if len(colors) == len(rows):
        names = np.array([color_name(color) for color in colors])
        for name in sorted(set(names.tolist())):
            fit = color_fit(name, np.array(colors, float))
            if fit.max() > 0.5:
                yield name, rows[(names == name) | (fit > 0.5)]
    size = layout.size[rows]
    for measure, most, least in (
        (np.sqrt(np.sort(size, 1)[:, 1:].prod(1)), "large", "small"),
        (size[:, 2], "tall", "short"),
    ):
        ranked = np.sort(measure)
        steps = ranked[1:] / ranked[:-1]
        if steps.max(initial=0) > CLEAR_RATIO:
            above = measure > ranked[steps.argmax()]
            yield from ((most, rows[above]), (least, rows[~above]))


def _relations(layout: Layout, rows: np.ndarray, others: dict[str, np.ndarray]) -> Iterator[tuple[str, np.ndarray]]:
    for label, referents in others.items():
        pairs = Pairs.of(Viewer(layout), rows, referents)
        name = f"the {label}" if len(referents) == 1 or is_group(label) else one(label)
        stacked, rise = pairs.stacked > 0.5, pairs.apart[..., 2]
        clear_of, higher = stacked & (rise > -TOUCHING_M), pairs.offset[..., 2] > 0
        yield f"on {name}", rows[(clear_of & higher & (rise < TOUCHING_M)).any(1)]
        yield f"above {name}", rows[(clear_of & higher & (rise >= TOUCHING_M)).any(1)]
        yield f"under {name}", rows[(clear_of & ~higher & (rise >= TOUCHING_M)).any(1)]
        yield f"next to {name}", rows[(~stacked & (pairs.gap < NEXT_TO_M)).any(1)]
        if len(referents) == 1 and len(rows) > 1:
            for words, sign in (("closest to", 1), ("farthest from", -1)):
                leads = [
                    sign * d[:, 0] < np.sort(sign * d[:, 0])[1] - CLEAR_LEAD_M for d in (pairs.gap, pairs.distance)
                ]
                yield f"{words} {name}", rows[leads[0] & leads[1]]
    if layout.is_wall.sum() > 2:
        yield "in a corner", rows[layout.corner_gaps[rows].max(1) < CORNER_M]
