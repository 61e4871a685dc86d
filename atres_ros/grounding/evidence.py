"""What one constraint says about each candidate, and the fitted weights that turn it into log odds."""

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

import numpy as np

from atres_ros.language.triples import Constraint

if TYPE_CHECKING:
    from atres_ros.grounding.grounder import Scored

# A direction from the robot is not fitted, as the data has no viewpoints: its log fit counts in full, down to -5.
BEARING = np.array([1.0, -5.0])
IMAGE_WEIGHTS = np.array([1.25, -9.0])  # the first is 1 / `TEMPER`, so an image's log odds pass unscaled
# The fit is too sure of itself on new rooms. With this factor, 96% of what is found in `train` and `tune` is right.
TEMPER = 0.8
SELF_PRIOR = -20  # the log weight of an object as its own referent, which rules it out


@dataclass(frozen=True, eq=False)
class Weights:
    """Made by tools/fit_grounding.py."""

    rows: dict[str, np.ndarray]  # for each key, a weight for each cue and then the log odds of a false description
    gains: dict[str, float]

    @classmethod
    def from_json(cls, text: str) -> "Weights":
        data = json.loads(text)
        return cls({key: np.array(row) for key, row in data["rows"].items()}, data["gains"])

    def row(self, key: str) -> np.ndarray:
        """The weights for a key, or for its family ("relation" for "relation:near") when it has none."""
        if key in ("bearing", "pictured"):
            return BEARING if key == "bearing" else IMAGE_WEIGHTS
        return self.rows[key if key in self.rows else key.split(":")[0]]


@cache
def fitted_weights() -> Weights:
    return Weights.from_json(files(__package__).joinpath("weights.json").read_text(encoding="utf-8"))


@dataclass(frozen=True, eq=False)
class Evidence:
    constraint: Constraint
    key: str  # "family:name", which picks the weights
    gain: str
    cues: np.ndarray  # (T, R, cues); R is 1 where there is no referent
    fit: np.ndarray  # (T, R) from 0 to 1
    prior: np.ndarray  # (T, R) log weight of each referent
    referents: np.ndarray | None = None  # (R,) rows of the layout
    seconds: np.ndarray | None = None  # (T, R) rows of the layout: the far side of `between`
    fails: np.ndarray | None = None  # (T,) where the scene plainly shows that it does not hold
    gap: np.ndarray | None = None  # (T, R) metres of clear space to each referent
    inner: tuple["Scored", ...] = ()  # what each of the constraint's referents may mean
    shown: np.ndarray | None = None  # (T,) where pictures judged it: whether they bear it out, as in `Judgement`

    def by_referent(self, weights: Weights) -> np.ndarray:
        return self.prior + self.cues @ weights.row(self.key)[:-1]

    def chosen(self, weights: Weights) -> np.ndarray:
        """For each candidate, the column of the referent that suits it best."""
        return self.by_referent(weights).argmax(1)

    def referent_rows(self, candidate: int, weights: Weights) -> list[int]:
        if self.referents is None:
            return []
        column = self.chosen(weights)[candidate]
        return [self.referents[column], *([] if self.seconds is None else [self.seconds[candidate, column]])]

    def holds(self, weights: Weights) -> np.ndarray:
        """(T,): each candidate's fit with its chosen referent; NaN when the scene cannot tell."""
        return self.fit[np.arange(len(self.fit)), self.chosen(weights)]

    def log_odds(self, weights: Weights) -> np.ndarray:
        """(T,): each candidate's score with its best referent, mixed with the chance that the description is false."""
        return (
            TEMPER
            * weights.gains[self.gain]
            * np.logaddexp(self.by_referent(weights).max(1), weights.row(self.key)[-1])
        )
