"""How relations are worded. grammar.yaml has the built-in ones' phrases, and a new one brings its own."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType

# What a place means when it is a place "of" some object.
PLACE_RELATIONS = {
    "left": "left", "right": "right", "leftmost": "left_side", "rightmost": "right_side", "front": "front",
    "back": "behind", "top": "on", "bottom": "under", "middle": "middle_of", "corner": "end_of", "end": "end_of",
    "head": "end_of", "foot": "front", "alone": "far", "ahead": "front", "astern": "behind",
    "your_left": "left", "your_right": "right",
}  # fmt: skip
# The same relation, seen from the referent. One that is not here reads as `near`.
INVERSE = {
    "on": "supporting", "supporting": "on", "above": "under", "under": "above", "in": "has", "has": "at",
    "left": "right", "right": "left", "left_side": "right", "right_side": "left", "front": "behind",
    "behind": "front", "opposite": "opposite", "against": "against", "far": "far", "farthest": "far",
    "facing": "opposite",
}  # fmt: skip
# How the robot says those whose name is not their wording.
SPOKEN = {
    "near": "next to", "left": "to the left of", "right": "to the right of", "left_side": "at the left of",
    "right_side": "at the right of", "front": "in front of", "middle_of": "in the middle of", "end_of": "at the end of",
    "closest": "closest to", "farthest": "farthest from", "far": "far from", "has": "with", "supporting": "holding",
}  # fmt: skip


@dataclass(frozen=True)
class RelationWords:
    """The wording that a relation brings with it. A built-in one brings none."""

    said: tuple[str, ...] = ()  # the reader takes any of these, and the robot says the first
    inverse: str | None = None


Relations = Mapping[str, RelationWords]  # by name
NO_RELATIONS: Relations = MappingProxyType({})


def spoken(slot: str, relations: Relations) -> str:
    said = relations.get(slot, RelationWords()).said
    return said[0] if said else SPOKEN.get(slot, slot.replace("_", " "))


def inverse_of(slot: str, relations: Relations) -> str:
    return relations.get(slot, RelationWords()).inverse or INVERSE.get(slot, "near")
