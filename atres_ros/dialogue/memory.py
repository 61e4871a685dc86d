"""What one operator's next sentence may refer to: the last result, and what was just pointed at."""

import time
from dataclasses import dataclass, field

import numpy as np

from atres_ros.errors import InputError
from atres_ros.language.triples import Reading

POINT_LASTS_S = 15.0  # long enough to type a sentence after a click
RESULT_LASTS_S = 600.0
MAX_POINTS = 2  # "put this there"


@dataclass(frozen=True)
class Recalled:
    """A request that was found. One for a place has no objects."""

    reading: Reading
    object_ids: tuple[int, ...]
    destination_id: int | None = None
    asked_destination: bool = False  # the last question was about the destination
    has_gone: bool = False  # since then the robot was sent to a place, which a correction would be about
    at_s: float = field(default_factory=time.monotonic)


class Memory:
    """It holds ids, so it belongs to one map."""

    def __init__(self, last: Recalled | None = None) -> None:
        self.last = last
        self._points: list[tuple[float, np.ndarray]] = []

    def point_at(self, point: np.ndarray) -> None:
        """A point in the scene's frame, for the next sentence."""
        if point.shape != (3,) or not np.isfinite(point).all():
            raise InputError("a point is three finite numbers")
        self._points = [*self._points, (time.monotonic(), point)][-MAX_POINTS:]

    def take(self) -> tuple[Recalled | None, list[np.ndarray]]:
        """Return and clear the unexpired result and points, the oldest first. After a failure, "it" has no referent."""
        last, points, now_s = self.last, self._points, time.monotonic()
        self.last, self._points = None, []
        fresh = [point for at_s, point in points if now_s - at_s < POINT_LASTS_S]
        return last if last and now_s - last.at_s < RESULT_LASTS_S else None, fresh
