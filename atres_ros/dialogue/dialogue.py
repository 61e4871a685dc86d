"""One request, from its sentence through each question and reply."""

from dataclasses import replace

import numpy as np

from atres_ros.config import Config
from atres_ros.dialogue.questions import MAX_NUMBERED, SLIP, Question, choose_question
from atres_ros.dialogue.replies import Reply, read_reply
from atres_ros.dialogue.result import Candidate, Destination, Result
from atres_ros.errors import NotUnderstoodError
from atres_ros.grounding.grounder import Grounder
from atres_ros.grounding.naming import Named
from atres_ros.grounding.reasons import reasons, unseen, why_none
from atres_ros.grounding.relations import RELATIONS
from atres_ros.language.nouns import kinship, plural, singular
from atres_ros.language.parser import parse
from atres_ros.language.reader import read_sentence
from atres_ros.language.triples import Mention, Reading

POINTED_M = 0.3  # how far from a candidate a point may fall
EXPLAINED = 3  # the candidates that reasons are given for, beside the selected ones


class Dialogue:
    """`result` is the answer so far. While it has a question, `reply` moves it on."""

    def __init__(self, grounder: Grounder, text: str, config: Config) -> None:
        self._grounder, self._config = grounder, config.dialogue
        self._labels = set(grounder.layout.labels)
        self._asked: list[str] = []
        self._question: Question | None = None
        self._rounds = 0
        try:
            self._start(read_sentence(text, self._labels, RELATIONS, config.language))
        except NotUnderstoodError as error:
            self.result = Result("not_found", f"I did not understand: {error}.", understood=False)
        else:
            self.result = self._conclude()

    def reply(self, text: str) -> Result:
        """Answer the open question, in any words. With no question open, nothing changes."""
        if self._question is None:
            return self.result
        self._rounds += 1
        reply = read_reply(text)
        if reply.answer == "cancel":
            self._question = None
            self.result = Result("not_found", "Cancelled.", rounds=self._rounds, cancelled=True)
            return self.result
        question = self._question
        answered, described = self._answer(question, reply), self._describe(question, reply.rest)
        if answered or described:
            self._asked.append(question.text)
        self.result = self._conclude("" if answered or described else "I did not understand the reply. ")
        return self.result

    def point_at(self, point: np.ndarray) -> Result:
        """Answer the open question with a point, in the scene's frame, on the object that is meant."""
        scene, candidates = self._grounder.scene, self.result.candidates
        gaps = [scene.upright_box(candidate.object).distance(point) for candidate in candidates]
        return self.reply(str(np.argmin(gaps) + 1) if gaps and min(gaps) < POINTED_M else "")

    def _start(self, reading: Reading) -> None:
        self._reading, self._scored = reading, self._grounder.score(reading)
        self._belief = self._grounder.belief(reading.target, self._scored)

    def _answer(self, question: Question, reply: Reply) -> bool:
        """Weigh a yes, a no or a number."""
        belief = self._belief
        shown, place = belief.plausible(), np.arange(len(belief.rows))
        if reply.number is not None:
            if not 1 <= reply.number <= len(shown):
                return False
            slip = np.log(SLIP / len(place)) + belief.log_odds[shown[reply.number - 1]] - belief.log_odds.max()
            self._belief = belief.updated(np.where(place == shown[reply.number - 1], 0, slip), slip + np.log(SLIP))
        elif reply.answer == "neither":
            self._belief = belief.updated(np.isin(place, shown[:MAX_NUMBERED]) * 2 * np.log(SLIP), 0)
        elif question.yes is not None and reply.answer in ("yes", "no"):
            yes = np.r_[question.yes, question.yes_if_none]
            likelihood = np.log(yes if reply.answer == "yes" else 1 - yes)
            self._belief = belief.updated(likelihood[:-1], likelihood[-1])
        else:
            return reply.answer == "unsure"
        return True

    def _describe(self, question: Question, text: str) -> bool:
        """Weigh a description, or start again when it is of something else."""
        try:
            reading = parse(text, self._labels, RELATIONS, about=self._reading.target.name)
        except NotUnderstoodError:
            return False
        said, sought = reading.target, self._reading.target
        if said.noun and sought.noun and kinship(said.noun, sought.noun) == "none":
            if question.constraint and question.constraint.referents and not said.constraints:
                # "Is it next to the door?" "No, the window."
                said = Mention(None, (replace(question.constraint, value=said.name, referents=(said,)),))
            elif self._grounder.score(reading).named.log_odds.max(initial=-9) > -1:
                self._start(reading)
                return True
        rows = self._belief.rows
        # The plausible candidates are the group that "the left one" is among.
        among = np.minimum(self._belief.log_odds - self._belief.log_odds.max() + 2, 0)
        scored = self._grounder.score(replace(reading, target=said), Named(rows, among, 0))
        gained = scored.log_odds - among + self._by_name(said)
        if not np.ptp(gained) and not said.constraints:
            return False
        # The words are about the same thing, so by themselves they hardly make "none of them" likelier.
        self._belief = self._belief.updated(gained, min(gained.max() + 1, 0))
        return True

    def _by_name(self, said: Mention) -> np.ndarray:
        """A reply's own name counts when it is more exact than the sentence's."""
        rows, sought = self._belief.rows, self._reading.target.noun
        if said.noun is None or (sought and kinship(said.noun, sought) in ("same", "none")):
            return np.zeros(len(rows))
        named = self._grounder.score(Reading(Mention(said.noun))).named
        odds = dict(zip(named.rows, named.log_odds, strict=True))
        return np.maximum([odds.get(row, -np.inf) for row in rows], np.log(SLIP))

    def _conclude(self, preface: str = "") -> Result:
        belief, reading, objects = self._belief, self._reading, self._grounder.scene.objects
        status, shown = belief.status(self._config.found_probability), belief.plausible()
        selected = [] if status == "not_found" else belief.selected().tolist()
        self._question = None
        if status == "ambiguous" and self._rounds < self._config.max_rounds:
            self._question = choose_question(self._grounder, belief, reading.target.name, self._asked)
        explained, chances = dict.fromkeys([*selected, *shown[:EXPLAINED]]), belief.chances
        return Result(
            status,
            f"{preface}{self._message(status)} {reading.note}".strip(),
            tuple(objects[belief.rows[n]].id for n in selected),
            tuple(Candidate(objects[belief.rows[n]], float(chances[n])) for n in shown),
            self._question.text if self._question else None,
            self._rounds,
            triples=tuple(reading.triples()),
            viewpoint=f"{view.stance} the {view.anchor.name}" if (view := reading.viewpoint) else None,
            reasons=tuple(r for n in explained for r in reasons(self._grounder, reading.target, self._scored, n)),
            verb=reading.verb,
            destination=self._destination(),
        )

    def _message(self, status: str) -> str:
        target, belief = self._reading.target, self._belief
        if status == "not_found":
            if self._rounds and len(belief.rows):
                return f"I see no {singular(target.name)} that fits your answers."
            return why_none(self._grounder, target, self._scored)
        count = len(belief.selected() if status == "found" else belief.plausible())
        if status == "found":
            text = f"Found {count} {plural(target.name)}." if count > 1 else f"Found the {self._found_name()}."
        else:
            text = (
                f"{count} objects could be the {target.name}." if count > 1 else f"I may have found the {target.name}."
            )
        return text + unseen(self._scored)

    def _found_name(self) -> str:
        item = self._grounder.scene.objects[self._belief.rows[self._belief.selected()[0]]]
        return (item.embedding is not None and self._reading.target.noun) or item.label

    def _destination(self) -> Destination | None:
        if (goal := self._reading.destination) is None:
            return None
        place = goal.referents[0]
        belief = self._grounder.belief(replace(place, plural=False, count=None), self._grounder.score(Reading(place)))
        sure = belief.status(self._config.found_probability) == "found"
        return Destination(
            goal.slot, place.name, self._grounder.scene.objects[belief.rows[belief.selected()[0]]].id if sure else None
        )
