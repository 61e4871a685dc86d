"""Made-up words that stand in a sentence for what the parser cannot know, and what they mean in its reading."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product
from string import ascii_lowercase

from atres_ros.errors import NotUnderstoodError
from atres_ros.language.relation_words import Relations
from atres_ros.language.sentence import parse
from atres_ros.language.triples import Constraint, Mention, Reading

STAND_INS = [f"qqxz{a}{b}" for a, b in product(ascii_lowercase, repeat=2)]  # like no word, so never respelt
Words = list[str]
Swap = tuple[Words, int]  # the new words, and how many old ones they replace
Resolve = Callable[[Mention], Mention]  # from the mention as it was parsed, to what is meant


@dataclass(frozen=True)
class _StandIn:
    words: str  # as they were said
    resolve: Resolve


class StandIns:
    """Of one sentence. One that the parser drops is reported as unread."""

    def __init__(self) -> None:
        self._stand_ins: dict[str, _StandIn] = {}
        self._used: set[str] = set()
        self.nouns: set[str] = set()  # those that take a noun's place
        self.unread: list[str] = []  # words that turn out to mean nothing here

    def __bool__(self) -> bool:
        return bool(self._stand_ins)

    def _add(self, words: Words, resolve: Resolve) -> str:
        word = STAND_INS[len(self._stand_ins)]
        self._stand_ins[word] = _StandIn(" ".join(words).replace(" '", "'"), resolve)
        return word

    def noun(self, words: Words, resolve: Resolve) -> Swap:
        self.nouns.add(word := self._add(words, lambda said: resolve(replace(said, noun=None))))
        return ["the", word], len(words)

    def determiner(self, words: Words, resolve: Resolve) -> Swap:
        """The parser keeps an owner as a modifier of the noun that follows."""
        return ["the", self._add(words, resolve), "'s"], len(words)

    def room(self, words: Words, resolve: Resolve) -> Words:
        """The parser takes any noun before "room" for a room."""
        self.nouns.add(word := self._add(words, resolve))
        return ["the", word, "room"]

    def read(self, words: Words, labels: set[str], relations: Relations, about: str | None) -> Reading:
        try:
            plain = parse(
                " ".join(words).replace(" '", "'").replace(" n't", "n't"), labels | self.nouns, relations, about
            )
        except NotUnderstoodError as error:
            raise type(error)(self._as_said(str(error))) from None
        reading = self._resolved(plain)
        target = reading.target
        for word, stand_in in self._stand_ins.items():  # "every mug except Anna's mug"
            is_banned = word not in self._used and any(word in clause for clause in plain.forbidden)
            banned = stand_in.resolve(Mention(target.noun)) if is_banned else None
            if banned and banned.among and not set(banned.among) & set(target.among or ()):
                target = replace(target, besides=(*target.besides, *banned.among))
                self._used.add(word)
        lost = [stand_in.words for word, stand_in in self._stand_ins.items() if word not in self._used]
        steps = tuple(replace(step, target=target) if step.is_on_target else step for step in reading.steps)
        return replace(
            reading, target=target, steps=steps, unread=tuple(dict.fromkeys([*reading.unread, *self.unread, *lost]))
        )

    def _resolved(self, reading: Reading) -> Reading:
        view, goal = reading.viewpoint, reading.destination
        return replace(
            reading,
            target=self._mention(reading.target),
            viewpoint=view and replace(view, anchor=self._mention(view.anchor)),
            destination=goal and self._constraint(goal),
            alternative=reading.alternative and self._resolved(reading.alternative),
            steps=tuple(map(self._resolved, reading.steps)),
            text=self._as_said(reading.text),
            unread=tuple(map(self._as_said, reading.unread)),
            of_rooms=tuple(map(self._as_said, reading.of_rooms)),
            forbidden=tuple(map(self._as_said, reading.forbidden)),
        )

    def _constraint(self, constraint: Constraint) -> Constraint:
        referents = tuple(map(self._mention, constraint.referents))
        return replace(constraint, referents=referents, value=referents[0].name) if referents else constraint

    def _mention(self, said: Mention) -> Mention:
        said = replace(said, constraints=tuple(map(self._constraint, said.constraints)))
        for word, stand_in in self._stand_ins.items():
            if f"{word}'s" in said.modifiers or said.noun == word or said.room == f"{word} room":
                self._used.add(word)
                bare = replace(said, modifiers=tuple(m for m in said.modifiers if m != f"{word}'s"))
                said = stand_in.resolve(bare)
        return replace(said, noun=said.noun and self._as_said(said.noun))

    def _as_said(self, text: str) -> str:
        for word, stand_in in self._stand_ins.items():
            text = re.sub(rf"(?:the )?{word}(?:'s| room)?", stand_in.words.replace("\\", ""), text)
        return text
