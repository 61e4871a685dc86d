"""The soft thresholds and weighted sums that turn measurements into fits from 0 to 1."""

from typing import NamedTuple

import numpy as np


def sigmoid(x: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(x / 2)


class Step(NamedTuple):
    """A soft threshold. The fit is 0.5 at `edge`, and 0.73 one `width` past it. Both are in the measurement's unit."""

    edge: float
    width: float

    def above(self, x: np.ndarray) -> np.ndarray:
        return sigmoid((x - self.edge) / self.width)

    def below(self, x: np.ndarray) -> np.ndarray:
        return sigmoid((self.edge - x) / self.width)


def blend(weights: tuple[float, ...], *parts: np.ndarray | float) -> np.ndarray:
    return np.asarray(sum(weight * part for weight, part in zip(weights, parts, strict=True)))


def degrees_apart(a: np.ndarray, b: float) -> np.ndarray:
    """The angle between two directions, from 0 to 180."""
    return np.abs((a - b + 180) % 360 - 180)
