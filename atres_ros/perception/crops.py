"""The crop of a picture that shows one object best."""

import numpy as np

CONTEXT = 0.15  # a crop's margin, as a share of the mask's size
LEAST_ASPECT = 0.6
CONTRAST_BY_SIZE = ([0.1, 0.4], [0.5, 0])  # the mask's box as a share of the picture; the contrast left around it


def crop(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Surroundings help to name a small thing, so they are only faded. Around a large one they mislead."""
    rows, columns = np.flatnonzero(mask.any(1)), np.flatnonzero(mask.any(0))
    low, high = np.array([rows[0], columns[0]]), np.array([rows[-1], columns[-1]]) + 1
    half = np.maximum(high - low, LEAST_ASPECT * (high - low).max()) * (0.5 + CONTEXT) + 4
    (top, left), (bottom, right) = (np.maximum((low + high) / 2 + sign * half, 0).astype(int) for sign in (-1, 1))
    window = np.s_[top:bottom, left:right]
    contrast = np.where(mask[window], 1, np.interp((high - low).prod() / mask.size, *CONTRAST_BY_SIZE))
    return (128 + contrast[..., None] * (image[window] - 128.0)).astype(np.uint8)
