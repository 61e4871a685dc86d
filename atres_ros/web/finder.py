"""The mode that finds an object: a sentence, questions and replies, and then the mask."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from atres_ros import api
from atres_ros.config import Config
from atres_ros.dialogue.dialogue import Dialogue
from atres_ros.dialogue.questions import MAX_NUMBERED
from atres_ros.dialogue.result import Result
from atres_ros.readers.cloud_files import write_ply
from atres_ros.scene.picture import CANDIDATE, FOUND
from atres_ros.web.choices import Choices
from atres_ros.web.drawing import REFERENT, Drawing, Mark
from atres_ros.web.markup import legend, text
from atres_ros.web.reasoning import reasoning
from atres_ros.web.tab import LOUD, Tab

COLORS = {"found": FOUND, "candidate": CANDIDATE, "referent": REFERENT}


class Finder:
    def __init__(self, tab: Tab, drawing: Drawing, config: Config) -> None:
        self._tab, self._drawing, self._config = tab, drawing, config
        self._dialogue: Dialogue | None = None
        self._said = ""  # the dialogue up to the latest result, as HTML
        self.marks: list[Mark] = []
        self.panel = tab.gui.add_folder(None, visible=False)
        with self.panel:
            tab.line("Sentence", self._start)
            self._transcript = tab.gui.add_html("")
            self._answers = tab.gui.add_folder(None, visible=False)
            with self._answers:
                tab.line("Reply", self._reply)
            self._choices = Choices(tab)
            self._download = tab.button("Download the mask", self._send_mask, LOUD)
            self._reasons = tab.gui.add_folder("Reasoning")
            with self._reasons:
                self._reasoning = tab.gui.add_html("")
        tab.on_ray(self._click)

    def reset(self) -> None:
        self._dialogue, self.marks = None, []
        self._transcript.content = text("Describe an object, and press Enter.")
        self._choices.offer({})
        self._answers.visible = self._download.visible = self._reasons.visible = False

    def _start(self, sentence: str) -> None:
        self._tab.announce("Thinking")
        self._dialogue = api.start(self._drawing.scene, sentence, self._config)
        self._said = text(sentence, "said")
        self._show(self._dialogue.result)

    def _reply(self, words: str) -> None:
        if self._dialogue and (question := self._dialogue.result.question):
            self._tab.announce("Thinking")
            result = self._dialogue.reply(words)
            self._said += text(question, "answer") + text(words, "said")
            self._show(result)

    def _pick(self, shown: Result, number: int) -> None:
        """A second click on a button must not answer the next question, whose numbers differ."""
        if self._dialogue and self._dialogue.result is shown:
            self._reply(f"number {number}")

    def _click(self, origin: np.ndarray, direction: np.ndarray) -> None:
        if self._dialogue and self._dialogue.result.question and self.panel.visible:
            ids = [candidate.object.id for candidate in self._dialogue.result.candidates]
            if (n := self._drawing.clicked(ids, origin, direction)) is not None:
                self._pick(self._dialogue.result, n + 1)

    def _show(self, result: Result) -> None:
        scene = self._drawing.scene
        self.marks = _marks(result)
        self._drawing.mark(self.marks)
        offered = enumerate(result.candidates[:MAX_NUMBERED] if result.question else (), 1)
        self._choices.offer({f"{n}. {c.object.label}": partial(self._pick, result, n) for n, c in offered})
        self._answers.visible = result.question is not None
        self._download.visible = result.status == "found" and scene.cloud is not None
        used = {mark.color for mark in self._drawing.marks}
        colors = {name: color for name, color in COLORS.items() if color in used}
        self._reasoning.content = reasoning(result, scene) + legend(colors)
        self._reasons.visible = bool(self._reasoning.content)
        outcome = text(result.message, "found" if result.status == "found" else "answer")
        self._transcript.content = self._said + outcome + text(result.question or "", "question")

    def _send_mask(self) -> None:
        if self._dialogue and self._dialogue.result.status == "found":
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "mask.ply")
                write_ply(path, self._drawing.scene.mask(list(self._dialogue.result.selected)))
                self._tab.client.send_file_download(path.name, path.read_bytes(), save_immediately=True)


def _marks(result: Result) -> list[Mark]:
    if result.status == "not_found":
        return []
    if result.status == "found":
        marks = [Mark(n, FOUND) for n in result.selected]
    else:
        marks = [Mark(candidate.object.id, CANDIDATE, str(n)) for n, candidate in enumerate(result.candidates, 1)]
    return marks + [Mark(n, REFERENT) for n in result.referents]
