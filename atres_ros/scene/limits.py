"""The most that is read. Readers check what a header claims, before they make room for it."""

import numpy as np

from atres_ros.errors import InputError

MAX_POINTS = 50_000_000  # of a cloud, and pixels of an image
MAX_OBJECTS = 10_000
MAX_KEYFRAMES = 5000
MAX_FIELDS = 4096  # values a point; a 3D descriptor has up to 2,000
MAX_UNPACKED_BYTES = 4_000_000_000  # of a saved scene or a compressed cloud
MAX_TEXT_BYTES = 500_000_000  # of an object list, queries or a config
MAX_REACH_M = 1e12  # from the origin; some drivers write the largest float for no reading


def within_reach(values: np.ndarray) -> np.ndarray:
    """False for NaN too."""
    values = values.astype(np.float64, copy=False)
    return (values >= -MAX_REACH_M) & (values <= MAX_REACH_M)


def check_limit(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise InputError(f"it has {count:,} {things}, and the limit is {limit:,}")
