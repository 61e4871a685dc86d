"""What a sentence tells the robot to do, and which of its relations says where to."""

from dataclasses import dataclass

from atres_ros.language.cursor import Cursor
from atres_ros.language.nouns import may_name
from atres_ros.language.phrases import Phrase, Thing
from atres_ros.language.tagger import Token

MOVING = ("move", "push", "drag", "slide", "shift", "relocate", "transfer")


@dataclass
class Command:
    verb: Token | None = None  # None in a description
    goal_first: bool = False  # the first relation is the destination, and the rest describe it
    destination: tuple[str, Thing] | None = None

    def says_where_to(self, phrase: Phrase, cursor: Cursor) -> bool:
        """After "put", the last "on" or "in" does; those before it describe the target."""
        if not self.verb or self.verb.value not in ("carry", "put", "handle") or self.destination:
            return False
        if phrase.text in ("into", "onto") or (phrase.kind == "to" and cursor.kind(-3) == "thing"):
            return True
        if cursor.peek(-1).thing.room and self.verb.text.split()[0] in MOVING:
            return False
        if self.verb.text.endswith(("away", "out")):  # "throw away the bottle on the desk"
            return phrase.value == "in" and may_name(cursor.peek(-1).thing.noun or "room", "trash can")
        if (
            self.verb.text.split()[0] in MOVING
            and phrase.text in ("on", "in", "at", "by", "near")
            and not self.goal_first
        ):
            return False  # "move the box on the desk" more often says which box
        restricted = cursor.kind(-3) in ("that", "be") or phrase.value == "has" or phrase.text.endswith("est")
        return (
            self.verb.value == "put"
            and phrase.kind != "from"
            and not restricted
            and (self.goal_first or not _later_goal(phrase, cursor))
        )


def _later_goal(phrase: Phrase, cursor: Cursor) -> bool:
    goals = ("on", "in") if phrase.value in ("on", "in") else ("on", "in", "under", "near", "behind", "front")
    for n, later in enumerate(cursor.ahead):
        if later.kind in ("stop", "that", "verb"):
            break
        if cursor.peek(n + 1).thing.room and later.kind == "relation":
            continue  # "on the table in the kitchen"
        if (later.kind == "relation" and later.value in goals) or (later.kind, cursor.kind(n - 1)) == ("to", "thing"):
            return True
    return False
