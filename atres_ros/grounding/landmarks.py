"""The objects that a question may name, and the places from which it may ask for left and right."""

from collections import Counter
from functools import cached_property

import numpy as np
from scipy.special import softmax

from atres_ros.floorplan.space import STEP_M
from atres_ros.grounding.layout import Layout
from atres_ros.grounding.naming import named
from atres_ros.language.nouns import UNNAMED, forms, is_akin, is_name_of, kinship, vocabulary
from atres_ros.language.triples import Mention

MIN_CONFIDENCE = 0.7  # in the label
MIN_OBJECTNESS = 0.4  # of a perceived object; under it most are pieces or groups
MIN_SIDE_M = 0.1  # the longest side of a listed object
MIN_SEEN_SIDE_M = 0.25  # the middle side of a perceived object: smaller ones are often misnamed, and get moved
MIN_SHARE = 0.8  # of a listed object, in the odds of all that its label may mean
STRONGEST_RIVAL = 0.6  # against a perceived landmark's strength; a weaker namesake is taken to be misnamed
SAME_OUTLINE = 0.5  # the share of a mask that lies in another mask of the same thing
PARTS = ("engine", "handle", "doorframe", "windowsill", "rail", "pipe")  # beside the `parts` of nouns.yaml
# A room seldom has two of these. Of any other kind perception may have missed a second, which spoils "the".
ONE_TO_A_ROOM = (
    "bathtub", "bed", "blackboard", "car", "clock", "copier", "couch", "dishwasher", "door", "fireplace", "microwave",
    "motorcycle", "oven", "piano", "printer", "range hood", "refrigerator", "shower", "sink", "stairs", "stove",
    "toilet", "tv", "washing machine", "water cooler", "whiteboard",
)  # fmt: skip
MAYBE_NOT_ALONE = 0.4  # the factor on the sureness of the other kinds
GENERAL_NAMES = ("box", "cabinet", "chair", "table")  # a picture tells these, but hardly their kinds, apart
# A person stands on free floor of this radius, clear up to this height, within this reach of the named place.
BODY_RADIUS_M, BODY_HEIGHT_M, REACH_M = 0.2, 1.5, 0.9
HIGHEST_BOTTOM_M = 1.2  # over the floor: one stands at a window or a board, but not at a ceiling light
FLOOR_STEP_M = 0.3  # between the spots that are tried
MIN_ROOM_M = 1.2  # the shorter side of a scene that has a middle
MIDDLE_M = 1.5  # beside a table at the centre, one still stands in the middle of the room


