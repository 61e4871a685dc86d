"""One browser tab's controls. What they trigger becomes a job."""

import tempfile
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import viser

from atres_ros.web.jobs import Job, Jobs
from atres_ros.web.link import PageReport, link
from atres_ros.web.markup import PAIR, Color, text

QUIET, LOUD = (66, 70, 77), (28, 126, 214)  # of buttons


class Tab:
    """The callbacks are coroutines because viser runs those in order, and plain functions on a thread pool."""

    def __init__(self, client: viser.ClientHandle, jobs: Jobs) -> None:
        self.client, self.gui, self._jobs = client, client.gui, jobs
        self.announce, self.cancellable = jobs.announce, jobs.cancellable
        self.report: PageReport | None = None  # the page's latest
        self.on_report: list[Callable[[], None]] = []  # called on viser's thread
        self._error = self.gui.add_html("")
        link(client, self._receive)

    def _receive(self, report: PageReport) -> None:
        self.report = report
        for callback in self.on_report:
            callback()

    def show_errors_here(self) -> None:
        """Below the controls so far, which then stay in place when an error shows."""
        self._error.remove()
        self._error = self.gui.add_html("")

    def do(self, job: Job) -> None:
        def afresh() -> None:
            self.complain("")
            job()

        self._jobs.add(afresh, self.complain)

    def later(self, delay_s: float, job: Job) -> None:
        """For work that the user did not ask for. It leaves an error on show."""
        timer = threading.Timer(delay_s, self._jobs.add, (job, self.complain))
        timer.daemon = True
        timer.start()

    def complain(self, message: str) -> None:
        self._error.content = text(message, "error")

    def download(self, name: str, write: Callable[[Path], None]) -> None:
        """Send the browser the file that `write` makes."""
        with tempfile.TemporaryDirectory() as folder:
            write(path := Path(folder, name))
            self.client.send_file_download(name, path.read_bytes(), save_immediately=True)

    def pair(self) -> None:
        """The next two buttons share a row."""
        self.gui.add_html(PAIR)

    def button(self, label: str, job: Job, color: Color = QUIET, disabled: bool = False) -> viser.GuiButtonHandle:
        button = self.gui.add_button(label, color=color, disabled=disabled)

        @button.on_click
        async def _(_: object) -> None:
            self.do(job)

        return button

    def on_change(self, control: viser.GuiInputHandle, job: Job) -> None:
        """It leaves an error on show, since viser also calls it when the server sets the value."""

        @control.on_update
        async def _(_: object) -> None:
            self._jobs.add(job, self.complain)

    def on_ray(self, job: Callable[[np.ndarray, np.ndarray], None]) -> None:
        """A click in the 3D view, as an origin and a direction."""

        @self.client.scene.on_click()  # type: ignore[arg-type]
        async def _(event: viser.SceneClickEvent) -> None:
            self.do(partial(job, np.array(event.ray_origin), np.array(event.ray_direction)))

    def line(self, label: str, job: Callable[[str], None]) -> viser.GuiTextHandle:
        """A text box that Enter sends and clears.

        It is not a form: of a page's messages within 50 ms viser sends only the last, so a form's submit can swallow
        the final keystrokes. A line break arrives together with the text.
        """
        box, before, sent = self.gui.add_text(label, "", multiline=True), "", ""

        @box.on_update
        async def _(_: object) -> None:
            nonlocal before, sent
            if "\n" not in (typed := box.value):
                before = typed
                return
            box.value = ""  # type: ignore[misc]
            is_echo = sent and typed != sent and typed.startswith(sent)  # more keys, before the box was cleared
            words = before if typed.replace("\n", "") == before else typed  # Enter within a word, or pasted lines
            if not is_echo and (words := " ".join(words.split())):
                sent = typed
                self.do(partial(job, words))

        return box
