"""The mode that answers questions about the room."""

from atres_ros import api
from atres_ros.config import Config
from atres_ros.scene.picture import CANDIDATE, FOUND
from atres_ros.web.drawing import Drawing, Mark
from atres_ros.web.markup import text
from atres_ros.web.tab import Tab


class Chat:
    def __init__(self, tab: Tab, drawing: Drawing, config: Config) -> None:
        self._tab, self._drawing, self._config = tab, drawing, config
        self._said = ""  # as HTML, the newest first
        self.marks: list[Mark] = []
        self.panel = tab.gui.add_folder(None, visible=False)
        with self.panel:
            tab.line("Question", self._ask)
            self._transcript = tab.gui.add_html("")

    def reset(self) -> None:
        self._said, self.marks = "", []
        self._transcript.content = text("Ask how many, is there, where, what colour, or what is on or next to a thing.")

    def _ask(self, question: str) -> None:
        self._tab.announce("Thinking")
        answer = api.ask(self._drawing.scene, question, self._config)
        self.marks = [Mark(n, FOUND if answer.answered else CANDIDATE) for n in answer.object_ids]
        self._drawing.mark(self.marks)
        self._said = text(question, "said") + text(answer.text, "answer") + self._said
        self._transcript.content = self._said
