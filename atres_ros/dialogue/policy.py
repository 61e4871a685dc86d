"""Which question to ask, what its answer is worth, and when to stop."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from atres_ros.dialogue.comparisons import comparisons
from atres_ros.dialogue.questions import Question, choices, closer_to, yes_no
from atres_ros.dialogue.references import References
from atres_ros.dialogue.traits import Candidates, Trait, neighbours, own_traits
from atres_ros.errors import NotUnderstoodError
from atres_ros.grounding.belief import Belief
from atres_ros.grounding.grounder import DOUBT, Grounder, Scored
from atres_ros.language.nouns import singular
from atres_ros.language.triples import Reading

LEAST_GAIN = 0.05  # nats
CHECKED = 0.8  # the worth of a yes or no, which takes a second round to check
FADED = 0.5  # the worth of a question on a topic, or a landmark, that an earlier one had


@dataclass(frozen=True, eq=False)
class Turn:
    question: Question
    log_likelihood: np.ndarray | None  # of the reply, for each candidate and then none; None when it told nothing
    sidestepped: bool = False  # the reply was about something else
    said: Reading | None = None  # the reply, where it was a description
    is_fragile: bool = False  # a slip of one word would have picked another candidate

    def disagrees(self, log_likelihood: np.ndarray) -> bool:
        """Whether no candidate fits both its reply and this one."""
        if self.log_likelihood is None:
            return False
        old, new = self.log_likelihood[:-1], log_likelihood[:-1]
        return (old + new).max() < old.max() + new.max() - 2


@dataclass(eq=False)
class State:
    """One description's candidates, and the replies about them so far."""

    grounder: Grounder
    sentence: str
    reading: Reading
    turns: list[Turn] = field(default_factory=list)
    _parsed: dict[str, Reading | None] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def scored(self) -> Scored:
        if any(said.among is not None or said.besides for said in self.reading.target.walk()):
            return Grounder.retrieve(self.grounder, self.sentence, self.reading)  # a network reads only the words
        return self.grounder.retrieve(self.sentence, self.reading)

    @cached_property
    def prior(self) -> Belief:
        belief, named = self.grounder.belief(self.reading.target, self.scored), self.scored.named
        if self.reading.is_description and len(named.rows) and not self.scored.learned:
            # One slip in a long description does not show that its object is absent, so the robot asks.
            by_name = named.none - np.logaddexp.reduce(named.log_odds)
            return replace(belief, none=min(belief.none, np.logaddexp.reduce(belief.log_odds) + max(by_name, DOUBT)))
        return belief

    @property
    def belief(self) -> Belief:
        return self.believed(self.turns)

    def believed(self, turns: list[Turn]) -> Belief:
        belief = self.prior
        for turn in turns:
            if turn.log_likelihood is not None:
                belief = belief.updated(turn.log_likelihood[:-1], turn.log_likelihood[-1])
        return belief

    @cached_property
    def candidates(self) -> Candidates:
        noun = singular(self.reading.target.noun or "one")
        return Candidates(self.grounder, self.prior.rows, self.prior.plausible(), noun)

    @cached_property
    def namesakes(self) -> np.ndarray:
        """The positions of all that bear the name, whether or not they fit the rest of the sentence."""
        odds = self.scored.named.log_odds
        return np.flatnonzero(odds > odds.max() - 1.2)

    @cached_property
    def traits(self) -> list[Trait]:
        """All that can be asked as a yes or no."""
        compared = comparisons(self.candidates, self.namesakes)
        return [*own_traits(self.candidates), *(() if self.reading.target.plural else compared)]

    @cached_property
    def neighbours(self) -> list[Trait]:
        return neighbours(self.candidates)

    def parse(self, reply: str) -> Reading | None:
        """None when it is not understood."""
        if reply not in self._parsed:
            try:
                reading = References(self.grounder).read(reply, about=self.reading.target.name)
            except NotUnderstoodError:
                reading = None
            self._parsed[reply] = reading
        return self._parsed[reply]

    def spent(self) -> list[Turn]:
        return [turn for turn in self.turns if not turn.sidestepped]

    def unasked(self) -> list[Trait]:
        asked = {option for turn in self.spent() for option in turn.question.options}
        return [trait for trait in self.traits if trait not in asked]

    def yes_no(self, trait: Trait) -> Question:
        return yes_no(trait, self.reading.target.plural)


class Policy:
    """The default: the highest expected information gain, allowing for how well a person can answer."""

    numbers_after: int | None = 2  # replies that have not settled it, after which numbers are offered once

    def ask(self, state: State, asked: set[str]) -> Question | None:
        """A question whose text is not in `asked`, or None when none would help."""
        belief, traits, spent = state.belief, state.unasked(), state.spent()
        questions = [state.yes_no(trait) for trait in traits]
        used = {option.landmark for turn in spent for option in turn.question.options if option.topic == "closer"}
        landmarks = np.array([n for n in state.candidates.landmarks if n not in used], int)
        questions += [*choices([*traits, *state.neighbours], belief), *closer_to(state.candidates, landmarks, belief)]
        before = {turn.question.gist for turn in state.turns}
        questions = [question for question in questions if question.text not in asked and question.gist not in before]
        worth = {
            question: question.gain(belief)
            * question.ease
            * _freshness(question, spent)
            * (CHECKED if question.form == "yes/no" else 1)
            for question in questions
        }
        return max((q for q in worth if worth[q] > LEAST_GAIN), key=worth.__getitem__, default=None)

    def weigh(self, state: State, question: Question, answer: int) -> np.ndarray:
        """The log likelihood of an answer, for each candidate and then none."""
        return np.log(question.answers[answer])

    def status(self, state: State, found_probability: float) -> str:
        return state.belief.status(found_probability)


def _freshness(question: Question, turns: list[Turn]) -> float:
    """Whoever could not tell, or was wrong, is likely to be so again about the same things."""
    worth = 1.0
    for turn in turns:
        if _subjects(question) & _subjects(turn.question):
            worth *= FADED if turn.log_likelihood is not None else FADED**2
        if turn.log_likelihood is None and question.form == turn.question.form:
            worth *= 0.8
    return worth


def _subjects(question: Question) -> set[int | str]:
    return {option.topic if option.landmark is None else option.landmark for option in question.options}
