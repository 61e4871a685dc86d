"""The local reader: one pass over a sentence's phrases, clause by clause."""

from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise

from atres_ros.errors import NotUnderstoodError
from atres_ros.language.graph import Edge, Graph, is_plural
from atres_ros.language.nouns import is_known, kinship
from atres_ros.language.phrases import Phrase, Thing, phrases_of
from atres_ros.language.tagger import tag
from atres_ros.language.triples import Constraint, Reading, Viewpoint

MAX_CHARACTERS = 1000
# What a place means when it is a place "of" some object.
PLACE_RELATIONS = {
    "left": "left", "right": "right", "leftmost": "left_side", "rightmost": "right_side", "front": "front",
    "back": "behind", "top": "on", "bottom": "under", "middle": "middle_of", "corner": "end_of", "end": "end_of",
    "head": "end_of", "foot": "front", "alone": "far",
}  # fmt: skip
BACKDROPS = ("floor", "ground", "wall", "ceiling")
WISHES = ("want", "need")
END = Phrase("stop")


def check_length(text: str) -> None:
    if not text.strip():
        raise NotUnderstoodError("the sentence is empty")
    if len(text) > MAX_CHARACTERS:
        raise NotUnderstoodError(f"the sentence has {len(text)} characters, and the limit is {MAX_CHARACTERS}")


def parse(
    text: str, labels: Collection[str] = (), relations: Collection[str] = (), about: str | None = None
) -> Reading:
    """Read a sentence. `about` names the target when the sentence is a reply that may leave it out."""
    check_length(text)
    spoken = set(relations) - set(PLACE_RELATIONS.values())  # "left side" is a place until "of the desk" follows
    return _Parser(phrases_of(tag(text, labels, spoken)), about).reading()


