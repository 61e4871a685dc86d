"""Buttons, two to a row, that are made anew for each question, so that a late click cannot answer the next."""

from collections.abc import Mapping

from atres_ros.web.jobs import Job
from atres_ros.web.markup import Color
from atres_ros.web.tab import QUIET, Tab


class Choices:
    def __init__(self, tab: Tab, color: Color = QUIET) -> None:
        self._tab, self._color = tab, color
        self._place = tab.gui.add_folder(None)
        with self._place:
            self._buttons = tab.gui.add_folder(None)

    def offer(self, jobs: Mapping[str, Job]) -> None:
        """Replace the buttons with one for each label."""
        self._buttons.remove()
        with self._place:
            self._buttons = self._tab.gui.add_folder(None)
        with self._buttons:
            for n, (label, job) in enumerate(jobs.items()):
                if n % 2 == 0 and n + 1 < len(jobs):
                    self._tab.pair()
                self._tab.button(label, job, self._color)
