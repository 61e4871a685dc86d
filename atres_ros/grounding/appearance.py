"""Which perceived objects look like a spoken name."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import numpy as np

from atres_ros.grounding.layout import Layout
from atres_ros.grounding.named import KINSHIP, Named, from_chances
from atres_ros.language.nouns import kinship, singular
from atres_ros.scene.scene import Scene

# From an asked name to some names that include it, and each object's distribution over them.
NameScores = Callable[[str], tuple[list[str], np.ndarray]]
# A picture's name is a guess: it is often a near miss, and the general name has lost to the very one.
SEEN_KINSHIP = KINSHIP | {"kind": 0.85, "general": 0.6, "sibling": 0.45, "alike": 0.25, "word": 0.1}
LEAST_CHANCE = 0.03  # that a perceived object has the name, for it to be a candidate
WHOLENESS, LARGENESS = 0.45, 0.35  # powers of a perceived object's objectness and size, in its chance
CLOSEST = 0.4  # the power of an object's likeness to the very name, against the best one's
LARGE = 30.0  # times the median mask's points: beyond it, size counts no further
RELATIVE = 0.7  # how far the best candidate's own standing is forgiven
PIECE_ODDS = 0.5  # the factor for a part or an unlisted piece
SHARPNESS = 1.5  # the power of a chance, in the odds
PREFER_LARGER = 0.3  # the power of the size, when a mask and a part of it both have the name
SOUND, WHOLE = 0.2, 0.6  # objectness
MEMBER_SHARE, MEMBER_LOOKS = 0.15, 0.3  # the least that a member has of its group's points, and of its likeness
LEAST_REFERENT = 0.1  # of the best one's chance
SEEN_DOUBT = 0.6  # the factor on the odds of none for perceived objects, whose chances are low even when they are right


def by_appearance(noun: str, layout: Layout, names: NameScores, is_referent: bool) -> Named:
    labels, chances = names(singular(noun))
    objectness = np.array([item.objectness for item in layout.scene.objects])
    kinships = _seen_kinships(noun, tuple(labels))
    exact, related = (
        chances @ (kinships * kept) for kept in (kinships >= SEEN_KINSHIP["kind"], kinships < SEEN_KINSHIP["kind"])
    )
    # Of several cans, "the tuna can" is the one that looks most like one, however little any does.
    looks = exact + related * ((exact + 1e-12) / (exact.max() + 1e-12)) ** CLOSEST
    standing = objectness**WHOLENESS * np.where([item.is_whole for item in layout.scene.objects], 1, PIECE_ODDS)
    standing *= np.minimum(layout.bulk, LARGE) ** LARGENESS
    # Standing settles which outline is meant. Whether the thing is there at all depends more on its looks.
    forgiven = (standing[(looks * standing ** (1 - RELATIVE)).argmax()] + 1e-9) ** RELATIVE
    chance = looks * np.minimum(standing / forgiven, standing.max())
    if is_referent:  # nobody acts on it, so every outline of it may stay: the relation picks the one that fits
        best = max(chance.max(), LEAST_CHANCE)
        return from_chances(chance / np.sqrt(best), chance > max(LEAST_CHANCE, LEAST_REFERENT * best))
    # Of a thing and its parts that all look like a chair, the whole is the chair.
    possible = chance > LEAST_CHANCE
    possible &= ~_is_group(layout.scene, possible * looks, objectness)
    kept = layout.scene.distinct(possible * chance * layout.bulk**PREFER_LARGER, layout.boxed)
    # A poor mask may be the answer when it looks the part best, but is a weak rival to a sound one that does.
    chance *= np.sqrt(np.minimum((objectness + 1e-6) / (min(objectness[(looks * kept).argmax()], SOUND) + 1e-6), 1))
    found = from_chances(chance, kept, sharpness=SHARPNESS)
    return replace(found, none=found.none + np.log(SEEN_DOUBT))


def _is_group(scene: Scene, looks: np.ndarray, objectness: np.ndarray) -> np.ndarray:
    """Which masks hold several whole things that also look the part, as a row of desks holds desks.

    A motorcycle's parts look like a motorcycle too, but not like whole things.
    """
    groups, is_whole = np.zeros(len(looks), bool), np.array([item.is_whole for item in scene.objects])
    for n in np.flatnonzero(looks):
        held = scene.inside[:, n] & (scene.overlap[n] > MEMBER_SHARE)
        members = (
            held & is_whole & (objectness > is_whole[n] * max(objectness[n], WHOLE)) & (looks > MEMBER_LOOKS * looks[n])
        )
        groups[n] = members.sum() > 1 and scene.distinct(members * objectness).sum() > 1
    return groups


@lru_cache(1024)
def _seen_kinships(noun: str, labels: tuple[str, ...]) -> np.ndarray:
    return np.array([SEEN_KINSHIP[kinship(noun, label)] for label in labels])
