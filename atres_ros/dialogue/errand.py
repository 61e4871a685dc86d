"""One whole request: its object, then its destination, in the light of what came before."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from atres_ros.config import Config
from atres_ros.dialogue.corrections import correction, redirection
from atres_ros.dialogue.dialogue import Dialogue
from atres_ros.dialogue.lessons import lesson_reading, with_lesson
from atres_ros.dialogue.memory import Memory, Recalled
from atres_ros.dialogue.policy import Policy, State
from atres_ros.dialogue.questions import Question
from atres_ros.dialogue.references import References
from atres_ros.dialogue.result import Destination, Result
from atres_ros.dialogue.steps import asked_place
from atres_ros.dialogue.unseen import unseen_areas, unseen_words
from atres_ros.dialogue.visits import is_going, visit
from atres_ros.floorplan.plan import Plan
from atres_ros.grounding.grounder import Grounder
from atres_ros.grounding.relations import RELATIONS
from atres_ros.grounding.rooms import middle_of
from atres_ros.grounding.seeking import Seeker, unsearched
from atres_ros.language.relation_words import spoken
from atres_ros.language.teaching import Teaching, teaching_in
from atres_ros.language.triples import Constraint, Mention, Reading

# "On the big one" answers "Which table?", and does not say that the table is on something.
GOAL_WORDS = re.compile(
    r"^\s*(?:(?:put|place|set|leave) (?:it|them) )?(?P<relation>on|onto|in|into|to)\s+(?=the\b)", re.IGNORECASE
)


class Errand:
    """`result` is the answer so far. While it has a question, `reply` moves it on."""

    result: Result
    _target: Dialogue
    _place: Dialogue | None  # about the destination
    _relation: str  # to the destination, if a reply has changed it

    def __init__(
        self,
        grounder: Grounder,
        text: str,
        config: Config,
        policy: Policy | None = None,
        memory: Memory | None = None,
        seek: Seeker = unsearched,
    ) -> None:
        self.grounder, self._config, self._policy, self._memory = grounder, config, policy, memory or Memory()
        self._seek = seek
        self._begin(text, 0)

    @property
    def state(self) -> State:
        """Of the dialogue that a reply would go to."""
        return self._open.state

    @property
    def question(self) -> Question | None:
        return self._open.question

    def reply(self, text: str) -> Result:
        """Answer the open question, in any words. With no question open, nothing changes."""
        if self.question is None:
            return self.result
        if self._place is None:
            self._target.reply(text)
            return self._conclude()
        place, lead = self._place, GOAL_WORDS.match(text)
        rest, rounds = text[lead.end() :] if lead else text, place.result.rounds + 1
        said = place.state.parse(rest)
        if said and said.verb and said.target.noun and (said.destination or not place.may_mean(said.target)):
            self._begin(text, rounds)  # a new command
            return self.result
        if said and lead and not place.may_mean(said.target):  # "on the counter": another destination
            self._relation = lead["relation"].lower()[:2].replace("to", "near")
            self._place = self._dialogue(rest, lambda: (said, False), rounds)
        else:
            place.reply(text if said is None else rest)
        return self._conclude()

    def point_at(self, point: np.ndarray) -> Result:
        """Answer the open question with a point, in the scene's frame, on the object that is meant."""
        if self.question is None:
            return self.result
        self._open.point_at(point)
        return self._conclude()

    @property
    def _open(self) -> Dialogue:
        return self._place or self._target

    def _begin(self, text: str, rounds: int) -> None:
        last, points = self._memory.take()
        has_gone = bool(last and (last.has_gone or is_going(last.reading.verb)))
        text = (has_gone and redirection(text)) or text
        last = last if last and last.object_ids else None
        self._teaching: Teaching | None = None
        self._point: np.ndarray | None = None
        self._place, self._relation = None, ""

        def read() -> tuple[Reading, bool]:
            def references() -> References:
                return References(self.grounder, last, points)

            teaching = teaching_in(text, set(self.grounder.layout.labels))
            if teaching and (reading := lesson_reading(self.grounder, teaching, references(), last, points)):
                self._teaching = teaching
                return reading, False
            if last and not last.has_gone and (corrected := correction(self.grounder, text, last, references())):
                return corrected
            reading = (used := references()).read(text, self._config.language)
            self._point = used.point
            return reading, False

        self._target = self._dialogue(text, read, rounds)
        self._conclude()
        if self.result.status == "not_found" and (went := visit(self.grounder, text, self._config.robot)):
            self.result = replace(went, rounds=rounds)
            if went.status == "found":  # "it" may still be what the robot carries there
                self._memory.last = replace(last or Recalled(Reading(Mention(None)), ()), has_gone=True)

    def _dialogue(self, text: str, read: Callable[[], tuple[Reading, bool]], rounds: int) -> Dialogue:
        return Dialogue(self.grounder, text, self._config, self._policy, read, rounds, self._seek)

    def _conclude(self) -> Result:
        self.grounder = self._open.grounder  # a search may have added objects
        self.result, self._memory.last = self._target.result, None
        if self.result.status == "not_found" and self.result.understood and not self.result.cancelled:
            areas = unseen_areas(self.grounder, self._target.state.reading.target, self._config.robot)
            self.result = replace(self.result, message=self.result.message + unseen_words(areas), unseen=areas)
        if self.result.status != "found":
            return self.result
        reading = self._target.state.reading
        if (own := self.result.destination) and (own.object_id,) == self.result.selected:  # never its own destination
            self.result = _sent_to(self.result, replace(own, object_id=None))
        if self._teaching and reading.verb == "remember":
            self.result = with_lesson(self.result, self._teaching, self.grounder.scene)
            reading = replace(reading, verb=None)
        elif (goal := reading.destination) and self.result.destination and self.result.destination.object_id is None:
            self.result = self._with_place(self.result, goal)
        if self.result.status == "found":
            place = self.result.destination.object_id if self.result.destination else None
            if self._place and (goal := reading.destination):  # as the replies have left it
                said = self._place.state.reading.target
                reading = replace(
                    reading, destination=replace(goal, slot=self._relation or goal.slot, referents=(said,))
                )
            self._memory.last = Recalled(reading, self.result.selected, place, self._place is not None)
            self.result = replace(self.result, plan=self._plan(self.result, reading))
        return self.result

    def _with_place(self, result: Result, goal: Constraint) -> Result:
        """Ask which destination is meant. The result stands whatever comes of that, unless it is cancelled."""
        goal = replace(goal, slot=self._relation or goal.slot)
        if self._place is None:
            if (place := asked_place(self.grounder, goal, result.selected)) is None:
                return result
            self._place = self._dialogue(f"the {place.name}", lambda: (Reading(place), False), result.rounds)
        answer = self._place.result
        if answer.cancelled:
            return answer
        name, is_found = self._place.state.reading.target.name, answer.status == "found" and len(answer.selected) == 1
        is_found = is_found and answer.selected[0] not in result.selected
        new = Destination(goal.slot, name, answer.selected[0] if is_found else None)
        result = replace(_sent_to(result, new), rounds=answer.rounds)
        if answer.question:
            lead = (
                f"Which {name} should {'they' if len(result.selected) > 1 else 'it'} go {spoken(goal.slot, RELATIONS)}?"
            )
            lead = lead if len(answer.candidates) > 1 else f"I am not sure of the {name}."
            misheard = "I did not understand the reply. " * answer.message.startswith("I did not understand the reply")
            result = replace(result, landmarks=answer.landmarks, asks_color=answer.asks_color)
            return replace(
                result, question=f"{misheard}{lead} {answer.question}", destination_candidates=answer.candidates
            )
        if answer.rounds > self._target.result.rounds:
            told = f"I know which {name} you mean." if is_found else f"I do not know which {name} you mean."
            result = replace(result, message=f"{result.message} {told}")
        return result

    def _plan(self, result: Result, reading: Reading) -> Plan | None:
        if len(result.selected) != 1:
            return None
        layout, near, goal = self.grounder.layout, self._point, result.destination
        if reading.destination and near is None and (place := reading.destination.referents[0]).room and not place.noun:
            near = middle_of(layout, place.room)
        relation, place_id = (goal.relation, goal.object_id) if goal else ("", None)
        return Plan(
            layout.space, self._config.robot, result.selected[0], relation, place_id, near, layout.scene.viewpoint
        )


def _sent_to(result: Result, new: Destination) -> Result:
    old = result.destination
    steps = tuple(replace(step, destination=new) if step.destination == old else step for step in result.steps)
    return replace(result, destination=new, steps=steps)
