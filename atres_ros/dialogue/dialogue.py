"""One request, from its sentence through each question and reply."""

from dataclasses import replace
from itertools import chain

import numpy as np

from atres_ros.config import Config
from atres_ros.dialogue.descriptions import as_landmark, corrected, described, is_other_thing, option_meant
from atres_ros.dialogue.policy import Policy, State, Turn
from atres_ros.dialogue.questions import MAX_NUMBERED, Question, confirmation, last_resorts
from atres_ros.dialogue.replies import Reply, read_reply
from atres_ros.dialogue.report import report
from atres_ros.dialogue.result import Result
from atres_ros.errors import NotUnderstoodError
from atres_ros.grounding.grounder import Grounder
from atres_ros.grounding.relations import RELATIONS
from atres_ros.language.parser import MAX_CHARACTERS, parse
from atres_ros.language.reader import read_sentence
from atres_ros.language.triples import Reading

POINTED_M = 0.3  # how far from a candidate a point may fall
WRONG_PICK = np.log(0.04)  # that a number or a point is not the one that was meant
NEITHER = np.log(6)  # "neither" is also how people say that it is none of the candidates


class Dialogue:
    """`result` is the answer so far. While it has a question, `reply` moves it on."""

    def __init__(self, grounder: Grounder, text: str, config: Config, policy: Policy | None = None) -> None:
        self._grounder, self._config, self._policy = grounder, config.dialogue, policy or Policy()
        self._labels = set(grounder.layout.labels)
        self._asked: set[str] = set()
        self._rounds = 0
        self._confirmed: list[int] = []
        self.question: Question | None = None  # the open one
        try:
            self.state = State(grounder, text, read_sentence(text, self._labels, RELATIONS, config.language))
        except NotUnderstoodError as error:
            self.result = Result("not_found", f"I did not understand: {error}.", understood=False)
        else:
            self._conclude()

    def reply(self, text: str) -> Result:
        """Answer the open question, in any words. With no question open, nothing changes."""
        if (question := self.question) is None:
            return self.result
        self._rounds += 1
        takes_yes = len(question.options) == 1 and not question.options[0].view
        reply = read_reply(text, takes_yes) if len(text) <= MAX_CHARACTERS else Reply()
        if reply.answer == "cancel":
            self.question = None
            self.result = Result("not_found", "Cancelled.", rounds=self._rounds, cancelled=True)
            return self.result
        if reply.answer == "all":
            reading = replace(self.state.reading, target=replace(self.state.reading.target, plural=True, count=None))
            self.state = State(self._grounder, self.state.sentence, reading, self.state.turns)
            return self._conclude()
        state, answer = self.state, self._pick(question, reply)
        if reply.corrects and state.turns:
            question = state.turns.pop().question
        if answer is None:
            answer = self._answer(question, reply)
        if question.form == "confirm" and reply.answer == "yes":
            self._confirmed = np.flatnonzero(question.options[0].holds == 1).tolist()
        named = self._named_option(question, reply)
        description = self._describe(question, reply) if named is None else None
        if self.state is not state:
            return self._conclude()
        if answer is None or (named is not None and len(question.options) > 1):
            answer = named
        told = [evidence for evidence in (answer, description) if evidence is not None]
        if told and reply.restates:
            state.turns[:] = [turn for turn in state.turns if not _disagrees(turn, np.sum(told, 0))]
        sidestepped = answer is None and description is not None and reply.answer is None
        state.turns.append(Turn(question, np.sum(told, 0) if told else None, sidestepped))
        understood = told or reply.answer or reply.corrects
        return self._conclude("" if understood else "I did not understand the reply. ")

    def point_at(self, point: np.ndarray) -> Result:
        """Answer the open question with a point, in the scene's frame, on the object that is meant."""
        if self.question is None:
            return self.result
        scene, rows = self._grounder.scene, self.state.prior.rows
        gaps = np.array([scene.upright_box(scene.objects[n]).distance(point) for n in rows])
        # Of nested boxes the likelier is meant. One that earlier replies ruled out can be pointed at too.
        best = int(np.lexsort((-self.state.belief.log_odds, gaps.round(2)))[0])
        self._rounds += 1
        self.state.turns.append(Turn(self.question, self._picked(best) if gaps[best] < POINTED_M else None))
        return self._conclude("" if gaps[best] < POINTED_M else "That point is on none of the candidates. ")

    def _pick(self, question: Question, reply: Reply) -> np.ndarray | None:
        """Weigh a candidate's number."""
        shown = self.state.belief.plausible()
        number = reply.number or (reply.ordinal if question.form != "either/or" else None)
        number = 1 if reply.answer == "any" and not reply.rest else number
        if number is None or not (1 <= number <= len(shown) or number == -1):
            return None
        return self._picked(shown[number - (number > 0)])

    def _picked(self, candidate: int) -> np.ndarray:
        """It outweighs all that was said before."""
        belief = self.state.belief
        odds = np.r_[belief.log_odds, belief.none]
        wrong = min(WRONG_PICK + odds[candidate] - np.logaddexp.reduce(odds), 0)
        return np.where(np.arange(len(odds)) == candidate, 0, wrong)

    def _answer(self, question: Question, reply: Reply) -> np.ndarray | None:
        """Weigh a yes, a no, a "neither" or an option's ordinal."""
        state, count = self.state, len(question.options)
        if question.form == "either/or" and reply.ordinal and reply.ordinal <= count:
            return self._policy.weigh(state, question, (reply.ordinal - (reply.ordinal > 0)) % count)
        if question.form in ("yes/no", "confirm") and reply.answer in ("yes", "no", "other"):
            return self._policy.weigh(state, question, int(reply.answer != "yes"))
        if question.form == "either/or" and reply.answer in ("no", "neither") and not reply.rest:
            absent = np.r_[np.zeros(len(state.prior.rows)), NEITHER * (reply.answer == "neither")]
            return self._policy.weigh(state, question, count) + absent
        if reply.answer in ("neither", "other") and not reply.rest:
            denied = state.belief.plausible()[: MAX_NUMBERED if reply.answer == "neither" else 1]
            return np.isin(np.arange(len(state.prior.rows) + 1), denied) * 2 * WRONG_PICK
        return None

    def _named_option(self, question: Question, reply: Reply) -> np.ndarray | None:
        """Weigh "the door", "the left one" or "not the window"."""
        state, words = self.state, reply.rest.removeprefix("not ")
        reading = self._parse(words)
        if not reading or reading.viewpoint or (reply.restates and is_other_thing(state, reading.target)):
            return None
        option = option_meant(state, question, reading.target)
        if option in question.options and words == reply.rest:
            return self._policy.weigh(state, question, question.options.index(option))
        return self._policy.weigh(state, state.yes_no(option), int(words != reply.rest)) if option else None

    def _describe(self, question: Question, reply: Reply) -> np.ndarray | None:
        """Weigh a description, or start again when it is of something else or takes back the sentence."""
        if (reading := self._parse(reply.rest)) is None:
            return None
        state, said = self.state, reading.target
        is_other = is_other_thing(state, said)
        if is_other and not reply.restates and (landmark := as_landmark(state, question, said)):
            return described(state, replace(reading, target=landmark))
        if is_other and (reply.restates or self._grounder.score(reading).named.log_odds.max(initial=-9) > -1):
            self._restart(reply.rest, reading)
        elif target := corrected(state.reading.target, said, reply.corrects and not state.turns):
            self._restart(f"{state.sentence}. {reply.rest}", replace(state.reading, target=target))
        return described(state, reading) if self.state is state else None

    def _parse(self, text: str) -> Reading | None:
        try:
            return parse(text, self._labels, RELATIONS, about=self.state.reading.target.name)
        except NotUnderstoodError:
            return None

    def _restart(self, sentence: str, reading: Reading) -> None:
        old = self.state.reading
        if reading.verb is None:  # the command still stands
            reading = replace(reading, verb=old.verb, destination=old.destination)
        self.state, self._confirmed = State(self._grounder, sentence, reading), []

    def _conclude(self, preface: str = "") -> Result:
        state, belief = self.state, self.state.belief
        status = self._policy.status(state, self._config.found_probability)
        is_sure = status == "found"
        if is_sure and self._config.confirm and sorted(belief.selected()) != self._confirmed:
            status = "ambiguous"
        self.question = None
        if status == "ambiguous" and self._rounds < self._config.max_rounds:
            self.question = self._ask(is_sure or len(belief.plausible()) == 1)
            self._asked |= {self.question.text} if self.question else set()
        self.result = report(state, status, self.question.text if self.question else None, self._rounds, preface)
        return self.result

    def _ask(self, confirming: bool) -> Question | None:
        """A new question. Numbers come last, since the operator may have no screen."""
        state, belief = self.state, self.state.belief
        questions = [] if confirming else [self._policy.ask(state, self._asked)]
        if confirming or (questions[0] is None and belief.probabilities.max() > 0.6):
            questions.append(confirmation(state.candidates, state.traits, belief))
        return next((q for q in chain(questions, last_resorts(belief)) if q and q.text not in self._asked), None)


def _disagrees(turn: Turn, log_likelihood: np.ndarray) -> bool:
    """Whether no candidate fits both a turn's reply and this one."""
    if turn.log_likelihood is None:
        return False
    old, new = turn.log_likelihood[:-1], log_likelihood[:-1]
    return (old + new).max() < old.max() + new.max() - 2
