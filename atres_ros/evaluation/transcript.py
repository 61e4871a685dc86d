"""One dialogue between the product and the simulated operator."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from atres_ros import api
from atres_ros.config import Config
from atres_ros.dialogue.policy import Policy
from atres_ros.dialogue.result import Result
from atres_ros.evaluation.operator import UNSURE, Operator
from atres_ros.evaluation.selectors import TOP_K, TopKSelector
from atres_ros.scene.scene import Scene


@dataclass(frozen=True)
class Exchange:
    question: str
    reply: str
    understood: bool  # False when the product said that it could not read the reply

    @property
    def is_numbered(self) -> bool:
        return is_numbered(self.question)

    @property
    def is_unsure(self) -> bool:
        return self.reply in UNSURE


@dataclass(frozen=True)
class Step:
    """Where a dialogue stands."""

    status: str
    selected: tuple[int, ...]
    candidates: tuple[int, ...]

    @classmethod
    def of(cls, result: Result) -> "Step":
        return cls(result.status, result.selected, tuple(candidate.object.id for candidate in result.candidates))


@dataclass(frozen=True)
class Transcript:
    text: str
    targets: tuple[int, ...]
    steps: list[Step]  # after the sentence, then after each round
    rounds: list[list[Exchange]]

    @property
    def exchanges(self) -> list[Exchange]:
        return [exchange for exchanges in self.rounds for exchange in exchanges]

    @property
    def is_guessed(self) -> bool:
        """The best answer at the end is right, sure or not."""
        selected = self.steps[-1].selected
        return bool(selected) and set(selected) <= set(self.targets)

    @property
    def is_right(self) -> bool:
        return self.steps[-1].status == "found" and self.is_guessed

    def cut(self, max_rounds: int) -> "Transcript":
        """As it would have been with fewer rounds allowed: no policy looks at the limit."""
        return Transcript(self.text, self.targets, self.steps[: max_rounds + 1], self.rounds[:max_rounds])

    def __str__(self) -> str:
        lines = [f"{self.text} {list(self.targets)}"]
        lines += [f"  {e.question} > {e.reply}{'' if e.understood else ' (not understood)'}" for e in self.exchanges]
        return "\n".join([*lines, f"  {self.steps[-1].status} {list(self.steps[-1].selected)}"])


def is_numbered(question: str) -> bool:
    return bool(re.search(r"\bnumber(,| \d)", question))


def play(
    scene: Scene,
    text: str,
    targets: Sequence[int],
    config: Config = api.DEFAULTS,
    policy: Policy | None = None,
    noise: float = 0.0,
    seed: int | str = 0,
    last_resorts: bool = True,
) -> Transcript:
    """Run a dialogue to its end. The operator has the first target in mind, and sees the numbered candidates.

    Without `last_resorts` it has no screen, and ends unresolved where the product would ask for a new description.
    """
    config, max_rounds = config.changed({"dialogue.screen": last_resorts}), config.dialogue.max_rounds
    if isinstance(policy, TopKSelector):  # the dialogue counts each of a round's questions
        config = with_max_rounds(config, max_rounds * TOP_K)
    operator, dialogue = Operator(scene, targets[0], noise, seed), api.start(scene, text, config, policy)
    steps = [Step.of(dialogue.result)]
    rounds: list[list[Exchange]] = []
    while (question := dialogue.question) and (last_resorts or question.options):
        if not (isinstance(policy, TopKSelector) and question in policy.round[1:]):
            if len(rounds) == max_rounds:
                break
            rounds.append([])
            steps.append(steps[-1])
        reply = operator.reply(question.text, steps[-1].candidates)
        result = dialogue.reply(reply)
        rounds[-1].append(Exchange(question.text, reply, not result.message.startswith("I did not understand")))
        steps[-1] = Step.of(result)
    return Transcript(text, tuple(targets), steps, rounds)


def with_max_rounds(config: Config, max_rounds: int) -> Config:
    return config.model_copy(update={"dialogue": config.dialogue.model_copy(update={"max_rounds": max_rounds})})
