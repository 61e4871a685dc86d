"""The small fitted models of perception: logistic regressions on features and their products."""

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np


@dataclass(frozen=True, eq=False)
class Quadratic:
    mean: np.ndarray
    spread: np.ndarray
    weights: np.ndarray  # (F + 1, F + 1), for the standardised features after a 1

    def standardised(self, features: np.ndarray) -> np.ndarray:
        """Clipped, so that what is unlike anything in the fit gets no wild score."""
        return np.column_stack([np.ones(len(features)), np.clip((features - self.mean) / self.spread, -3, 3)])

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """Log odds."""
        rows = self.standardised(features)
        return (rows @ self.weights * rows).sum(1)


@cache
def fitted(name: str) -> Quadratic:
    table = json.loads(files(__package__).joinpath("objects.json").read_text(encoding="utf-8"))[name]
    weights = np.array([[0] * n + row for n, row in enumerate(table["weights"])])
    return Quadratic(np.array(table["mean"]), np.array(table["spread"]), weights)
