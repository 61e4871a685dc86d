"""What the parts of a reply say about the candidates. Each is a log likelihood, for each of them and then none."""

from dataclasses import dataclass, replace

import numpy as np

from atres_ros.dialogue.descriptions import as_landmark, described, is_other_thing, option_meant
from atres_ros.dialogue.policy import MAX_CLASS_CHANCE, Policy, State
from atres_ros.dialogue.questions import FITS, MAX_NUMBERED, Question
from atres_ros.dialogue.replies import Reply, numbers_in, ordinal_in
from atres_ros.grounding.belief import Belief
from atres_ros.grounding.viewer import SECTORS
from atres_ros.language.triples import Mention, Reading

WRONG_PICK = np.log(0.04)  # that a number or a point is not the one that was meant
NEITHER = np.log(6)  # "neither" is also how people say that it is none of the candidates
REFUSED = np.log(0.25)  # the odds of an answer that a check was denied of, against all the rest
THE_OTHER = np.log(0.35)  # against the first candidate, when the question put none forward


def picked(belief: Belief, candidates: list[int]) -> np.ndarray:
    """A pick outweighs all that was said before, unless it is only some of a number that was asked for."""
    odds = np.r_[belief.log_odds, belief.none]
    behind = 0 if len(candidates) < (belief.count or 1) else odds[candidates].min() - np.logaddexp.reduce(odds)
    return np.where(np.isin(np.arange(len(odds)), candidates), 0, WRONG_PICK + behind)


