"""The questions that could be asked, and the choice of the one that tells the most."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import entr

from atres_ros.grounding.belief import Belief
from atres_ros.grounding.colors import color_fit, color_name
from atres_ros.grounding.grounder import Grounder
from atres_ros.grounding.layout import sigmoid
from atres_ros.grounding.relations import RELATIONS, Pairs
from atres_ros.grounding.viewer import Viewer
from atres_ros.language.nouns import singular
from atres_ros.language.triples import Constraint, Mention

SLIP = 0.04  # the chance of a wrong or misheard yes or no
LEAST_GAIN = 0.08  # nats
MAX_NUMBERED = 9
RELATION_WORDS = {"on": "on", "under": "under", "near": "next to", "above": "above"}


@dataclass(frozen=True, eq=False)
class Question:
    text: str
    yes: np.ndarray | None  # for each candidate, the chance of a yes if it is the one; None asks for a number
    constraint: Constraint | None = None
    yes_if_none: float = 0.5


def choose_question(grounder: Grounder, belief: Belief, name: str, asked: Collection[str]) -> Question:
    """The yes-or-no question with the highest expected information gain; numbers only when none helps."""
    shown, ask = belief.plausible(), "Is it" if belief.membership is None else "Are they"
    options = [q for q in _questions(grounder, belief.rows, shown, ask) if q.text not in asked]
    if len(shown) == 1 or belief.probabilities.max() > 0.7 * belief.probabilities.sum():
        confirming = _confirmation(grounder, belief.rows, shown[0], options, name)
        options = [confirming] if confirming.text not in asked else options
    best = max(options, key=lambda question: information_gain(question, belief), default=None)
    if best is not None and information_gain(best, belief) > LEAST_GAIN:
        return best
    count = min(len(shown), MAX_NUMBERED)
    return Question(f"Which one do you mean? Give its number, 1 to {count}, or describe it.", None)


def information_gain(question: Question, belief: Belief) -> float:
    assert question.yes is not None
    chances, yes = np.r_[belief.probabilities, belief.none_probability], np.r_[question.yes, question.yes_if_none]
    return float(entr(chances @ yes) + entr(1 - chances @ yes) - chances @ (entr(yes) + entr(1 - yes)))


def _questions(grounder: Grounder, rows: np.ndarray, shown: np.ndarray, ask: str) -> Iterator[Question]:
    one = "one" if ask == "Is it" else "ones"
    for words, holds, constraint in _traits(grounder, rows, shown, one):
        # The nearer to a borderline a trait is, the more a person's answer is a toss of a coin.
        yield Question(f"{ask} {words}?", SLIP + (1 - 2 * SLIP) * holds, constraint)


def _traits(
    grounder: Grounder, rows: np.ndarray, shown: np.ndarray, one: str
) -> Iterator[tuple[str, np.ndarray, Constraint]]:
    layout, objects = grounder.layout, [grounder.scene.objects[n] for n in rows]
    if not grounder.scene.embedder:  # a perceived label is too doubtful to tell two like things apart by
        for label in dict.fromkeys(objects[n].label for n in shown):
            yield (
                f"the {label}",
                np.array([o.label == label for o in objects], float),
                Constraint("class", "name", label),
            )
    if all(item.color for item in objects):
        rgb = np.array([item.color for item in objects], float)
        for color in dict.fromkeys(color_name(tuple(rgb[n])) for n in shown):
            fit = color_fit(color, rgb)
            if fit[shown].max() > 0.5:
                yield color, 0.05 + 0.9 * sigmoid((fit - 0.3) / 0.1), Constraint("attribute", "color", color)
    if len(shown) > 1:
        height, bulk = layout.center[rows, 2] / 0.08, np.log(layout.volume[rows]) / 0.3
        for words, measure, constraint in (
            (("higher", "highest"), height, Constraint("place", "top")),
            (("lower", "lowest"), -height, Constraint("place", "bottom")),
            (("larger", "largest"), bulk, Constraint("attribute", "size", "large")),
            (("smaller", "smallest"), -bulk, Constraint("attribute", "size", "small")),
        ):
            yield f"the {words[len(shown) > 2]} {one}", _leads(measure, shown), constraint
        if layout.has_viewpoint:
            right = Viewer(layout).offsets(rows, rows[shown])[0].mean(1) / 0.08
            for side, measure in (("left", -right), ("right", right)):
                where = f"the {one} {'farthest to' if len(shown) > 2 else 'on'} the {side}, as I see it"
                yield where, 0.03 + 0.94 * _leads(measure, shown), Constraint("place", side)
    yield from _landmark_traits(grounder, rows, shown, one)


def _landmark_traits(
    grounder: Grounder, rows: np.ndarray, shown: np.ndarray, one: str
) -> Iterator[tuple[str, np.ndarray, Constraint]]:
    layout, landmarks = grounder.layout, grounder.landmarks
    overlap = grounder.scene.overlap
    landmarks = landmarks[
        np.maximum(overlap[rows][:, landmarks], overlap[landmarks][:, rows].T).max(0, initial=0) < 0.5
    ]
    if not len(landmarks):
        return
    ones = np.ones(len(landmarks))
    pairs = Pairs(layout, Viewer(layout), rows, landmarks, ones, landmarks, ones)
    fits = {slot: RELATIONS[slot](pairs) for slot in RELATION_WORDS}
    for column, landmark in enumerate(landmarks):
        label = layout.labels[landmark]
        for slot, words in RELATION_WORDS.items():
            if fits[slot][shown, column].max() > 0.6 and (slot != "near" or pairs.stacked[shown, column].max() < 0.5):
                holds = 0.02 + 0.96 * sigmoid((fits[slot][:, column] - 0.45) / 0.12)
                yield f"{words} the {label}", holds, Constraint("relation", slot, label, (Mention(label),))
        if len(shown) > 1:
            nearness = -np.log(pairs.gap[:, column] + pairs.distance[:, column] + 0.3) / 0.15
            constraint = Constraint("relation", "closest", label, (Mention(label),))
            yield f"the {one} closest to the {label}", 0.03 + 0.94 * _leads(nearness, shown), constraint


def _leads(measure: np.ndarray, shown: np.ndarray) -> np.ndarray:
    """The chance that a person sees each as having the most of it, among the plausible ones."""
    second, first = np.sort(measure[shown])[-2:]
    return sigmoid(measure - np.where(measure >= first, second, first))


def _confirmation(grounder: Grounder, rows: np.ndarray, best: int, options: list[Question], name: str) -> Question:
    """Describe the likeliest object, by the trait that most clearly sets it apart."""
    item = grounder.scene.objects[rows[best]]
    telling = [
        q for q in options if q.yes is not None and q.yes[best] > 0.75 and q.constraint and q.constraint.referents
    ]
    trait = min(telling, key=lambda q: q.yes.sum() - 2 * q.yes[best], default=None)  # type: ignore[union-attr,index]
    where = f" {trait.text[:-1].split(' ', 2)[2].removeprefix('the one ')}" if trait else " that I have marked as 1"
    color = f"{color_name(item.color)} " if item.color else ""
    yes = np.where(np.arange(len(rows)) == best, 1 - SLIP, SLIP)
    noun = singular(name) if grounder.scene.embedder else item.label
    return Question(f"Do you mean the {color}{noun}{where}?", yes, yes_if_none=SLIP)