class Landmarks:
    """Rows are those of the layout. Nothing here depends on the viewpoint or on a sentence."""

    def __init__(self, layout: Layout) -> None:
        self._layout, self._scene = layout, layout.scene
        self._standing: dict[int, bool] = {}
        self._called: dict[str, np.ndarray] = {}

    @cached_property
    def sure(self) -> np.ndarray:
        """The rows of whole things that a person would name as they are labelled. A person may have moved."""
        layout, objects = self._layout, self._scene.objects
        rows = [
            n
            for n, (item, label) in enumerate(zip(objects, layout.labels, strict=True))
            if item.is_whole
            and item.confidence > MIN_CONFIDENCE
            and layout.size[n].max() >= MIN_SIDE_M
            and not (label in UNNAMED or layout.is_structure[n] or kinship("person", label) == "same")
        ]
        return np.array([n for n in rows if not self._scene.is_perceived or self._is_sound(n, rows)], int)

    @cached_property
    def unique(self) -> np.ndarray:
        """Those of `sure` that their label alone picks out."""
        return np.array([n for n in self.sure if self.sureness[n]], int)

    @cached_property
    def sureness(self) -> np.ndarray:
        """(objects,): the chance that "the LABEL" means this one to a person, given that the label is right."""
        layout, sureness = self._layout, np.zeros(len(self._layout.labels))
        counts = Counter(layout.labels)
        for n in self.sure:
            label = layout.labels[n]
            if self._scene.is_perceived:
                sureness[n] = self._perceived_sureness(n)
            # Beside a coffee table, "the table" picks out nothing for a listener.
            elif counts[label] == 1 and sum(counts[other] for other in counts if is_name_of(label, other)) == 1:
                found = named(Mention(label), layout, None)
                sureness[n] = softmax(found.log_odds)[found.rows == n].sum() > MIN_SHARE
        return sureness

    def common_name(self, row: int) -> str:
        """What to say after "a": a perceived office chair is "a chair"."""
        label = self._layout.labels[row]
        return head if self._scene.is_perceived and (head := forms(label)[-1]) in GENERAL_NAMES else label

    def called(self, name: str) -> np.ndarray:
        """(objects,): which are labelled with a name, or as a kind of it."""
        if name not in self._called:
            self._called[name] = np.array([is_name_of(name, label) for label in self._layout.labels])
        return self._called[name]

    def can_stand_at(self, row: int) -> bool:
        """Whether there is free floor beside an object that is not overhead."""
        if row not in self._standing:
            space = self._layout.space
            is_low = space.bottoms[row] - space.floor_m < HIGHEST_BOTTOM_M
            self._standing[row] = bool(is_low) and self._has_free_floor(space.grid(row, REACH_M, FLOOR_STEP_M))
        return self._standing[row]

    @cached_property
    def has_middle(self) -> bool:
        """Whether the scene is one room, with free floor near its middle. A view of one corner is no room."""
        layout, (low, high) = self._layout, self._scene.level_bounds
        has_rooms = bool(layout.places) and (layout.space.is_scanned or bool(self._scene.places))
        if has_rooms or (layout.room_high - layout.room_low)[:2].min() < MIN_ROOM_M:
            return False
        if self._scene.is_perceived and layout.is_wall.sum() < 3:
            return False
        steps = np.arange(-MIDDLE_M, MIDDLE_M + FLOOR_STEP_M / 2, FLOOR_STEP_M)
        spots = np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
        return self._has_free_floor((low.min(0) + high.max(0))[:2] / 2 + spots)

    def _has_free_floor(self, spots: np.ndarray) -> bool:
        """At any of (N, 2) spots in the level frame."""
        space = self._layout.space
        solids = space.solids(space.floor_m + STEP_M, space.floor_m + BODY_HEIGHT_M, spots, BODY_RADIUS_M)
        is_free = space.gaps(spots, solids).min(1, initial=np.inf) > BODY_RADIUS_M
        return bool((is_free & space.is_floor(spots)).any())

    @cached_property
    def _strength(self) -> np.ndarray:
        """(objects,): how far each is both a whole thing and rightly labelled."""
        return np.array([item.confidence * np.sqrt(item.objectness) * item.is_whole for item in self._scene.objects])

    def _is_sound(self, n: int, confident: list[int]) -> bool:
        """Whether a perceived object is large, no part by its name, and not better named by another outline of it."""
        layout, item, overlap = self._layout, self._scene.objects[n], self._scene.overlap
        if item.label_taught:
            return True
        is_part = forms(item.label)[-1] in (*PARTS, *vocabulary("nouns")["parts"]) and item.label not in ONE_TO_A_ROOM
        if is_part or item.objectness < MIN_OBJECTNESS or np.sort(layout.size[n])[1] < MIN_SEEN_SIDE_M:
            return False
        return not any(
            max(overlap[n, other], overlap[other, n]) > SAME_OUTLINE
            or (layout.boxed[n, other] and is_akin(item.label, layout.labels[other]))
            for other in confident
            if self._strength[other] > self._strength[n]
        )

    def _perceived_sureness(self, n: int) -> float:
        layout, label = self._layout, self._layout.labels[n]
        namesakes = self.called(label) & ~(layout.boxed[n] | self._scene.inside[n] | self._scene.inside[:, n])
        rival = self._strength[namesakes].max(initial=0) / self._strength[n]
        if rival > STRONGEST_RIVAL:
            return 0.0
        return float((1 - rival**2) * (1 if forms(label)[0] in ONE_TO_A_ROOM else MAYBE_NOT_ALONE))
