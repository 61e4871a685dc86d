"""When an object that is likely enough must still be confirmed, and what the robot says of its doubts."""

from dataclasses import replace

import numpy as np

from atres_ros.config import DialogueConfig
from atres_ros.dialogue.policy import State, Turn
from atres_ros.dialogue.wording import joined, phrase
from atres_ros.grounding.doubt import Doubt
from atres_ros.grounding.doubts import doubts
from atres_ros.grounding.grounder import COMPARING
from atres_ros.grounding.landmarks import ONE_TO_A_ROOM
from atres_ros.grounding.named import Named
from atres_ros.language.nouns import forms, is_name_of
from atres_ros.language.triples import Reading

SIDES = ("left", "right", "leftmost", "rightmost", "your_left", "your_right")
MAX_QUOTED = 3
SURPRISE = 0.6  # of the best candidate's chance
CORROBORATED = 0.6  # the probability that the other evidence must give an answer, for a reply not to be checked
UNRANKED = ("near", "at", "against", "on", "in", "under", "above", "corner")  # unlike "closest", several may be so
PLAIN_FIT = 0.6  # of such a relation; next to a thing, it is a gap of about 0.5 m
EQUALLY_NAMED = 0.1  # log odds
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


def needs_check(state: State, config: DialogueConfig) -> bool:
    """Whether an answer that is likely enough, and fits every word, must still be confirmed."""
    if _fits_a_rival_too(state):
        return True
    if not state.grounder.scene.is_perceived:
        return _is_fragile(state)
    if not (told := [turn for turn in state.turns if turn.log_likelihood is not None]):
        return config.screen and _has_overlooked_namesake(state)
    # An answer only tells the candidates apart, and the thing that is meant may be none of them. Words that the
    # operator chose to single it out must bear the answer out. After another reply, words only narrow what that left.
    own = [turn for turn in told if turn.is_pick or (turn is told[0] and _is_in_own_words(turn))]
    return not (own and _settles(state, own, CORROBORATED))


def _fits_a_rival_too(state: State) -> bool:
    """Whether a request's one relation is plainly true of a second object, though it suits the first one better."""
    scored, target = state.scored, state.reading.target
    if any(turn.log_likelihood is not None for turn in state.turns) or target.plural or target.any:
        return False
    if len(scored.evidence) != 1 or (said := scored.evidence[0].constraint).slot not in UNRANKED or said.negated:
        return False
    if state.reading.is_description or said.rank > 1 or any(referent.constraints for referent in said.referents):
        return False
    fits, best = scored.evidence[0].holds(state.grounder.weights), scored.log_odds.argmax()
    is_rival = (scored.named.log_odds >= scored.named.log_odds[best] - EQUALLY_NAMED) & ~state.repeats
    is_rival &= (np.arange(len(fits)) != best) & (True if scored.elsewhere is None else ~scored.elsewhere)
    return bool((fits[is_rival] >= PLAIN_FIT).any())


def _is_in_own_words(turn: Turn) -> bool:
    """A comparison alone does not count: some candidate is the smallest, even if the map lacks the true one."""
    if turn.said is None or any(option.topic == "neighbour" for option in turn.question.options):
        return False
    return any(c.type != "place" and c.slot not in COMPARING for c in turn.said.target.constraints)


def _settles(state: State, turns: list[Turn], probability: float) -> bool:
    """Whether these replies alone give the same answer."""
    belief = state.believed(turns)
    return set(belief.selected()) == set(state.belief.selected()) and belief.status(probability) == "found"


def _has_overlooked_namesake(state: State) -> bool:
    """Whether a bare name, of a kind that often comes in twos, is also the label of a poorly seen whole object."""
    target, objects = state.reading.target, state.grounder.scene.objects
    is_bare = target.noun and target.among is None and not (target.constraints or target.room or target.besides)
    if not is_bare or state.belief.membership is not None or forms(target.name)[0] in ONE_TO_A_ROOM:
        return False
    others = np.delete(state.prior.rows, [*state.belief.selected(), *np.flatnonzero(state.repeats)])
    return any(objects[n].is_whole and is_name_of(target.name, objects[n].label) for n in others)


def _is_fragile(state: State) -> bool:
    """Whether the answer would be another if one reply that is easily wrong were wrong."""
    if any(turn.question.form == "confirm" and turn.log_likelihood is not None for turn in state.turns):
        return False  # a check was denied, and the next reply settled which of the two was wrong
    fragile = [turn for turn in state.turns if turn.is_fragile and turn.log_likelihood is not None]
    return not all(_settles(state, [t for t in state.turns if t is not turn], CORROBORATED) for turn in fragile)


def is_surprising(state: State, chosen: list[int]) -> bool:
    """Whether a number goes against the earlier replies, and so may be a slip too. Refused marks do not count."""
    told = [turn for turn in state.turns if turn.log_likelihood is not None]
    told = [turn for turn in told if not (turn.question.form == "confirm" or turn.question.asks_number)]
    chances = np.r_[state.believed(told).chances, 0]
    return bool(told and chosen) and bool(chances[chosen].max() < SURPRISE * chances.max())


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
