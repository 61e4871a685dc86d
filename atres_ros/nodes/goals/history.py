"""What the node remembers between goals: the operator's last result, and the points that were just clicked."""

import time
from collections import deque

from geometry_msgs.msg import PointStamped

from atres_ros.dialogue.memory import MAX_POINTS, POINT_LASTS_S, Memory, Recalled


class History:
    """Each goal gets a `Memory` of its own, so one that fails or is preempted leaves nothing behind."""

    def __init__(self) -> None:
        self._clicks: deque[tuple[float, PointStamped]] = deque(maxlen=MAX_POINTS)
        self._last: tuple[int, Recalled | None] = (0, None)

    def click(self, point: PointStamped) -> None:
        self._clicks.append((time.monotonic(), point))

    def take_points(self) -> list[PointStamped]:
        """Call it as a goal arrives: the goal may then wait for the map for longer than a click lasts."""
        clicks, self._clicks = self._clicks, deque(maxlen=MAX_POINTS)
        return [point for at_s, point in clicks if time.monotonic() - at_s < POINT_LASTS_S]

    def last(self, generation: int) -> Recalled | None:
        """Ids hold only within a generation of the map."""
        return self._last[1] if self._last[0] == generation else None

    def keep(self, generation: int, memory: Memory) -> None:
        self._last = generation, memory.last

    def drop(self) -> None:
        self._last = 0, None
