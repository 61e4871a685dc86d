"""Which of a sentence's things the map has no good answer for, and so are sought in the keyframes."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from atres_ros.grounding.grounder import Grounder
from atres_ros.grounding.layout import STRUCTURE
from atres_ros.grounding.pictures import SHOWN, unread_looks
from atres_ros.grounding.verdicts import LIMITS, passing
from atres_ros.language.nouns import forms, singular
from atres_ros.language.triples import Mention, Reading
from atres_ros.perception.priors import log_smallness
from atres_ros.scene.query import Query
from atres_ros.scene.scene import Scene

# Gives the grounder of a scene that has been searched for what a reading mentions.
Seeker = Callable[[Grounder, Reading], Grounder]
GOOD_TARGET, GOOD_LANDMARK = 0.5, 0.25  # the chance of a name from which an object is answer enough
GOOD_SMALL, SMALL = 0.8, 2.0  # the same for things whose `log_smallness` is over this: the map outlines them roughly
MOST_LANDMARKS = 2  # that are sought for one sentence; a long description names many
LANDMARK_RIVAL = 0.3  # of the best landmark's odds, from which an object's surroundings are searched too
NARROWING = ("near", "at", "against", "has", "in", "on", "supporting", "above", "under", "between")
SEEN_SLOTS = ("color", "material", "state")


def searched(grounder: Grounder, reading: Reading, search: Callable[[Scene, Query], Grounder]) -> Grounder:
    """Landmarks go first, since they narrow the search for the target."""
    if not (grounder.scene.keyframes and grounder.scene.embedder):
        return grounder
    sought = 0
    for landmark in _landmarks(reading):
        if sought < MOST_LANDMARKS and (
            query := _query(grounder, Reading(replace(landmark, constraints=())), GOOD_LANDMARK)
        ):
            grounder, sought = search(grounder.scene, query), sought + 1
    places = [Reading(place) for place in reading.destination.referents] if reading.destination else []
    for wanted in (reading, *places):
        good = GOOD_SMALL if log_smallness(singular(wanted.target.name)) > SMALL else GOOD_TARGET
        if query := _query(grounder, wanted, good):
            grounder = search(grounder.scene, query)
    return grounder


def unsearched(grounder: Grounder, _: Reading) -> Grounder:
    """The `Seeker` of a caller that has no models."""
    return grounder


def description(mention: Mention) -> str:
    """Its name, after the words that a picture of it alone can show."""
    firm = (c for c in mention.constraints if not (c.loose or c.negated))
    return " ".join([*(c.value for c in firm if c.slot in SEEN_SLOTS), *mention.modifiers, singular(mention.name)])


def _landmarks(reading: Reading) -> Iterator[Mention]:
    for constraint in reading.target.constraints:
        yield from () if constraint.loose or constraint.negated else constraint.referents
    yield from [reading.viewpoint.anchor] if reading.viewpoint else ()


def _query(grounder: Grounder, reading: Reading, good: float) -> Query | None:
    mention, unread = reading.target, unread_looks(reading)
    if mention.noun is None or mention.among is not None or forms(mention.noun)[-1] in STRUCTURE:
        return None
    scored = grounder.score(reading)
    fits = passing(scored, grounder.layout)
    for evidence in () if reading.is_description else scored.evidence:
        fits &= True if evidence.shown is None else evidence.shown == SHOWN
    if np.exp(scored.named.log_odds[fits]).max(initial=0) >= good:
        return None
    query = Query(singular(mention.noun), description(mention) + f" of {unread}" * bool(unread))
    for constraint in mention.constraints:
        if constraint.slot in NARROWING and constraint.referents and not (constraint.loose or constraint.negated):
            landmarks = grounder.score(Reading(constraint.referents[0]))
            if np.exp(landmarks.named.log_odds).max(initial=0) >= GOOD_LANDMARK:
                rows = landmarks.rows[landmarks.log_odds > landmarks.log_odds.max() + np.log(LANDMARK_RIVAL)]
                near = tuple(grounder.scene.objects[n].id for n in rows)
                return replace(query, near=near, reach_m=LIMITS[constraint.slot][1])
    return query
