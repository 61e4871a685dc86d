"""Whether a topic's messages are still current: by when they come, and by their stamps."""

import time
from collections import deque

import numpy as np

DRIFT = 1e-3  # seconds a second that two clocks may part by; unsynchronised crystals are within a tenth of that
SETTLED = 0.1  # of the age limit: the most that the lag may grow after a step, for that to be a clock that was set
REPEATS = 5  # messages that show a publisher to be periodic
MIN_SPAN_S = 0.5  # a latched topic's history comes in one burst, which is no period


class Freshness:
    """Times are on the node's clock, which stands still while a simulator or a bag is paused, unless named `wall`."""

    def __init__(self, max_age_s: float) -> None:
        self._max_age_s = max_age_s
        self.walls_s: deque[float] = deque(maxlen=20)  # of the last arrivals, on the monotonic clock
        self.arrived_s = self.lag_s = 0.0  # the lag is that of the newest stamp behind the clock
        self.forget()

    def forget(self) -> None:
        """Start again, as after time has gone back."""
        self._stamp_s = self._advanced_s = 0.0  # the newest stamp, and when it first came
        self._offset_s = np.inf  # the least lag, which is how the two clocks differ
        self._step: tuple[float, float] | None = None  # when the lag last rose at once, and to what
        self._ticked = 0.0, 0.0  # the wall time and the stamp when the clock was last seen to move

    def note(self, stamp_s: float, now_s: float) -> None:
        self.walls_s.append(wall_s := time.monotonic())
        lag_s, passed_s = stamp_s and now_s - stamp_s, now_s - self.arrived_s
        if passed_s or not self._ticked[0]:
            self._ticked = wall_s, stamp_s
        if stamp_s != self._stamp_s or not self.arrived_s:
            self._advanced_s = now_s
        if stamp_s and now_s:
            self._follow_offset(lag_s, now_s, max(passed_s, 0))
        self._stamp_s, self.arrived_s, self.lag_s = stamp_s, now_s, lag_s

    def _follow_offset(self, lag_s: float, now_s: float, passed_s: float) -> None:
        """A lag that grows bit by bit is a backlog. One that stays after a step or a freeze is a new offset."""
        self._offset_s = min(self._offset_s + DRIFT * passed_s, lag_s)
        # On a busy computer `/clock` may come late for a while, which leaves an offset that is too low.
        has_caught_up = not self._step and abs(lag_s) < self._max_age_s / 2 < lag_s - self._offset_s
        if has_caught_up or max(lag_s - self.lag_s, now_s - self._advanced_s) > self._max_age_s / 2:
            self._step = now_s, lag_s
        elif self._step and now_s - self._step[0] > self._max_age_s:
            if lag_s - self._step[1] < SETTLED * self._max_age_s:
                self._offset_s = lag_s
            self._step = None

    def stamp_fault(self) -> str:
        """What is wrong with the stamps, or nothing. Stamps of zero were never set."""
        if not self._stamp_s:
            return ""
        frozen_s, behind_s = self.arrived_s - self._advanced_s, self.lag_s - self._offset_s
        if max(frozen_s, behind_s) <= self._max_age_s:
            return ""
        if frozen_s > self._max_age_s / 2:
            return f"have not changed for {frozen_s:.1f} s"
        return f"have fallen {behind_s:.1f} s behind, as over a slow link, or from a simulator without use_sim_time"

    @property
    def outran_clock(self) -> bool:
        """Whether the stamps have gone on while the node's clock has stood, which no pause does."""
        wall_s, stamp_s = self._ticked
        return bool(
            wall_s and self.walls_s[-1] - wall_s > self._max_age_s and self._stamp_s > stamp_s + self._max_age_s
        )

    @property
    def has_repeated(self) -> bool:
        return len(self.walls_s) > 2 and self.walls_s[-1] - self.walls_s[0] > MIN_SPAN_S

    @property
    def period_s(self) -> float | None:
        """None unless the messages have come regularly."""
        if len(self.walls_s) < REPEATS or not self.has_repeated:
            return None
        short, usual, long = np.percentile(np.diff(list(self.walls_s)), [25, 50, 75])
        return float(usual) if long < 2 * short or long < SETTLED * self._max_age_s else None
