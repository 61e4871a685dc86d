"""What a reply in the operator's own words says about the candidates."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from atres_ros.dialogue.policy import State
from atres_ros.dialogue.questions import Question
from atres_ros.dialogue.replies import Reply
from atres_ros.dialogue.traits import Trait
from atres_ros.grounding.named import Named
from atres_ros.grounding.rooms import places_called
from atres_ros.language.nouns import is_name_of, kinship, may_name
from atres_ros.language.tagger import tag
from atres_ros.language.triples import Constraint, Mention, Reading

MISNAMED = np.log(0.04)
MISHEARD = -5.0  # no reply counts against a candidate by more than these log odds
NEARBY_M = 1.0
# Words that pick the same option.
SAME_SLOT = {"leftmost": "left", "rightmost": "right", "far": "farthest", "your_left": "left", "your_right": "right"}
SAME_SLOT |= dict.fromkeys(("closest", "at", "against"), "near")


def is_other_thing(state: State, said: Mention) -> bool:
    sought = state.reading.target.noun
    return bool(said.noun and sought and kinship(said.noun, sought) == "none")


def option_meant(state: State, question: Question, reading: Reading) -> Trait | None:
    """The trait that a short reply names: an option, or another one on the question's topic."""
    said, topics = reading.target, {option.topic for option in question.options}
    firm = [constraint for constraint in said.constraints if not constraint.loose]
    traits = [*question.options, *(t for t in state.traits if t.topic in topics and t.view)]
    if said.among is not None:
        return None
    if said.room and not firm and not is_other_thing(state, said):
        called = {state.grounder.layout.places[n].name for n in places_called(state.grounder.layout, said.room)}
        meant = [t for t in traits if t.topic == "room" and t.constraint.value in called]
    elif is_other_thing(state, said) or _names_a_landmark(state, question, said):  # "the door", to "closer to which?"
        named = [t for t in traits if t.constraint.referents and _is_plain(said)]
        meant = [t for t in named if kinship(said.name, t.constraint.value) == "same"]
        meant = meant or [t for t in named if may_name(said.name, t.constraint.value)]
    elif said.noun and not firm:
        meant = [t for t in traits if t.topic == "name" and kinship(said.noun, t.constraint.value) == "same"]
    elif len(firm) == 1 and not _has_own_view(state, question, reading):
        meant = [trait for trait in traits if _says(firm[0], trait.constraint)]
    else:
        return None
    return meant[0] if len(set(meant)) == 1 else None


def _names_a_landmark(state: State, question: Question, said: Mention) -> bool:
    """Even one that is related to the target: "the desk", when a table is sought."""
    landmarks = [option.constraint.value for option in question.options if option.constraint.referents]
    is_sought = is_name_of(state.reading.target.name, said.name) and said.name not in landmarks
    return not (said.constraints or is_sought) and any(kinship(said.name, name) == "same" for name in landmarks)


def _is_plain(said: Mention) -> bool:
    """ "The red bin" and "the door is closer" are; "the door is far away" and "the mug on the desk" are not."""
    return all(c.type == "attribute" or (c.slot == "closest" and not c.referents) for c in said.constraints)


def is_nearby(state: State, said: Mention) -> bool:
    """Whether a candidate is near such a thing."""
    others, rows = state.grounder.score(Reading(said)).rows, state.belief.rows[state.belief.plausible()]
    return state.grounder.layout.gap(rows, others).min(initial=np.inf) < NEARBY_M


def _has_own_view(state: State, question: Question, reading: Reading) -> bool:
    """Whether the reply states another viewpoint than the question did."""
    if (view := reading.viewpoint) is None:
        return False
    places = [state.grounder.layout.labels[o.landmark] for o in question.options if o.view and o.landmark is not None]
    return view.stance != "from" or not any(may_name(view.anchor.name, place) for place in places)


def _says(said: Constraint, option: Constraint) -> bool:
    slots = {SAME_SLOT.get(c.slot, c.slot) for c in (said, option)}
    if said.negated or said.rank != option.rank or len(slots) > 1:
        return False
    if said.referents and option.referents:
        return len(said.referents) == 1 and not said.referents[0].constraints and may_name(said.value, option.value)
    return said.value == option.value or (said.type == "relation" and not said.referents)  # "the closest one"


def as_landmark(state: State, question: Question, said: Mention, restates: bool = False) -> Mention | None:
    """ "No, the window", to "Is it next to the door?", if a candidate is near a window."""
    asked = next((option.constraint for option in question.options if option.constraint.referents), None)
    if asked is None or (question.form != "open" and (restates or not _is_plain(said) or not is_nearby(state, said))):
        return None
    slot = asked.slot if len(question.options) == 1 and asked.slot != "farthest" else "near"
    return _placed_by(slot, said)


