"""Ground a command's destination, and each of its steps."""

from dataclasses import replace

from atres_ros.dialogue.policy import State
from atres_ros.dialogue.result import Destination, Step
from atres_ros.grounding.doubts import doubts
from atres_ros.grounding.grounder import Grounder
from atres_ros.language.triples import Constraint, Mention, Reading

ON_A_SURFACE = ("left", "right", "left_side", "right_side", "front", "behind", "between", "has", "middle_of", "end_of")


def destination(grounder: Grounder, reading: Reading, found_probability: float) -> Destination | None:
    if (goal := reading.destination) is None:
        return None
    place = replace(goal.referents[0], plural=False, count=None)
    status, ids = _resolved(grounder, Reading(place), found_probability) if place.noun else ("not_found", ())
    if status != "found" and place.noun and place.constraints:
        status, ids = _resolved(grounder, Reading(_as_a_spot(grounder, place)), found_probability)
    return Destination(goal.slot, place.noun or place.room or place.name, ids[0] if status == "found" else None)


def asked_place(grounder: Grounder, goal: Constraint, carried: tuple[int, ...]) -> Mention | None:
    """What to ask about, for a destination that is not sure. None when the scene has nothing of the kind."""
    place = replace(goal.referents[0], plural=False, count=None)
    place = replace(place, besides=(*place.besides, *carried))
    if not place.noun:
        return None
    for said in (place, _as_a_spot(grounder, place)):
        if grounder.belief(said, grounder.score(Reading(said))).status(1) != "not_found":
            return said
    return None


def _as_a_spot(grounder: Grounder, place: Mention) -> Mention:
    """In "on the table, left of the bowl", the rest says where on the table. The bowl is then only at the table."""
    is_sole = len(grounder.belief(bare := Mention(place.noun), grounder.score(Reading(bare))).plausible()) == 1
    return replace(
        place,
        constraints=tuple(
            replace(c, slot="near", referents=c.referents[:1]) if c.referents and c.slot in ON_A_SURFACE else c
            for c in place.constraints
            if not c.loose and not (c.type == "place" and is_sole)
        ),
    )


def likelier(grounder: Grounder, reading: Reading, found_probability: float) -> Reading:
    """ "Put the pen in the cup on the desk" has two readings. The scene shows whether the pen is in the cup."""
    other = reading.alternative
    if other is None or _fits(grounder, reading):
        return reading
    place = other.destination and Reading(other.destination.referents[0])
    return other if place and _resolved(grounder, place, found_probability)[0] == "found" else reading


def _fits(grounder: Grounder, reading: Reading) -> bool:
    scored = grounder.score(reading)
    best = [int(scored.log_odds.argmax())] if len(scored.rows) else []
    return not any(doubt.kind == "untrue" for doubt in doubts(grounder, reading, scored, best))


def steps(state: State, status: str, selected: tuple[int, ...], found_probability: float) -> tuple[Step, ...]:
    """A step that acts on the target has the dialogue's status. The others are grounded with no question."""
    found = []
    for step in state.reading.steps:
        if step.is_on_target:
            own, ids = status, selected * (status == "found")
        elif step.target.noun or step.target.constraints:
            own, ids = _resolved(state.grounder, step, found_probability, is_place=False)
        else:
            own, ids = "not_found", ()
        place = destination(state.grounder, step, found_probability)
        found.append(Step(step.text, step.verb or "find", _name(step.target), own, ids, place))
    return tuple(found)


def _name(target: Mention) -> str:
    return target.noun or target.room or ""


def _resolved(
    grounder: Grounder, reading: Reading, found_probability: float, is_place: bool = True
) -> tuple[str, tuple[int, ...]]:
    scored = grounder.score(reading)
    belief = grounder.belief(reading.target, scored)
    if (status := belief.status(found_probability)) != "found":
        return status, ()
    found = doubts(grounder, reading, scored, belief.selected().tolist())
    # A destination may be named more exactly than its label: "the storage cart".
    passed = [
        d for d in found if is_place and d.is_detail and d.kind != "untrue" and d.words not in reading.target.modifiers
    ]
    if any(doubt.is_binding and doubt not in passed for doubt in found):
        return "ambiguous", ()
    return status, tuple(grounder.scene.objects[belief.rows[n]].id for n in belief.selected())
