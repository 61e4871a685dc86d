"""Which words of a clause its reading does not stand for.

The check compares the words with the finished reading, so it holds for any reader and whatever path the parser took.
"""

from collections import Counter
from itertools import groupby

from atres_ros.language.nouns import may_name, singular
from atres_ros.language.phrases import ATTRIBUTES, NAMES, WHOLE_ROOM
from atres_ros.language.relation_words import INVERSE, PLACE_RELATIONS
from atres_ros.language.tagger import Token, text_of, token_at
from atres_ros.language.triples import Constraint, Mention, Reading

CONDITIONS = ("if", "when", "while")
PARTITIVE = ("my", "our", "his", "her", "their", "your", "some", "few", "several")  # of a plural, these mean only some
JOINERS = ("determiner", "relation", "to", "of", "from", "be")  # between two unread words, these are quoted with them


def unread(tokens: list[Token], reading: Reading, dropped: tuple[Token, ...] = ()) -> tuple[str, ...]:
    """Runs of words, in order. `dropped` are those that the reader itself knows it had no use for."""
    ledger = _Ledger(reading)
    missed = [
        any(token is other for other in dropped) or not ledger.covers(tokens, n) for n, token in enumerate(tokens)
    ]
    for n, token in enumerate(tokens):
        following = next((k for k in range(n, len(tokens)) if tokens[k].kind not in JOINERS), n)
        missed[n] |= n > 0 and missed[n - 1] and missed[following] and token.kind in JOINERS
    runs = groupby(zip(tokens, missed, strict=True), key=lambda pair: pair[1])
    return tuple(dict.fromkeys(text_of(token for token, _ in run) or "..." for is_missed, run in runs if is_missed))


def mentions(reading: Reading) -> list[Mention]:
    roots = [reading.target, *(reading.destination.referents if reading.destination else ())]
    roots += [reading.viewpoint.anchor] if reading.viewpoint else []
    return [mention for root in roots for mention in root.walk()]


class _Ledger:
    """All that a reading holds."""

    def __init__(self, reading: Reading) -> None:
        self._reading, self._mentions = reading, mentions(reading)
        self._constraints: list[Constraint] = [c for m in self._mentions for c in m.constraints]
        self._constraints += [reading.destination] if reading.destination else []
        self._nouns = [m.noun for m in self._mentions if m.noun]
        self._words = {
            singular(word) for m in self._mentions for name in (m.name, *m.modifiers) for word in name.split()
        }
        self._words |= {singular(word) for clause in reading.forbidden for word in clause.split()}
        self._slots = {c.slot.removeprefix("your_").removesuffix("_side") for c in self._constraints}
        self._denials = Counter(c.negated for c in self._constraints if not c.loose)[True] + len(reading.forbidden)

    def covers(self, tokens: list[Token], at: int) -> bool:
        token, after, target = tokens[at], token_at(tokens, at + 1), self._reading.target
        if token.kind == "skipped":
            return False
        if token.kind in (*NAMES, "modifier"):
            is_said = self._words.issuperset(map(singular, token.text.split()))
            return is_said or (token.kind == "noun" and any(may_name(noun, token.text) for noun in self._nouns))
        if token.kind in ATTRIBUTES:
            return any(c.value == token.value for c in self._constraints)
        if token.kind == "place":
            slot = PLACE_RELATIONS[token.value].removesuffix("_side")
            if token.value in self._words:  # a destination: "move it to the left"
                return True
            return (
                any(t.kind == "of" for t in tokens[at + 1 : at + 4])
                or after.kind == "place"
                or bool({token.value, slot, INVERSE.get(slot)} & self._slots)
            )
        if token.kind in ("not", "without"):
            self._denials -= 1
            return self._denials >= 0
        if token.kind == "number":
            return any(m.count == int(token.value) for m in self._mentions) or _is_of_a_group(tokens, at)
        if token.kind == "ordinal":
            return token.value == "1" or any(c.rank == int(token.value) for c in self._constraints)
        if token.value == "room" and token.text not in WHOLE_ROOM:
            return any(m.room == token.text for m in self._mentions)
        if token.text in CONDITIONS:
            return any(t.kind == "view" for t in tokens[at + 1 : at + 4])
        if token.text in ("other", "another") and not target.constraints:
            return False  # other than which?
        if token.text in PARTITIVE and target.plural and self._reading.verb and after.kind in NAMES:
            return not may_name(after.text, target.name)  # which of them are mine?
        return True


def _is_of_a_group(tokens: list[Token], at: int) -> bool:
    """ "Of the three chairs" and "there are three chairs" only say what the target is among."""
    before = tokens[max(at - 3, 0) : at]
    is_singled_out = any(token.text == "one" for token in tokens[at:])
    return is_singled_out or any(token.kind in ("of", "there") for token in before)
