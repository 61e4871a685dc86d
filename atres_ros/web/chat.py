"""The mode that answers questions about the room."""

from dataclasses import dataclass, field
from itertools import cycle

from atres_ros import api
from atres_ros.config import Config
from atres_ros.scene.picture import CANDIDATE, FOUND
from atres_ros.web.drawing import Drawing, Mark
from atres_ros.web.markup import Color, legend, text
from atres_ros.web.tab import Tab

# One for each kind of object in an answer. None is near the orange of a candidate.
KINDS = (FOUND, (0, 200, 255), (235, 70, 220), (255, 70, 70), (150, 110, 255), (250, 250, 90), (255, 190, 210))
HINT = "Ask how many, is there, where, what colour, or what is on or next to a thing."


@dataclass
class ChatState:
    said: str = ""  # as HTML, the newest first
    marks: list[Mark] = field(default_factory=list)
    colors: dict[str, Color] = field(default_factory=dict)  # of the marks, by label


class Chat:
    def __init__(self, tab: Tab, drawing: Drawing, config: Config) -> None:
        self._tab, self._drawing, self._config = tab, drawing, config
        self._state = ChatState()
        self.panel = tab.gui.add_folder(None, visible=False)
        with self.panel:
            tab.line("Question", self._ask)
            self._transcript = tab.gui.add_html("")

    def show(self, state: ChatState) -> None:
        self._state = state
        self._drawing.mark(state.marks)
        self._transcript.content = legend(state.colors) + state.said if state.said else text(HINT)

    def _ask(self, question: str) -> None:
        self._tab.announce("Thinking")
        state, answer = self._state, api.ask(self._drawing.scene, question, self._config)
        scene = self._drawing.scene = self._drawing.scene.latest  # a search may have added objects
        labels = [scene.object(n).label for n in answer.object_ids]
        state.colors = dict(zip(dict.fromkeys(labels), cycle(KINDS))) if answer.answered else {}
        state.marks = [Mark(n, state.colors.get(scene.object(n).label, CANDIDATE)) for n in answer.object_ids]
        state.said = text(question, "said") + text(answer.text, "answer") + state.said
        self.show(state)
