"""What has been asked and refused so far, and so which kind of question comes next."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from atres_ros.dialogue.checks import checks
from atres_ros.dialogue.outlines import further
from atres_ros.dialogue.policy import Policy, State
from atres_ros.dialogue.questions import MAX_NUMBERED, Question, by_number, last_resorts, with_numbers

WORTH_CHECKING = 0.6  # the least probability of the best candidate, when no question tells the candidates apart
MAX_REFUSED = 3 * MAX_NUMBERED  # objects on a screen; once so many have been refused, no further ones are shown


class Agenda:
    """`screen` says that the operator sees the numbered candidates."""

    def __init__(self, policy: Policy, screen: bool) -> None:
        self._policy, self._screen = policy, screen
        self._asked: dict[str, set[int]] = {}  # each question, and the rows of the candidates that it showed
        self._refused: set[int] = set()  # the rows of perceived objects that were shown, and are not meant

    def next_question(self, state: State, is_settled: bool) -> Question | None:
        """One that is new. When the answer `is_settled`, it only needs a check."""
        shown = _rows(state, state.belief.plausible())
        for question in self._questions(state, is_settled):
            # Once its marks have been refused, the same words about other marks are a new question.
            earlier = self._asked.get(question.text) if question else None
            if question and (earlier is None or (earlier <= self._refused and earlier != shown)):
                self._asked[question.text] = shown
                return question
        return None

    def after_refusal(self, state: State, question: Question, shown: np.ndarray) -> State | None:
        """A state with objects that look less like the name, once a no has ruled out all that a screen shows."""
        target = state.reading.target
        is_named = target.noun and target.among is None and not (target.plural or target.any or target.besides)
        is_of_all = question.asks_number or (question.form == "confirm" and len(shown) == 1)
        if not (self._screen and state.grounder.scene.is_perceived and is_named and is_of_all):
            return None
        self._refused |= _rows(state, shown)
        if len(shown) > MAX_NUMBERED or len(self._refused) >= MAX_REFUSED:
            return None
        others = further(state.grounder, target.name, np.array(sorted(self._refused)), MAX_NUMBERED)
        return replace(state, turns=[], further=others) if len(others.rows) else None

    def restart(self) -> None:
        """For a new target, which a refused object may well be."""
        self._refused = set()

    def _questions(self, state: State, is_settled: bool) -> Iterator[Question | None]:
        """Best first."""
        belief, screen, numbers_after = state.belief, self._screen, self._policy.numbers_after
        count, asked = len(belief.plausible()), set(self._asked)
        if is_settled:
            yield from checks(state, screen)
        elif screen and numbers_after is not None and state.grounder.scene.is_perceived:
            # Only a picture shows whether an outline is of the right thing.
            if not self._refused:
                yield with_numbers(self._policy.ask(state, asked), belief)
            yield by_number(belief, is_further=bool(self._refused))
        elif len(state.turns) == numbers_after and (count <= MAX_NUMBERED or not screen):
            yield next(last_resorts(state.candidates.noun, belief, screen))
        if not is_settled or (not screen and count > 1):
            yield self._policy.ask(state, asked)
        if belief.probabilities.max() > WORTH_CHECKING:
            yield from checks(state, screen)
        yield from last_resorts(state.candidates.noun, belief, screen)


def _rows(state: State, shown: np.ndarray) -> set[int]:
    """Of the candidates that have a number."""
    return set(state.prior.rows[shown[:MAX_NUMBERED]].tolist())
