"""Which question to ask, what its answer is worth, and when to stop."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from atres_ros.dialogue.comparisons import comparisons
from atres_ros.dialogue.outlines import repeated_outlines
from atres_ros.dialogue.questions import Question, choices, closer_to, yes_no
from atres_ros.dialogue.references import References
from atres_ros.dialogue.traits import Candidates, Trait, indefinite_relations, neighbours, own_traits
from atres_ros.errors import NotUnderstoodError
from atres_ros.grounding.belief import Belief
from atres_ros.grounding.grounder import DOUBT, Grounder, Scored
from atres_ros.grounding.named import Named
from atres_ros.language.nouns import singular
from atres_ros.language.triples import Reading

MIN_GAIN = 0.05  # nats
CHECKED = 0.8  # the worth of a yes or no, which takes a second round to check
REPEAT_DISCOUNT = 0.5  # the worth of a question on a topic, or a landmark, that an earlier one had
SAME_FORM = 0.8  # the worth of a question of a form that got no answer before
DISAGREEING = 2.0  # log likelihood that the best candidate loses by two replies together
SAME_CLASS_MARGIN = 1.2  # log odds under the best name's, within which a listed object counts as one of the kind
PERCEIVED_CLASS_MARGIN = 1.6
MAX_CLASS_CHANCE = 0.85  # the chance that the best-named perceived object is one of the kind
REPEATED = -12.0  # log odds, for a second outline of one thing
ANSWERED = 0.75  # the share of questions that get an answer when their landmarks are known


@dataclass(frozen=True, eq=False)
class Turn:
    question: Question
    log_likelihood: np.ndarray | None  # of the reply, for each candidate and then none; None when it told nothing
    sidestepped: bool = False  # the reply was about something else
    said: Reading | None = None  # the reply, where it was a description
    is_fragile: bool = False  # a slip of one word would have picked another candidate
    is_pick: bool = False  # a number, a point, or "any"
    says_sole: bool = False  # "there is only one"

    def disagrees(self, log_likelihood: np.ndarray) -> bool:
        """Whether no candidate fits both its reply and this one."""
        if self.log_likelihood is None:
            return False
        old, new = self.log_likelihood[:-1], log_likelihood[:-1]
        return (old + new).max() < old.max() + new.max() - DISAGREEING


@dataclass(eq=False)
class State:
    """One description's candidates, and the replies about them so far."""

    grounder: Grounder
    sentence: str
    reading: Reading
    turns: list[Turn] = field(default_factory=list)
    further: Named | None = None  # the candidates, once the operator has refused those that bear the name
    _parsed: dict[str, Reading | None] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        self._first_grounder = self.grounder  # a search for a reply's landmark replaces `grounder`

    def as_plural(self, count: int | None) -> "State":
        """With the same candidates, since the turns are about them."""
        target = replace(self.reading.target, plural=True, count=count)
        state = replace(self, grounder=self._first_grounder, reading=replace(self.reading, target=target))
        _, state.grounder = state.prior, self.grounder
        return state

    @cached_property
    def scored(self) -> Scored:
        if self.further:
            return self.grounder.score(self.reading, self.further)
        if any(said.among is not None or said.besides for said in self.reading.target.walk()):
            return Grounder.retrieve(self.grounder, self.sentence, self.reading)  # a network reads only the words
        return self.grounder.retrieve(self.sentence, self.reading)

    @cached_property
    def prior(self) -> Belief:
        belief, named = self.grounder.belief(self.reading.target, self.scored), self.scored.named
        if self.repeats.any():
            belief = belief.updated(REPEATED * self.repeats, 0)
        belief = self.grounder.joined(belief, self.scored)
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
    def repeats(self) -> np.ndarray:
        """Which candidates are second outlines of one thing."""
        scored = self.scored
        if not self.grounder.scene.is_perceived or self.further or len(scored.rows) < 2:
            return np.zeros(len(scored.rows), bool)
        return repeated_outlines(self.grounder, scored.rows, scored.log_odds, self.reading.target.name)

    @cached_property
    def name_chances(self) -> np.ndarray:
        """Each candidate's chance of bearing the name, whether or not it fits the rest of the sentence."""
        odds = self.scored.named.log_odds - self.scored.named.log_odds.max()
        if not self.grounder.scene.is_perceived:
            return 1.0 * (odds > -SAME_CLASS_MARGIN)
        return MAX_CLASS_CHANCE * np.exp(odds / 2) * (odds > -PERCEIVED_CLASS_MARGIN) * ~self.repeats

    @property
    def namesakes(self) -> np.ndarray:
        """The positions of those that have any."""
        return np.flatnonzero(self.name_chances)

    @property
    def is_sole(self) -> bool:
        """Whether the operator has said that there is only one, so that nothing can be compared with it."""
        return any(turn.says_sole for turn in self.turns)

    @cached_property
    def traits(self) -> list[Trait]:
        """All that any policy can ask as a yes or no."""
        compared = comparisons(self.candidates, self.name_chances)
        return [*own_traits(self.candidates), *(() if self.reading.target.plural else compared)]

    @cached_property
    def _indefinite(self) -> list[Trait]:
        return list(indefinite_relations(self.candidates))

    @property
    def askable(self) -> list[Trait]:
        """Those that still make sense, and the relations that a learned policy has no words for."""
        return [trait for trait in (*self.traits, *self._indefinite) if not (trait.brief and self.is_sole)]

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

    def unasked(self, traits: list[Trait] | None = None) -> list[Trait]:
        asked = {option for turn in self.spent() for option in turn.question.options}
        return [trait for trait in (self.traits if traits is None else traits) if trait not in asked]

    def yes_no(self, trait: Trait) -> Question:
        return yes_no(trait, self.reading.target.plural)


