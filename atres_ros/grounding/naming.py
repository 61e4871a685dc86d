"""Which objects a spoken name may mean."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from atres_ros.grounding.layout import Layout
from atres_ros.language.nouns import forms, is_name_of, kinship, singular, vocabulary
from atres_ros.language.triples import Mention
from atres_ros.scene.scene import Scene

# From an asked name to some names that include it, and each object's distribution over them.
NameScores = Callable[[str], tuple[list[str], np.ndarray]]
# The odds that a name means an object, by how the object's label stands to it.
KINSHIP = {
    "same": 1,
    "kind": 1,
    "general": 0.9,
    "sibling": 0.25,
    "alike": 0.1,
    "word": 0.05,
    "unnamed": 0.02,
    "none": 0,
}
# A picture's name is a guess: it is often a near miss, and the general name has lost to the very one.
SEEN_KINSHIP = KINSHIP | {"general": 0.6, "sibling": 0.45, "alike": 0.25, "word": 0.1}
OUTRANKED = 0.07  # the factor on those odds when an object has the very name
RESPELT = 0.25  # the factor for a synonym or a plural of the name, when another label is the name as it was said
LEAST_CHANCE = 0.03  # that a perceived object has the name, for it to be a candidate
WHOLENESS, LARGENESS = 0.45, 0.15  # powers of a perceived object's objectness and size, in its chance
SOUND, WHOLE = 0.2, 0.6  # objectness
MEMBER_SHARE, MEMBER_LOOKS = 0.15, 0.3  # the least that a member has of its group's points, and of its likeness
LEAST_REFERENT = 0.1  # of the best one's chance
MISTAKEN = 0.02  # the odds that an operator describes something that is not there, against a sure match
UNSEEN = 0.35  # the odds that the list lacks it, when it is sure of nothing by that name
SEEN_DOUBT = 0.6  # the factor on both for perceived objects, whose chances are low even when they are right


@dataclass(frozen=True, eq=False)
class Named:
    rows: np.ndarray  # of the layout
    log_odds: np.ndarray
    none: float  # log odds that it is none of them


def named(mention: Mention, layout: Layout, names: NameScores | None, is_referent: bool = False) -> Named:
    if mention.noun is None:
        return _anything(mention, layout)
    if names is not None and layout.scene.embedder and layout.labels:
        return _by_appearance(mention.noun, layout, names, is_referent)
    kinds = [kinship(mention.noun, label) for label in layout.labels]
    odds = np.array([KINSHIP[kind] * item.confidence for kind, item in zip(kinds, layout.scene.objects, strict=True)])
    if "same" in kinds:
        # An exact label beats a related one, and outright when nothing else is said.
        odds[np.array(kinds) != "same"] *= OUTRANKED if mention.constraints else 0
    if mention.constraints and mention.noun in layout.labels:
        odds[(np.array(kinds) == "same") & (np.array(layout.labels) != mention.noun)] *= RESPELT
    return _named(odds, odds > 0.002)


def _by_appearance(noun: str, layout: Layout, names: NameScores, is_referent: bool) -> Named:
    labels, chances = names(singular(noun))
    objectness = np.array([item.objectness for item in layout.scene.objects])
    looks = chances @ _seen_kinships(noun, tuple(labels))
    chance = looks * objectness**WHOLENESS
    if is_referent:  # nobody acts on it, so every outline of it may stay: the relation picks the one that fits
        best = max(chance.max(), LEAST_CHANCE)
        return _named(chance / np.sqrt(best), chance > max(LEAST_CHANCE, LEAST_REFERENT * best))
    # Of a thing and its parts that all look like a chair, the whole is the chair.
    possible = chance > LEAST_CHANCE
    possible &= ~_is_group(layout.scene, possible * looks, objectness)
    kept = layout.scene.distinct(possible * chance * layout.bulk**0.3, layout.boxed)
    # A poor mask may be the answer when it looks the part best, but is a weak rival to a sound one that does.
    chance *= np.sqrt(np.minimum((objectness + 1e-6) / (min(objectness[(looks * kept).argmax()], SOUND) + 1e-6), 1))
    found = _named(chance * layout.bulk**LARGENESS, kept, sharpness=1.5)
    return replace(found, none=found.none + np.log(SEEN_DOUBT))


def _is_group(scene: Scene, looks: np.ndarray, objectness: np.ndarray) -> np.ndarray:
    """Which masks hold several whole things that also look the part, as a row of desks holds desks.

    A motorcycle's parts look like a motorcycle too, but not like whole things.
    """
    groups = np.zeros(len(looks), bool)
    for n in np.flatnonzero(looks):
        held = scene.inside[:, n] & (scene.overlap[n] > MEMBER_SHARE)
        members = held & (objectness > max(objectness[n], WHOLE)) & (looks > MEMBER_LOOKS * looks[n])
        groups[n] = members.sum() > 1 and scene.distinct(members * objectness).sum() > 1
    return groups


@lru_cache(1024)
def _seen_kinships(noun: str, labels: tuple[str, ...]) -> np.ndarray:
    return np.array([SEEN_KINSHIP[kinship(noun, label)] for label in labels])


def _anything(mention: Mention, layout: Layout) -> Named:
    """ "The red thing" may be any object; "the thing with drawers" is one that has such parts."""
    parts = [forms(c.value)[-1] for c in mention.constraints if c.slot == "has" and c.value and not c.negated]
    wholes = [whole for part in parts for whole in vocabulary("nouns")["parts"].get(part, ())]
    fits = np.array([any(is_name_of(w, label) for w in wholes) for label in layout.labels], bool)
    odds = 1.0 * fits if wholes else 0.3 * ~layout.is_structure
    return _named(odds, layout.scene.distinct(odds * layout.volume))


def _named(chance: np.ndarray, kept: np.ndarray, sharpness: float = 1) -> Named:
    none = MISTAKEN + UNSEEN * np.prod(1 - np.minimum(chance[kept], 1))
    return Named(np.flatnonzero(kept), sharpness * np.log(chance[kept]), float(np.log(none)))
