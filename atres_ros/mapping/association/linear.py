"""The small fitted models of association: logistic regressions on features and their products."""

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

MAX_DEVIATIONS = 3  # features are clipped here, since the quadratic terms would extrapolate wildly
Features = dict[str, np.ndarray]  # a column of values by each feature's name


@dataclass(frozen=True, eq=False)
class Quadratic:
    features: tuple[str, ...]
    mean: np.ndarray
    deviation: np.ndarray
    weights: np.ndarray  # (F + 1, F + 1), for the standardised features after a 1

    def standardised(self, features: Features) -> np.ndarray:
        """(rows, F + 1), with a first column of ones."""
        values = np.array([features[name] for name in self.features], np.float32).T
        return np.column_stack(
            [
                np.ones(len(values), np.float32),
                np.clip((values - self.mean) / self.deviation, -MAX_DEVIATIONS, MAX_DEVIATIONS),
            ]
        )

    def __call__(self, features: Features) -> np.ndarray:
        """Log odds."""
        rows = self.standardised(features)
        return (rows @ self.weights * rows).sum(1)


class Tables(NamedTuple):
    pairs: Quadratic  # that two neighbouring regions are of one object
    outlines: Quadratic  # that a proposal is one whole thing, by its masks and shape
    objects: Quadratic  # the same, given also its appearance and its rivals


@cache
def fitted() -> Tables:
    tables = json.loads(files(__package__).joinpath("objects.json").read_text(encoding="utf-8"))
    return Tables(*(_quadratic(tables[name]) for name in Tables._fields))


def _quadratic(table: dict) -> Quadratic:
    weights = np.array([[0] * n + row for n, row in enumerate(table["weights"])], np.float32)
    mean, deviation = np.array(list(table["features"].values()), np.float32).T
    return Quadratic(tuple(table["features"]), mean, deviation, weights)