class _Parser:
    def __init__(self, phrases: list[Phrase], about: str | None) -> None:
        self._about = about
        self._phrases, self._at, self._graph = phrases, 0, Graph()
        self._target = Thing()
        self._settled = False  # the target was pointed out, by "this" or by a verb
        self._subject: Thing | None = None  # of the clause
        self._head: Thing | None = None  # what the next phrase describes
        self._waiting: Thing | None = None  # holds what was said before the clause's subject
        self._negated = False
        self._forbids = False  # the last command was denied
        self._view: tuple[str, Thing] | None = None
        self._verb: Phrase | None = None
        self._destination: tuple[str, Thing] | None = None

    def reading(self) -> Reading:
        steps = {
            "thing": self._thing, "relation": self._relation, "places": self._places, "attribute": self._attribute,
            "view": self._viewpoint, "verb": self._command, "without": self._without, "of": self._of,
            "to": self._link, "from": self._link, "ordinal": self._ordinal, "than": self._than,
        }  # fmt: skip
        while self._at < len(self._phrases):
            phrase = self._take()
            steps.get(phrase.kind, self._punctuate)(phrase)
        self._punctuate(END)
        if self._forbids and self._about is None:
            raise NotUnderstoodError("it says only what not to do")
        self._name_target()
        graph, view, goal = self._graph, self._view, self._destination
        target = graph.mention(self._target)
        if target.noun is None and not target.constraints and self._about is None:
            raise NotUnderstoodError("the sentence names no object")
        return Reading(
            target,
            view and Viewpoint(view[0], graph.mention(view[1], (self._target,))),  # type: ignore[arg-type]
            self._verb.text if self._verb else None,
            goal and Constraint("relation", goal[0], goal[1].noun or "", (graph.mention(goal[1]),)),
        )

    def _thing(self, phrase: Phrase) -> None:
        """A noun phrase that is not the object of a relation: the clause's subject, or more about it."""
        thing, before = phrase.thing, self._peek(-2)
        if thing.pronoun in ("room", "me"):
            return
        if self._negated:  # "not the red one"
            denied = [replace(c, negated=True) for c in thing.constraints if c.type != "relation"]
            if self._target.noun is None and before.kind == "verb":  # "don't take the red mug"
                self._target.noun = thing.noun
            self._target.constraints += denied if len(denied) == 1 and self._is_target(thing) else []
            self._negated = not thing.constraints and self._is_target(thing)
            self._subject = self._head = self._target if self._negated else Thing()
            return
        pointed = "this" in thing.determiners or before.kind == "verb" or (before.thing.pronoun == "me" and self._verb)
        if before.kind == "verb" and thing.pronoun == "one" and not self._settled:
            thing.noun = next((t.noun for t in self._graph.things if t is not self._target and is_plural(t)), None)
            thing.determiners |= {"group"}  # "the bed has two nightstands. Pick the one ..."
        named = before.kind == "be" and self._peek(-3).thing.pronoun in ("it", "this") and "the" in thing.determiners
        if named and not self._settled and not self._is_like(thing, self._target) and self._subject is self._target:
            subject = self._target = self._introduce(thing)  # "there are two desks. It is the chair between them"
        elif before.kind == "be" and self._subject and self._peek(-3).kind != "there":
            subject = self._merge(self._head or self._subject, thing)
        elif before.kind == "and" and self._head and self._head is not self._subject and self._continues_list():
            self._extend_list(thing)
            return
        elif self._is_second_target(thing):
            raise NotUnderstoodError(f"ask for the {self._target.noun} and the {thing.noun} one at a time")
        elif before.kind == "and" and self._peek(-3).kind == "thing" and self._peek().kind == "relation":
            self._introduce(thing)  # "the towel and cloth by the door"
            return
        elif self._view and self._subject is None and self._target.noun is None and self._lists_anchors(thing):
            self._head = self._introduce(thing, anew=True)
            return
        elif self._is_target(thing) or self._target.noun is None:
            subject = self._merge(self._target, thing)
        elif pointed and not self._settled and thing.noun:
            subject = self._target = self._introduce(thing)
        else:
            subject = self._introduce(thing)
        self._settled |= subject is self._target and bool(pointed or thing.pronoun == "this")
        self._begin(subject)

    def _begin(self, subject: Thing) -> None:
        if waiting := self._waiting:
            self._waiting = None
            sides = [c for c in waiting.constraints if c.type == "place"]
            if subject is not self._target and sides:  # "on the left is a lamp"
                self._graph.edges.append(Edge(subject, PLACE_RELATIONS[sides[0].slot], [self._target]))
            else:
                subject.constraints += waiting.constraints
            for edge in self._graph.edges:
                edge.subject = subject if edge.subject is waiting else edge.subject
        self._subject = self._head = subject

    def _relation(self, phrase: Phrase, slot: str | None = None) -> None:
        slot, rank = slot or phrase.value, int(self._peek(-2).value) if self._peek(-2).kind == "ordinal" else 1
        head = self._describee()
        if head.noun in BACKDROPS and self._subject and slot != "has" and self._peek(-2).kind == "thing":
            head = self._subject  # "on the floor next to the bed" does not describe the floor
        while self._peek().kind in ("to", "of", "from", "than") or (slot == "has" and self._peek().kind == "not"):
            self._negated |= self._take().kind == "not"
        if self._peek().kind == "places" and self._peek().text in ("", "to", "from") and slot != "has":
            is_from = self._peek(-1).text.endswith("from") or self._peek().text == "from"
            self._negated |= (slot in ("far", "farthest") and is_from) or slot == "opposite"
            return  # "closest to the corner"
        if self._peek().kind not in ("thing", "stray"):
            owner = self._graph.owner(head)
            if owner and slot != "has":  # "with a window behind"
                self._add(head, slot, [owner])
            elif slot in ("closest", "farthest", "far"):
                head.constraints.append(
                    Constraint("relation", "closest" if slot == "closest" else "farthest", rank=rank)
                )
            elif slot == "front":
                head.constraints.append(Constraint("place", "front"))
            return
        thing = self._take().thing
        if self._is_destination(phrase, head):
            self._subject = self._head = self._introduce(thing, anew=True)
            self._destination = (slot, self._head)
        elif thing.pronoun == "me" and slot in ("closest", "farthest", "near", "far"):
            head.constraints.append(Constraint("relation", "closest" if slot in ("closest", "near") else "farthest"))
        elif thing.pronoun not in ("room", "me"):
            objects = [self._referent(thing, head)]
            if slot in ("between", "middle_of") and self._peek().kind == "and" and self._peek(1).kind == "thing":
                self._take()
                slot, objects = "between", [*objects, self._referent(self._take().thing, head)]
            self._add(head, slot, objects, rank)

    def _add(self, head: Thing, slot: str, objects: list[Thing], rank: int = 1) -> None:
        self._graph.edges.append(Edge(head, slot, objects, self._negated, rank))
        returns = objects[0] in (self._subject, self._target, self._graph.owner(head))
        if self._may_be_loose(head) and not returns:
            self._graph.edges.append(Edge(self._target, slot, objects, self._negated, rank, loose=True))
        self._negated, self._head = False, self._subject if returns else objects[-1]

    def _places(self, phrase: Phrase) -> None:
        if self._is_aside(phrase):
            return
        head, slots = self._describee(), [c.slot for c in phrase.constraints]
        of_thing = self._peek().kind in ("of", "to", "from") and self._peek(1).thing.pronoun != "room"
        if phrase.text and not of_thing and self._is_destination(replace(phrase, value="in"), head):
            self._subject = self._head = Thing(slots[-1])  # "put it in the corner"
            self._destination = ("in", self._head)
            return
        slot = PLACE_RELATIONS[next((s for s in slots if "left" in s or "right" in s), slots[-1])]
        if slot in ("left", "right") and (phrase.value == "side" or len(slots) > 1):
            slot += "_side"
        owner = self._graph.owner(head)
        if self._peek().kind in ("of", "to", "from") and self._peek(1).kind in ("thing", "stray"):
            thing = self._peek(1).thing
            among = thing.pronoun in ("room", "me", "one") or (self._is_like(thing, head) and is_plural(thing))
            if not among:
                self._relation(phrase, slot)
                if (slot == "end_of" and "corner" in slots) or phrase.constraints[0].rank > 1:
                    head.constraints += [replace(c, loose=True) for c in phrase.constraints]
                return
            self._at += 2
            head.noun = head.noun or thing.noun
        elif phrase.value == "its" or (owner and phrase.text in ("on", "to") and slot in ("on", "left", "right")):
            named = [edge.objects[0] for edge in self._graph.edges if edge.subject is head]
            self._add(head, slot, [owner or (named[-1] if named and head is self._target else self._target)])
            return
        self._describe(head, phrase.constraints)

    def _is_aside(self, places: Phrase) -> bool:
        """ "If you are in the middle", and the end of "from right to left", do not say where the target is."""
        before = self._peek(-2)
        of_speaker = before.kind == "be" and self._peek(-3).kind == "you" and self._subject is None
        return of_speaker or (before.kind == "places" and (before.text, places.text) == ("from", "to"))

    def _attribute(self, phrase: Phrase) -> None:
        self._describe(self._subject or self._describee(), phrase.constraints)

    def _describe(self, head: Thing, constraints: list[Constraint]) -> None:
        constraints = [replace(c, negated=self._negated) for c in constraints]
        head.constraints += constraints
        if self._may_be_loose(head):
            self._target.constraints += [replace(c, loose=True) for c in constraints]
        self._negated = False

    def _viewpoint(self, phrase: Phrase) -> None:
        of_speaker = self._peek(-2).kind in ("you", "comma") or self._peek(-3).kind == "you" or phrase.value == "seen"
        if self._subject and not of_speaker:
            slot = "facing" if phrase.value == "facing" and "front" not in phrase.text else "near"
            last = phrase.text.split()[-1]  # of an object, "sitting on" is just "on"
            self._relation(
                replace(phrase, text=last), {"on": "on", "in": "in", "at": "at", "of": "front"}.get(last, slot)
            )
            return
        while self._peek().kind in ("to", "from", "relation"):
            self._take()
        if self._peek().kind == "places" and self._peek(1).kind == "of":  # "facing the front of the desk"
            self._at += 2
        thing = self._take().thing if self._peek().kind == "thing" else Thing(pronoun="room")
        if phrase.value == "entering" and not thing.noun:
            thing = Thing("door")
        if thing.noun:
            anchor = self._head = self._introduce(thing, anew=True)
            if self._view is None or phrase.value == "facing":
                self._view = ("facing" if phrase.value == "facing" else "from", anchor)
            self._settled |= "this" in thing.determiners and self._target.noun is None
            self._target = anchor if "this" in thing.determiners and self._target.noun is None else self._target

    def _command(self, phrase: Phrase) -> None:
        thing = self._peek(int(self._peek().thing.pronoun == "me")).thing
        acts = self._verb is not None and self._verb.value != "go" and self._verb.text != "open"
        takes_over = phrase.value in ("carry", "put") or (phrase.value == "handle" and not acts)
        self._forbids = self._negated and (phrase.value != "select" or phrase.text in WISHES)
        if (takes_over or phrase.text in WISHES) and not self._is_like(
            thing, self._target
        ):  # "go to the desk, then bring me the mug"
            self._settled, self._destination = False, None
        if takes_over or (phrase.value == "go" and self._verb is None):
            self._verb = phrase
        self._subject = self._head = None

    def _is_destination(self, phrase: Phrase, head: Thing) -> bool:
        """After "put", the last "on" or "in" says where to; those before it describe the target."""
        if (
            not self._verb
            or self._verb.value in ("handle", "go")
            or self._destination
            or self._subject is not self._target
        ):
            return False
        if phrase.text in ("into", "onto") or (phrase.kind == "to" and self._peek(-3).kind == "thing"):
            return True
        restricted = self._peek(-3).kind in ("that", "be") or phrase.value == "has" or phrase.text.endswith("est")
        later = self._phrases[self._at :]
        later = later[: next((n for n, p in enumerate(later) if p.kind in ("stop", "that", "verb")), len(later))]
        goals = ("on", "in") if phrase.value in ("on", "in") else ("on", "in", "under", "near", "behind", "front")
        more = any(
            (p.value in goals and p.kind == "relation") or (p.kind == "to" and before.kind == "thing")
            for before, p in zip(self._phrases[self._at - 1 :], later, strict=False)
        )
        return self._verb.value == "put" and phrase.kind != "from" and not restricted and not more

    def _link(self, phrase: Phrase) -> None:
        """A "to" or "from" that no relation claimed: "the closest chair to the door", "from the door"."""
        head = self._describee()
        if self._peek().kind != "thing":
            return
        open_ended = [c for c in (self._subject or head).constraints if c.type == "relation"]
        if open_ended:
            self._head = self._subject or head
            self._relation(phrase, open_ended[0].slot)
        elif phrase.kind == "from" and self._subject is None:
            self._viewpoint(phrase)
        elif phrase.kind == "from" and head.rank > 1:
            self._relation(phrase, "closest")
        else:
            self._relation(phrase, "near")

    def _of(self, phrase: Phrase) -> None:
        """ "The larger of the two windows" and "of the three chairs, ..." name the target's kind."""
        if self._peek().kind != "thing":
            return
        head, thing = self._head or self._target, self._take().thing
        if head.noun is None and self._at == 2 and self._names_another(thing):
            self._introduce(thing, anew=True)  # "of the five desks, the lamp on the left one"
        elif head.noun is None or (
            thing.noun and is_known(thing.noun) and not is_known(head.noun) and not thing.determiners
        ):
            head.determiners |= {"group"} if head.noun else set()  # "a bank of windows"
            head.noun = thing.noun
            head.constraints += thing.constraints
            self._graph.things.append(head)
        elif thing.noun and not self._is_like(thing, head):
            self._add(head, "has", [self._introduce(thing)])
            self._head = head

    def _names_another(self, thing: Thing) -> bool:
        """Whether the clause after the next comma starts with a thing of another kind."""
        pairs = pairwise(self._phrases[self._at :])
        after = next((phrase for before, phrase in pairs if before.kind in ("comma", "verb")), END)
        return after.kind == "thing" and not self._is_like(after.thing, thing)

    def _than(self, phrase: Phrase) -> None:
        """ "Closer to the window than to the door" is not closest to the door."""
        self._at += self._peek().kind in ("to", "from")
        edge = next((edge for edge in self._graph.edges if edge.slot in ("closest", "farthest")), None)
        if self._peek().kind == "thing" and not self._is_like(thing := self._take().thing, self._target) and edge:
            self._graph.edges.append(replace(edge, objects=[self._introduce(thing)], negated=True, loose=True))

    def _without(self, phrase: Phrase) -> None:
        self._negated = True
        self._relation(phrase, "has")

    def _ordinal(self, phrase: Phrase) -> None:
        if self._peek().kind != "relation":
            self._describee().rank = int(phrase.value)

    def _punctuate(self, phrase: Phrase) -> None:
        if phrase.kind == "not":
            self._negated = True
            self._head = self._head if self._peek(-2).kind in ("that", "be") else self._subject
        elif phrase.kind == "stop":
            self._begin(self._target)
            self._subject = self._head = None
            self._negated = False
        elif phrase.kind in ("comma", "then", "you", "there"):
            self._head, self._negated = self._subject, False
        elif phrase.kind == "be" and self._peek(-2).kind != "that":
            self._head = self._subject
        elif phrase.kind == "and" and (self._peek().kind != "thing" or not self._continues_list(1)):
            said = self._target.constraints if self._peek(-2).kind == "attribute" else self._graph.edges
            denied = phrase.text == "or" and bool(said) and said[-1].negated
            self._head, self._negated = self._subject, denied
        elif phrase.kind == "stray" and self._subject is None and self._target.noun is None:
            lone = not any(p.kind == "thing" and p.thing.noun for p in self._phrases[: self._at + 1])
            asked = self._peek(-2).kind == "verb" or self._peek(-2).thing.pronoun == "me"
            ends = self._peek().kind in ("stop", "relation", "places", "be", "that")
            if lone and self._about is None and (asked or ends):
                self._thing(phrase)

    def _continues_list(self, ahead: int = 0) -> bool:
        """Whether the thing after "and" is one more referent, and not a new clause's subject."""
        thing, after = self._peek(ahead - 1).thing, self._peek(ahead)
        return bool(self._graph.edges) and thing.noun is not None and after.kind != "be" and after.value != "has"

    def _is_second_target(self, thing: Thing) -> bool:
        """Whether the whole request is "the laptop and the monitor"."""
        kinds = [p.kind for p in self._phrases if p.kind not in ("verb", "stop", "you") and p.thing.pronoun != "me"]
        return kinds == ["thing", "and", "thing"] and self._subject is not None and "the" in thing.determiners

    def _lists_anchors(self, thing: Thing) -> bool:
        """ "Facing the sink and the toilet, ..." """
        return (
            self._peek(-2).kind == "and" and thing.noun is not None and self._peek().kind in ("comma", "stop", "thing")
        )

    def _extend_list(self, thing: Thing) -> None:
        for edge in [e for e in self._graph.edges if self._head in e.objects]:
            if edge.slot != "between":
                self._graph.edges.append(replace(edge, objects=[thing]))
        self._graph.things.append(thing)
        self._head = thing

    def _describee(self) -> Thing:
        if self._head is None:
            self._waiting = self._waiting or Thing()
        return self._head or self._waiting or self._target

    def _may_be_loose(self, head: Thing) -> bool:
        follows = self._phrases[: self._at]
        relative = any(p.kind == "that" for p in follows[-5:-1]) and any(p.kind == "be" for p in follows[-4:-1])
        return self._subject is self._target and head is not self._target and not (relative and self._graph.owner(head))

    def _referent(self, thing: Thing, head: Thing) -> Thing:
        if thing.pronoun in ("it", "this") or "this" in thing.determiners:
            if thing.noun and not self._settled and not self._is_target(thing):
                self._target, self._settled = self._introduce(thing), True  # "a plant is next to this couch"
                if self._subject is not None and self._subject.noun is None:
                    self._subject = None
                return self._target
            if head is self._target and self._view and thing.pronoun == "it":
                return self._view[1]
            if thing.noun and self._target.noun is None:
                return self._merge(self._target, thing)
            return self._graph.owner(head) or self._target
        if thing.pronoun == "one":
            thing.noun = head.noun or self._target.noun
            return thing
        if head is not self._target and head is self._subject and self._is_target(thing):
            return self._target
        if head is self._waiting and self._is_target(thing) and self._target.noun:
            return self._target
        return self._introduce(thing, anew=True)

    def _introduce(self, thing: Thing, anew: bool = False) -> Thing:
        if not anew and (earlier := self._graph.earlier(thing)):
            return self._merge(earlier, thing)
        self._graph.things.append(thing)
        return thing

    def _merge(self, kept: Thing, new: Thing) -> Thing:
        if kept.noun is None or (is_plural(kept) and not is_plural(new) and new.pronoun != "it"):
            kept.count, kept.determiners = new.count, new.determiners | ({"group"} if not is_plural(new) else set())
        kept.is_word = kept.is_word if kept.noun else new.is_word
        kept.noun = kept.noun or new.noun
        kept.constraints += new.constraints
        kept.rank = max(kept.rank, new.rank)
        if kept not in self._graph.things:
            self._graph.things.insert(0, kept)
        return kept

    def _is_target(self, thing: Thing) -> bool:
        if thing.noun is None:
            return "other" not in thing.determiners
        return not thing.determiners & {"other", "a"} and self._is_like(thing, self._target)

    @staticmethod
    def _is_like(thing: Thing, other: Thing) -> bool:
        if thing.noun is None or other.noun is None:
            return True
        return kinship(thing.noun, other.noun) in ("same", "kind", "general")

    def _name_target(self) -> None:
        """ "Facing the beds, the one on the left" is about a bed."""
        target = self._target
        if not target.is_word:
            raise NotUnderstoodError(f"I do not know the word '{target.noun}'")
        if target.noun is None and self._about is None:
            anchors = [self._view[1]] if self._view else []
            groups = [thing for thing in self._graph.things if thing.noun and is_plural(thing)]
            target.noun = next((thing.noun for thing in (*groups, *anchors)), None) if self._says_one() else None
            target.determiners |= {"group"} if target.noun else set()

    def _says_one(self) -> bool:
        return bool(self._view and self._target.constraints) or any(
            p.thing.pronoun in ("one", "it") and p.text != "thing" for p in self._phrases
        )

    def _take(self) -> Phrase:
        self._at += 1
        return self._phrases[self._at - 1]

    def _peek(self, offset: int = 0) -> Phrase:
        """0 is the next phrase, -1 the one in hand, -2 the one before it."""
        at = self._at + offset
        return self._phrases[at] if 0 <= at < len(self._phrases) else END
