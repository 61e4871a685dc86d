"""The ways of choosing a question that AmbiRefer3D's Table 6 compares. All ask yes/no questions only."""

from collections.abc import Callable, Sequence
from random import Random

from atres_ros.dialogue.policy import Policy, State
from atres_ros.dialogue.questions import Question
from atres_ros.dialogue.traits import Trait

TOP_K = 3
STANDING = 0.25  # of the best candidate's chance: one that a reply spoke against has less
Ranking = Callable[[State], Sequence[Trait]]


class GainSelector(Policy):
    """The default's choice of question, with no early offer of numbers. The other selectors make none either."""

    numbers_after = None


class RandomSelector(GainSelector):
    def __init__(self, seed: int | str) -> None:
        self._random = Random(seed)

    def ask(self, state: State, asked: set[str]) -> Question | None:
        questions = _new(state, state.unasked(), asked)
        return self._random.choice(questions) if questions else None


class GreedySelector(GainSelector):
    """The constraint that rules out most of the candidates on average. It counts them, whatever their odds."""

    def ask(self, state: State, asked: set[str]) -> Question | None:
        belief = state.belief
        standing = belief.plausible()[: max(2, int((belief.chances > STANDING * belief.chances.max()).sum()))]
        removed = {}
        for question in _new(state, state.unasked(), asked):
            holds = question.options[0].holds[standing]
            # A yes removes those that it plainly does not fit, and is as likely as those that it does are many.
            removed[question] = int((holds > 0.75).sum() * (holds < 0.25).sum())
        return max((question for question in removed if removed[question]), key=removed.__getitem__, default=None)


def by_gain(state: State) -> list[Trait]:
    belief = state.belief
    return sorted(state.unasked(), key=lambda trait: -state.yes_no(trait).gain(belief))


class TopKSelector(GainSelector):
    """The best constraints of one state, asked in a row without looking at the replies. They count as one round."""

    def __init__(self, ranking: Ranking = by_gain) -> None:
        self._ranking = ranking
        self.round: list[Question] = []

    def ask(self, state: State, asked: set[str]) -> Question | None:
        if state.turns and (last := state.turns[-1].question) in self.round[:-1]:
            return self.round[self.round.index(last) + 1]
        self.round = _new(state, self._ranking(state), asked)[:TOP_K]
        return self.round[0] if self.round else None


def _new(state: State, traits: Sequence[Trait], asked: set[str]) -> list[Question]:
    questions = {question.text: question for question in map(state.yes_no, traits)}
    return [question for text, question in questions.items() if text not in asked]
