"""The yes/no questions that single a known target out, attributes first."""

from collections.abc import Collection

import numpy as np
from scipy.special import entr

from atres_ros.dialogue.policy import State
from atres_ros.dialogue.traits import Trait
from atres_ros.learning.dialogue_data import Clarification

MAX_STEPS = 6
PLAIN = 0.75  # an answer is plain for an object when this share of people would give it
FITS = 0.4  # below this share, an answer rules an object out


def agreement(trait: Trait, answer: str) -> np.ndarray:
    """For each candidate, the share of people who would give this answer."""
    return trait.holds if answer == "yes" else 1 - trait.holds


def clarify(state: State, target: int, rivals: Collection[int]) -> list[Clarification] | None:
    """`target` and `rivals` are positions in the belief. None when `MAX_STEPS` questions cannot part them."""
    left, steps = np.array(sorted({target, *rivals})), list[Clarification]()
    answers = {trait: "yes" if trait.holds[target] > 0.5 else "no" for trait in state.traits}
    shares = {trait: agreement(trait, answer) for trait, answer in answers.items()}
    while len(left) > 1:
        telling = [t for t, share in shares.items() if share[target] >= PLAIN and share[left].min() <= 1 - PLAIN]
        if not telling or len(steps) == MAX_STEPS:
            return None
        telling = [trait for trait in telling if trait.constraint.type in ("class", "attribute")] or telling
        holds, weights = np.array([trait.holds[left] for trait in telling]), state.prior.probabilities[left] + 1e-9
        weights /= weights.sum()
        # Unlike `Question.gain`, this allows for no wrong answer and no absent target: the data has neither.
        gains = _entropy(holds @ weights) - _entropy(holds) @ weights
        trait = telling[np.argmax(gains * [trait.ease for trait in telling])]
        steps.append(as_clarification(state, trait, answers[trait]))
        left = left[shares[trait][left] >= FITS]
    return steps


def as_clarification(state: State, trait: Trait, answer: str) -> Clarification:
    names = ("type", "slot", "value", "rank", "landmark")
    fields = dict(zip(names, _identity(state, trait), strict=True))
    return Clarification.model_validate(fields | {"question": state.yes_no(trait).text, "answer": answer})


def find_trait(state: State, step: Clarification) -> int | None:
    """Its position in the inventory, however it is worded."""
    sought = (step.type, step.slot, step.value, step.rank, step.landmark)
    return next((n for n, trait in enumerate(state.traits) if _identity(state, trait) == sought), None)


def _identity(state: State, trait: Trait) -> tuple[str, str, str, int, int | None]:
    constraint = trait.constraint
    landmark = None if trait.landmark is None else state.grounder.scene.objects[trait.landmark].id
    return constraint.type, constraint.slot, constraint.value, constraint.rank, landmark


def _entropy(chance: np.ndarray) -> np.ndarray:
    chance = np.clip(chance, 0, 1)
    return entr(chance) + entr(1 - chance)