class Policy:
    """The default: the highest expected information gain, allowing for how well a person can answer."""

    numbers_after: int | None = 2  # replies, after which it asks once for a number or, with no screen, for new words

    def ask(self, state: State, asked: set[str]) -> Question | None:
        """A question whose text is not in `asked`, or None when none would help."""
        belief, traits, spent = state.belief, state.unasked(state.askable), state.spent()
        before = {turn.question.gist for turn in state.turns}
        used = {option.landmark for turn in spent for option in turn.question.options if option.topic == "closer"}
        landmarks = state.candidates.landmarks
        if not state.grounder.scene.is_perceived:  # a perceived scene has too few to use each only once
            landmarks = np.array([n for n in landmarks if n not in used], int)
        known = np.array([_known(n, state) for n in landmarks])
        questions = list(choices([*traits, *state.neighbours], belief))
        questions += closer_to(state.candidates, landmarks, known, belief, before)
        questions += map(state.yes_no, traits)
        questions = [question for question in questions if question.text not in asked and question.gist not in before]
        best, most = None, MIN_GAIN
        for question in questions:
            factor = question.ease * (CHECKED if question.form == "yes/no" else 1)
            if state.turns:
                factor *= _repeat_discount(question, state) * answerable(question.options, state)
            # No question gains more than the log of the number of its answers.
            if factor * math.log(len(question.options) + 1) > most and (worth := factor * question.gain(belief)) > most:
                best, most = question, worth
        return best

    def weigh(self, state: State, question: Question, answer: int) -> np.ndarray:
        """The log likelihood of an answer, for each candidate and then none."""
        return np.log(question.answers[answer])

    def status(self, state: State, found_probability: float) -> str:
        return state.belief.status(found_probability)


def answerable(options: Sequence[Trait], state: State) -> float:
    """The chance that the operator knows all the landmarks of some options, against what it was before any reply."""
    return float(np.prod([_known(n, state) for n in {option.landmark for option in options} if n is not None]))


def _known(landmark: int, state: State) -> float:
    """An answer shows that a landmark is known. An "I don't know" counts most against the least sure of those named."""
    factor, name_of = 1.0, state.grounder.landmarks.common_name
    for turn in state.turns:
        eases = {name_of(o.landmark): min(o.ease, ANSWERED) for o in turn.question.options if o.landmark is not None}
        if name_of(landmark) in eases and turn.question.landmarks and not (turn.sidestepped or turn.says_sole):
            if turn.log_likelihood is not None:
                return 1.0
            answered = ANSWERED * math.prod(eases.values())
            factor *= (1 - answered / eases[name_of(landmark)]) / (1 - answered)
    return factor


def _repeat_discount(question: Question, state: State) -> float:
    """The factor on a question that repeats an earlier one's topic, landmark or unanswered form."""
    worth = 1.0
    for turn in state.spent():
        if _subjects(question) & _subjects(turn.question):
            worth *= REPEAT_DISCOUNT if turn.log_likelihood is not None or question.landmarks else REPEAT_DISCOUNT**2
        if turn.log_likelihood is None and question.form == turn.question.form:
            worth *= SAME_FORM
    return worth


def _subjects(question: Question) -> set[int | str]:
    return {option.topic if option.landmark is None else option.landmark for option in question.options}
