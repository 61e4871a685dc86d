"""The network's scores as one more piece of evidence in the default's belief."""

import numpy as np
from scipy.special import log_softmax, logit, logsumexp

MAX_AGAINST = 6.0  # in logits, below the network's best candidate
CONTESTED = 0.5  # the most probability that the network alone can raise a candidate to


def evidence(logits: np.ndarray) -> np.ndarray:
    """Each candidate's logit against the best one's, bounded."""
    return np.maximum(logits - logits.max(), -MAX_AGAINST)


def joined(log_odds: np.ndarray, logits: np.ndarray, weight: float) -> np.ndarray:
    """The default's (N,) log odds, with the same total, so that the chance of none stays.

    The network may reorder the candidates or cast doubt on one, but it never makes the robot surer than the default is.
    """
    if len(log_odds) < 2:
        return log_odds
    shares = log_softmax(log_odds + weight * evidence(logits))
    best = shares.argmax()
    limit = max(logit(CONTESTED) + 1e-6, log_odds[best] - logsumexp(np.delete(log_odds, best)))
    shares[best] = min(shares[best], logsumexp(np.delete(shares, best)) + limit)
    return log_softmax(shares) + logsumexp(log_odds)
