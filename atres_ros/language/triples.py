"""What a sentence says: a target, and the constraints that single it out."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

Kind = Literal["class", "attribute", "place", "relation"]


@dataclass(frozen=True)
class Constraint:
    """One piece of evidence about an object, such as (attribute, color, red) or (relation, near, window)."""

    type: Kind
    slot: str
    value: str = ""
    referents: tuple["Mention", ...] = ()
    negated: bool = False
    rank: int = 1  # 2 for "second from the left"
    loose: bool = False  # said right after a referent, so it may be about that instead

    def __str__(self) -> str:
        words = ["not"] * self.negated + [f"#{self.rank}"] * (self.rank > 1)
        if self.type != "relation":
            return " ".join([*words, self.value or self.slot])
        return " ".join([*words, self.slot.replace("_", " "), " and ".join(r.name for r in self.referents)])


@dataclass(frozen=True)
class Mention:
    """A thing that is spoken of. With no noun it is any object."""

    noun: str | None
    constraints: tuple[Constraint, ...] = ()
    plural: bool = False
    count: int | None = None
    any: bool = False  # whichever fits will do
    modifiers: tuple[str, ...] = ()  # words before the noun that no constraint stands for, such as "broken"
    room: str | None = None  # where it is said to be
    among: tuple[int, ...] | None = None  # the ids of the objects that a name, a point or "it" has picked out
    besides: tuple[int, ...] = ()  # the ids of those that "the other one" is not

    @property
    def name(self) -> str:
        return self.noun or "object"

    def walk(self) -> Iterator["Mention"]:
        """Itself, then its referents at every depth."""
        yield self
        for constraint in self.constraints:
            for referent in constraint.referents:
                yield from referent.walk()


@dataclass(frozen=True)
class Viewpoint:
    """Where the speaker imagines standing: `facing` the anchor, or looking away `from` it."""

    stance: Literal["facing", "from"]
    anchor: Mention


@dataclass(frozen=True)
class Triple:
    target: str
    attributes: tuple[str, ...]
    relation: str | None
    referent: str | None


@dataclass(frozen=True)
class Reading:
    target: Mention
    viewpoint: Viewpoint | None = None
    verb: str | None = None
    destination: Constraint | None = None  # of a command: where the target should go
    note: str = ""  # what the operator should know about how it was read

    unread: tuple[str, ...] = ()  # the runs of words that nothing here stands for
    of_rooms: tuple[str, ...] = ()  # words about a room, which no scene can check
    alternative: "Reading | None" = None  # with an earlier "on" or "in" as the destination
    text: str = ""  # a step's own words
    is_on_target: bool = False  # of a step: it acts on the whole command's target
    is_description: bool = False  # several statements about one object, and no command
    steps: tuple["Reading", ...] = ()  # of a command that has several, all of them in order
    forbidden: tuple[str, ...] = ()  # the clauses that say what not to do

    def triples(self) -> list[Triple]:
        """The target's triples, then those of its referents."""
        return _triples(self.target, True)


def _triples(mention: Mention, is_target: bool) -> list[Triple]:
    firm = [constraint for constraint in mention.constraints if not constraint.loose]
    attributes = tuple(str(constraint) for constraint in firm if constraint.type != "relation")
    triples, nested = [], []
    for constraint in firm:
        if constraint.type == "relation":
            relation = " ".join(["not"] * constraint.negated + [f"#{constraint.rank}"] * (constraint.rank > 1))
            referent = " and ".join(other.name for other in constraint.referents)
            triples.append(Triple(mention.name, attributes, f"{relation} {constraint.slot}".strip(), referent))
            nested += [triple for other in constraint.referents for triple in _triples(other, False)]
    if not triples and (attributes or is_target):
        triples = [Triple(mention.name, attributes, None, None)]
    return triples + nested
