"""Which perceived objects look like a spoken name."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from atres_ros.grounding.calibration import FEATURES, calibration
from atres_ros.grounding.layout import Layout
from atres_ros.grounding.named import KINSHIP, Named, from_chances
from atres_ros.language.nouns import is_name_of, kinship, singular
from atres_ros.perception.priors import log_size_odds, log_smallness
from atres_ros.scene.scene import Scene

# From an asked name to some names that include it, and each object's distribution over them.
NameScores = Callable[[str], tuple[list[str], np.ndarray]]
# A predicted label is often of a related class, so related names count more than they do in a list.
SEEN_KINSHIP = KINSHIP | {"kind": 0.85, "general": 0.6, "sibling": 0.45, "alike": 0.25, "word": 0.1}
MIN_SCORE = 0.03  # of a candidate
OBJECTNESS_POWER, SIZE_POWER = 0.45, 0.35  # powers of a perceived object's objectness and size, in its score
EXACT_NAME_POWER = 0.4  # the power of an object's likeness to the very name, against the best one's
MAX_BULK = 30.0  # times the median mask's points: beyond it, size counts no further
NORMALISING_POWER = 0.7  # of the best candidate's mask quality, which every score is divided by
PIECE_ODDS = 0.5  # the factor for a part or an unlisted piece
PREFER_LARGER = 0.3  # the power of the size, when a mask and a part of it both have the name
PREFER_USUAL = 0.5  # the power of the odds that its size is that of such a thing
MORE_USUAL, AS_ALIKE = 0.3, 0.6  # log odds of its size, and the share of its likeness, by which a mask beats one in it
PREFER_HIT = 4.0  # the factor for one that a search outlined for this very name
SOUND_OBJECTNESS, WHOLE_OBJECTNESS = 0.2, 0.6  # from which a mask is a full rival, and a member of a group
MEMBER_SHARE, MEMBER_LIKENESS = 0.15, 0.3  # the least that a member has of its group's points, and of its likeness
MIN_REFERENT = 0.1  # of the best one's score
PART_SHARE = 0.5  # of an outline, under which another that lies in it is a part and no twin
PRESENT_CHANCE = 0.5  # the chance of the exact name from which the answer is never `not_found`
LOG_FLOOR = 0.015  # added to a chance before its log


class _Matches(NamedTuple):
    """(K,) each."""

    exact: np.ndarray  # the chance of the very name, or of a kind of it
    likeness: np.ndarray  # with related names too
    score: np.ndarray  # with the object's wholeness and size too


def by_appearance(noun: str, layout: Layout, names: NameScores, is_referent: bool) -> Named:
    if is_referent:  # nobody acts on it, so every outline of it may stay: the relation picks the one that fits
        score = _matches(noun, layout, names).score
        best = max(score.max(), MIN_SCORE)
        return from_chances(score / np.sqrt(best), score > max(MIN_SCORE, MIN_REFERENT * best))
    fitted, (rows, features) = calibration(), outlines(noun, layout, names)
    chance = expit(features @ fitted.weights)
    exact = np.minimum(np.exp(features[:, FEATURES.index("exact")]), 1)
    is_taught = np.array([layout.scene.objects[n].label_taught for n in rows], bool)
    named = fitted.named(rows, np.where(is_taught, exact, chance))
    if exact.max(initial=0) > PRESENT_CHANCE:  # it is asked about, however poor its outline
        return replace(named, none=min(named.none, float(np.logaddexp.reduce(named.log_odds))))
    return named


def outlines(noun: str, layout: Layout, names: NameScores) -> tuple[np.ndarray, np.ndarray]:
    """The rows of one outline for each thing that may have the name, and their (rows, FEATURES)."""
    scene, (exact, likeness, score) = layout.scene, _matches(noun, layout, names)
    objectness = np.array([item.objectness for item in scene.objects])
    # When an object and its parts all match the name, keep the whole.
    possible = score > MIN_SCORE
    size_odds = np.zeros(len(possible))
    sizes = np.reshape([scene.upright_box(item).size for item in compress(scene.objects, possible)], (-1, 3))
    size_odds[possible] = log_size_odds(sizes, singular(noun)) if len(sizes) else 0
    possible &= ~_is_half(scene, possible * likeness, objectness, size_odds)
    possible &= ~_is_group(scene, possible * likeness, objectness)
    # A doubtful piece never displaces a whole object inside it that matches the name better.
    wholes = np.flatnonzero(possible & [item.is_whole for item in scene.objects])
    is_outdone = scene.inside[wholes] & (exact[wholes, None] > exact) & (score[wholes, None] > score)
    possible &= ~is_outdone.any(0) | [item.listed for item in scene.objects]
    is_hit = np.array([bool(item.hit and is_name_of(noun, item.hit.query.name)) for item in scene.objects])
    preference = layout.bulk**PREFER_LARGER * np.exp(PREFER_USUAL * size_odds) * PREFER_HIT**is_hit
    kept = scene.distinct(possible * score * preference, layout.boxed)
    # A mask of low objectness may win if it matches the name best. Otherwise its score is scaled down.
    soundest = min(objectness[(likeness * kept).argmax()], SOUND_OBJECTNESS)
    score *= np.sqrt(np.minimum((objectness + 1e-6) / (soundest + 1e-6), 1))
    rows = np.flatnonzero(kept)
    share = scene.overlap[rows]  # of each kept outline, in each other one
    parts = scene.inside.T[rows] & (share < PART_SHARE)
    columns = {
        "bias": np.ones(len(rows)),
        "score": np.log(score[rows]),
        "lead": np.log(likeness[rows] / (likeness.max() + 1e-12) + LOG_FLOOR),
        "exact": np.log(exact[rows] + LOG_FLOOR),
        "objectness": objectness[rows],
        "whole": np.array([scene.objects[n].is_whole for n in rows], float),
        # Few points suggest a fragment, unless such things are small.
        "bulk": np.minimum(np.log(layout.bulk[rows]) + log_smallness(singular(noun)), np.log(MAX_BULK)),
        "size": size_odds[rows],
        "holds": (parts * likeness * np.sqrt(objectness * share)).max(1),  # its parts' likeness to the name
    }
    return rows, np.column_stack([columns[name] for name in FEATURES])


def _matches(noun: str, layout: Layout, names: NameScores) -> _Matches:
    (labels, chances), objects = names(singular(noun)), layout.scene.objects
    kinships = _seen_kinships(noun, tuple(labels))
    is_exact = kinships >= SEEN_KINSHIP["kind"]
    exact, related = chances @ (kinships * is_exact), chances @ (kinships * ~is_exact)
    # Of several cans, "the tuna can" is the best match for that name, however weak the match is.
    likeness = exact + related * ((exact + 1e-12) / (exact.max() + 1e-12)) ** EXACT_NAME_POWER
    quality = np.array([item.objectness**OBJECTNESS_POWER * (1 if item.is_whole else PIECE_ODDS) for item in objects])
    quality *= np.minimum(layout.bulk, MAX_BULK) ** SIZE_POWER
    # Mask quality ranks the outlines. Dividing by the best one's keeps it from deciding whether the object is there.
    normaliser = (quality[(likeness * quality ** (1 - NORMALISING_POWER)).argmax()] + 1e-9) ** NORMALISING_POWER
    return _Matches(exact, likeness, likeness * np.minimum(quality / normaliser, quality.max()))


def _is_half(scene: Scene, likeness: np.ndarray, objectness: np.ndarray, size_odds: np.ndarray) -> np.ndarray:
    """Which listed wholes are halves of one thing: a seat and a back, in a surer mask that has a chair's size."""
    is_whole = np.array([item.is_whole for item in scene.objects])
    inner, outer = np.nonzero(scene.inside & (likeness > 0) & (is_whole & (likeness > 0))[:, None])
    is_outdone = (objectness[outer] > objectness[inner]) & (size_odds[outer] > size_odds[inner] + MORE_USUAL)
    is_outdone &= likeness[outer] > AS_ALIKE * likeness[inner]
    halves = np.bincount(outer[is_outdone], minlength=len(likeness))
    return np.isin(np.arange(len(likeness)), inner[is_outdone & (halves[outer] > 1)])


def _is_group(scene: Scene, likeness: np.ndarray, objectness: np.ndarray) -> np.ndarray:
    """Which masks hold several whole things that also match the name, as a row of desks holds desks.

    A motorcycle's parts look like a motorcycle too, but not like whole things.
    """
    groups, is_whole = np.zeros(len(likeness), bool), np.array([item.is_whole for item in scene.objects])
    for n in np.flatnonzero(likeness):
        held = scene.inside[:, n] & (scene.overlap[n] > MEMBER_SHARE)
        members = held & is_whole & (objectness > is_whole[n] * max(objectness[n], WHOLE_OBJECTNESS))
        members &= likeness > MEMBER_LIKENESS * likeness[n]
        groups[n] = members.sum() > 1 and scene.distinct(members * objectness).sum() > 1
    return groups


@lru_cache(1024)
def _seen_kinships(noun: str, labels: tuple[str, ...]) -> np.ndarray:
    return np.array([SEEN_KINSHIP[kinship(noun, label)] for label in labels])
