"""Every tab's work, done in turn on the main thread: the models and the scenes need no locks, and Ctrl-C stops it."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from typing import NoReturn

import viser

from atres_ros import progress
from atres_ros.errors import AtresError, one_line
from atres_ros.web import markup

log = logging.getLogger(__name__)
Job = Callable[[], None]
CLOCK_PERIOD_S = 1.0


class Jobs:
    """All tabs see the one progress bar, and can cancel a scan, since all wait for the same job."""

    def __init__(self, gui: viser.GuiApi) -> None:
        self._queue: SimpleQueue[tuple[Job, Callable[[str], None]]] = SimpleQueue()
        self._lock = threading.Lock()  # over the stage and its bar
        self._stage: tuple[str, int, int] | None = None
        self._started_s = 0.0
        self._cancellation: progress.Cancellation | None = None
        self._bar = gui.add_html("")
        self._cancel = gui.add_button("Cancel the scan", color="red", visible=False)

        @self._cancel.on_click
        async def _(_: object) -> None:
            if cancellation := self._cancellation:
                cancellation.request()
                self._draw()

    def add(self, job: Job, on_error: Callable[[str], None]) -> None:
        self._queue.put((job, on_error))

    def announce(self, stage: str, done: int = 0, total: int = 0) -> None:
        """Until the job ends, or announces something else."""
        self._stage = stage, done, total
        self._draw()

    @contextmanager
    def cancellable(self) -> Iterator[None]:
        """The block raises `progress.Cancelled` once the button has been clicked."""
        with progress.Cancellation() as self._cancellation:
            self._cancel.visible = True
            try:
                yield
            finally:
                self._cancellation, self._cancel.visible = None, False

    def run(self) -> NoReturn:
        threading.Thread(target=self._tick, daemon=True).start()
        while True:
            job, on_error = self._queue.get()
            self._started_s = time.monotonic()
            try:
                with progress.reported(self.announce):
                    job()
            except progress.Cancelled:
                on_error("The scan was cancelled.")
            except AtresError as error:
                on_error(str(error))
            except Exception as error:  # a bug must not cost the user a scan
                log.exception("a request failed")
                on_error(f"That failed: {one_line(error)}")
            self._stage = None
            self._draw()

    def _tick(self) -> None:
        while True:
            time.sleep(CLOCK_PERIOD_S)
            if self._stage:
                self._draw()

    def _draw(self) -> None:
        with self._lock:
            stage, cancellation = self._stage, self._cancellation
            if stage and cancellation and cancellation.is_requested:
                stage = "cancelling", 0, 0
            self._bar.content = markup.progress(*stage, time.monotonic() - self._started_s) if stage else ""
