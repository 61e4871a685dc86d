"""The crop of a picture that shows one object best."""

import numpy as np

CONTEXT = 0.15  # a crop's margin, as a share of the mask's size
MARGIN_PX = 4  # a further margin, so that a tiny mask still has some surroundings
MIN_ASPECT = 0.6  # a thin mask's crop is widened to this ratio, which limits stretching when it is resized
MID_GRAY = 128.0  # what the surroundings fade to
CONTRAST_BY_SIZE = ([0.1, 0.4], [0.5, 0])  # the mask's box as a share of the picture; the contrast left around it


def crop(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The part of an (H, W, 3) uint8 image around an (H, W) bool mask, with the background faded to gray.

    A small object keeps some background, which helps to name it. A large one keeps none, as it misleads the embedder.
    """
    rows, columns = np.flatnonzero(mask.any(1)), np.flatnonzero(mask.any(0))
    low, high = np.array([rows[0], columns[0]]), np.array([rows[-1], columns[-1]]) + 1
    half = np.maximum(high - low, MIN_ASPECT * (high - low).max()) * (0.5 + CONTEXT) + MARGIN_PX
    (top, left), (bottom, right) = (np.maximum((low + high) / 2 + sign * half, 0).astype(int) for sign in (-1, 1))
    window = np.s_[top:bottom, left:right]
    contrast = np.where(mask[window], 1, np.interp((high - low).prod() / mask.size, *CONTRAST_BY_SIZE))
    return (MID_GRAY + contrast[..., None] * (image[window] - MID_GRAY)).astype(np.uint8)
