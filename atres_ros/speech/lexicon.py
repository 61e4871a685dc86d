"""The words that an operator is likely to say, which settle what the sound leaves in doubt."""

import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

import yaml

from atres_ros.language.nouns import known_nouns, plural

LETTERS = re.compile(r"[a-z]+")


class Lexicon:
    """The words that sentences and replies are read with, and those of the room's names and the question."""

    def __init__(self, names: Iterable[str] = (), question: str = "") -> None:
        listed = [LETTERS.findall(name.lower()) for name in names]
        own = set(LETTERS.findall(question.lower())).union(*listed)
        heads = [] if question else [words[-1] for words in listed if words]  # a reply may well name nothing
        self._nouns = {form: head for head in heads for form in (head, plural(head))}
        self._words = _understood() | own | {plural(word) for word in own}
        self._beginnings = {word[:n] for word in self._words for n in range(1, len(word) + 1)}

    def named(self, text: str) -> int:
        """How many different things of the room it names."""
        return len({self._nouns[word] for word in LETTERS.findall(text.lower()) if word in self._nouns})

    def unknown_words(self, text: str, is_whole: bool) -> int:
        """How many of its words are not among them. Unless it `is_whole`, the last may still grow into one."""
        words = LETTERS.findall(text.lower())
        if not is_whole and text[-1:].isalpha() and words and words[-1] in self._beginnings:
            words.pop()
        return sum(word not in self._words for word in words)


@cache
def _understood() -> set[str]:
    tables = [files("atres_ros.language") / "grammar.yaml", files("atres_ros.dialogue") / "replies.yaml"]
    text = " ".join(str(yaml.safe_load(table.read_bytes())) for table in tables)
    return set(LETTERS.findall(" ".join([text, *known_nouns(), *map(plural, known_nouns())])))
