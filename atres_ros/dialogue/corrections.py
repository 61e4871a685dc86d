"""A sentence that takes back the last result: "no, the other one", "no, the blue one", "not that table"."""

import re
from dataclasses import replace

from atres_ros.dialogue.memory import Recalled
from atres_ros.dialogue.references import References, is_moving
from atres_ros.errors import NotUnderstoodError
from atres_ros.grounding.doubts import doubts
from atres_ros.grounding.grounder import Grounder
from atres_ros.grounding.relations import RELATIONS
from atres_ros.grounding.rooms import with_article
from atres_ros.language.nouns import is_akin, singular
from atres_ros.language.relation_words import spoken
from atres_ros.language.tagger import words_of
from atres_ros.language.triples import Constraint, Mention, Reading

DENIAL = re.compile(
    r"(?:(?:no|nope|sorry|actually|oh|wait|i meant?|(?:(?:that|it) (?:is|'s) )?(?:not (?:that|this)(?: one)?|not it"
    r"|(?:the )?wrong(?: one)?))(?: [,.!])*(?: |$))*"
)
REJECTS = re.compile(r"\b(?:not|wrong)\b")
WHERE = re.compile(r"(?:on|onto|in|into|inside|under|next to|beside|near|by) ")
TOWARDS = re.compile(r"(?:(?:over|back) )?(?:to|into|onto) (?!the (?:left|right)\b)")
OTHER = re.compile(r"(?:i (?:want|need) )?(?:the other|another|a different)(?: one| (?P<noun>\w+(?: \w+)?))?")


def correction(grounder: Grounder, text: str, last: Recalled, references: References) -> tuple[Reading, bool] | None:
    """The last request with another target or destination, and whether the new target must be confirmed."""
    denial, rest = _parted(text)
    target, goal = last.reading.target, last.reading.destination
    place = goal.referents[0] if goal and last.destination_id is not None else None
    settled = last.reading
    if goal and place and last.destination_id is not None:
        settled = replace(
            settled, destination=replace(goal, referents=(references.pinned([last.destination_id], _bare(place)),))
        )
    settled = replace(settled, unread=(), of_rooms=(), alternative=None, is_description=False, note="")

    def with_target(new: Mention, unread: tuple[str, ...] = ()) -> Reading:
        steps = tuple(replace(s, target=new) if s.is_on_target else s for s in settled.steps)
        return replace(settled, target=new, steps=steps, unread=unread)

    def with_place(new: Mention, relation: str = "") -> Reading:
        kept = with_target(references.pinned(last.object_ids, replace(_bare(target), plural=len(last.object_ids) > 1)))
        moved = Constraint("relation", relation or (goal.slot if goal else "near"), new.name, (new,))
        where = (
            f"{spoken(moved.slot, RELATIONS)} the {new.noun}"
            if new.noun
            else f"in {with_article(new.room or new.name)}"
        )
        steps = tuple(
            replace(s, destination=moved, text=f"{s.verb} it {where}") if s.is_on_target and s.destination else s
            for s in kept.steps
        )
        return replace(kept, destination=moved, steps=steps)

    def is_the_place(noun: str | None) -> bool:
        return bool(noun and place and is_akin(noun, place.name) and not is_akin(noun, target.name))

    if (other := OTHER.fullmatch(rest)) or (not rest and REJECTS.search(denial)):
        noun = other["noun"] if other else None
        if noun and not is_the_place(noun) and singular(noun) != singular(target.name):
            return (
                None
                if not is_akin(noun, target.name) or " " in noun
                else (with_target(Mention(noun, besides=last.object_ids)), False)
            )
        rival = _rival(grounder, target, last.object_ids)
        rival_place = (
            _rival(grounder, place, (last.destination_id,)) if place and last.destination_id is not None else None
        )
        has_rival_place = rival_place is not None and _exists(grounder, rival_place)
        if rival_place and (is_the_place(noun) or (not noun and has_rival_place and not _exists(grounder, rival))):
            return with_place(rival_place), False
        return with_target(rival), last.asked_destination and not noun  # it may have been about the destination
    if not (denial and rest):
        return None
    is_sent = bool(TOWARDS.match(rest) and settled.verb)  # "no, to the bedroom" can only say where to
    try:
        reading = references.read("carry this one " * is_sent + rest.replace(" '", "'"), about=target.name)
    except NotUnderstoodError:
        return None
    if is_sent:
        if (sent := reading.destination) is None or reading.steps or not (goal or is_moving(settled.verb)):
            return None
        return replace(with_place(sent.referents[0], sent.slot), unread=reading.unread), False
    new = reading.target
    is_placed = target.room or any(constraint.referents for constraint in target.constraints)
    if goal and new.room and new == Mention(None, room=new.room) and not (is_placed or reading.unread or reading.verb):
        was = goal.referents[0]  # "no, the kitchen": that room, or the same furniture in it
        return with_place(replace(_bare(was), room=new.room)), False
    if reading.verb or reading.steps or (new.noun is None and not (new.constraints or new.room)):
        return None
    if is_the_place(new.noun) and not reading.unread:
        return with_place(new), False
    if new.noun and not (new.among or is_akin(new.noun, target.name)):
        return None  # a request of its own
    # "No, on the sofa" gives another destination, unless the request also said where its object is.
    may_be_goal = bool(goal and new.noun is None and WHERE.match(rest))
    if may_be_goal and not (is_placed or reading.unread) and len(new.constraints) == 1:
        where = new.constraints[0]
        if len(where.referents) == 1 and not where.negated:
            [named] = where.referents
            return with_place(replace(named, room=named.room or new.room), where.slot), False
    besides = new.besides or (() if new.among or new.plural else last.object_ids)
    return with_target(replace(new, noun=new.noun or target.noun, besides=besides), reading.unread), may_be_goal


def redirection(text: str) -> str | None:
    """For a robot that was last sent somewhere: "no, to the bedroom" as a command of its own."""
    denial, rest = _parted(text)
    return "go " + rest.replace(" '", "'") if denial and TOWARDS.match(rest) else None


def _parted(text: str) -> tuple[str, str]:
    """The words that deny, and the rest."""
    said = re.sub(r"(?: ,)? please$", "", " ".join(words_of(text)).strip(" .!,"))
    denial = DENIAL.match(said)
    assert denial
    return denial[0], said[denial.end() :]


def _bare(said: Mention) -> Mention:
    return Mention(said.noun and singular(said.noun))


def _rival(grounder: Grounder, said: Mention, taken: tuple[int, ...]) -> Mention:
    """Another that fits the same words, or else any other of its name."""
    alike = replace(said, among=None, besides=taken, any=False)
    scored = grounder.score(Reading(alike))
    fits = len(scored.rows) and not doubts(grounder, Reading(alike), scored, [int(scored.log_odds.argmax())])
    return alike if fits else replace(_bare(said), besides=taken)


def _exists(grounder: Grounder, said: Mention) -> bool:
    return grounder.belief(said, grounder.score(Reading(said))).none_probability < 0.5
