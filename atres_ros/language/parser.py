"""The local reader of one description, or of one step of a command: a pass over its phrases."""

from collections.abc import Collection
from dataclasses import replace

from atres_ros.errors import NotUnderstoodError
from atres_ros.language.accounting import unread
from atres_ros.language.command import Command
from atres_ros.language.context import settled
from atres_ros.language.cursor import END, Cursor
from atres_ros.language.discourse import Discourse, is_like
from atres_ros.language.graph import Edge, Graph, is_plural
from atres_ros.language.nouns import is_akin, is_known
from atres_ros.language.phrases import Phrase, Thing, phrases_of
from atres_ros.language.relation_words import PLACE_RELATIONS, Relations
from atres_ros.language.tagger import Token
from atres_ros.language.triples import Constraint, Mention, Reading, Viewpoint

BACKDROPS = ("floor", "ground", "wall", "ceiling")
DISTANCES = ("closest", "farthest", "far", "opposite")
POINTS = Token("verb", "select", "")  # stands for a step's verb among its words


def read_clause(
    tokens: list[Token],
    labels: Collection[str],
    relations: Relations,
    verb: Token | None = None,
    is_reply: bool = False,
    antecedent: Mention | None = None,
    goal_first: bool = False,
) -> Reading:
    """The target may have no noun. `antecedent` is what "it" and "there" mean, from an earlier step."""
    tokens = settled(tokens, labels)
    parser = _Parser(phrases_of(tokens), Command(verb, goal_first), relations, is_reply, antecedent)
    reading = parser.reading()
    return replace(reading, unread=unread(tokens, reading, tuple(parser.dropped)))


def _is_one_of(thing: Thing, group: Thing) -> bool:
    return thing.pronoun in (None, "one") and is_like(thing, group) and not thing.determiners & {"a", "other"}


