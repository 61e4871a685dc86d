"""The Annotation Ambiguity Penalty: the paper's Eq. 9 to 12, and its Appendix A.1."""

import numpy as np
from pydantic import BaseModel
from scipy.special import expit

from atres_ros.network.settings import Mixture

BIN, BINS = 0.01, 2000  # the losses are counted in a histogram, which processes can add up
LOSSES = (np.arange(BINS) + 0.5) * BIN
WINDOW = 20  # the steps before an update whose losses it fits
ROUNDS = 30  # of k-means, and of EM in one update
LEAST_VARIANCE = 0.25  # most points' losses are near 0, and a Gaussian fitted to them would call all others noise


class Penalty(BaseModel):
    """A mixture for each label. Targets are rare, so under one mixture they would all look like noise."""

    mixtures: list[Mixture] = []
    counts: list[list[float]] = []  # (2, BINS), since the window opened

    def weights(self, losses: np.ndarray) -> np.ndarray:
        """Of (2, ...) losses: those of points labelled 0, then 1. All are trusted until the first update."""
        if not self.mixtures:
            return np.ones_like(losses)
        return np.array([trust(*pair) for pair in zip(self.mixtures, losses, strict=True)], losses.dtype)

    def observe(self, counts: np.ndarray) -> None:
        self.counts = (counts + (self.counts or 0)).tolist()

    def update(self) -> None:
        counts, self.counts = np.array(self.counts), []
        if counts.any(1).all():
            # EM cannot part two Gaussians that have merged, so those start again.
            before = {label: mixture for label, mixture in enumerate(self.mixtures) if is_parted(mixture)}
            self.mixtures = [
                fitted(before.get(n) or started(LOSSES, each), LOSSES, each) for n, each in enumerate(counts)
            ]


def histogram(losses: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(2, BINS), from (2, ...) losses and how many points have each."""
    bins = np.minimum(np.nan_to_num(losses) / BIN, BINS - 1).astype(int)
    return np.array([np.bincount(at.ravel(), count.ravel(), BINS) for at, count in zip(bins, points, strict=True)])


def started(losses: np.ndarray, counts: np.ndarray) -> Mixture:
    """A.1.1: k-means with two clusters."""
    border = np.average(losses, weights=counts)
    for _ in range(ROUNDS):
        mixture = maximized(1.0 * (losses <= border), losses, counts)
        border = sum(mixture.means) / 2
    return mixture


def fitted(mixture: Mixture, losses: np.ndarray, counts: np.ndarray, rounds: int = ROUNDS) -> Mixture:
    for _ in range(rounds):
        mixture = maximized(posterior(mixture, losses), losses, counts)
    return mixture


def posterior(mixture: Mixture, losses: np.ndarray) -> np.ndarray:
    """Eq. 11 and 15: the chance that a point with this loss is labelled rightly."""
    clean, noisy = (
        np.log(share) - np.log(variance) / 2 - (losses - mean) ** 2 / (2 * variance)
        for share, mean, variance in zip(mixture.shares, mixture.means, mixture.variances, strict=True)
    )
    return expit(clean - noisy)


def maximized(clean: np.ndarray, losses: np.ndarray, counts: np.ndarray) -> Mixture:
    """Eq. 16 to 19. The clean Gaussian is the one with the lower mean."""
    parts = []
    for weights in (counts * (clean + 1e-9), counts * (1 - clean + 1e-9)):
        mean = np.average(losses, weights=weights)
        variance = max(np.average((losses - mean) ** 2, weights=weights), LEAST_VARIANCE)
        parts.append((mean, variance, weights.sum() / counts.sum()))
    means, variances, shares = zip(*sorted(parts), strict=True)
    return Mixture(shares=shares, means=means, variances=variances)


def is_parted(mixture: Mixture) -> bool:
    return mixture.means[1] - mixture.means[0] > LEAST_VARIANCE**0.5


def trust(mixture: Mixture, losses: np.ndarray) -> np.ndarray:
    """The posterior, held level outside the means. Out there the wider Gaussian wins, whichever it is."""
    if not is_parted(mixture):
        return np.ones_like(losses)
    (low, high), (clean, noisy) = mixture.means, mixture.variances
    return posterior(mixture, np.clip(losses, low, high if clean > noisy else None))
