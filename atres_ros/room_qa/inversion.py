"""Questions that seek the far end of a relation, as in "what is the mug on?"."""

import re
from collections.abc import Collection

from atres_ros.dialogue.wording import described, is_group
from atres_ros.grounding.relations import RELATIONS
from atres_ros.language.relation_words import inverse_of, spoken
from atres_ros.language.tagger import tag
from atres_ros.language.triples import Constraint, Mention, Reading
from atres_ros.room_qa.answer import NOT_LOCAL, BeyondBoxesError
from atres_ros.room_qa.room import Room


def inverted(room: Room, words: str, sort: str) -> tuple[Reading, str] | None:
    """ "Is the mug on", read as "the thing that holds the mug", and the words that open its answer."""
    if not (split := _stranded(words, room.labels)):
        return None
    match = re.fullmatch(
        r"(?:(?:(?P<sort>\w+(?: \w+)?) )??(?:is|are|does|do) (?=the |a |an |my ))?(?P<it>.+)", split[0]
    )
    said = [c for c in room.read(f"the box {split[1]} the door").target.constraints if c.referents]
    if not match or not said or said[0].slot == "facing":
        raise BeyondBoxesError(NOT_LOCAL)
    slot, thing, sort = said[0].slot, room.read(match["it"]).target, match["sort"] or sort
    inverse = slot if slot in ("closest", "farthest", "at") else inverse_of(slot, RELATIONS)
    sought = room.read(f"the {sort} near the door").target.noun if sort else None
    verb = "are" if thing.plural or is_group(thing.name) else "is"
    opening = f"the {described(thing, thing.name)} {verb} {spoken(slot, RELATIONS)}"
    return Reading(Mention(sought, (Constraint("relation", inverse, thing.name, (thing,)),))), opening


def _stranded(words: str, labels: Collection[str]) -> tuple[str, str] | None:
    """Split "the mug to the left of" into the thing and the relation that is left hanging."""
    tokens = tag(words, labels, RELATIONS)
    while tokens and tokens[-1].kind == "filler":
        tokens.pop()
    start = len(tokens) - 1
    while start > 0 and tokens[start].kind in ("to", "of", "from", "side"):
        start -= 1
    if start < 1 or not (
        tokens[start].kind in ("relation", "view") or (tokens[start].kind == "place" and tokens[start + 1 :])
    ):
        return None
    thing, relation = (" ".join(token.text for token in part) for part in (tokens[:start], tokens[start:]))
    return re.sub(r"( (to|on|at|in))?( the)?$", "", thing) if tokens[start].kind == "place" else thing, relation
