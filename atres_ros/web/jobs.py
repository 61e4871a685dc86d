"""Every tab's work, done in turn on the main thread: the models and the scenes need no locks, and Ctrl-C stops it."""

import logging
from collections.abc import Callable
from queue import SimpleQueue
from typing import NoReturn

import viser

from atres_ros import progress
from atres_ros.errors import AtresError, one_line
from atres_ros.web import markup

log = logging.getLogger(__name__)
Job = Callable[[], None]


class Jobs:
    """All tabs see the one progress bar, since all wait for the same job."""

    def __init__(self, gui: viser.GuiApi) -> None:
        self._queue: SimpleQueue[tuple[Job, Callable[[str], None]]] = SimpleQueue()
        self._stage = gui.add_html("")

    def add(self, job: Job, on_error: Callable[[str], None]) -> None:
        self._queue.put((job, on_error))

    def announce(self, stage: str, done: int = 0, total: int = 0) -> None:
        """Until the job ends, or announces something else."""
        self._stage.content = markup.progress(stage, done, total)

    def run(self) -> NoReturn:
        while True:
            job, on_error = self._queue.get()
            try:
                with progress.reported(self.announce):
                    job()
            except AtresError as error:
                on_error(str(error))
            except Exception as error:  # a bug must not cost the user a scan
                log.exception("a request failed")
                on_error(f"That failed: {one_line(error)}")
            self._stage.content = ""
