"""Join a command's clauses: which step holds the target, what refers back, and what is forbidden."""

from collections.abc import Collection
from dataclasses import replace
from itertools import takewhile

from atres_ros.errors import ForbiddenError
from atres_ros.language.clauses import Clause, is_lead, verbs
from atres_ros.language.nouns import is_akin, is_name_of, may_name, vocabulary
from atres_ros.language.relation_words import Relations
from atres_ros.language.steps import Step, has_words, read_step
from atres_ros.language.tagger import text_of
from atres_ros.language.triples import Constraint, Mention, Reading


def errand(
    clauses: list[Clause], labels: Collection[str], relations: Relations, is_reply: bool, goal_first: bool = False
) -> Reading:
    """The reading of the first step that is not a preparation for a later one, with all the steps."""
    steps: list[Step] = []
    clauses = [replace(clause, lead=list(clause.lead), front=list(clause.front)) for clause in clauses]
    for clause in clauses:
        if clause.verb.value != "go" or has_words(clause.body) or len(clauses) == 1:  # not "go and get the mug"
            steps.append(read_step(clause, steps, labels, relations, is_reply, goal_first))
        elif len(clause.lead) > 1 or clause.front or clause.denials:
            following = clauses[min(clauses.index(clause) + 1, len(clauses) - 1)]
            following.lead[:0], following.front[:0] = clause.lead, clause.front
    for step, later in zip(steps[-2::-1], steps[::-1], strict=False):  # "rinse and dry the mug"
        if not (step.target.noun or has_words(step.clause.body)) and later.target.noun and not later.same_as:
            step.same_as = later
    allowed = [step for step in steps if not step.is_forbidden]
    if is_reply and len(steps) == 1 and not allowed and len(said := steps[0].target.constraints) == 1:
        denied = (replace(said[0], negated=not said[0].negated),)  # "don't take the red one"
        return Reading(replace(steps[0].target, constraints=denied), unread=steps[0].reading.unread)
    if not allowed or (len(allowed) < len(steps) and not any(s.target.noun or s.target.constraints for s in allowed)):
        raise ForbiddenError(
            f"it says only what not to do: '{steps[0].reading.text}'" if steps else "it names no object"
        )
    main = next((step for step in allowed if not _prepares(step, allowed)), allowed[-1])
    for n, step in enumerate(steps):
        _locate(step, [earlier for earlier in steps[:n] if not earlier.is_forbidden])
    for step in steps:
        for other in allowed if step.is_forbidden else ():
            _exclude(other.same_as or other, step)
    reading = _joined(main, steps)
    return replace(reading, of_rooms=tuple(dict.fromkeys([*_ways(clauses, main), *reading.of_rooms])))


def _ways(clauses: list[Clause], main: Step) -> list[str]:
    """The words with which a verb of going leads to another part of the building: "go upstairs", "go next door"."""
    before = takewhile(lambda clause: clause.said is not main.clause.said, clauses)
    said = [text_of(clause.said) for clause in (*before, main.clause) if clause.verb.value == "go"]
    return [way for way in ("upstairs", "downstairs", "next door") if any(way in words for words in said)]


def _joined(main: Step, steps: list[Step]) -> Reading:
    owner = main.same_as or main
    allowed = [step for step in steps if not step.is_forbidden]
    own = [step for step in allowed if owner in (step, step.same_as)]
    moves = [s for s in own if s.reading.destination] or [s for s in own if s.role in ("carry", "put")] or [main]
    unread = [words for step in steps if _bears_on(step, owner) for words in step.reading.unread]
    for step in allowed:  # "throw away the mugs and wash the red one"
        if step not in own and owner.target.plural and _is_akin(step.target, owner.target):
            unread.append(step.reading.text)
        if step.role not in ("go", "select") and step.target == Mention(None):  # "remind me to ..."
            unread.append(step.reading.text)
    ordered = [replace(one, is_on_target=step in own) for step in allowed for one in _in_full(step)]
    return replace(
        owner.reading,
        target=_prepared(owner.reading, moves[-1].reading)[0],
        verb=moves[-1].reading.verb,
        destination=moves[-1].reading.destination,
        unread=tuple(dict.fromkeys(unread)),
        steps=tuple(ordered) if len(ordered) > 1 else (),
        forbidden=(*owner.reading.forbidden, *(step.reading.text for step in steps if step.is_forbidden)),
    )


