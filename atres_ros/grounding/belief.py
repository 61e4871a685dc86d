"""One distribution over the objects and "none of them". Every kind of evidence multiplies into it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

PLAUSIBLE = 0.05  # of the best candidate's odds
NONE_SURE = 0.7  # the probability of "none of them" above which the result is `not_found`
MEMBER, DOUBTFUL = 0.4, 0.25  # for a plural: the least membership of a member, and of an object that might be one


@dataclass(frozen=True, eq=False)
class Belief:
    rows: np.ndarray  # (T,) the candidates, as positions in the scene's objects
    log_odds: np.ndarray  # (T,)
    none: float  # the log odds of "none of them"
    membership: np.ndarray | None = None  # for a plural: how far each candidate belongs to the set, up to 1
    count: int | None = None  # for a plural that says how many
    any: bool = False  # one member will do

    def updated(self, log_likelihood: np.ndarray, none: float) -> "Belief":
        membership = self.membership
        if membership is not None:
            membership = membership * np.exp(log_likelihood - log_likelihood.max())
            membership /= membership.max()
        return replace(self, log_odds=self.log_odds + log_likelihood, none=self.none + none, membership=membership)

    @cached_property
    def probabilities(self) -> np.ndarray:
        """(T,): the probability that each candidate is the target. With `none_probability` they sum to 1."""
        return np.exp(self.log_odds - np.logaddexp.reduce(np.r_[self.log_odds, self.none]))

    @cached_property
    def none_probability(self) -> float:
        return float(np.exp(self.none - np.logaddexp.reduce(np.r_[self.log_odds, self.none])))

    @cached_property
    def chances(self) -> np.ndarray:
        """(T,): the probability that each candidate is meant. For a plural they may add up to more than 1."""
        if self.membership is None or self.count:
            return np.minimum(self.probabilities * (self.count or 1), 1 - self.none_probability)
        return self.membership * (1 - self.none_probability)

    def plausible(self) -> np.ndarray:
        """Positions in `rows`, best first."""
        chances, order = self.chances, np.lexsort((-self.log_odds, -self.chances))
        return order[
            (chances[order] >= PLAUSIBLE * chances.max(initial=0)) | (np.arange(len(order)) < (self.count or 1))
        ]

    def selected(self) -> np.ndarray:
        order = self.plausible()
        if self.membership is None or self.count or self.any:
            return order[: self.count or 1]
        return order[self.membership[order] >= MEMBER]

    def status(self, found_probability: float) -> str:
        if self.none_probability > NONE_SURE or len(self.rows) < (self.count or 0):
            return "not_found"
        probabilities, selected = self.probabilities, self.selected()
        if self.membership is None:
            sure = probabilities.max() >= found_probability
        elif self.any:
            sure = True
        elif self.count:
            weakest, rest = probabilities[selected].min(), np.delete(probabilities, selected).sum()
            sure = len(selected) == self.count and weakest >= found_probability * (weakest + rest)
        else:
            sure = (self.membership >= DOUBTFUL).sum() == len(selected)
        return "found" if sure and 1 - self.none_probability >= found_probability else "ambiguous"
