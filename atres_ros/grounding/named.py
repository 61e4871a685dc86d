"""The objects that a name may mean, with their odds."""

from dataclasses import dataclass

import numpy as np

# The odds that a name means an object, by how the object's label stands to it.
KINSHIP = {
    "same": 1,
    "kind": 1,
    "general": 0.9,
    "sibling": 0.25,
    "alike": 0.1,
    "word": 0.05,
    "unnamed": 0.02,
    "none": 0,
}
MISTAKEN = 0.02  # the odds that an operator describes something that is not there, against a sure match
UNSEEN = 0.35  # the odds that the list lacks it, when it is sure of nothing by that name


@dataclass(frozen=True, eq=False)
class Named:
    rows: np.ndarray  # of the layout
    log_odds: np.ndarray
    none: float  # log odds that it is none of them


def from_chances(chance: np.ndarray, kept: np.ndarray, sharpness: float = 1) -> Named:
    none = MISTAKEN + UNSEEN * np.prod(1 - np.minimum(chance[kept], 1))
    return Named(np.flatnonzero(kept), sharpness * np.log(chance[kept]), float(np.log(none)))
