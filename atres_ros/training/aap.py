"""The Annotation Ambiguity Penalty: the paper's Eq. 10 and 11, and its Appendix A.1.

A label is right or wrong for a whole sentence, so the mixture is over sentences. Two free Gaussians would part any
losses into easy and hard, even with no wrong label. So the noisy one is measured, from the losses that the other
objects would have as the label, and EM fits only its share and the clean one.
"""

import numpy as np
from pydantic import BaseModel
from scipy.special import expit

from atres_ros.network.settings import Mixture

# The roots of the losses, which are nearer to Gaussian, are counted in a histogram that processes can add up.
BIN, BINS = 0.05, 120
ROOTS = (np.arange(BINS) + 0.5) * BIN
KINDS = 2  # listed and perceived scenes, whose losses differ
ROUNDS = 30  # of EM in one update
# Most losses are near 0, and a Gaussian fitted to those would call all others noise. So the clean one has a least
# variance. Wrong labels flatten the network's scores, so that bound shrinks as the two means close in.
MIN_VARIANCE, SPREADS_APART = 0.5, 3.5
MIN_SENTENCES = 16  # for an update
MIN_SHARE = 1e-3


class Penalty(BaseModel):
    mixtures: list[Mixture | None] = [None] * KINDS
    counts: list[list[list[float]]] = []  # (KINDS, 2, BINS) since the last update: of the labels, and of other objects

    def weights(self, losses: np.ndarray, is_perceived: bool) -> np.ndarray:
        """Eq. 11 for each sentence's loss. All are trusted until the first update."""
        mixture = self.mixtures[is_perceived]
        return trust(mixture, np.sqrt(losses)) if mixture else np.ones_like(losses)

    def observe(self, counts: np.ndarray) -> None:
        self.counts = (counts + (self.counts or 0)).tolist()

    def update(self) -> None:
        counts = np.array(self.counts)
        for kind, (given, others) in enumerate(counts):
            if given.sum() >= MIN_SENTENCES and others.any():
                self.mixtures[kind], counts[kind] = fitted(started(given, others), given), 0
        self.counts = counts.tolist()


def histogram(losses: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """(BINS,)"""
    bins = np.minimum(np.sqrt(np.nan_to_num(losses)) / BIN, BINS - 1).astype(int)
    return np.bincount(bins.ravel(), None if weights is None else weights.ravel(), BINS).astype(float)


def started(given: np.ndarray, others: np.ndarray) -> Mixture:
    """From two histograms. The clean Gaussian starts on the labels with the least losses."""
    clean, noisy = _gaussian(given * (np.cumsum(given) - given <= given.sum() / 4)), _gaussian(others)
    return Mixture(shares=(0.5, 0.5), means=(clean[0], noisy[0]), variances=(clean[1], noisy[1]))


def fitted(mixture: Mixture, counts: np.ndarray, rounds: int = ROUNDS) -> Mixture:
    """Eq. 15 to 19, with the noisy Gaussian held."""
    for _ in range(rounds):
        clean = counts * posterior(mixture, ROOTS)
        share, (mean, variance) = np.clip(clean.sum() / counts.sum(), MIN_SHARE, 1 - MIN_SHARE), _gaussian(clean)
        least = min(MIN_VARIANCE, ((mixture.means[1] - mean) / SPREADS_APART) ** 2)
        means, variances = (mean, mixture.means[1]), (max(variance, least), mixture.variances[1])
        mixture = Mixture(shares=(share, 1 - share), means=means, variances=variances)
    return mixture


def posterior(mixture: Mixture, roots: np.ndarray) -> np.ndarray:
    """Eq. 11: the chance that a label with this root of its loss is right."""
    clean, noisy = (
        np.log(share) - np.log(variance) / 2 - (roots - mean) ** 2 / (2 * variance)
        for share, mean, variance in zip(mixture.shares, mixture.means, mixture.variances, strict=True)
    )
    return expit(clean - noisy)


def trust(mixture: Mixture, roots: np.ndarray) -> np.ndarray:
    """The posterior, made to fall with the loss. Far out the wider Gaussian wins, whichever it is."""
    (low, high), (clean, noisy) = mixture.means, mixture.variances
    if high - low < noisy**0.5:  # the network cannot yet tell a right label from any other
        return np.ones_like(roots)
    return posterior(mixture, np.clip(roots, low, high if clean > noisy else None))


def _gaussian(counts: np.ndarray) -> tuple[float, float]:
    mean = np.average(ROOTS, weights=counts + 1e-12)
    return mean, max(np.average((ROOTS - mean) ** 2, weights=counts + 1e-12), BIN**2)
