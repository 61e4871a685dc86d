"""How sure the belief may be about perceived objects. tools/fit_belief.py fits it."""

import json
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from atres_ros.grounding.named import Named

# What the chance that an outline is a whole thing of the asked name is fitted on.
FEATURES = ("bias", "score", "lead", "exact", "objectness", "whole", "bulk", "size", "holds")
# From this chance an outline is asked about, and the thing is not denied: the log odds of none then stay under these.
WORTH_ASKING, ASKING = 0.2, np.log(0.65 / 0.35)


class Calibration(NamedTuple):
    outline: dict[str, float]  # a logistic weight for each of `FEATURES`
    mistaken: float  # the odds that the operator describes something else, against a sure match
    unseen: float  # the odds that the map lacks the thing, when it is sure of nothing by that name
    misnamed: float  # the odds of none against the best candidate, for one that has no chance by its name
    sharpness: float  # the power of all odds, at which nine in ten of the answers that are found are right

    @property
    def weights(self) -> np.ndarray:
        return np.array([self.outline[name] for name in FEATURES])

    def named(self, rows: np.ndarray, chance: np.ndarray) -> Named:
        return Named(rows, np.log(chance), float(np.log(self.mistaken + self.unseen * np.prod(1 - chance))))

    def odds(self, log_odds: np.ndarray, named: Named) -> tuple[np.ndarray, float]:
        """The belief's log odds of each candidate and of none, from those with all of a sentence's evidence."""
        chance = np.exp(min(named.log_odds[log_odds.argmax()], 0))
        # No fit of the other words makes up for a doubtful name or outline.
        none = max(named.none, log_odds.max() + np.log(self.misnamed * (1 - chance) + 1e-9))
        log_odds, none = self.sharpness * log_odds, self.sharpness * none
        if chance > WORTH_ASKING:
            none = min(none, max(np.logaddexp.reduce(log_odds), self.sharpness * np.log(chance)) + ASKING)
        return log_odds, none


@cache
def calibration() -> Calibration:
    table = json.loads(files(__package__).joinpath("calibration.json").read_text(encoding="utf-8"))
    return Calibration(**{name: table[name] for name in Calibration._fields})
