"""When an object that is likely enough must still be confirmed, and what the robot says of its doubts."""

from dataclasses import replace

import numpy as np

from atres_ros.dialogue.policy import State, Turn
from atres_ros.dialogue.questions import Question, confirmation
from atres_ros.dialogue.wording import joined, phrase
from atres_ros.grounding.doubt import Doubt
from atres_ros.grounding.doubts import doubts
from atres_ros.grounding.named import Named
from atres_ros.language.triples import Reading

SIDES = ("left", "right", "leftmost", "rightmost", "your_left", "your_right")
MAX_QUOTED = 3
SURPRISE = 0.6  # of the best candidate's chance
CORROBORATED = 0.6  # the probability that the other evidence must give an answer, for a reply not to be checked
OUTWEIGHING = 0.85  # under this probability, one in six `tune` descriptions with an outweighed doubt was wrongly found


def open_doubts(state: State) -> list[Doubt]:
    """About the selected objects, from the sentence and from each reply that described them."""
    selected = state.belief.selected().tolist()
    found = doubts(state.grounder, state.reading, state.scored, selected)
    for turn in state.turns:
        found += [] if turn.said is None else _of_reply(state, turn, turn.said, selected)
    if state.reading.is_description and len(selected) == 1 and state.belief.probabilities.max() < OUTWEIGHING:
        found = [replace(doubt, is_binding=True) for doubt in found]
    return list(dict.fromkeys(found))


def _of_reply(state: State, turn: Turn, said: Reading, selected: list[int]) -> list[Doubt]:
    rows, options, layout = state.prior.rows, turn.question.options, state.grounder.layout
    odds = state.prior.log_odds
    scored = state.grounder.score(
        said, Named(rows, np.minimum(odds - odds.max() + 1, 0), 0), options[0].eye if options else None
    )
    found = doubts(state.grounder, said, scored, selected)
    if not (said.viewpoint or layout.has_viewpoint or any(option.view for option in options)):
        # "The right one" may be no side at all, and there is no telling from where it is seen.
        found += [
            Doubt("unchecked", str(c), c) for c in said.target.constraints if c.type == "place" and c.slot in SIDES
        ]
    return found


def is_fragile(state: State) -> bool:
    """Whether the answer would be another if one reply that is easily wrong were wrong."""
    if any(turn.question.form == "confirm" and turn.log_likelihood is not None for turn in state.turns):
        return False  # a check was denied, and the next reply settled which of the two was wrong
    chosen = set(state.belief.selected().tolist())
    for turn in state.turns:
        if turn.is_fragile and turn.log_likelihood is not None:
            belief = state.believed([other for other in state.turns if other is not turn])
            if set(belief.selected().tolist()) != chosen or belief.status(CORROBORATED) != "found":
                return True
    return False


def is_surprising(state: State, chosen: list[int]) -> bool:
    """Whether a number goes against the earlier replies, and so may be a slip too. A denied check does not count."""
    told = [turn for turn in state.turns if turn.log_likelihood is not None and turn.question.form != "confirm"]
    chances = np.r_[state.believed(told).chances, 0]
    return bool(told and chosen) and bool(chances[chosen].max() < SURPRISE * chances.max())


def checks(state: State) -> list[Question]:
    """Ways to ask "Do you mean ...?", best first: in the words that the operator picked, in others, and by its mark."""
    belief, candidates = state.belief, state.candidates
    chosen = belief.selected()
    asked = {option for turn in state.spent() if turn.log_likelihood is not None for option in turn.question.options}
    picked = [t for t in state.traits if t in asked and t.brief and t.holds[chosen].min() > 0.75]
    return [confirmation(candidates, traits, belief) for traits in (picked or state.traits, state.traits, [])]


def worded(found: list[Doubt]) -> str:
    """Sentences that quote the words in doubt, each after a space."""

    def quoted(kind: str) -> list[str]:
        return [f"'{_said(doubt)}'" for doubt in found if doubt.kind == kind][:MAX_QUOTED]

    unseen = list(dict.fromkeys(doubt.words for doubt in found if doubt.kind == "unseen"))[:MAX_QUOTED]
    parts = {
        "I did not understand {}.": quoted("unread"),
        "I see no {} to check it against.": unseen,
        "I cannot check {}.": quoted("unchecked"),
        "I see nothing that is surely called {}.": quoted("misnamed"),
        "{} does not seem to fit.": quoted("untrue")[:1],
    }
    return "".join(f" {form.format(joined(words, 'or'))}" for form, words in parts.items() if words)


def _said(doubt: Doubt) -> str:
    return phrase(replace(doubt.constraint, loose=False)) if doubt.constraint else doubt.words