def _bears_on(step: Step, main: Step) -> bool:
    """Another step's unread words are its own doubt, unless they may deny, postpone or take back the whole."""
    is_own = main in (step, step.same_as) or step.target.noun is None
    return (
        is_own
        or any(t.kind in ("not", "comma", "stop", "you") for t in step.clause.body[:-1])
        or not all(map(is_lead, step.clause.lead))
    )


def _prepares(step: Step, steps: list[Step]) -> bool:
    """Going somewhere, and opening or finding a place for a later step."""
    later = [other for other in steps[steps.index(step) + 1 :] if other.target.noun and other.same_as is not step]
    if step.role == "go" or not (step.target.noun or step.target.constraints):
        return bool(later) or step.target.noun is None
    if not later or not (step.role == "select" or step.clause.verb.text.startswith("open")):
        return False
    next_ = later[0].reading
    places = [*next_.target.walk(), *(next_.destination.referents if next_.destination else ())]
    is_used = any(place.noun == step.target.noun for place in places if place is not next_.target)
    return is_used or (step.role != "select" and bool(next_.destination or _takes_out(later[0], step)))


def _takes_out(step: Step, opening: Step) -> bool:
    """ "Open the fridge and get the milk" does, and "open the window and get the milk" does not."""
    holders = (*vocabulary("nouns")["with_a_door"], "drawer", "container")
    is_taking = step.role == "carry" or step.clause.verb.text.split()[0] in ("pick", "get", "grab")
    is_from_inside = is_taking and any(is_name_of(holder, opening.target.name) for holder in holders)
    return is_from_inside or any(token.text in ("out", "remove") for token in step.clause.said)


def _locate(step: Step, earlier: list[Step]) -> None:
    """A waypoint tells where the next step's object is, unless that step says so itself or puts something down."""
    if step.same_as or step.role == "go" or not earlier:
        return
    last, target = earlier[-1], step.reading.target
    rooms = [one for one in earlier if one.target.room and (one.role == "go" or one.target.noun is None)]
    if rooms and step.role != "put":
        step.describe(room=rooms[-1].target.room)
        step.reading = replace(step.reading, of_rooms=(*rooms[-1].reading.of_rooms, *step.reading.of_rooms))
    is_placed = any(constraint.referents for constraint in target.constraints) or step.role == "put"
    is_waypoint = last.role == "go" or (last.clause.verb.text.startswith("open") and _takes_out(step, last))
    if is_waypoint and last.target.noun and not is_placed:
        if target.noun and may_name(target.noun, last.target.noun) and not target.constraints:
            step.same_as = last  # "go to the red chair and move the chair"
        else:
            step.describe(Constraint("relation", "near", last.target.noun, (last.target,)))


def _exclude(step: Step, ban: Step) -> None:
    """What one step forbids, another must not pick: "throw away the mugs, but keep the red one"."""
    banned = ban.target
    if step is ban.same_as:
        if not (ban.clause.denials and ban.clause.verb.text.split()[0] in verbs("mishaps")):
            step.doubt(ban.reading.text)
    elif banned.noun is None and not banned.room:
        step.doubt(ban.reading.text)
    elif step.role != "go" and _is_akin(banned, step.target):
        firm = [constraint for constraint in banned.constraints if not constraint.loose]
        if len(firm) == 1 and not (banned.modifiers or ban.reading.unread) and may_name(step.target.name, banned.name):
            step.describe(replace(firm[0], negated=not firm[0].negated))
            step.reading = replace(step.reading, unread=tuple(w for w in step.reading.unread if w != "other"))
        else:
            step.doubt(ban.reading.text)


def _is_akin(one: Mention, other: Mention) -> bool:
    if one.noun is None or other.noun is None:
        return not (one.room and one.noun is None)
    return is_akin(one.noun, other.noun)


def _in_full(step: Step) -> list[Reading]:
    """A step with its object named, after those that its words imply."""
    target, first = _prepared((step.same_as or step).reading, step.reading)
    implied = [Reading(target, verb=verb, text=f"{verb} the {target.name}") for verb in first * (not step.same_as)]
    return [*implied, replace(step.reading, target=target)]


def _prepared(named: Reading, move: Reading) -> tuple[Mention, list[str]]:
    """ "Put a washed apple in the bowl" asks for an apple to be washed. Gives the apple, and the verbs."""
    target, states = named.target, verbs("preparations")
    if move.destination is None:
        return target, []
    kept = tuple(word for word in target.modifiers if word not in states)
    return replace(target, modifiers=kept), [states[word] for word in target.modifiers if word in states]
