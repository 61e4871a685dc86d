"""What a sentence asks the keyframes for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Query:
    name: str  # in the singular: "pen"
    description: str  # with the words about its appearance: "red pen"
    near: tuple[int, ...] = ()  # the ids of the objects that it must be near; none for anywhere
    reach_m: float = 0.0  # how near


@dataclass(frozen=True)
class Hit:
    """How a search found an object, so that a later keyframe can be checked for it."""

    query: Query
    pixel_m: float  # the width of a pixel on the object, in the keyframe that showed it
