"""The mode that finds an object: a sentence, questions and replies, and then the mask."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from atres_ros import api
from atres_ros.config import Config
from atres_ros.dialogue.errand import Errand
from atres_ros.dialogue.questions import MAX_NUMBERED
from atres_ros.dialogue.result import Candidate, Result
from atres_ros.errors import InputError
from atres_ros.readers.cloud_files import write_ply
from atres_ros.scene.contact_sheet import question_picture
from atres_ros.scene.picture import CANDIDATE, FOUND, LANDMARK
from atres_ros.scene.scene import Scene, SceneObject
from atres_ros.web.choices import SETTLE_S, Choices
from atres_ros.web.drawing import Drawing, Mark
from atres_ros.web.markup import legend, picture, text
from atres_ros.web.reasoning import reasoning
from atres_ros.web.tab import LOUD, Tab

COLORS = {"found": FOUND, "candidate": CANDIDATE, "landmark": LANDMARK}
HINT = "Describe an object, and press Enter."
GAVE_UP = "I give up: I have no more questions. Pick a candidate, or describe the object anew."


@dataclass
class FinderState:
    session: api.Session | None = None  # it outlasts each request, for "it" and "the other one"
    dialogue: Errand | None = None
    result: Result | None = None  # the dialogue's, or the pick that was made after it gave up
    said: str = ""  # what came before the result, as HTML


class Finder:
    """One box takes a reply while a question is open, and a new sentence otherwise."""

    def __init__(self, tab: Tab, drawing: Drawing, config: Config, on_taught: Callable[[Scene], None]) -> None:
        self._tab, self._drawing, self._config, self._on_taught = tab, drawing, config, on_taught
        self._state = FinderState()
        self._picked_s = 0.0  # of the last pick in the scene: a double click must not also answer the next question
        self.panel = tab.gui.add_folder(None, visible=False)
        with self.panel:
            self._box = tab.line("Sentence", self._enter)
            self._transcript = tab.gui.add_html("")
            self._picture = tab.gui.add_html("")
            self._choices = Choices(tab)
            self._restart = tab.button("Start again", self._clear)
            self._download = tab.button("Download the mask", self._send_mask, LOUD)
            self._reasons = tab.gui.add_folder("Reasoning")
            with self._reasons:
                self._reasoning = tab.gui.add_html("")
        tab.on_ray(self._click)

    def show(self, state: FinderState) -> None:
        if state.session and state.session.scene is not self._drawing.scene:
            self._on_taught(state.session.scene)
        self._state, result, scene = state, state.result, self._drawing.scene
        self._drawing.mark(_marks(result, scene) if result else ())
        if result and result.plan and result.verb and not (result.lesson or result.question):
            self._drawing.show_plan(result.plan)
        offered = enumerate(self._candidates[:MAX_NUMBERED], 1)
        self._choices.offer({f"{n}. {item.label}": partial(self._pick, n) for n, item in offered})
        self._box.label = "Reply" if result and result.question else "Sentence"
        self._restart.visible = bool(self._candidates)
        self._download.visible = (
            result is not None and result.status == "found" and bool(result.selected and scene.cloud)
        )
        used = {mark.color for mark in self._drawing.marks}
        colors = {name: color for name, color in COLORS.items() if color in used}
        self._reasoning.content = reasoning(result, scene) + legend(colors) if result else ""
        self._reasons.visible = bool(self._reasoning.content)
        self._transcript.content = state.said + _outcome(result) if result else text(HINT)
        self._picture.content = self._close_ups(result) if result else ""

    def _close_ups(self, result: Result) -> str:
        """Only perceived scenes have any: the picture of a list would repeat the 3D view."""
        scene, numbered = self._drawing.scene, [item.id for item in self._candidates[:MAX_NUMBERED]]
        if not (numbered and scene.is_perceived):
            return ""
        return picture(question_picture(scene, numbered, result.landmarks, ""), "The numbered candidates")

    @property
    def _candidates(self) -> list[SceneObject]:
        """Those that can be picked now."""
        result = self._state.result
        is_open = result and (result.status == "ambiguous" or result.question)
        return [candidate.object for candidate in result.choices] if result and is_open else []

    @property
    def _session(self) -> api.Session:
        self._state.session = self._state.session or api.Session(self._drawing.scene, self._config)
        return self._state.session

    def _clear(self) -> None:
        self._state.session, self._state.dialogue, self._state.result, self._state.said = None, None, None, ""
        self.show(self._state)

    def _enter(self, words: str) -> None:
        state, number = self._state, re.fullmatch(r"(?:number |no\. ?|#)?([0-9]{1,4})\.?", words.lower())
        if state.result and state.result.question:
            self._reply(words)
        elif number and self._candidates:
            self._pick(int(number[1]))
        else:
            self._tab.announce("Thinking")
            state.dialogue = self._session.start(words)
            state.result, state.said = state.dialogue.result, text(words, "said")
            self.show(state)

    def _reply(self, words: str) -> None:
        state = self._state
        assert state.dialogue and state.result and state.result.question
        self._tab.announce("Thinking")
        question, state.result = state.result.question, state.dialogue.reply(words)
        state.said += text(question, "answer") + text(words, "said")
        self.show(state)

    def _pick(self, number: int) -> None:
        state, candidates = self._state, self._candidates
        if state.result is None or not 1 <= number <= len(candidates):
            raise InputError(f"There is no candidate {number}.")
        if state.result.question:
            self._reply(f"number {number}")
            return
        item = candidates[number - 1]
        state.said += text(GAVE_UP, "answer") + text(f"number {number}", "said")
        picked = {"selected": (item.id,), "candidates": (Candidate(item, 1.0),), "message": f"Found the {item.label}."}
        state.result = replace(state.result, status="found", **picked)  # type: ignore[arg-type]
        self.show(state)

    def _click(self, origin: np.ndarray, direction: np.ndarray) -> None:
        ids = [item.id for item in self._candidates]
        if not self.panel.visible or time.monotonic() < self._picked_s + SETTLE_S:
            return
        if not ids:  # for "this one" in the next sentence
            if (point := self._drawing.point_under(origin, direction)) is not None:
                self._session.point_at(point)
        elif (clicked := self._drawing.clicked(ids, origin, direction)) is not None:
            self._pick(ids.index(clicked) + 1)
            self._picked_s = time.monotonic()

    def _send_mask(self) -> None:
        if (result := self._state.result) and result.status == "found":
            mask = self._drawing.scene.mask(list(result.selected))
            self._tab.download("mask.ply", lambda path: write_ply(path, mask))


def _outcome(result: Result) -> str:
    prompt = result.question or (GAVE_UP if result.status == "ambiguous" else "")
    note = result.plan.note if result.plan and result.verb and not (result.lesson or prompt) else ""
    told = text(result.message, "found" if result.status == "found" else "answer")
    return told + text(note, "answer") + text(prompt, "question")


def _marks(result: Result, scene: Scene) -> list[Mark]:
    if result.status == "not_found":
        return []
    marks = [Mark(n, FOUND) for n in result.selected if result.status == "found"]
    if result.status == "ambiguous" or result.destination_candidates:
        choices = enumerate(result.choices, 1)
        marks += [Mark(one.object.id, CANDIDATE, str(n), is_tinted=not result.asks_color) for n, one in choices]
    if result.status == "found" and (goal := result.destination) and goal.object_id is not None:
        marks.append(Mark(goal.object_id, LANDMARK))
    marks += [Mark(n, LANDMARK, scene.object(n).label) for n in result.landmarks]
    return marks + [Mark(n, LANDMARK) for n in result.referents]
