"""The reasons not to report the best candidate as `found`: words that are unread, cannot be checked, or are untrue."""

from dataclasses import replace

import numpy as np

from atres_ros.grounding.backdrops import BACKDROPS, backdrop_doubts, wall_doubts
from atres_ros.grounding.doubt import Doubt
from atres_ros.grounding.evidence import Evidence
from atres_ros.grounding.grounder import Grounder, Scored
from atres_ros.grounding.misnaming import name_doubts
from atres_ros.grounding.pictures import UNCLEAR, VISUAL
from atres_ros.grounding.rooms import in_room
from atres_ros.grounding.verdicts import pairs, passing, verdict
from atres_ros.grounding.viewer import SECTORS
from atres_ros.language.nouns import forms, is_name_of, vocabulary
from atres_ros.language.rooms import singles_out_a_room
from atres_ros.language.triples import Constraint, Mention, Reading

TRIED = 4  # of the landmarks that a relation holds with, how many are checked in turn
FAINT = 0.25  # of the odds of the object that a landmark's name suits best
SOLE = 1.2  # log odds by which a name must suit one object better than any other
DETAILS = ("has", "supporting", "material", "shape", "state", "size", VISUAL)  # slots that describe appearance
MUTED = (
    "white",
    "gray",
    "black",
    "brown",
    "tan",
    "dark",
    "light",
)  # colours that an object's mean colour often does not show
SURFACE_M = 0.45  # a narrower object is not taken as a surface that things lie on
CONTAINERS = ("container", "bin", "refrigerator", "bag")
SIDES = ("left", "right", "front", "back")


def doubts(grounder: Grounder, reading: Reading, scored: Scored, candidates: list[int]) -> list[Doubt]:
    """About the candidates, which are positions in `scored`.

    Every doubt binds, with two exceptions. The only object that fits is not held to words that the scene has no way
    to show. In a description of several sentences, true claims outweigh details: one claim, or two for unread words.
    """
    found = [Doubt("unread", words, is_detail=True) for words in reading.unread]
    if scored.learned:  # check a network's choice against the grounder's own evidence
        rows = scored.rows[candidates]
        scored = grounder.score(reading)
        if not np.isin(rows, scored.rows).all():
            return [*found, Doubt("misnamed", reading.target.name)]
        candidates = np.searchsorted(scored.rows, rows).tolist()
    if reading.viewpoint and grounder.viewer(reading).stance is None:
        found.append(Doubt("unseen", reading.viewpoint.anchor.name))
    checker = _Checker(grounder, reading)
    for candidate in candidates:
        found += checker.of(reading.target, scored, candidate)
    found += [Doubt("unchecked", words) for words in reading.of_rooms]
    if found and _is_sole(scored, candidates, passing(scored, grounder.layout)):
        found = [replace(d, is_binding=False) if _is_unverifiable(d, grounder, reading) else d for d in found]
    if reading.is_description and len(candidates) == 1:
        is_outweighed = [d.is_detail and checker.verified_count >= 1 + (d.kind == "unread") for d in found]
        found = [replace(d, is_binding=d.is_binding and not out) for d, out in zip(found, is_outweighed, strict=True)]
    return list(dict.fromkeys(found))


def _is_sole(scored: Scored, candidates: list[int], fits: np.ndarray | bool = True) -> bool:
    """Whether no other object has the name, of those that `fits` marks."""
    odds = np.where(fits, scored.named.log_odds, -np.inf)
    return len(candidates) == 1 and np.delete(odds, candidates).max(initial=-np.inf) < odds[candidates[0]] - SOLE


def _is_unverifiable(doubt: Doubt, grounder: Grounder, reading: Reading) -> bool:
    """Words of a sort that the scene holds nothing of: a colour in a list that has none, or what a room is like."""
    is_colorless = all(item.color is None for item in grounder.scene.objects)
    said = doubt.constraint
    is_of_appearance = said is not None and said.slot in ("color", "material") and not said.negated
    is_of_appearance |= doubt.words in vocabulary("nouns")["patterns"]
    if doubt.kind == "unseen" and is_colorless and _is_depicted(doubt.words, reading.target):
        return True
    is_of_a_room = doubt.words in reading.of_rooms and not singles_out_a_room(doubt.words)
    return doubt.kind == "unchecked" and (is_of_a_room or (is_colorless and is_of_appearance))


def _is_depicted(name: str, target: Mention) -> bool:
    """Whether a name is of what the target shows: "the picture of a boat", "the poster with a cat on it"."""
    shown = [r for c in target.constraints if c.slot in ("has", "supporting") and not c.negated for r in c.referents]
    is_picture = any(is_name_of(kind, target.name) for kind in vocabulary("nouns")["depicting"])
    return is_picture and any(name == mention.name for referent in shown for mention in referent.walk())


