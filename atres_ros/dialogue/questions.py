"""Questions: their words, and the chance of each answer for each candidate."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Literal

import numpy as np
from scipy.special import entr, softmax

from atres_ros.dialogue.traits import CLEARLY, Candidates, Trait, relation_to
from atres_ros.dialogue.wording import joined
from atres_ros.grounding.belief import Belief
from atres_ros.language.triples import Constraint

SLIP = 0.08  # the chance of a wrong or misheard answer
COVERED = 0.9  # the chance that one of two options is the true one, for a pick between them to need no check
BESIDE_M, APART_M = 0.45, 2.5  # a candidate this near one landmark and this far from the other takes no comparing
MAX_NUMBERED = 9
MAX_OPTIONS = 4
LIKELY = 0.04  # the least chance of an option that is worth saying
BETWEEN_LANDMARKS = 8  # how many are tried for "closer to the door or to the window"
FITS = 0.6  # of `Trait.holds`: a person would pick that option for the candidate
PER_OPTION = 0.95  # the factor on a question's ease for each option after the first
OVERLAPPING = 0.3  # the share of an option's candidates that may fit another option too
DISTANCE_STEP = 0.09  # the difference in the log of two distances that a person just notices
CLOSER_EASE = 0.9
Form = Literal["yes/no", "either/or", "open", "confirm", "number"]
Gist = frozenset[tuple[str, str]]


@dataclass(frozen=True, eq=False)
class Question:
    text: str
    form: Form
    options: tuple[Trait, ...] = ()  # a yes picks the only one; a no, or "neither", is the answer after the last
    compares_distances: bool = False  # its options are landmarks that the candidates are not next to
    offers_numbers: bool = False  # an either/or that also asks for the number
    names_color: bool = False  # a check that gives the colour

    @cached_property
    def answers(self) -> np.ndarray:
        """(options + 1, candidates + 1): the chance of each answer, if that candidate, or none, is meant."""
        return _answers(np.array([option.holds for option in self.options]), 0 if self.form == "confirm" else None)

    @property
    def ease(self) -> float:
        """Each further option is more to hold in mind."""
        listed = len(self.options) if self.form == "either/or" else 1
        eases = [option.ease for option in self.options]
        return (max(eases) if self.form == "open" else min(eases)) * PER_OPTION ** (listed - 1)

    @property
    def landmarks(self) -> list[int]:
        """The rows of the objects that its text names."""
        named = (option.landmark for option in self.options if self.form != "open")
        return list(dict.fromkeys(int(n) for n in named if n is not None))

    @property
    def asks_color(self) -> bool:
        return self.names_color or any(option.constraint.slot == "color" for option in self.options)

    @property
    def asks_number(self) -> bool:
        return self.form == "number" or self.offers_numbers

    @property
    def gist(self) -> Gist:
        """The same for the same options in any order."""
        return frozenset((option.topic, option.words) for option in self.options)

    def is_plain(self, belief: Belief) -> bool:
        """Whether a slip in its answer would seldom pick another candidate, so that the answer needs no check."""
        if self.form != "either/or" or len(self.options) != 2 or self.compares_distances:
            return self.form == "open"
        if any(
            option.brief and (option.landmark is not None or option.constraint.slot == "size")
            for option in self.options
        ):
            return False  # an order by size or distance, or as seen from a landmark
        covered = sum(option.holds > CLEARLY for option in self.options) > 0
        return bool(belief.probabilities @ covered > COVERED)

    def gain(self, belief: Belief) -> float:
        """The expected information in nats, if it gets an answer."""
        return float(_information(self.answers, belief)) if self.options else 0.0


def _answers(holds: np.ndarray, if_none: float | None = None) -> np.ndarray:
    """`holds` is (..., options, candidates). `if_none` is how far they hold of a thing that is not in the scene."""
    count = holds.shape[-2]
    absent = np.full((*holds.shape[:-1], 1), 1 / (count + 1) if if_none is None else if_none)
    holds = np.concatenate([holds, absent], -1)
    seen = np.concatenate([holds, np.maximum(1 - holds.sum(-2, keepdims=True), 0)], -2)
    seen /= seen.sum(-2, keepdims=True)
    return (1 - SLIP) * seen + SLIP * (1 - seen) / count


def _information(answers: np.ndarray, belief: Belief) -> np.ndarray:
    chances = np.r_[belief.probabilities, belief.none_probability]
    return entr(answers @ chances).sum(-1) - entr(answers).sum(-2) @ chances


def yes_no(trait: Trait, plural: bool = False) -> Question:
    return Question(_worded([trait], plural), "yes/no", (trait,))


def choices(traits: Sequence[Trait], belief: Belief) -> Iterator[Question]:
    """For each topic, an either/or of its likeliest traits; or an open question, where that is shorter."""
    chances, topics = belief.probabilities, defaultdict(list)
    for trait in traits:
        topics[trait.topic].append(trait)
    for topic, group in topics.items():
        if topic == "neighbour":
            yield Question(f"What {_is_it(belief.membership is not None)} next to?", "open", tuple(group))
            continue
        options: list[Trait] = []
        for trait in sorted(group, key=lambda trait: -trait.ease * (chances @ trait.holds)):
            apart = all(
                chances @ (trait.holds * other.holds) < OVERLAPPING * (chances @ trait.holds) for other in options
            )
            if apart and chances @ (trait.holds > FITS) > LIKELY and len(options) < MAX_OPTIONS - (topic == "where"):
                options.append(trait)
        # "Second from the left" is hard to take in unless "leftmost" is offered too.
        firsts = {option.constraint.slot for option in options if option.constraint.rank == 1}
        options = [option for option in options if option.constraint.slot in firsts]
        # Traits with an order are said in it. Otherwise "the first" is both the first option and candidate 1.
        options.sort(key=lambda trait: group.index(trait) if trait.brief else _best_rank(trait, belief))
        if topic == "color" and len(options) > 2:
            yield Question(f"What colour {_is_it(belief.membership is not None)}?", "open", tuple(group))
        elif len(options) > 1:
            yield Question(_worded(options, belief.membership is not None), "either/or", tuple(options))


def closer_to(
    candidates: Candidates, landmarks: np.ndarray, known: np.ndarray, belief: Belief, asked: set[Gist]
) -> Iterator[Question]:
    """ "Is it closer to the door or to the window?": the best new pair of landmarks, and the best three.

    `known` is a factor on the ease of each landmark.
    """
    landmarks = landmarks[:BETWEEN_LANDMARKS]
    pairs, eases = candidates.pairs(landmarks), candidates.salience(landmarks)
    words = [f"the {candidates.grounder.layout.labels[n]}" for n in landmarks]
    for count in range(2, min(len(landmarks), 3) + 1):
        sets = np.array(list(combinations(range(len(landmarks)), count)))
        # People go by the gap or by the middles, and judge long distances less well.
        holds = np.mean([softmax(-np.log(d.T[sets] + 1) / DISTANCE_STEP, 1) for d in (pairs.gap, pairs.distance)], 0)
        worth = _information(_answers(holds), belief) * eases[sets].min(1) * known[sets].prod(1)
        worth *= [frozenset(("closer", words[n]) for n in some) not in asked for some in sets]
        worth *= ((holds > FITS) @ belief.probabilities).min(1) > LIKELY
        if not worth[best := int(worth.argmax())]:
            return
        options = []
        for n, chance in zip(sets[best], holds[best], strict=True):
            label = candidates.grounder.layout.labels[landmarks[n]]
            ease = CLOSER_EASE * eases[n]
            options.append(Trait(relation_to("near", label), words[n], chance, "closer", ease, landmarks[n]))
        options.sort(key=lambda trait: _best_rank(trait, belief))
        names, is_it = [option.words for option in options], _is_it(belief.membership is not None)
        text = (
            f"{is_it} closer to {' or to '.join(names)}?"
            if count == 2
            else f"{is_it} closest to {joined(names, 'or')}?"
        )
        gaps = pairs.gap[:, sets[best]]
        is_beside = ((gaps.min(1) < BESIDE_M) & (gaps.max(1) > APART_M)) @ belief.probabilities > COVERED
        yield Question(text[0].upper() + text[1:], "either/or", tuple(options), compares_distances=not is_beside)


def by_number(belief: Belief, is_further: bool = False) -> Question:
    """The numbers are those of the listed and the marked candidates. Further ones follow a "none of them"."""
    span = f"1 to {min(len(belief.plausible()), MAX_NUMBERED)}"
    if belief.membership is not None:
        return Question(f"Which ones do you mean? Give each one's number, {span}, or describe them.", "number")
    opening = "Is it one of these instead?" if is_further else "Which one do you mean?"
    return Question(f"{opening} Give its number, {span}, or describe it.", "number")


def with_numbers(question: Question | None, belief: Belief) -> Question | None:
    """An either/or that also asks for the number. Its options must cover the candidates, as "none" refuses all."""
    shown = belief.plausible()[:MAX_NUMBERED]
    if question is None or question.form != "either/or" or belief.membership is not None:
        return None
    fits = np.sum([option.holds[shown] for option in question.options], 0) > FITS
    if np.average(fits, weights=belief.probabilities[shown]) < COVERED:
        return None
    return replace(question, text=f"{question.text} Or give its number, 1 to {len(shown)}.", offers_numbers=True)


def last_resorts(noun: str, belief: Belief, screen: bool) -> Iterator[Question]:
    """In the order to try them. Numbers need a screen."""
    shown = belief.plausible()[: MAX_NUMBERED * screen]
    if len(shown) > 1:
        yield by_number(belief)
    yield Question("Can you describe it another way?", "open")
    for number, n in enumerate(shown if len(shown) > 1 and belief.membership is None else (), 1):
        holds = 1.0 * (np.arange(len(belief.rows)) == n)
        option = Trait(Constraint("class", "number", str(number)), f"number {number}", holds, "confirm")
        yield Question(f"Is it the {noun} that I have marked as number {number}?", "confirm", (option,))


def _best_rank(trait: Trait, belief: Belief) -> int:
    """The place in the belief of the likeliest candidate that has it."""
    return int((trait.holds[np.argsort(-belief.log_odds, kind="stable")] > FITS).argmax())


def _worded(options: Sequence[Trait], plural: bool) -> str:
    words = [options[0].words, *(option.brief or option.words for option in options[1:])]
    if options[0].topic == "room":
        words[1:] = [word.removeprefix("in ") for word in words[1:]]
    words = [word.replace("the one ", "the ones ") for word in words] if plural else words
    text = f"{_is_it(plural)} {joined(words, 'or')}?"
    return f"{options[0].view}, {text}" if options[0].view else text[0].upper() + text[1:]


def _is_it(plural: bool) -> str:
    return "are they" if plural else "is it"
