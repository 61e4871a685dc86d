"""The numbers that the fitted weights multiply, for each kind of constraint."""

import numpy as np

from atres_ros.grounding.layout import sigmoid
from atres_ros.grounding.qualities import Quality
from atres_ros.grounding.relations import Pairs

QUALITY_CUES = ("bias", "fit", "log fit", "behind best", "first", "log first")
RELATION_CUES = (
    *QUALITY_CUES, "touching", "near", "log distance", "gap behind nearest", "distance behind nearest", "nearest",
    "distance short of farthest", "stacked", "higher", "count",
)  # fmt: skip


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
    """(T, 1, cues)"""
    first = placed(quality.lead, rivals, rank)
    return np.stack(_fit_cues(quality.fit if rank == 1 else first, first, rivals), -1)[:, None]


def relation_cues(pairs: Pairs, fit: np.ndarray, rivals: np.ndarray, rank: int, count: int | None) -> np.ndarray:
    """(T, R, cues)"""
    # Rivals are compared by their best referent: "the chair closest to a window".
    best = np.log((fit * pairs.weights).max(1) + 0.01)
    first = placed(sigmoid((best[:, None] - best) / 0.04), rivals, rank)[:, None] * np.ones_like(fit)
    gap, distance = np.log(pairs.gap + 0.2), np.log(pairs.distance + 0.3)
    if rank > 1:  # only its place in the order matters
        return np.stack([*_fit_cues(first, first, rivals[:, None]), *[np.zeros_like(fit)] * 10], -1)
    itself = pairs.targets[:, None] == pairs.referents
    handicap = 2 * (1 - rivals[:, None]) + 9 * itself
    behind_nearest = np.clip(gap - (gap + handicap).min(0), 0, 1.5)
    together = ((fit > 0.5) * pairs.weights).sum(1, keepdims=True) * np.ones_like(fit)
    cues = [
        *_fit_cues(fit, first, rivals[:, None]),
        np.exp(-pairs.gap / 0.15),
        np.exp(-pairs.gap / 0.7),
        distance,
        behind_nearest,
        np.clip(distance - (distance + handicap).min(0), 0, 0.5) * 2,
        np.exp(-behind_nearest / 0.08),
        np.clip((distance - handicap).max(0) - distance, 0, 0.3) * 3,
        pairs.stacked,
        np.tanh(pairs.offset[..., 2] / 0.3),
        np.zeros_like(fit) if count is None else np.exp(-np.abs(together - count)),
    ]
    return np.stack(cues, -1)


def _fit_cues(fit: np.ndarray, first: np.ndarray, rivals: np.ndarray) -> list[np.ndarray]:
    strength = np.log(fit + 0.02)
    behind = np.clip(strength - (strength + np.log(rivals + 1e-3)).max(0), -2, 0)
    return [np.ones_like(fit), fit, strength / 2, behind, first, np.log(first + 0.02) / 2]
