"""The things in a sentence and the relations between them, and the tree that they make from one target."""

from dataclasses import dataclass, field, replace

from atres_ros.language.nouns import may_name, singular, vocabulary
from atres_ros.language.phrases import Thing
from atres_ros.language.relation_words import Relations, inverse_of
from atres_ros.language.triples import Constraint, Mention

MAX_DEPTH = 3


@dataclass(eq=False)
class Edge:
    subject: Thing
    slot: str
    objects: list[Thing]
    negated: bool = False
    rank: int = 1
    loose: bool = False


@dataclass
class Graph:
    relations: Relations
    things: list[Thing] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)

    def earlier(self, thing: Thing) -> Thing | None:
        """The thing that "the chair" refers back to."""
        if thing.noun is None or thing.determiners & {"other", "a"}:
            return None
        return next((t for t in self.things if t.noun and may_name(thing.noun, t.noun)), None)

    def owner(self, thing: Thing) -> Thing | None:
        """The table, given the lamp of "the table with a lamp"."""
        edge = next((e for e in self.edges if thing in e.objects and not e.loose), None)
        return edge.subject if edge and edge.slot == "has" else None

    def mention(self, thing: Thing, path: tuple[Thing, ...] = ()) -> Mention:
        """The thing with all that is said of it, whichever way round it was said."""
        constraints = [c for c in thing.constraints if c.type != "relation" or not self._said(thing, c.slot)]
        for edge in self.edges if len(path) < MAX_DEPTH else ():
            slot, others = edge.slot, edge.objects
            if edge.subject is not thing:
                if thing not in edge.objects or edge.loose or (path and self._leads(path[0], edge.subject)):
                    continue
                slot, others = inverse_of(edge.slot, self.relations), [edge.subject]
            if any(other in (*path, thing) for other in others) or self._restated(edge):
                continue
            negated = edge.negated or any(e.negated for e in self._between(edge) if e.slot == "has")
            referents = tuple(self.mention(other, (*path, thing)) for other in others)
            constraints.append(
                Constraint("relation", slot, referents[0].name, referents, negated, edge.rank, edge.loose)
            )
        if thing.rank > 1:
            constraints = _ranked(constraints, thing.rank)
        is_any = "any" in thing.determiners
        said, modifiers = tuple(dict.fromkeys(constraints)), tuple(dict.fromkeys(thing.modifiers))
        return Mention(thing.noun, said, is_plural(thing), thing.count, is_any, modifiers, thing.room)

    def _leads(self, start: Thing, end: Thing) -> bool:
        """Whether `end` is already said of `start`, directly or through its referents."""
        reached = [start]
        for thing in reached:
            reached += [t for e in self.edges if e.subject is thing for t in e.objects if t not in reached]
        return end in reached

    def _said(self, thing: Thing, slot: str) -> bool:
        return any(edge.subject is thing and edge.slot == slot for edge in self.edges)

    def _between(self, edge: Edge) -> list[Edge]:
        ends = {edge.subject, edge.objects[0]}
        return [other for other in self.edges if {other.subject, other.objects[0]} == ends and not other.loose]

    def _restated(self, edge: Edge) -> bool:
        """ "With a lamp on it" says more than "with a lamp"."""
        return edge.slot == "has" and any(other.slot != "has" for other in self._between(edge))


def is_plural(thing: Thing) -> bool:
    if thing.count or thing.determiners & {"all", "several"}:
        return True
    if thing.noun is None or "group" in thing.determiners:
        return False
    return singular(thing.noun) != thing.noun and thing.noun.split()[-1] not in vocabulary("nouns")["collective"]


def _ranked(constraints: list[Constraint], rank: int) -> list[Constraint]:
    """Give an ordinal to the first constraint that puts things in an order."""
    ordering = ("left", "right", "leftmost", "rightmost", "top", "bottom", "front", "back")
    for n, constraint in enumerate(constraints):
        slot = constraint.slot
        if slot in ("size", "closest", "farthest") or (constraint.type == "place" and slot in ordering):
            return [*constraints[:n], replace(constraint, rank=rank), *constraints[n + 1 :]]
    return constraints
