"""Objects' attributes as their pictures show them, after AmbiRefer3D's §5.1."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import softmax

from atres_ros.perception.backends import LOGIT_SCALE

Words = Callable[[str], np.ndarray]  # a phrase's (D,) unit vector, in the space of the scene's embeddings
# The words of a group exclude each other.
GROUPS = (("wooden", "metal", "plastic", "leather", "glass", "upholstered"), ("round", "rectangular"))
PLAIN, POSSIBLE = 0.7, 0.3  # the chance from which a word is worth saying, and from which it may be true of an object


def pictured_attributes(noun: str, embeddings: np.ndarray, words: Words) -> Iterator[tuple[str, np.ndarray]]:
    """For (N, D) embeddings of one class: each word that is plainly true of one, with all that it may be true of."""
    for group in GROUPS:
        chances = softmax(LOGIT_SCALE * embeddings @ np.array([words(f"{word} {noun}") for word in group]).T, 1)
        for word, each in zip(group, chances.T, strict=True):
            if each.max() > PLAIN:
                yield word, each > POSSIBLE