class _Parser:
    def __init__(
        self, phrases: list[Phrase], command: Command, relations: Relations, is_reply: bool, antecedent: Mention | None
    ) -> None:
        self._is_reply, self._cursor = is_reply, Cursor(phrases)
        self._talk, self._command = Discourse(Graph(relations)), command
        self._negated = False
        self._forbidden: list[str] = []
        self.dropped: list[Token] = []  # relations that led nowhere
        if antecedent:
            self._talk.antecedent = Thing(antecedent.noun, constraints=list(antecedent.constraints))

    def reading(self) -> Reading:
        talk = self._talk
        steps = {
            "thing": self._thing, "relation": self._relation, "places": self._places, "attribute": self._attribute,
            "view": self._viewpoint, "verb": self._verb, "without": self._without, "of": self._of,
            "to": self._link, "from": self._link, "ordinal": self._ordinal, "than": self._than,
            "there": self._there,
        }  # fmt: skip
        while self._cursor.ahead:
            phrase = self._cursor.take()
            steps.get(phrase.kind, self._punctuate)(phrase)
        self._punctuate(END)
        target, view, verb, goal = talk.target, talk.view, self._command.verb, self._command.destination
        if not target.is_word:
            raise NotUnderstoodError(f"I do not know the word '{target.noun}'")
        if target.noun is None and not self._is_reply and self._says_one():
            talk.borrow_name()
        mention = talk.graph.mention(target)
        return Reading(
            mention,
            Viewpoint(view[0], talk.graph.mention(view[1], (target,))) if view else None,
            verb.text if verb and verb.value != "select" else None,
            Constraint("relation", goal[0], goal[1].noun or "", (talk.graph.mention(goal[1]),)) if goal else None,
            forbidden=tuple(self._forbidden),
        )

    def _thing(self, phrase: Phrase) -> None:
        """A noun phrase that is not the object of a relation: the clause's subject, or more about it."""
        cursor, talk = self._cursor, self._talk
        thing, before = phrase.thing, cursor.peek(-2)
        if thing.pronoun in ("room", "me"):
            return
        if self._negated:
            self._denied_thing(thing)
            return
        commanded = before.kind == "verb" or (before.thing.pronoun == "me" and self._command.verb is not None)
        pointed = commanded or "this" in thing.determiners
        if before.kind == "verb" and thing.pronoun == "one" and not talk.settled:
            thing.noun = next((t.noun for t in talk.graph.things if t is not talk.target and is_plural(t)), None)
            thing.determiners |= {"group"}  # "the bed has two nightstands. Pick the one ..."
        was = cursor.peek(-3).thing
        named = (
            before.kind == "be" and was.pronoun in ("it", "this") and "the" in thing.determiners and not talk.settled
        )
        named |= before.kind == "be" and was.pronoun == "one" and "this" in was.determiners  # "the target object is"
        if named and not is_like(thing, talk.target) and talk.subject is talk.target:
            subject = talk.target = talk.introduce(thing)  # "there are two desks. It is the chair between them"
        elif before.kind == "be" and talk.subject and cursor.kind(-3) != "there":
            subject = talk.merge(talk.head or talk.subject, thing)
        elif before.kind == "and" and talk.head and talk.head is not talk.subject and self._continues_list():
            self._extend_list(thing)
            return
        elif cursor.is_two_things() and talk.subject is not None and "the" in thing.determiners:
            first, second = talk.target.noun or "one", thing.noun or "other"
            raise NotUnderstoodError(f"ask for the {first} and the {second} one at a time")
        elif before.kind == "and" and cursor.kind(-3) == "thing" and cursor.kind() == "relation":
            talk.introduce(thing)  # "the towel and cloth by the door"
            return
        elif talk.view and talk.subject is None and talk.target.noun is None and self._lists_anchors(thing):
            talk.head = talk.introduce(thing, anew=True)
            return
        elif talk.is_target(thing) or talk.target.noun is None:
            subject = talk.merge(talk.target, thing)
        elif pointed and not talk.settled and thing.noun:
            subject = talk.target = talk.introduce(thing)
        else:
            subject = talk.introduce(thing)
        talk.settled |= subject is talk.target and (pointed or thing.pronoun == "this")
        talk.begin(subject)

    def _denied_thing(self, thing: Thing) -> None:
        """ "Not the red one"."""
        talk = self._talk
        denied = [replace(c, negated=True) for c in thing.constraints if c.type != "relation"]
        is_bare = thing.noun is not None and self._cursor.kind() in ("stop", "comma") and not thing.constraints
        if (
            is_bare
            and talk.target.noun
            and is_known(talk.target.noun)
            and not is_akin(thing.noun or "", talk.target.noun)
        ):
            self._forbidden.append(f"not the {thing.noun}")  # "the laptop, not the bottle"
        talk.target.constraints += denied if len(denied) == 1 and talk.is_target(thing) else []
        self._negated = not thing.constraints and talk.is_target(thing)
        talk.subject = talk.head = talk.target if self._negated else Thing()

    def _relation(self, phrase: Phrase, slot: str | None = None) -> None:
        cursor, talk = self._cursor, self._talk
        slot, rank = slot or phrase.value, int(cursor.peek(-2).value) if cursor.kind(-2) == "ordinal" else 1
        head = talk.describee()
        if head.noun in BACKDROPS and talk.subject and slot != "has" and cursor.kind(-2) == "thing":
            head = talk.subject  # "on the floor next to the bed" does not describe the floor
        while cursor.kind() in ("to", "of", "from", "than") or (slot == "has" and cursor.kind() == "not"):
            self._negated |= cursor.take().kind == "not"
        if (
            slot in DISTANCES
            and [cursor.kind(n) for n in range(3)] == ["places", "of", "thing"]
            and cursor.peek(2).thing.noun
        ):
            cursor.at += 2  # "closest to the foot of the stairs"
        if cursor.kind() == "places" and cursor.peek().text in ("", "to", "from") and slot != "has":
            is_from = cursor.peek(-1).text.endswith("from") or cursor.peek().text == "from"
            self._negated |= (slot in ("far", "farthest") and is_from) or slot == "opposite"
            return  # "closest to the corner"
        if cursor.kind() not in ("thing", "stray"):
            self._hanging(phrase, head, slot, rank)
            return
        thing = cursor.take().thing
        if thing.pronoun == "me" and phrase.kind == "to":
            return  # "bring it to me"
        if slot == "has" and self._negated and head is talk.target and is_plural(head) and _is_one_of(thing, head):
            self._denied_thing(thing)  # "the boxes without the red one"
        elif self._is_destination(phrase):
            self._send(slot, (thing.pronoun == "it" and talk.antecedent) or thing)
        elif thing.pronoun == "me" and slot in ("closest", "farthest", "near", "far"):
            head.constraints.append(Constraint("relation", "closest" if slot in ("closest", "near") else "farthest"))
        elif thing.room and slot == "in" and not self._negated:
            self._placed(head).room = thing.room
        elif thing.pronoun == "me" and slot not in ("has", "facing", "opposite"):
            self._drop(phrase)
        elif thing.pronoun not in ("room", "me"):
            objects = [talk.referent(thing, head)]
            if slot in ("between", "middle_of") and cursor.kind() == "and" and cursor.kind(1) == "thing":
                cursor.take()
                slot, objects = "between", [*objects, talk.referent(cursor.take().thing, head)]
            self._add(head, slot, objects, rank)

    def _placed(self, head: Thing) -> Thing:
        """A room holds the target or the destination, whichever landmark it is said after."""
        talk, goal = self._talk, self._command.destination
        return goal[1] if goal else head if head is talk.waiting else talk.target

    def _send(self, slot: str, place: Thing) -> None:
        if place.pronoun == "one" and place.constraints and place.noun is None:  # "next to the white one"
            place.noun = self._talk.target.noun
        self._talk.subject = self._talk.head = self._talk.introduce(place, anew=True)
        self._command.destination = (slot, place)

    def _there(self, phrase: Phrase) -> None:
        if self._talk.antecedent and self._is_destination(replace(phrase, value="on")):
            self._send("at", self._talk.antecedent)
        self._punctuate(phrase)

    def _drop(self, phrase: Phrase) -> None:
        self.dropped += [phrase.token] if phrase.token else []

    def _hanging(self, phrase: Phrase, head: Thing, slot: str, rank: int) -> None:
        """A relation that no thing follows."""
        if (owner := self._talk.graph.owner(head)) and slot != "has":  # "with a window behind"
            self._add(head, slot, [owner])
        elif slot in ("far", "opposite") and self._cursor.kind() == "attribute":  # "far from red", "opposite of red"
            self._drop(phrase)
        elif slot in ("closest", "farthest", "far"):
            head.constraints.append(Constraint("relation", "closest" if slot == "closest" else "farthest", rank=rank))
        elif slot == "front":
            head.constraints.append(Constraint("place", "front"))
        elif self._talk.antecedent and slot != "has" and self._is_destination(phrase):
            self._send(slot, self._talk.antecedent)  # "open the fridge and put the apple inside"
        elif self._talk.antecedent and head is self._talk.target and slot != "has":
            self._add(head, slot, [self._talk.antecedent])
        elif self._cursor.kind() not in ("relation", "places", "view", "attribute"):
            self._drop(phrase)

    def _add(self, head: Thing, slot: str, objects: list[Thing], rank: int = 1) -> None:
        talk = self._talk
        talk.graph.edges.append(Edge(head, slot, objects, self._negated, rank))
        returns = objects[0] in (talk.subject, talk.target, talk.graph.owner(head))
        if self._may_be_loose(head) and not returns:
            talk.graph.edges.append(Edge(talk.target, slot, objects, self._negated, rank, loose=True))
        self._negated, talk.head = False, talk.subject if returns else objects[-1]

    def _places(self, phrase: Phrase) -> None:
        cursor, talk = self._cursor, self._talk
        if self._is_aside(phrase):
            return
        head, slots = talk.describee(), [c.slot for c in phrase.constraints]
        of_thing = cursor.kind() in ("of", "to", "from") and cursor.peek(1).thing.pronoun != "room"
        if phrase.text and not of_thing and self._is_destination(replace(phrase, value="in")):
            talk.subject = talk.head = Thing(slots[-1])  # "put it in the corner"
            self._command.destination = ("in", talk.head)
            return
        slot = PLACE_RELATIONS[next((s for s in slots if "left" in s or "right" in s), slots[-1])]
        if slot in ("left", "right") and (phrase.value == "side" or len(slots) > 1):
            slot += "_side"
        owner = talk.graph.owner(head)
        if cursor.kind() in ("of", "to", "from") and cursor.kind(1) in ("thing", "stray"):
            thing = cursor.peek(1).thing
            among = thing.pronoun in ("room", "me", "one") or (is_like(thing, head) and is_plural(thing))
            if not among:
                self._relation(phrase, slot)
                if (slot == "end_of" and "corner" in slots) or phrase.constraints[0].rank > 1:
                    head.constraints += [replace(c, loose=True) for c in phrase.constraints]
                return
            cursor.at += 2
            head.noun, head.room = head.noun or thing.noun, head.room or thing.room
        elif phrase.value == "its" or (owner and phrase.text in ("on", "to") and slot in ("on", "left", "right")):
            named = [edge.objects[0] for edge in talk.graph.edges if edge.subject is head]
            self._add(head, slot, [owner or (named[-1] if named and head is talk.target else talk.target)])
            return
        self._describe(head, phrase.constraints)

    def _is_aside(self, places: Phrase) -> bool:
        """ "If you are in the middle", and the end of "from right to left", do not say where the target is."""
        before = self._cursor.peek(-2)
        of_speaker = before.kind == "be" and self._cursor.kind(-3) == "you" and self._talk.subject is None
        return of_speaker or (before.kind == "places" and (before.text, places.text) == ("from", "to"))

    def _attribute(self, phrase: Phrase) -> None:
        self._describe(self._talk.subject or self._talk.describee(), phrase.constraints)

    def _describe(self, head: Thing, constraints: list[Constraint]) -> None:
        constraints = [replace(c, negated=self._negated) for c in constraints]
        head.constraints += constraints
        if self._may_be_loose(head):
            self._talk.target.constraints += [replace(c, loose=True) for c in constraints]
        self._negated = False

    def _viewpoint(self, phrase: Phrase) -> None:
        cursor, talk = self._cursor, self._talk
        of_speaker = cursor.kind(-2) in ("you", "comma") or cursor.kind(-3) == "you" or phrase.value == "seen"
        if talk.subject and not of_speaker:
            slot = "facing" if phrase.value == "facing" and "front" not in phrase.text else "near"
            if "away" in phrase.text:  # a box has no front, so "facing away from" cannot be read
                self._drop(phrase)
            last = phrase.text.split()[-1]  # of an object, "sitting on" is just "on"
            self._relation(
                replace(phrase, text=last), {"on": "on", "in": "in", "at": "at", "of": "front"}.get(last, slot)
            )
            return
        while cursor.kind() in ("to", "from", "relation"):
            cursor.take()
        if cursor.kind() == "places" and cursor.kind(1) == "of":  # "facing the front of the desk"
            cursor.at += 2
        thing = cursor.take().thing if cursor.kind() == "thing" else Thing(pronoun="room")
        if phrase.value == "entering" and not thing.noun:
            thing = Thing("door")
        if thing.noun:
            anchor = talk.head = talk.introduce(thing, anew=True)
            if talk.view is None or phrase.value == "facing":
                talk.view = ("facing" if phrase.value == "facing" else "from", anchor)
            talk.settled |= "this" in thing.determiners and talk.target.noun is None
            talk.target = anchor if "this" in thing.determiners and talk.target.noun is None else talk.target

    def _verb(self, phrase: Phrase) -> None:
        talk = self._talk
        if phrase.text in ("want", "need", POINTS.text) and not is_like(self._cursor.peek().thing, talk.target):
            talk.settled = False
        talk.subject = talk.head = None

    def _is_destination(self, phrase: Phrase) -> bool:
        return self._talk.subject is self._talk.target and self._command.says_where_to(phrase, self._cursor)

    def _link(self, phrase: Phrase) -> None:
        """A "to" or "from" that no relation claimed: "the closest chair to the door", "from the door"."""
        talk = self._talk
        head = talk.describee()
        if phrase.kind == "from" and self._cursor.kind() == "of":  # "off of the desk"
            self._cursor.take()
        if self._cursor.kind() != "thing":
            return
        open_ended = [c for c in (talk.subject or head).constraints if c.type == "relation"]
        if open_ended:
            talk.head = talk.subject or head
            self._relation(phrase, open_ended[0].slot)
        elif phrase.kind == "from" and self._cursor.peek().thing.room:
            self._relation(phrase, "in")
        elif phrase.kind == "from" and talk.subject is None:
            self._viewpoint(phrase)
        elif phrase.kind == "from" and head.rank > 1:
            self._relation(phrase, "closest")
        elif phrase.kind == "from" and self._command.verb and self._command.verb.value in ("carry", "put", "handle"):
            self._relation(phrase, "at")
        else:
            self._relation(phrase, "near")

    def _of(self, phrase: Phrase) -> None:
        """ "The larger of the two windows" and "of the three chairs, ..." name the target's kind."""
        cursor, talk = self._cursor, self._talk
        if cursor.kind() != "thing":
            return
        head, thing = talk.head or talk.target, cursor.take().thing
        after = cursor.next_clause()
        if thing.room:
            self._placed(head).room = thing.room
            return
        if head.noun is None and cursor.at == 2 and after.kind == "thing" and not is_like(after.thing, thing):
            talk.introduce(thing, anew=True)  # "of the five desks, the lamp on the left one"
        elif head.noun is None or (
            thing.noun and is_known(thing.noun) and not is_known(head.noun) and not thing.determiners
        ):
            head.determiners |= {"group"} if head.noun else set()  # "a bank of windows"
            head.noun = thing.noun
            head.constraints += thing.constraints
            talk.graph.things.append(head)
        elif thing.noun and not is_like(thing, head):
            self._add(head, "has", [talk.introduce(thing)])
            talk.head = head

    def _than(self, phrase: Phrase) -> None:
        """ "Closer to the window than to the door" is not closest to the door."""
        cursor, talk = self._cursor, self._talk
        cursor.at += cursor.kind() in ("to", "from")
        edge = next((edge for edge in talk.graph.edges if edge.slot in ("closest", "farthest")), None)
        thing = cursor.take().thing if cursor.kind() == "thing" else Thing()
        if edge and thing.noun and not (talk.target.noun and is_like(thing, talk.target)):
            talk.graph.edges.append(replace(edge, objects=[talk.introduce(thing)], negated=True, loose=True))

    def _without(self, phrase: Phrase) -> None:
        self._negated = True
        self._relation(phrase, "has")

    def _ordinal(self, phrase: Phrase) -> None:
        if self._cursor.kind() != "relation":
            self._talk.describee().rank = int(phrase.value)

    def _punctuate(self, phrase: Phrase) -> None:
        cursor, talk = self._cursor, self._talk
        if phrase.kind == "not":
            self._negated = True
            talk.head = talk.head if cursor.kind(-2) in ("that", "be") else talk.subject
        elif phrase.kind == "stop":
            talk.begin(talk.target)
            if (
                talk.target.noun is None
                and talk.view
                and not self._is_reply
                and any(p.thing.pronoun == "one" for p in cursor.read)
            ):
                talk.borrow_name()
            talk.subject = talk.head = None
            self._negated = False
        elif phrase.kind in ("comma", "then", "you", "there"):
            talk.head, self._negated = talk.subject, False
        elif phrase.kind == "be" and cursor.kind(-2) != "that":
            talk.head = talk.subject
        elif phrase.kind == "and" and (cursor.kind() != "thing" or not self._continues_list(1)):
            said = talk.target.constraints if cursor.kind(-2) == "attribute" else talk.graph.edges
            denied = phrase.text == "or" and bool(said) and said[-1].negated
            talk.head, self._negated = talk.subject, denied
        elif phrase.kind == "stray" and talk.subject is None and talk.target.noun is None:
            lone = not any(p.kind == "thing" and p.thing.noun for p in cursor.phrases[: cursor.at + 1])
            asked = cursor.kind(-2) == "verb" or cursor.peek(-2).thing.pronoun == "me"
            ends = cursor.kind() in ("stop", "relation", "places", "be", "that")
            if lone and not self._is_reply and (asked or ends):
                self._thing(phrase)

    def _continues_list(self, ahead: int = 0) -> bool:
        """Whether the thing after "and" is one more referent, and not a new clause's subject."""
        thing, after = self._cursor.peek(ahead - 1).thing, self._cursor.peek(ahead)
        return bool(self._talk.graph.edges) and thing.noun is not None and after.kind != "be" and after.value != "has"

    def _lists_anchors(self, thing: Thing) -> bool:
        """ "Facing the sink and the toilet, ..." """
        before, after = self._cursor.kind(-2), self._cursor.kind()
        return before == "and" and thing.noun is not None and after in ("comma", "stop", "thing")

    def _extend_list(self, thing: Thing) -> None:
        talk = self._talk
        for edge in [e for e in talk.graph.edges if talk.head in e.objects]:
            if edge.slot != "between":
                talk.graph.edges.append(replace(edge, objects=[thing]))
        talk.graph.things.append(thing)
        talk.head = thing

    def _may_be_loose(self, head: Thing) -> bool:
        talk = self._talk
        is_its_own = self._cursor.in_relative_clause() and talk.graph.owner(head)
        return talk.subject is talk.target and head is not talk.target and not is_its_own

    def _says_one(self) -> bool:
        return bool(self._talk.view and self._talk.target.constraints) or any(
            p.thing.pronoun in ("one", "it") and p.text != "thing" for p in self._cursor.phrases
        )
