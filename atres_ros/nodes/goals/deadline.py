"""What ends a goal while it waits: its client, its time-out, a newer goal or a fault."""

import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

from atres_ros.nodes.goals.outcome import Code, GoalError
from atres_ros.nodes.sensor_messages import seconds

POLL_S = 0.02
T = TypeVar("T")


class Deadline:
    def __init__(self, handle: Any) -> None:
        self._handle = handle
        self._expires_s = time.monotonic() + (seconds(handle.request.timeout) or math.inf)
        self._interruption: GoalError | None = None

    def interrupt(self, error: GoalError) -> None:
        self._interruption = self._interruption or error

    def check(self, late: GoalError | None = None) -> None:
        """Raise when the goal must end now; `late` is for its time-out."""
        if self._handle.is_cancel_requested:
            raise GoalError(Code.CANCELLED, "Cancelled.")
        if self._interruption:
            raise self._interruption
        if late and time.monotonic() > self._expires_s:
            raise late

    def wait_for(self, work: Callable[[], T], late: GoalError) -> T:
        """For work that may hang. If the goal ends first, the work is left to finish, and its result is dropped."""
        thread = ThreadPoolExecutor(1)
        outcome = thread.submit(work)
        thread.shutdown(wait=False)
        try:
            while not wait([outcome], POLL_S).done:
                self.check(late)
        except GoalError as error:
            self.interrupt(error)  # for the work's own checks: an ended goal's handle no longer shows its cancel
            raise
        return outcome.result()
