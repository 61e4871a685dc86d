"""The features ("cues") that the fitted weights multiply, for each kind of constraint."""

import numpy as np

from atres_ros.grounding.curves import sigmoid
from atres_ros.grounding.qualities import Quality
from atres_ros.grounding.relations import GOOD_MATCH, Pairs

QUALITY_CUES = ("bias", "fit", "log fit", "behind best", "first", "log first")
RELATION_CUES = (
    *QUALITY_CUES, "touching", "near", "log distance", "gap behind nearest", "distance behind nearest", "nearest",
    "distance short of farthest", "stacked", "higher", "count",
)  # fmt: skip

# These shape the cues, so run tools/fit_grounding.py after changing one.
LOG_FLOOR = {"fit": 0.02, "best fit": 0.01, "rival": 1e-3, "gap": 0.2, "distance": 0.3}  # added before a log; 0-1 or m
SCALE_M = {"touching": 0.15, "near": 0.7, "higher": 0.3}  # the length over which each of these cues changes
# On differences between logs: the scales of two soft comparisons, and the caps that stop outliers from dominating.
LEAD_SCALE, NEAREST_SCALE = 0.04, 0.08
MAX_GAP_BEHIND, MAX_DISTANCE_BEHIND, MAX_DISTANCE_SHORT = 1.5, 0.5, 0.3
DISTANCE_SHORT_GAIN = 3  # brings that cue's range near 1, as the others' are
SELF_HANDICAP = 9  # in log distance, so that a referent is never its own nearest or farthest rival


def placed(lead: np.ndarray, rivals: np.ndarray, rank: int) -> np.ndarray:
    """The chance that exactly `rank - 1` rivals come before each object. `lead` is (T, T, ...)."""
    shape = (len(rivals), len(rivals)) + (1,) * (lead.ndim - 2)
    beaten = (1 - lead) * (rivals * (1 - np.eye(len(rivals)))).reshape(shape)
    if rank == 1:
        return (1 - beaten).prod(1)
    counts = np.zeros((rank, *beaten[:, 0].shape))
    counts[0] = 1
    for chance in np.moveaxis(beaten, 1, 0):
        counts = counts * (1 - chance) + np.concatenate([np.zeros_like(counts[:1]), counts[:-1]]) * chance
    return counts[-1]


def quality_cues(quality: Quality, rivals: np.ndarray, rank: int) -> np.ndarray:
    """The `QUALITY_CUES` of each target: (T, 1, cues)."""
    first = placed(quality.lead, rivals, rank)
    return np.stack(_fit_cues(quality.fit if rank == 1 else first, first, rivals), -1)[:, None]


def relation_cues(pairs: Pairs, fit: np.ndarray, rivals: np.ndarray, rank: int, count: int | None) -> np.ndarray:
    """The `RELATION_CUES` of each target with each referent: (T, R, cues). `fit` is (T, R), and `rivals` is (T,)."""
    # Rivals are compared by their best referent: "the chair closest to a window".
    best = np.log((fit * pairs.weights).max(1) + LOG_FLOOR["best fit"])
    first = placed(sigmoid((best[:, None] - best) / LEAD_SCALE), rivals, rank)[:, None] * np.ones_like(fit)
    gap, distance = np.log(pairs.gap + LOG_FLOOR["gap"]), np.log(pairs.distance + LOG_FLOOR["distance"])
    if rank > 1:  # only its place in the order matters
        unused = [np.zeros_like(fit)] * (len(RELATION_CUES) - len(QUALITY_CUES))
        return np.stack([*_fit_cues(first, first, rivals[:, None]), *unused], -1)
    itself = pairs.targets[:, None] == pairs.referents
    handicap = 2 * (1 - rivals[:, None]) + SELF_HANDICAP * itself
    behind_nearest = np.clip(gap - (gap + handicap).min(0), 0, MAX_GAP_BEHIND)
    together = ((fit > GOOD_MATCH) * pairs.weights).sum(1, keepdims=True) * np.ones_like(fit)
    cues = [
        *_fit_cues(fit, first, rivals[:, None]),
        np.exp(-pairs.gap / SCALE_M["touching"]),
        np.exp(-pairs.gap / SCALE_M["near"]),
        distance,
        behind_nearest,
        np.clip(distance - (distance + handicap).min(0), 0, MAX_DISTANCE_BEHIND) / MAX_DISTANCE_BEHIND,
        np.exp(-behind_nearest / NEAREST_SCALE),
        np.clip((distance - handicap).max(0) - distance, 0, MAX_DISTANCE_SHORT) * DISTANCE_SHORT_GAIN,
        pairs.stacked,
        np.tanh(pairs.offset[..., 2] / SCALE_M["higher"]),
        np.zeros_like(fit) if count is None else np.exp(-np.abs(together - count)),
    ]
    return np.stack(cues, -1)


def _fit_cues(fit: np.ndarray, first: np.ndarray, rivals: np.ndarray) -> list[np.ndarray]:
    strength = np.log(fit + LOG_FLOOR["fit"])
    behind = np.clip(strength - (strength + np.log(rivals + LOG_FLOOR["rival"])).max(0), -2, 0)
    return [np.ones_like(fit), fit, strength / 2, behind, first, np.log(first + LOG_FLOOR["fit"]) / 2]