def as_hint(state: State, reply: Reply, reading: Reading) -> Reading | None:
    """ "Look on the desk" and "the desk one" say where the target is, and do not ask for the desk."""
    said, words = reading.target, reply.rest.split()
    is_hint = reply.hints or reply.rest.rstrip(" .!").endswith(f"{said.name} one")
    if not (is_hint and is_other_thing(state, said)) or reply.requests or reply.restates or reading.steps:
        return None
    slot = next((word for word in words[1:2] if word in ("on", "in", "under", "behind")), "near")
    return Reading(_placed_by(slot, said), unread=reading.unread)


def _placed_by(slot: str, landmark: Mention) -> Mention:
    return Mention(None, (Constraint("relation", slot, landmark.name, (landmark,)),))


def described(state: State, question: Question, reading: Reading) -> np.ndarray | None:
    """The log likelihood of a description, for each candidate and then none; None when it tells nothing."""
    belief, said = state.belief, reading.target
    eye = question.options[0].eye if question.options and not _has_own_view(state, question, reading) else None
    # The plausible candidates are the group that "the left one" is among.
    among = np.minimum(belief.log_odds - belief.log_odds.max() + 1, 0)
    gained = state.grounder.score(reading, Named(belief.rows, among, 0), eye).log_odds - among + _by_name(state, said)
    if not np.ptp(gained) and not said.constraints:
        return None
    # The words are about the same thing, so by themselves they hardly make "none of them" likelier.
    return np.r_[np.maximum(gained, gained.max() + MISHEARD), np.clip(gained.max() + 1, -2.5, 0)]


def _by_name(state: State, said: Mention) -> np.ndarray:
    """A reply's own name counts when it is more exact than the sentence's."""
    rows, sought = state.prior.rows, state.reading.target.noun
    if said.among is not None:
        return MISHEARD * ~np.isin([state.grounder.scene.objects[n].id for n in rows], said.among)
    if said.noun is None or (sought and kinship(said.noun, sought) in ("same", "none")):
        return np.zeros(len(rows))
    named = state.grounder.score(Reading(Mention(said.noun))).named
    odds = dict(zip(named.rows, named.log_odds, strict=True))
    return np.maximum([odds.get(row, -np.inf) for row in rows], MISNAMED)


def related_label_target(state: State, reply: Reply, reading: Reading) -> Mention | None:
    """A new target, when the reply to a bare name fits no candidate but does fit an object with a related label.

    Beside plain chairs, "the chair" leaves out an office chair, which "the black one" may yet mean.
    """
    sought, said, grounder = state.reading.target, reading.target, state.grounder
    if sought.constraints or not sought.noun or grounder.scene.is_perceived or is_other_thing(state, said):
        return None
    labels, rows = grounder.layout.labels, state.prior.rows
    kin = np.array([n for n, label in enumerate(labels) if n not in rows and is_name_of(sought.noun, label)], int)

    def names_kin(words: Reading) -> bool:
        noun = words.target.noun
        return noun is not None and any(kinship(noun, labels[n]) == "same" for n in kin)

    def fails(words: Reading, among: np.ndarray) -> bool:
        return bool(grounder.score(words, Named(among, np.zeros(len(among)), 0)).failures())

    def means_kin(words: Reading | None) -> bool:
        return words is not None and (names_kin(words) or (fails(words, rows) and not fails(words, kin)))

    if not len(kin) or not means_kin(reading) or _is_placed_by_it(reply.rest, said):
        return None
    if names_kin(reading):
        return replace(sought, noun=said.noun, constraints=said.constraints)
    is_denied = any(means_kin(state.parse(text)) for text in reply.denied)
    return None if is_denied else replace(sought, constraints=said.constraints)


def _is_placed_by_it(text: str, said: Mention) -> bool:
    """ "The office chair is next to it" names a landmark. "The office chair with a bag on it" does not."""
    refers_to_it = any(a.kind in ("relation", "of") and b.kind == "pronoun" for a, b in pairwise(tag(text)))
    return refers_to_it and not any(constraint.referents for constraint in said.constraints)


def corrected(sought: Mention, said: Mention, outright: bool) -> Mention | None:
    """The sentence's target, with what a reply takes back replaced; None when it takes nothing back.

    Another colour always does. An `outright` correction also replaces all else of its sort.
    """
    new = [c for c in said.constraints if not c.loose]
    kept = [
        old
        for old in sought.constraints
        if not any(
            (outright and old.type == c.type and (c.type != "attribute" or old.slot == c.slot))
            or (old.slot == c.slot == "color" and old.value != c.value and not (old.negated or c.negated or old.loose))
            for c in new
        )
    ]
    return replace(sought, constraints=(*kept, *said.constraints)) if len(kept) < len(sought.constraints) else None
