"""The audit's page, after AmbiRefer3D's Appendix D.1: a generated dialogue beside its room, and a verdict on it."""

from collections.abc import Sequence
from functools import lru_cache, partial

from atres_ros.config import Config
from atres_ros.dialogue.dialogue import Dialogue
from atres_ros.learning.dialogue_data import DialogueRow
from atres_ros.learning.listener import listeners
from atres_ros.scene.picture import CANDIDATE, FOUND, LANDMARK
from atres_ros.scene.scene import Scene
from atres_ros.web.choices import Choices
from atres_ros.web.drawing import Drawing, Mark
from atres_ros.web.markup import legend, table, text
from atres_ros.web.reasoning import named, reasoning
from atres_ros.web.tab import LOUD, Tab
from atres_ros.web.verdicts import HEADINGS, Audit

MISSED = (225, 40, 200)
VERDICTS = {  # (exhaustive, effective)
    (True, True): "Both are right",
    (False, True): "Wrong candidates",
    (True, False): "Wrong questions",
    (False, False): "Both are wrong",
}
TASK = (
    "Are the retrieved candidates exactly the objects that fit the sentence? "
    "Do the questions single out the target by salient features, with none asked if only one object fits?"
)
_listener = lru_cache(4)(listeners(Config()))


class AuditPage:
    def __init__(self, tab: Tab, audit: Audit) -> None:
        self._tab, self._audit, self._drawing = tab, audit, Drawing(tab)
        self._n = 0
        # The buttons come first, so that no text of another length can move one under the pointer.
        tab.pair()
        tab.button("Back", partial(self._step, -1))
        tab.button("Skip", partial(self._step, 1))
        self._removal = tab.button("Remove the verdict", self._remove, disabled=True)
        self._choices = Choices(tab, LOUD)
        tab.show_errors_here()
        self._place = tab.gui.add_html("")
        self._dialogue = tab.gui.add_html("")
        with tab.gui.add_folder("Figures"):
            self._figures = tab.gui.add_html("")
        with tab.gui.add_folder("Reasoning"):
            self._reasoning = tab.gui.add_html("")
        tab.do(lambda: self._show(audit.next_open() or 0))

    def _step(self, by: int) -> None:
        self._show((self._n + by) % len(self._audit.rows))

    def _judge(self, n: int, exhaustive: bool, effective: bool) -> None:
        self._audit.judge(n, exhaustive, effective)
        following = self._audit.next_open(n)
        self._show(n if following is None else following)

    def _remove(self) -> None:
        self._audit.remove(self._n)
        self._show(self._n)

    def _show(self, n: int) -> None:
        """A row whose room cannot be read gets no verdict buttons, and can be skipped."""
        audit, self._n = self._audit, n
        place = f"Dialogue {n + 1} of {len(audit.rows)}."
        if verdict := audit.verdict(n):
            place += f" Saved: {VERDICTS[verdict.exhaustive, verdict.effective].lower()}."
        self._removal.disabled = verdict is None
        self._place.content = text(place + " All have a verdict." * (audit.next_open() is None), "heading")
        self._figures.content = table(HEADINGS, audit.figures()) or text("No verdict yet.")
        self._dialogue.content = self._reasoning.content = ""
        self._choices.offer({})
        self._draw(audit.rows[n])
        self._choices.offer({label: partial(self._judge, n, *verdict) for verdict, label in VERDICTS.items()})

    def _draw(self, row: DialogueRow) -> None:
        grounder = _listener(row.scene).grounder  # as the generator grounds: by labels, with the defaults
        scene, result = grounder.scene, Dialogue(grounder, row.text, Config()).result
        retrieved = [candidate.object.id for candidate in result.candidates]
        if scene is not self._drawing.scene:
            self._drawing.show(scene)
        self._drawing.mark(marks(row, retrieved, result.referents))
        self._reasoning.content = reasoning(result, scene)
        self._dialogue.content = _described(row, scene, retrieved)


def marks(row: DialogueRow, retrieved: Sequence[int], referents: Sequence[int]) -> list[Mark]:
    """Candidates go by their ids, as in the table. Landmarks keep their names, as in the questions."""
    colored = {FOUND: row.targets, CANDIDATE: retrieved, MISSED: row.candidates}
    landmarks = [step.landmark for step in row.clarifications if step.landmark is not None]
    candidates = [Mark(n, color, f"id {n}") for color, ids in colored.items() for n in ids]
    return candidates + [Mark(n, LANDMARK) for n in (*referents, *landmarks)]


def _described(row: DialogueRow, scene: Scene, retrieved: list[int]) -> str:
    sets = (row.targets, row.candidates, retrieved)
    objects = [
        (named(scene, n), *("yes" * (n in ids) for ids in sets))
        for n in dict.fromkeys([*row.targets, *row.candidates, *retrieved])
    ]
    steps = [(step.question or f"{step.slot} {step.value}?", step.answer) for step in row.clarifications]
    return "".join(
        [
            text(row.text, "said"),
            text(f"In full: {row.full_text}" if row.full_text else ""),
            table(("object", "target", "fits in the graph", "retrieved"), objects),
            table(("question", "answer"), steps) or text("No question is asked."),
            legend({"target": FOUND, "retrieved": CANDIDATE, "missed": MISSED, "referent": LANDMARK}),
            text(TASK, "answer"),
        ]
    )
