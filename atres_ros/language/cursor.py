"""A place in a sentence's phrases, and what the phrases around it say."""

from itertools import pairwise

from atres_ros.language.phrases import Phrase

END = Phrase("stop")


class Cursor:
    def __init__(self, phrases: list[Phrase]) -> None:
        self.phrases, self.at = phrases, 0

    @property
    def read(self) -> list[Phrase]:
        """Up to and with the phrase in hand."""
        return self.phrases[: self.at]

    @property
    def ahead(self) -> list[Phrase]:
        return self.phrases[self.at :]

    def take(self) -> Phrase:
        self.at += 1
        return self.phrases[self.at - 1]

    def peek(self, offset: int = 0) -> Phrase:
        """0 is the next phrase, -1 the one in hand, -2 the one before it."""
        at = self.at + offset
        return self.phrases[at] if 0 <= at < len(self.phrases) else END

    def kind(self, offset: int = 0) -> str:
        return self.peek(offset).kind

    def next_clause(self) -> Phrase:
        """The phrase after the next comma or verb."""
        return next((phrase for before, phrase in pairwise(self.ahead) if before.kind in ("comma", "verb")), END)

    def in_relative_clause(self) -> bool:
        """Shortly after "that is"."""
        read = self.read
        return any(p.kind == "that" for p in read[-5:-1]) and any(p.kind == "be" for p in read[-4:-1])

    def is_two_things(self) -> bool:
        """Whether the whole request is "the laptop and the monitor"."""
        kinds = [p.kind for p in self.phrases if p.kind not in ("verb", "stop", "you") and p.thing.pronoun != "me"]
        return kinds == ["thing", "and", "thing"]