class _Checker:
    def __init__(self, grounder: Grounder, reading: Reading) -> None:
        self._grounder, self._layout, self._reading = grounder, grounder.layout, reading
        self.verified_count = 0  # how many claims about the last target were checked and true

    def of(self, mention: Mention, scored: Scored, n: int, excused: frozenset[Constraint] = frozenset()) -> list[Doubt]:
        """`excused` were said after this landmark, but are true of the target."""
        row, is_target = scored.rows[n], mention is self._reading.target
        judged = {evidence.constraint.value for evidence in scored.evidence if evidence.constraint.slot == VISUAL}
        found = [Doubt("unchecked", word, is_detail=True) for word in mention.modifiers if word not in judged]
        found += name_doubts(self._grounder, mention, row, is_target) + self._room(mention, row)
        found += wall_doubts(self._layout, mention, row)
        if self._layout.scene.is_perceived and not is_target and mention.noun and self._is_faint(scored, n):
            found.append(Doubt("misnamed", mention.noun))
        loose = [e for e in scored.evidence if e.constraint.loose and not self._claim(e, scored, n, excused)]
        excused |= {replace(evidence.constraint, loose=False) for evidence in loose}
        firm = [e for e in scored.evidence if not e.constraint.loose and (is_target or e.constraint not in excused)]
        claims = {evidence: self._claim(evidence, scored, n, excused) for evidence in firm}
        # A mean colour shows only one of a thing's colours, and "red and blue mugs" are of either.
        colors = [e for e in firm if e.constraint.slot == "color" and not e.constraint.negated]
        is_colored = any(
            not claims[evidence] for evidence in colors if evidence.constraint.value not in ("dark", "light")
        )
        if is_target:
            self.verified_count = sum(
                all(doubt.is_detail for doubt in some)
                and not e.key.startswith("unseen")
                and e.constraint.slot not in ("has", VISUAL)
                and (e.shown is None or not some)
                for e, some in claims.items()
            )
        return found + [
            replace(doubt, is_detail=True) if evidence.constraint.slot in DETAILS or not is_target else doubt
            for evidence, some in claims.items()
            for doubt in some
            if not (is_colored and evidence in colors and (mention.plural or evidence.constraint.value in MUTED))
        ]

    def _is_faint(self, landmarks: Scored, n: int) -> bool:
        """Whether it looks only a little like the landmark, or in a short request far less than another does."""
        odds = landmarks.named.log_odds
        is_outshone = not self._reading.is_description and odds[n] < odds.max() + np.log(FAINT)
        return bool(is_outshone or odds[n] < landmarks.named.none)

    def _claim(self, evidence: Evidence, scored: Scored, n: int, excused: frozenset[Constraint]) -> list[Doubt]:
        constraint, layout = evidence.constraint, self._layout
        if evidence.key == "unseen:negated" and constraint.slot == "has":
            return []  # "without a monitor", where there is none
        if constraint.value in BACKDROPS and evidence.key.startswith("unseen"):
            return backdrop_doubts(layout, constraint, scored.rows[n])
        if evidence.key.startswith("unseen"):
            absent = [r for r in constraint.referents if not len(self._grounder.score(Reading(r)).rows)]
            return [Doubt("unseen", r.name, constraint) for r in absent] or [
                Doubt("unchecked", str(constraint), constraint)
            ]
        if self._is_hidden(evidence, scored, n):
            return [Doubt("unchecked", str(constraint), constraint, is_detail=constraint.slot != "color")]
        if not verdict(evidence, scored.rows, layout)[n]:
            return [Doubt("untrue", str(constraint), constraint)]
        if constraint.negated:
            return [Doubt("unchecked", word) for r in constraint.referents for m in r.walk() for word in m.modifiers]
        if evidence.referents is None:
            return []
        holds = pairs(evidence, scored.rows, layout)[n]
        odds, tried = evidence.by_referent(self._grounder.weights)[n], []
        for column in [c for c in np.argsort(-odds) if holds[c] or constraint.rank > 1][:TRIED]:
            rows = [evidence.referents[column], *([] if evidence.seconds is None else [evidence.seconds[n, column]])]
            sides = zip(constraint.referents, evidence.inner, rows, strict=False)
            tried.append([d for m, s, row in sides for d in self.of(m, s, int(np.searchsorted(s.rows, row)), excused)])
            if not tried[-1]:
                break
        return min(tried, key=len, default=[])

    def _is_hidden(self, evidence: Evidence, scored: Scored, n: int) -> bool:
        """Whether the constraint got a score, but neither this object's box nor its images can verify it."""
        constraint, layout, row = evidence.constraint, self._layout, scored.rows[n]
        if evidence.shown is not None:
            return bool(evidence.shown[n] == UNCLEAR)
        if constraint.slot == "color":
            return layout.scene.objects[row].color is None
        if constraint.value in ("open", "closed"):
            return forms(layout.labels[row])[-1] != "door"
        if constraint.value in ("empty", "full"):  # what is on a surface is seen, and what is in a container is not
            return layout.size[row, :2].max() < SURFACE_M or any(is_name_of(k, layout.labels[row]) for k in CONTAINERS)
        if constraint.type != "place" or constraint.slot not in (*SECTORS, *SIDES) or self._reading.viewpoint:
            return False
        # With no heading, a side can only rank objects of one kind, as seen from the open floor.
        is_of_robot = constraint.slot in SECTORS and self._reading.verb is not None
        return layout.heading is None and (is_of_robot or _is_sole(scored, [n]))

    def _room(self, mention: Mention, row: int) -> list[Doubt]:
        if mention.room is None:
            return []
        named = tuple(m.noun for m in mention.walk() if m.noun)
        shown = in_room(self._layout, mention.room, np.array([row]), named)[0]
        return [Doubt("unchecked", f"in the {mention.room}")] if shown < 0 else []
