"""Which objects a question's words are about."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from atres_ros.dialogue.references import References
from atres_ros.dialogue.wording import counted, listed, one
from atres_ros.grounding.belief import NONE_SURE
from atres_ros.grounding.doubts import doubts
from atres_ros.grounding.grounder import Grounder
from atres_ros.grounding.named import Named
from atres_ros.grounding.reasons import caveats, why_none
from atres_ros.language.nouns import UNNAMED, is_known, is_name_of, kinship, singular
from atres_ros.language.triples import Constraint, Mention, Reading
from atres_ros.room_qa.answer import NoAnswerError

SURE, POSSIBLE = 0.4, 0.15  # the odds of a name, for an object to be counted, and to be mentioned as a doubt
WHOLE = 0.35  # the objectness from which a small thing beside a large one is no piece of it
RIVAL = 0.3  # of the best candidate's chance
RANGES = ("closest", "farthest")
NAMEABLE = 0.45  # the confidence below which a label is not said aloud


@dataclass(frozen=True, eq=False)
class Meant:
    """The object that a description picks out, or all those that it fits about equally."""

    rows: np.ndarray
    name: str
    doubt: str  # sentences for the end of the answer, each after a space
    is_ambiguous: bool

    @property
    def warning(self) -> str:
        return f" {counted(len(self.rows), self.name)} fit your words." * self.is_ambiguous + self.doubt


def _unchecked(reading: Reading) -> str:
    words = [*reading.unread, *(word for mention in reading.target.walk() for word in mention.modifiers)]
    words += [f"in the {reading.target.room}"] if reading.target.room else []
    return f" I cannot check for '{', '.join(words)}'." if words else ""


class Room:
    """A scene as questions see it. Objects are rows of its layout."""

    def __init__(self, grounder: Grounder, found_probability: float) -> None:
        self.found_probability = found_probability
        self.grounder, self.layout, self.scene = grounder, grounder.layout, grounder.scene
        self.readings: list[Reading] = []  # of the things that questions have named
        self.labels = set(self.layout.labels)
        self.is_perceived = self.scene.is_perceived
        self.confidence = np.array([item.confidence for item in self.scene.objects])
        self._objectness = np.array([item.objectness for item in self.scene.objects])
        self.is_unsure = self.is_perceived or bool((self.confidence < 1).any())  # a detector's list is too
        self.hedge = " I may have missed or misnamed some things." if self.is_unsure else ""

    def read(self, words: str, about: str | None = None) -> Reading:
        self.readings.append(reading := References(self.grounder).read(words, about=about))
        return reading

    def ids(self, *rows: np.ndarray) -> tuple[int, ...]:
        return tuple(dict.fromkeys(self.scene.objects[n].id for some in rows for n in some))

    def names(self, rows: np.ndarray) -> list[str]:
        return [self.layout.labels[n] for n in rows]

    @cached_property
    def things(self) -> np.ndarray:
        """Every object once, without its nameless parts, and without walls, floors and ceilings."""
        layout = self.layout
        # A perceived thing that can be named comes before a nameless group that holds it.
        worth = np.where(self._is_named, 1e3, self._objectness) * (self.confidence + 0.01) * layout.volume**0.2
        rows = np.flatnonzero(self.scene.distinct(~layout.is_structure * worth))
        alike = np.array(self.names(rows), str)
        rows = self._wholes(rows, alike[:, None] == alike)
        # The mask of a shelf or a table may take in the boxes or the chairs.
        nested = self.scene.inside | self.scene.inside.T
        held = [
            n
            for n in np.flatnonzero(self.is_perceived & self._is_named & ~layout.is_structure)
            if all(kinship(layout.labels[n], label) == "none" for label in self.names(rows[nested[n, rows]]))
        ]
        return np.union1d(rows, held).astype(int)

    def can_name(self, rows: np.ndarray) -> np.ndarray:
        return self._is_named[rows]

    @cached_property
    def _is_named(self) -> np.ndarray:
        labels = np.array(self.layout.labels, str)
        if not self.is_perceived:
            return (self.confidence >= NAMEABLE) & ~np.isin(labels, list(UNNAMED))
        counted = np.zeros(len(labels), bool)  # so that a list agrees with "how many"
        for label in set(labels[self.confidence >= POSSIBLE].tolist()):
            rows = self.called(label)[0]
            counted[rows[labels[rows] == label]] = True
        return counted

    def called(self, noun: str | None) -> tuple[np.ndarray, np.ndarray]:
        """The objects that have a name, and those that only may. Office chairs count among chairs."""
        if noun is None:
            return self.things, self.things[:0]
        if self.is_perceived:
            named = self.grounder.score(Reading(Mention(noun))).named
            odds = np.zeros(len(self.confidence))
            odds[named.rows] = np.exp(named.log_odds)
        else:
            odds = self.confidence * [is_name_of(noun, label) for label in self.layout.labels]
        rows = self._wholes(np.flatnonzero(odds >= POSSIBLE), odds[odds >= POSSIBLE] >= SURE)
        return rows[odds[rows] >= SURE], rows[odds[rows] < SURE]

    def grounded(self, reading: Reading) -> tuple[np.ndarray, np.ndarray]:
        """What `ground` would find for one such thing; and what it would only ask about, though the words fit it."""
        reading = replace(reading, target=replace(reading.target, plural=False, count=None, any=False))
        scored = self.grounder.score(reading)
        belief = self.grounder.belief(reading.target, scored)
        if not len(scored.rows) or (status := belief.status(self.found_probability)) == "not_found":
            return scored.rows[:0], scored.rows[:0]
        best = int(belief.plausible()[0])
        kinds = {doubt.kind for doubt in doubts(self.grounder, reading, scored, [best])}
        rows = scored.rows[[best]] if kinds.isdisjoint(("untrue", "unseen", "misnamed")) else scored.rows[:0]
        return (rows, rows[:0]) if status == "found" and not kinds else (rows[:0], rows)

    def is_outline_of(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Which of these objects are one of the others, or a part or a whole of one."""
        return np.asarray((self.scene.inside | self.scene.inside.T)[np.ix_(rows, others)].any(1))

    def may_name(self, rows: np.ndarray) -> np.ndarray:
        """Which of these objects' labels are at least possible."""
        labels = self.names(rows)
        is_possible = [
            label not in UNNAMED and n in np.r_[self.called(label)] for n, label in zip(rows, labels, strict=True)
        ]
        return np.array(is_possible, bool)

    def _wholes(self, rows: np.ndarray, may_own: np.ndarray) -> np.ndarray:
        """Perception may keep a chair's back beside the chair. `may_own` marks the columns that can have pieces."""
        if not self.is_unsure:
            return rows
        volume = self.layout.volume[rows]
        is_piece = ((self.layout.gap(rows, rows) < 0.03) & (volume[:, None] < 0.3 * volume) & may_own).any(1)
        return rows[~is_piece | (self.is_perceived & (self._objectness[rows] > WHOLE))]

    def akin(self, noun: str, *kinships: str) -> np.ndarray:
        """The objects whose labels stand so to a name."""
        return np.flatnonzero([kinship(noun, label) in kinships for label in self.layout.labels])

    def instead(self, noun: str) -> str:
        """ ", only a desk", to follow "I see no table"."""
        rows = self.akin(noun, "sibling", "alike")
        return f", only {listed(self.names(rows))}" if len(rows) and not self.is_perceived else ""

    def lacks_viewpoint_for(self, constraint: Constraint) -> bool:
        """ "Closest to me", in a scene that does not say where it was seen from."""
        return constraint.type == "relation" and not constraint.referents and not self.layout.has_viewpoint

    def meant(self, reading: Reading) -> Meant:
        """Raises `NoAnswerError` when the scene holds no such thing."""
        mention, grounder = reading.target, self.grounder
        if unplaced := [constraint for constraint in mention.constraints if self.lacks_viewpoint_for(constraint)]:
            rest = replace(mention, constraints=tuple(c for c in mention.constraints if c not in unplaced))
            meant = self.meant(replace(reading, target=rest))
            return replace(meant, doubt=f"{meant.doubt} I do not know where you are.")
        name, called = singular(mention.name), self.called(mention.noun)[0]
        called = called if mention.among is None else grounder.score(Reading(replace(mention, constraints=()))).rows
        if len(called) and mention.plural and not mention.constraints:
            return Meant(called, name, _unchecked(reading), False)
        scored = grounder.score(reading)
        if (kept := np.isin(scored.rows, called)).any():  # a likelier colour must not turn a box into the suitcase
            scored = grounder.score(reading, Named(scored.rows[kept], scored.named.log_odds[kept], scored.named.none))
        belief = grounder.belief(replace(mention, count=None), scored)
        if not len(scored.rows) or belief.none_probability > NONE_SURE:
            raise NoAnswerError(why_none(grounder, mention, scored) if len(called) else self.absence(mention))
        order, chances = belief.plausible(), belief.chances
        rows = belief.rows[order[chances[order] >= RIVAL * chances.max()]]
        if not mention.plural and any(c.slot in RANGES and not c.referents for c in mention.constraints):
            rows = rows[:1]  # only one is the nearest
        label, doubt = self.layout.labels[rows[0]], ""
        if mention.noun is None:
            name = label if len(set(self.names(rows))) == 1 else "thing"
        elif not len(called) and self.is_perceived:
            doubt = f" I am not sure that it is {one(name)}."
        elif not len(called) and kinship(name, label) == "general":
            name, doubt = label, f" I cannot tell which is {one(name)}." if len(rows) > 1 else ""
        elif not len(called) and len(rows) > 1:
            raise NoAnswerError(self.absence(mention))
        elif not len(called):
            name, doubt = label, f" I see no {name} for sure, so I took the {label} for it."
        is_ambiguous = len(rows) > 1 and not (mention.plural or mention.any)
        return Meant(rows, name, doubt + caveats(grounder, reading, scored) + _unchecked(reading), is_ambiguous)

    def absence(self, mention: Mention) -> str:
        name = singular(mention.name)
        if any(c.slot == "has" for c in mention.constraints) and not self.instead(name):  # "the legs of the table"
            return f"I see no {mention.name} as an object, and I cannot tell about parts."
        text = f"I see no {name}{self.instead(name)}." if is_known(name) else f"I see nothing called '{mention.name}'."
        return text + self.hedge
