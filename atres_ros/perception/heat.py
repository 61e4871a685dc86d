"""How much each patch of a picture looks like some words, against every other everyday name."""

from functools import lru_cache

import numpy as np
from scipy.special import logsumexp

from atres_ros.language.nouns import kinship
from atres_ros.perception.backends import LOGIT_SCALE
from atres_ros.perception.naming import Namer, everyday_names
from atres_ros.scene.geometry import unit
from atres_ros.scene.query import Query


class Heat:
    """A heat is the log odds of the query's words against the names of other kinds of thing."""

    def __init__(self, query: Query, namer: Namer) -> None:
        self.vector = unit(np.sum([namer.vector(words)[0] for words in {query.name, query.description}], 0))
        self._rivals = namer.everyday_vectors()[_is_rival(query.name)]

    def cosines(self, features: np.ndarray) -> np.ndarray:
        return features.astype(np.float32) @ self.vector

    def of(self, features: np.ndarray) -> np.ndarray:
        """For (..., D) unit vectors: (...)."""
        features = features.astype(np.float32)
        return LOGIT_SCALE * features @ self.vector - logsumexp(LOGIT_SCALE * features @ self._rivals.T, -1)


@lru_cache(1024)
def _is_rival(name: str) -> np.ndarray:
    return np.array([kinship(name, other) not in ("same", "kind", "general") for other in everyday_names()])
