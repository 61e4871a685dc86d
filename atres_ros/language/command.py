"""What a sentence tells the robot to do, and which of its relations says where to."""

from dataclasses import dataclass

from atres_ros.language.cursor import Cursor
from atres_ros.language.phrases import Phrase, Thing

WISHES = ("want", "need")


@dataclass
class Command:
    verb: Phrase | None = None
    destination: tuple[str, Thing] | None = None
    forbids: bool = False  # the last verb was denied

    def hear(self, verb: Phrase, negated: bool) -> bool:
        """Take in a verb. True if its object may be a new target: "go to the desk, then bring me the mug"."""
        acts = self.verb is not None and self.verb.value != "go" and self.verb.text != "open"
        takes_over = verb.value in ("carry", "put") or (verb.value == "handle" and not acts)
        self.forbids = negated and (verb.value != "select" or verb.text in WISHES)
        if takes_over or (verb.value == "go" and self.verb is None):
            self.verb = verb
        return takes_over or verb.text in WISHES

    def says_where_to(self, phrase: Phrase, cursor: Cursor) -> bool:
        """After "put", the last "on" or "in" does; those before it describe the target."""
        if not self.verb or self.verb.value in ("handle", "go") or self.destination:
            return False
        if phrase.text in ("into", "onto") or (phrase.kind == "to" and cursor.kind(-3) == "thing"):
            return True
        restricted = cursor.kind(-3) in ("that", "be") or phrase.value == "has" or phrase.text.endswith("est")
        return self.verb.value == "put" and phrase.kind != "from" and not restricted and not _later_goal(phrase, cursor)


def _later_goal(phrase: Phrase, cursor: Cursor) -> bool:
    goals = ("on", "in") if phrase.value in ("on", "in") else ("on", "in", "under", "near", "behind", "front")
    for n, later in enumerate(cursor.ahead):
        if later.kind in ("stop", "that", "verb"):
            break
        if (later.kind == "relation" and later.value in goals) or (later.kind, cursor.kind(n - 1)) == ("to", "thing"):
            return True
    return False