@dataclass(frozen=True)
class Answers:
    """To one question."""

    state: State
    question: Question
    policy: Policy
    shown: np.ndarray  # the candidates as they were numbered

    def plain(self, reply: Reply) -> np.ndarray | None:
        """A yes, a no, a "neither", "the other one" or "any"."""
        answer, count = reply.answer, len(self.question.options)
        if self.question.form == "confirm" and answer in ("no", "other", "neither"):
            return np.minimum(self._weigh(1), self._refused())
        if self.question.form in ("yes/no", "confirm") and answer in ("yes", "no", "other", "neither"):
            return self._weigh(int(answer != "yes"))
        if answer == "sole":
            # The chance that each candidate has the class and no other does.
            return np.r_[-np.log1p(-np.minimum(self.state.name_chances, MAX_CLASS_CHANCE)), 0]
        if reply.rest or reply.denied:
            return None
        if self.question.asks_number and answer in ("no", "neither"):
            return self._mask(self.shown[:MAX_NUMBERED]) * 2 * WRONG_PICK
        if count > 1 and answer in ("no", "neither"):
            is_absent = answer == "neither" and self.question.form == "either/or"
            return self._weigh(count) + self._mask([-1]) * NEITHER * is_absent
        if answer == "neither":
            return self._mask(self.shown[:MAX_NUMBERED]) * 2 * WRONG_PICK
        if answer == "other":
            return self._mask(self.shown[:1]) * THE_OTHER
        return picked(self.state.belief, [self.shown[0]]) if answer == "any" else None

    def choice(self, text: str, denied: bool = False) -> np.ndarray | None:
        """A number, an ordinal, or an option in few words: "the door", "the left one"."""
        state, options = self.state, self.question.options
        numbers, ordinal = numbers_in(text, state.candidates.noun), ordinal_in(text)
        if ordinal and not self.is_number(text):
            option = options[ordinal - (ordinal > 0)] if ordinal <= len(options) else None
            # Among "leftmost, second from the left, second from the right", "the third" is no option's number.
            if option and ordinal > 0 and option.constraint.rank != ordinal:
                option = None if any(other.constraint.rank > 1 for other in options) else option
        elif ordinal:
            return self._numbered([ordinal if ordinal > 0 else len(self.shown)], denied)
        elif numbers:
            return self._numbered(numbers, denied)
        else:
            reading = state.parse(text)
            option = option_meant(state, self.question, reading) if reading else None
        if option and option in options and not denied:
            return self._weigh(options.index(option))
        return self.policy.weigh(state, state.yes_no(option), int(denied)) if option else None

    def both(self, text: str) -> tuple[np.ndarray, Reading] | None:
        """An option and then a place, as in "the lowest one, next to the bin": their evidence, and the place."""
        state, (first, _, rest) = self.state, text.partition(" , ")
        picks, place = state.parse(first), state.parse(rest)
        if picks is None or place is None or picks.unread or picks.target.modifiers or place.verb:
            return None
        option, said = option_meant(state, self.question, picks), place.target
        if option not in self.question.options or said.noun or not any(c.referents for c in said.constraints):
            return None
        told = described(state, self.question, place)
        return None if told is None else (self._weigh(self.question.options.index(option)) + told, place)

    def is_fragile(self, reply: Reply, said: Reading | None) -> bool:
        """Whether a direct answer is of a sort that is easily wrong.

        A yes or a no is, and so is a pick from a long list or by a comparison. One of two plain options is not, nor is
        a colour, a room, a number on a screen, or a place that the operator puts in their own words.
        """
        question, constraints = self.question, said.target.constraints if said else ()
        if (
            question.form in ("number", "confirm", "open")
            or reply.answer in ("any", "sole")
            or self.is_number(reply.rest)
        ):
            return False
        if said and said.target.room:
            return False
        if question.compares_distances and any(c.referents and c.slot != "closest" for c in constraints):
            return False
        return not (
            question.is_plain(self.state.belief) or any(c.slot == "color" or c.slot in SECTORS for c in constraints)
        )

    def is_number(self, text: str) -> bool:
        """Whether it picks a candidate by the number that a screen shows."""
        ordinal, question = ordinal_in(text), self.question
        is_ordinal = ordinal is not None and (question.form != "either/or" or (question.offers_numbers and ordinal > 0))
        return bool(text) and (is_ordinal or bool(numbers_in(text, self.state.candidates.noun)))

    def may_mean_an_option(self, text: str, chosen: list[int]) -> bool:
        """Whether "the second" may be the second option, which is not candidate 2, of a question that offers both."""
        ordinal, options = ordinal_in(text) or 0, self.question.options
        is_either = self.question.offers_numbers and 0 < ordinal <= len(options)
        return is_either and options[ordinal - 1].holds[chosen].min() < FITS

    def denial(self, text: str) -> np.ndarray | None:
        """What follows "not"."""
        state = self.state
        if (evidence := self.choice(text, denied=True)) is not None or (reading := state.parse(text)) is None:
            return evidence
        said = reading.target
        if is_other_thing(state, said):
            said = as_landmark(state, self.question, said) or Mention(None)
        firm = [constraint for constraint in said.constraints if not constraint.loose]
        if not firm:  # "not an office chair"
            named = described(state, self.question, replace(reading, target=said))
            return (
                None
                if named is None
                else np.r_[np.log(1 + np.exp(WRONG_PICK) - np.exp(named[:-1] - named[:-1].max())), 0]
            )
        # Of "not the blue one by the door", the last part is what singles it out.
        opposite = Mention(None, (replace(firm[-1], negated=not firm[-1].negated),))
        return described(state, self.question, replace(reading, target=opposite))

    def _numbered(self, numbers: list[int], denied: bool) -> np.ndarray | None:
        too_many = len(numbers) > 1 and not (denied or self.state.reading.target.plural)
        if too_many or not all(1 <= number <= len(self.shown) for number in numbers):
            return None
        chosen = [self.shown[number - 1] for number in numbers]
        return self._mask(chosen) * WRONG_PICK if denied else picked(self.state.belief, chosen)

    def _refused(self) -> np.ndarray:
        """A no to "Do you mean ...?" puts that answer behind the rest, however far it led."""
        belief, offered = self.state.belief, np.r_[self.question.options[0].holds == 1, False]
        odds = np.r_[belief.log_odds, belief.none]
        return offered * (REFUSED + np.logaddexp.reduce(odds[~offered]) - np.logaddexp.reduce(odds[offered]))

    def _weigh(self, answer: int) -> np.ndarray:
        return self.policy.weigh(self.state, self.question, answer)

    def _mask(self, positions: np.ndarray | list[int]) -> np.ndarray:
        mask = np.zeros(len(self.state.prior.rows) + 1)
        mask[positions] = 1
        return mask
