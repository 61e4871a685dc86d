"""From text to tokens: words found in the vocabulary, misspellings mended."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache, lru_cache

from rapidfuzz import process
from rapidfuzz.distance import OSA
from spellchecker import SpellChecker

from atres_ros.language.nouns import known_nouns, singular, vocabulary
from atres_ros.language.relation_words import NO_RELATIONS, PLACE_RELATIONS, Relations

LONGEST_PHRASE = 8
SIGNS = "\u2190-\u27bf\U0001f645\U0001f680-\U0001f6ff"  # such as a cross or "no entry", which may deny the words
WORD = re.compile(rf"[^\W_]+?(?=n't\b)|n't\b|'(?:s|re|m|ll|ve|d)\b|[^\W_]+|[.,;:!?()\[\]\u2014{SIGNS}]")
HYPHENATED = re.compile(r"\b([^\W\d_]{3,})(?:-[^\W_]+)+")  # a brand such as "Cheez-It" is one word
CAPITALISED = re.compile(r"(?<=[a-z] )[A-Z][^\W_]+")  # within a sentence it is a name, though no dictionary has it
APOSTROPHES = str.maketrans(dict.fromkeys("\u2019\u2018\u00b4\u02bc\u2032`", "'"))
RESPELLINGS = {
    r"\b(do|does|did|is|are|was|were|ca|wo|should|would|could|must|need|have|has|ai) ?n ?'?t\b": r"\1n't",
    r"\bcannot\b": "can't",
    r"\b(i)(m)\b|\b(you)(re)\b": r"\1\3'\2\4",
    r"\bdo (me|us) a( \w+)? favou?r\b": "do me a favor",
    r"\s[-\u2013]+\s": "\u2014",
}
# "When you have a moment", "if you get the chance", and the like.
AT_LEISURE = re.compile(
    r"\b(if|when|whenever|once|as soon as) you('ve| have)?( got| get| have| find)?( a| the| some)?( spare| free)? "
    r"(chance|moment|minute|second|sec|time)\b"
)


@dataclass(frozen=True)
class Token:
    kind: str  # a section of grammar.yaml, a `word` entry's name, "filler", "noun", "unknown" or "nonsense"
    value: str
    text: str


EDGE = Token("stop", "", "")
IT = Token("pronoun", "it", "it")


def token_at(tokens: list[Token], at: int) -> Token:
    """Past either end there is a stop."""
    return tokens[at] if 0 <= at < len(tokens) else EDGE


def words_of(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text.translate(APOSTROPHES)).lower()
    for pattern, spelling in RESPELLINGS.items():
        text = re.sub(pattern, spelling, text)
    return WORD.findall(AT_LEISURE.sub("when you can", text))


def text_of(tokens: Iterable[Token]) -> str:
    return re.sub(r" (?=n't|'|[.,;:!?])", "", " ".join(token.text for token in tokens)).strip(" .,;:!?")


def tag(text: str, labels: Collection[str] = (), relations: Relations = NO_RELATIONS) -> list[Token]:
    """`labels` and `relations` add the scene's own names and the grounder's own relations to the vocabulary."""
    names = {" ".join(words_of(label)) or label for label in labels}
    taught = {" ".join(words_of(phrase)): ("relation", slot) for slot, own in relations.items() for phrase in own.said}
    own_words = {word for name in (*names, *taught) for word in name.split()}
    names = {singular(name) for name in names}
    # "Left side" is a place until "of the desk" follows.
    extra = {name.replace("_", " "): ("relation", name) for name in relations.keys() - PLACE_RELATIONS.values()}
    text = HYPHENATED.sub(lambda found: found[0] if _is_readable(found[1]) else found[0].replace("-", ""), text)
    brands = {word.lower() for word in CAPITALISED.findall(text)}
    words = [part for word in words_of(text) for part in ([word] if word in own_words else _mended(word))]
    tokens, start = [], 0
    while start < len(words):
        for end in range(min(start + LONGEST_PHRASE, len(words)), start, -1):
            phrase = " ".join(words[start:end])
            entry = taught.get(phrase) or _grammar().get(phrase) or extra.get(phrase)
            if not entry and (singular(phrase) in known_nouns() or singular(phrase) in names):
                entry = ("noun", phrase)
            if not entry and end - start == 2 and (joined := _joined(words[start], words[start + 1], names)):
                entry, phrase = ("noun", joined), joined
            if phrase in vocabulary("nouns")["rooms"]:
                entry = ("setting", "room")
            if entry:
                break
        else:
            entry = ("unknown" if phrase in own_words or phrase in brands or is_word(phrase) else "nonsense", phrase)
        is_a_name = (entry[0] in ("verb", "color") and phrase != "let") or phrase in ("will", "may")
        if is_a_name and words[end : end + 1] == ["'s"]:  # "Mark's mug"
            entry = ("unknown", phrase)
        tokens.append(Token(*entry, phrase))
        start = end
    return tokens


def _joined(first: str, second: str, names: set[str]) -> str | None:
    """A name that was typed as two words: "lap top"."""
    is_name = singular(first + second) in known_nouns() or singular(first + second) in names
    return first + second if is_name and len(first) > 2 and len(second) > 2 and first not in _grammar() else None


@cache
def _grammar() -> dict[str, tuple[str, str]]:
    sections = dict(vocabulary("grammar"))
    entries = dict.fromkeys(sections.pop("filler"), ("filler", ""))
    entries |= dict.fromkeys(sections.pop("courtesy"), ("filler", "courtesy"))
    del sections["verbs"]
    for kind, meanings in sections.items():
        for meaning, phrases in meanings.items():
            entries |= dict.fromkeys(phrases, (meaning if kind == "word" else kind, str(meaning)))
    return entries


@cache
def _own_words() -> list[str]:
    """Names come first, so that they win a tie as a correction."""
    return list(
        dict.fromkeys(
            word for phrase in (*known_nouns(), *vocabulary("nouns")["rooms"], *_grammar()) for word in phrase.split()
        )
    )


@cache
def _english() -> SpellChecker:
    return SpellChecker()


def is_word(word: str) -> bool:
    return word in _english() or singular(word) in _english() or word.isdigit()


def _is_readable(word: str) -> bool:
    return is_word(word := word.lower()) or word in _own_words() or _mended(word) != (word,)


@lru_cache(4096)
def _mended(word: str) -> tuple[str, ...]:
    """A real word is left alone, however like a known one: a pouch is not a couch."""
    own = _own_words()
    if len(word) < 3 or word in own or singular(word) in own or is_word(word):
        return (word,)
    for cut in range(len(word) - 2, 1, -1):
        first, second = word[:cut], word[cut:]
        if len(word) > 6 and first in own and (second in own or singular(second) in own) and len(second) > 2:
            return first, second
    for stem, ending in ((word, ""), (singular(word), "s")):
        match = process.extractOne(stem, own, scorer=OSA.distance, score_cutoff=1 + (len(stem) > 6))
        if match and (not ending or singular(match[0]) in known_nouns()):  # only a name has a plural
            return (match[0] + ending * (not match[0].endswith("s")),)
    return (word,)
