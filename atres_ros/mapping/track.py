"""One object of the map, and what the looks at it have added up to."""

from collections import Counter
from dataclasses import replace

import numpy as np

from atres_ros.mapping.points import PointMap
from atres_ros.scene.geometry import unit
from atres_ros.scene.scene import SceneObject

MEMORY = 4  # the most looks' worth of evidence that is kept, so that newer looks can still overrule it


class Track:
    """`item.indices` are slots of the map's points."""

    def __init__(self, item: SceneObject, points: PointMap, range_m: float, looks: int = 1) -> None:
        self.item, self._points = item, points
        self.range_m = range_m  # the farthest that it has been found from
        self.strength = looks + 1  # the looks that must miss it before it is dropped
        self.full_size = len(self.slots)  # its points when it was last found
        self._votes = np.full(len(self.slots), looks, np.int8)  # for each point
        self._weight = float(looks)
        self._names = Counter({item.label: looks * item.confidence})
        self.measure()

    @property
    def slots(self) -> np.ndarray:
        assert self.item.indices is not None
        return self.item.indices

    def keep(self, kept: np.ndarray) -> None:
        """Keep the flagged ones of its points; there must be some."""
        self.item, self._votes = replace(self.item, indices=self.slots[kept]), self._votes[kept]
        self.measure()

    def absorb(self, found: SceneObject, solved: np.ndarray, range_m: float) -> None:
        """Add a new look at it. `solved` flags the slots that the look could have given it."""
        assert found.indices is not None and found.embedding is not None and self.item.embedding is not None
        slots = np.union1d(self.slots, found.indices)
        votes = np.zeros(len(slots), np.int8)
        votes[np.searchsorted(slots, self.slots)] = self._votes - solved[self.slots]
        agreed = np.searchsorted(slots, found.indices)
        votes[agreed] += 1 + self._points.flags(self.slots)[found.indices]
        slots, self._votes = slots[votes > 0], np.minimum(votes[votes > 0], MEMORY)

        share = len(found.indices) / len(slots)  # a glimpse of a corner says little about its name
        fading = min(1, (MEMORY - share) / self._weight)
        earlier = fading * self._weight
        self._weight = earlier + share
        embedding = unit(earlier * self.item.embedding + share * found.embedding)
        self._names = Counter({name: fading * weight for name, weight in self._names.most_common(5)})
        self._names[found.label] += share * found.confidence  # type: ignore[assignment]
        label, weight = self._names.most_common(1)[0]
        self.item = replace(
            found,
            id=self.item.id,
            label=label,
            confidence=min(1, weight / self._weight),
            objectness=(earlier * self.item.objectness + share * found.objectness) / self._weight,
            indices=slots,
            embedding=embedding.astype(found.embedding.dtype),
            color=found.color if found.color and share > 0.5 else self.item.color,
            last_seen_s=self.item.last_seen_s,
            support_id=self.item.support_id,
        )
        self.range_m, self.strength = max(self.range_m, range_m), min(self.strength + 1, MEMORY)
        self.full_size = len(slots)
        self.measure()

    def measure(self) -> None:
        points = self._points.xyz[self.slots]
        low, high = points.min(0), points.max(0)
        self.item = replace(self.item, center=(low + high) / 2, size=high - low)
