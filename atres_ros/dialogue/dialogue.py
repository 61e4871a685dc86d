"""One object, from its sentence through each question and reply."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from atres_ros.config import Config
from atres_ros.dialogue.agenda import Agenda
from atres_ros.dialogue.answers import Answers, picked
from atres_ros.dialogue.caution import is_surprising, needs_check, open_doubts
from atres_ros.dialogue.descriptions import (
    as_hint,
    as_landmark,
    corrected,
    described,
    is_other_thing,
    related_label_target,
)
from atres_ros.dialogue.policy import Policy, State, Turn
from atres_ros.dialogue.questions import Question
from atres_ros.dialogue.references import References
from atres_ros.dialogue.replies import Reply, only_cancels, read_reply
from atres_ros.dialogue.report import report
from atres_ros.dialogue.result import Result
from atres_ros.dialogue.steps import likelier
from atres_ros.errors import NotUnderstoodError
from atres_ros.grounding.grounder import Grounder
from atres_ros.grounding.pointing import POINTED_M
from atres_ros.grounding.seeking import Seeker, unsearched
from atres_ros.language.sentence import MAX_CHARACTERS, check_length
from atres_ros.language.triples import Mention, Reading

MIN_PRESENT = -1.0  # the log odds of a name, for a reply that gives it to be a new target


class Dialogue:
    """`result` is the answer so far. While it has a question, `reply` moves it on."""

    def __init__(
        self,
        grounder: Grounder,
        text: str,
        config: Config,
        policy: Policy | None = None,
        read: Callable[[], tuple[Reading, bool]] | None = None,
        rounds: int = 0,
        seek: Seeker = unsearched,
    ) -> None:
        """`read` gives the sentence's reading, and whether its object must be confirmed. `rounds` are already spent."""
        self.grounder, self._config, self._policy = grounder, config.dialogue, policy or Policy()
        self._agenda = Agenda(self._policy, self._config.screen)
        self._rounds, self._seek = rounds, seek
        self._must_confirm = self._config.confirm
        self._confirmed: list[int] = []
        self.question: Question | None = None  # the open one
        try:
            check_length(text)
            if only_cancels(text):
                raise NotUnderstoodError("the sentence names no object, and no question is open to cancel")
            try:
                reading, is_doubted = read() if read else (References(grounder).read(text, config.language), False)
            except NotUnderstoodError:
                if (guess := grounder.unparsed(text)) is None:
                    raise
                reading, is_doubted = guess, True
            self._must_confirm |= is_doubted
        except NotUnderstoodError as error:
            self.result = Result("not_found", f"I did not understand: {error}.", rounds=rounds, understood=False)
        else:
            self.grounder = grounder = seek(grounder, reading)
            self.state = State(grounder, text, likelier(grounder, reading, self._config.found_probability))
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
        shown = self.state.belief.plausible()
        if reply.corrects and self.state.turns:
            question = self.state.turns.pop().question
        if reply.answer in ("all", "both"):
            self.state = self.state.as_plural(2 if reply.answer == "both" else None)
        if reply.answer == "sole":
            reply = self._of_the_target(reply)
        state = self.state
        told = self._listen(Answers(state, question, self._policy, shown), reply)
        is_refusal = self.state is state and reply.answer in ("no", "neither") and not (reply.rest or reply.denied)
        if is_refusal and (wider := self._agenda.after_refusal(state, question, shown)):
            self.state, self._confirmed, self._must_confirm = wider, [], True
        return self._conclude("" if told or reply.answer or reply.corrects else "I did not understand the reply. ")

    def point_at(self, point: np.ndarray) -> Result:
        """Answer the open question with a point, in the scene's frame, on the object that is meant."""
        if self.question is None:
            return self.result
        scene, belief = self.grounder.scene, self.state.belief
        gaps = np.array([scene.upright_box(scene.objects[n]).distance(point) for n in belief.rows])
        # Of nested boxes the likelier is meant. One that earlier replies ruled out can be pointed at too.
        best = int(np.lexsort((-belief.log_odds, gaps.round(2)))[0])
        self._rounds += 1
        told = picked(belief, [best]) if gaps[best] < POINTED_M else None
        self.state.turns.append(Turn(self.question, told, is_pick=told is not None))
        return self._conclude("" if gaps[best] < POINTED_M else "That point is on none of the candidates. ")

    def may_mean(self, said: Mention) -> bool:
        """Whether the words are about the kind of thing that is sought."""
        return not is_other_thing(self.state, said)

    def _of_the_target(self, reply: Reply) -> Reply:
        """ "There is only one door" says nothing of a chair, and "there is only one red chair" describes it."""
        if not reply.rest or (said := self.state.parse(reply.rest)) is None:
            return reply
        if is_other_thing(self.state, said.target):
            return Reply("unsure")
        return replace(reply, answer=None) if said.target.constraints or said.target.room else replace(reply, rest="")

    def _listen(self, answers: Answers, reply: Reply) -> bool:
        """Add a reply to the state, or start again from it. False when it told nothing."""
        state, question = self.state, answers.question
        reading, choice = state.parse(reply.rest), answers.choice(reply.rest)
        if reading:  # a search only adds objects at the end, so the rows of the candidates hold
            landmarks = replace(reading, target=replace(reading.target, noun=None), destination=None)
            self.grounder = state.grounder = self._seek(self.grounder, landmarks)
            reading = as_hint(state, reply, reading) or reading
        is_other = reading is not None and is_other_thing(state, reading.target)
        if reading and is_other and (reply.requests or reading.verb):
            self._must_confirm |= not reply.restates and reading.verb is not None
            return self._restart(reply.rest, reading)
        if (
            choice is None
            and not (reply.answer or reply.denied or reply.restates)
            and (both := answers.both(reply.rest))
        ):
            state.turns.append(Turn(question, both[0], said=both[1]))
            return True
        if reading is None or choice is not None:
            is_unread = bool(reply.rest) and not answers.is_number(reply.rest) and (reading is None or reading.unread)
            self._must_confirm |= bool(is_unread and (reply.answer or choice is not None))
            return self._add_turn(answers, reply, choice, None, reading)
        if is_other and (landmark := as_landmark(state, question, reading.target, reply.restates)):
            reading = replace(reading, target=landmark)
        elif is_other and (reply.restates or self._is_there(reading)):
            self._must_confirm |= not reply.restates
            return self._restart(reply.rest, reading)
        else:
            target = corrected(state.reading.target, reading.target, reply.corrects and not state.turns)
            if target is None and (target := related_label_target(state, reply, reading)):
                # Starting again forgets the earlier replies, which a guess at another label may go against.
                is_guess = target.noun == state.reading.target.noun
                self._must_confirm |= is_guess and any(turn.log_likelihood is not None for turn in state.turns)
            if target:
                return self._restart(f"{state.sentence}. {reply.rest}", replace(state.reading, target=target))
        return self._add_turn(answers, reply, None, described(state, question, reading), reading)

    def _is_there(self, reading: Reading) -> bool:
        return self.grounder.score(reading).named.log_odds.max(initial=-np.inf) > MIN_PRESENT

    def _add_turn(
        self,
        answers: Answers,
        reply: Reply,
        choice: np.ndarray | None,
        description: np.ndarray | None,
        said: Reading | None,
    ) -> bool:
        question, turns = answers.question, self.state.turns
        direct = answers.plain(reply) if choice is None else choice
        parts = [part for part in (direct, description, *map(answers.denial, reply.denied)) if part is not None]
        told = np.sum(parts, 0) if parts else None
        if (
            question.form == "confirm"
            and reply.answer == "yes"
            and not reply.denied
            and not _has_reservations(reply, said, self.state.reading.target)
        ):
            self._confirmed = np.flatnonzero(question.options[0].holds == 1).tolist()
        elif choice is not None and (
            question.form in ("number", "confirm") or (question.offers_numbers and answers.is_number(reply.rest))
        ):
            chosen = np.flatnonzero(choice == 0).tolist()
            is_surprise = is_surprising(self.state, chosen) or answers.may_mean_an_option(reply.rest, chosen)
            self._must_confirm |= is_surprise
            self._confirmed = [] if is_surprise else chosen
        if told is not None and reply.restates:
            turns[:] = [turn for turn in turns if not turn.disagrees(told)]
        sidestepped = direct is None and description is not None and reply.answer is None
        described_by = said if choice is None or (said and any(m.modifiers for m in said.target.walk())) else None
        is_easily_wrong = answers.is_fragile(reply, said) and direct is not None
        is_pick = direct is not None and (reply.answer == "any" or answers.is_number(reply.rest))
        turns.append(Turn(question, told, sidestepped, described_by, is_easily_wrong, is_pick, reply.answer == "sole"))
        return told is not None

    def _restart(self, sentence: str, reading: Reading) -> bool:
        old = self.state.reading
        if reading.verb is None:  # the command still stands
            reading = replace(reading, verb=old.verb, destination=old.destination)
        self.grounder = self._seek(self.grounder, reading)
        self.state, self._confirmed = State(self.grounder, sentence, reading), []
        self._agenda.restart()
        return True

    def _conclude(self, preface: str = "") -> Result:
        state, belief = self.state, self.state.belief
        status = self._policy.status(state, self._config.found_probability)
        if self._confirmed and sorted(belief.selected()) == self._confirmed and status == "ambiguous":
            status = belief.status(self._config.found_probability)  # a learned stop head cannot overrule the operator
        is_sure = status == "found"
        is_confirmed = is_sure and sorted(belief.selected()) == self._confirmed
        doubts = [] if status == "not_found" or is_confirmed else open_doubts(state)
        if is_sure and not is_confirmed:
            is_doubted = self._must_confirm or any(doubt.is_binding for doubt in doubts)
            status = "ambiguous" if is_doubted or needs_check(state, self._config) else status
        self.question = None
        if status == "ambiguous" and self._rounds < self._config.max_rounds:
            is_settled = is_sure or len(belief.plausible()) == 1 or bool(state.turns and state.turns[-1].says_sole)
            self.question = self._agenda.next_question(state, is_settled)
        self.result = report(state, status, self.question, self._rounds, preface, self._config, doubts)
        return self.result


def _has_reservations(reply: Reply, said: Reading | None, asked: Mention) -> bool:
    """ "Yes, if it is empty" confirms nothing, nor does a yes with a modifier that is new."""
    if said and not set(said.target.modifiers) <= set(asked.modifiers):
        return True
    return bool(reply.rest) and (said is None or bool(said.unread or said.forbidden or said.target.constraints))
