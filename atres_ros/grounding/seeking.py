"""Which of a sentence's things the map has no good answer for, and so are sought in the keyframes."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from atres_ros.grounding.grounder import Grounder
from atres_ros.grounding.layout import STRUCTURE
from atres_ros.grounding.pictures import SHOWN, unread_attribute
from atres_ros.grounding.verdicts import LIMITS, passing
from atres_ros.language.nouns import forms, is_known, singular
from atres_ros.language.triples import Mention, Reading
from atres_ros.language.wordnet import is_thing
from atres_ros.perception.priors import usual_shape
from atres_ros.scene.query import Query
from atres_ros.scene.scene import Scene

# Gives the grounder of a scene that has been searched for what a reading mentions.
Seeker = Callable[[Grounder, Reading], Grounder]
# The chance of its name from which an object is answer enough. The map outlines small things only roughly.
GOOD, GOOD_SMALL, GOOD_BY_NAME, GOOD_LANDMARK = 0.5, 0.7, 0.35, 0.25
SMALL_M, FURNITURE_M = 0.17, 0.65  # the usual lengths of such things
OVERSIZED = 1.5  # times that length: a small thing's outline has then taken in what it lies on
MAX_LANDMARKS = 2  # that are sought for one sentence; a long description names many
LANDMARK_RIVAL = 0.3  # of the best landmark's odds, from which an object's surroundings are searched too
NARROWING = ("near", "at", "against", "has", "in", "on", "supporting", "above", "under", "between")
SEEN_SLOTS = ("color", "material", "state")


def searched(grounder: Grounder, reading: Reading, search: Callable[[Scene, Query], Grounder]) -> Grounder:
    """Landmarks go first, since they narrow the search for the target."""
    if not (grounder.scene.keyframes and grounder.scene.embedder):
        return grounder
    landmarks = (_for_landmark(grounder, landmark, reading) for landmark in _landmarks(reading))
    for query in list(islice(filter(None, landmarks), MAX_LANDMARKS)):
        grounder = search(grounder.scene, query)
    places = [Reading(place) for place in reading.destination.referents] if reading.destination else []
    for wanted in (reading, *places):
        if _is_seekable(wanted.target) and not _is_answered(grounder, wanted):
            grounder = search(grounder.scene, _for_target(grounder, wanted))
    for step in reading.steps:
        grounder = searched(grounder, step, search)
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


def _is_seekable(mention: Mention) -> bool:
    return mention.noun is not None and mention.among is None and forms(mention.noun)[-1] not in STRUCTURE


def _chance(grounder: Grounder, mention: Mention) -> float:
    """Of the likeliest object to have its name, whatever else is said."""
    return float(np.exp(grounder.score(Reading(Mention(mention.noun))).named.log_odds).max(initial=0))


def _for_landmark(grounder: Grounder, landmark: Mention, reading: Reading) -> Query | None:
    """A long description's landmarks are often no things at all: "in a row", "to the viewer"."""
    is_a_thing = is_known(landmark.name) or (not reading.is_description and is_thing(landmark.name.split()[-1]))
    good = GOOD if usual_shape(singular(landmark.name))[:3].max() < SMALL_M else GOOD_LANDMARK
    if is_a_thing and _is_seekable(landmark) and _chance(grounder, landmark) < good:
        return Query(singular(landmark.name), singular(landmark.name))
    return None


def _is_answered(grounder: Grounder, reading: Reading) -> bool:
    name = singular(reading.target.name)
    length_m = usual_shape(name)[:3].max()
    # For furniture, and for a long description, any object that is likely to have the name makes a search needless.
    if length_m > FURNITURE_M or reading.is_description:
        return _chance(grounder, reading.target) >= GOOD_BY_NAME
    scored = grounder.score(reading)
    fits = passing(scored, grounder.layout)
    for evidence in scored.evidence:
        fits &= True if evidence.shown is None else evidence.shown == SHOWN
    if length_m < SMALL_M:
        fits &= grounder.layout.size[scored.rows].max(1) < OVERSIZED * length_m
    return bool(np.exp(scored.named.log_odds[fits]).max(initial=0) >= (GOOD_SMALL if length_m < SMALL_M else GOOD))


def _for_target(grounder: Grounder, reading: Reading) -> Query:
    mention, unread = reading.target, unread_attribute(reading)
    query = Query(singular(mention.name), description(mention) + f" of {unread}" * bool(unread))
    for constraint in mention.constraints:
        if constraint.slot in NARROWING and constraint.referents and not (constraint.loose or constraint.negated):
            landmarks = grounder.score(Reading(constraint.referents[0]))
            if np.exp(landmarks.named.log_odds).max(initial=0) >= GOOD_LANDMARK:
                rows = landmarks.rows[landmarks.log_odds > landmarks.log_odds.max() + np.log(LANDMARK_RIVAL)]
                near = tuple(grounder.scene.objects[n].id for n in rows)
                return replace(query, near=near, reach_m=LIMITS[constraint.slot][1])
    return query
