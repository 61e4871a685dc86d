"""What a sentence is speaking of as it goes on, and which earlier thing "it" or "the chair" means."""

from dataclasses import dataclass, field
from typing import Literal

from atres_ros.language.graph import Edge, Graph, is_plural
from atres_ros.language.nouns import may_name
from atres_ros.language.phrases import Thing
from atres_ros.language.relation_words import PLACE_RELATIONS


@dataclass
class Discourse:
    graph: Graph
    target: Thing = field(default_factory=Thing)
    settled: bool = False  # the target was pointed out, by "this" or by a verb
    subject: Thing | None = None  # of the clause
    head: Thing | None = None  # what the next phrase describes
    waiting: Thing | None = None  # holds what was said before the clause's subject
    view: tuple[Literal["facing", "from"], Thing] | None = None
    antecedent: Thing | None = None  # the object of an earlier step

    def begin(self, subject: Thing) -> None:
        """Start a clause. Its subject takes what was said before it."""
        if waiting := self.waiting:
            self.waiting = None
            sides = [c for c in waiting.constraints if c.type == "place"]
            if subject is not self.target and sides:  # "on the left is a lamp"
                self.graph.edges.append(Edge(subject, PLACE_RELATIONS[sides[0].slot], [self.target]))
            else:
                subject.constraints += waiting.constraints
            subject.room = subject.room or waiting.room
            for edge in self.graph.edges:
                edge.subject = subject if edge.subject is waiting else edge.subject
        self.subject = self.head = subject

    def describee(self) -> Thing:
        if self.head is None:
            self.waiting = self.waiting or Thing()
        return self.head or self.waiting or self.target

    def referent(self, thing: Thing, head: Thing) -> Thing:
        """What a noun phrase means as the object of a relation of `head`."""
        if thing.pronoun in ("it", "this") or "this" in thing.determiners:
            return self._pointed_at(thing, head)
        if thing.pronoun == "one":
            thing.noun = head.noun or self.target.noun
            return thing
        of_another = (head is not self.target and head is self.subject) or (head is self.waiting and self.target.noun)
        return self.target if of_another and self.is_target(thing) else self.introduce(thing, anew=True)

    def introduce(self, thing: Thing, anew: bool = False) -> Thing:
        if not anew and (earlier := self.graph.earlier(thing)):
            return self.merge(earlier, thing)
        self.graph.things.append(thing)
        return thing

    def merge(self, kept: Thing, new: Thing) -> Thing:
        if kept.noun is None or (is_plural(kept) and not is_plural(new) and new.pronoun != "it"):
            kept.count, kept.determiners = new.count, new.determiners | ({"group"} if not is_plural(new) else set())
        kept.is_word = kept.is_word if kept.noun else new.is_word
        kept.noun = kept.noun or new.noun
        kept.constraints += new.constraints
        kept.modifiers += new.modifiers
        kept.rank = max(kept.rank, new.rank)
        if kept not in self.graph.things:
            self.graph.things.insert(0, kept)
        return kept

    def is_target(self, thing: Thing) -> bool:
        if thing.noun is None:
            return "other" not in thing.determiners
        return not thing.determiners & {"other", "a"} and is_like(thing, self.target)

    def borrow_name(self) -> None:
        """ "Facing the beds, the one on the left" is about a bed."""
        groups = [thing for thing in self.graph.things if thing.noun and is_plural(thing)]
        if lender := next(iter(groups), self.view[1] if self.view else None):
            self.target.noun = lender.noun
            self.target.determiners |= {"group"} if lender.noun else set()

    def _pointed_at(self, thing: Thing, head: Thing) -> Thing:
        if thing.noun and not self.settled and not self.is_target(thing):
            self.target, self.settled = self.introduce(thing), True  # "a plant is next to this couch"
            if self.subject is not None and self.subject.noun is None:
                self.subject = None
            return self.target
        if head is self.target and self.view and thing.pronoun == "it":
            return self.view[1]
        if head is self.target and self.antecedent and thing.pronoun == "it":
            return self.antecedent  # "go to the desk and take the mug on it"
        if thing.noun and self.target.noun is None:
            return self.merge(self.target, thing)
        return self.graph.owner(head) or self.target


def is_like(thing: Thing, other: Thing) -> bool:
    return thing.noun is None or other.noun is None or may_name(thing.noun, other.noun)
