"""Buttons, two to a row, that are made anew for each question."""

from collections.abc import Mapping
from functools import partial

import viser

from atres_ros.web.jobs import Job
from atres_ros.web.markup import Color
from atres_ros.web.tab import QUIET, Tab

SETTLE_S = 0.7  # longer than the gap in a double click


class Choices:
    """New buttons are disabled for `SETTLE_S`, so that a second click cannot answer a question that nobody has read."""

    def __init__(self, tab: Tab, color: Color = QUIET) -> None:
        self._tab, self._color = tab, color
        self._place = tab.gui.add_folder(None)
        with self._place:
            self._buttons = tab.gui.add_folder(None)

    def offer(self, jobs: Mapping[str, Job]) -> None:
        """Replace the buttons with one for each label."""
        self._buttons.remove()
        with self._place:
            self._buttons = folder = self._tab.gui.add_folder(None)
        buttons: list[viser.GuiButtonHandle] = []

        def choose(job: Job) -> None:
            if self._buttons is folder:  # a second click may have been queued behind the first
                job()

        def enable() -> None:
            for button in buttons if self._buttons is folder else ():
                button.disabled = False

        with folder:
            for n, (label, job) in enumerate(jobs.items()):
                if n % 2 == 0 and n + 1 < len(jobs):
                    self._tab.pair()
                buttons.append(self._tab.button(label, partial(choose, job), self._color, disabled=True))
        self._tab.later(SETTLE_S, enable)
