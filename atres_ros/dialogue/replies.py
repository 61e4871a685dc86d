"""The parts of an operator's reply: a plain answer, numbers, what the object is, and what it is not."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from atres_ros.language.context import DESCRIBING, SWEEPING
from atres_ros.language.nouns import vocabulary
from atres_ros.language.phrases import ATTRIBUTES
from atres_ros.language.tagger import tag, words_of

CLAUSE_ENDS = (",", ".", ";", "!", "?", "but")
NAMELESS = ("filler", "pronoun", "that", "determiner", "then", "comma", "stop")  # kinds of token that name nothing
Words = list[str]


@dataclass(frozen=True)
class Reply:
    answer: str | None = None  # a key of `openings` in replies.yaml
    rest: str = ""  # may describe the object
    denied: tuple[str, ...] = ()  # what it is not
    corrects: bool = False
    restates: bool = False
    requests: bool = False
    hints: bool = False


def _phrases() -> dict[str, Any]:
    return vocabulary("replies", __package__)


def read_reply(text: str, takes_yes: bool) -> Reply:
    """`takes_yes` says that a bare "right" is a yes, and no side."""
    words, phrases = words_of(text), _phrases()
    restates, requests = (bool(_spans(words, phrases[name])) for name in ("restatements", "requests"))
    corrects = False
    for start, end in _spans(words, phrases["corrections"])[:1]:
        if set(words[:start]) <= {"no", *phrases["hesitations"]}:
            words, corrects = words[end:], True
    words = words[max((end for start, end in _spans(words, phrases["second_thoughts"]) if start), default=0) :]
    answer, words = _opening(words)
    if takes_yes and _bare(words) == ["right"]:
        answer, words = answer or "yes", []
    if _runs_on(answer, words, words_of(text), takes_yes):
        answer, words = "unsure", []
    if answer == "unsure":  # "I don't know where the door is" says nothing of the door
        words = words[next((n for n, word in enumerate(words) if word in CLAUSE_ENDS), len(words)) :]
    elif answer == "neither" and words[:1] in (["is"], ["are"]):  # "none of them are red" is about the question
        answer, words = "unsure", []
    elif answer == "sole":
        answer, words = _after_sole(words)
    elif answer in ("any", "all", "both") and "but" in words[:2]:
        # "All of them but the red one" excepts it. After a comma, "but" may as well say which is wanted.
        rest = words[words.index("but") + 1 :]
        is_exception = not _spans(words_of(text), [", but"]) and _starts_description(rest)
        answer, words = (None, ["not", *rest]) if is_exception else (None, rest) if "not" in rest else ("unsure", [])
    elif answer == "yes" and "but" in words[:2]:
        answer = None
    hints = any(word in phrases["hints"] for word in words[:1])
    reply = Reply(answer, corrects=corrects, restates=restates or corrects, requests=requests, hints=hints)
    return _with_clauses(reply, words)


def _after_sole(words: Words) -> tuple[str, Words]:
    """ "Only one of them is red" is about the question. In "only one printer here", the name is what is left."""
    if words[:1] in (["of"], ["is"], ["that"]) and len(_bare(words)) > 2:
        return "unsure", []
    for start, end in reversed(_spans(words, _phrases()["around_the_only_one"])):
        words = words[:start] + words[end:]
    return "sole", [] if _bare(words) == ["one"] else words


def _runs_on(answer: str | None, rest: Words, whole: Words, takes_yes: bool) -> bool:
    """Whether an opening with no pause after it may deny what follows: "no red", "I don't care for the red one"."""
    if not rest or whole[: -len(rest)][-1:] in ([","], ["."], ["!"]):
        return False
    if answer == "any":
        return rest[0] in ("for", "about")
    return answer == "no" and not takes_yes and tag(rest[0])[0].kind in ATTRIBUTES


def only_cancels(text: str) -> bool:
    """ "Never mind" and "cancel that" do; "stop sign" names a thing."""
    reply = read_reply(text, takes_yes=False)
    return reply.answer == "cancel" and all(token.kind in NAMELESS for token in tag(reply.rest))


def numbers_in(text: str, noun: str) -> list[int]:
    """Of "2", "number two", "chair 2" or "1 and 3"."""
    words, cardinals = words_of(text), _phrases()["cardinals"]
    core = [word for word in words if word not in (*_phrases()["around_a_number"], *noun.split())]
    if not all((word.isdecimal() and len(word) < 6) or (word in cardinals and "the" not in words) for word in core):
        return []
    return [int(word) if word.isdecimal() else cardinals.index(word) + 1 for word in core]


def ordinal_in(text: str) -> int | None:
    """Of "the second one"; -1 is the last."""
    core = [word for word in words_of(text) if word not in _phrases()["around_a_number"]]
    return _phrases()["ordinals"].get(core[0]) if core and core[1:] in ([], ["one"]) else None


def _opening(words: Words) -> tuple[str | None, Words]:
    """The last answer in a run of them, as in "no, the other one", and the words after it."""
    answer, phrases = None, _phrases()
    while words:
        if whole := next((a for a, texts in phrases["whole"].items() if _bare(words) in map(_words, texts)), None):
            return answer if whole == "yes" and answer else whole, []
        starts = [
            (end, a) for a, texts in phrases["openings"].items() for at, end in _spans(words[:7], texts) if not at
        ]
        length, opening = max(starts, default=(int(words[0] in phrases["hesitations"]), answer))
        if not length:
            break
        # "Definitely not red" is no yes.
        answer, words = None if opening == "yes" and words[length : length + 1] == ["not"] else opening, words[length:]
        if starts and answer == "unsure":
            break
    return answer, words


def _with_clauses(reply: Reply, words: Words) -> Reply:
    said: Words = []
    denied: list[Words] = []
    while words:
        length = max((end for start, end in _spans(words[:4], _phrases()["denials"]) if not start), default=0)
        length = length or _exception_start(words)
        ends = (n for n in range(length, len(words)) if words[n] in CLAUSE_ENDS or words[n] in ("instead", "except"))
        end = next((n for n in ends if n), len(words))
        if again := _spans(words[length:end], ["and not"]) * bool(length):  # "not blue and not red"
            at = length + again[0][0]
            words = [*words[:at], "nor", *words[at + 2 :]]
            continue
        if length:
            denied.append([])
            for word in words[length:end]:
                denied += [[]] * (word in ("or", "nor"))
                denied[-1] = denied[-1] + [word] * (word not in ("or", "nor"))
        elif words[0] in CLAUSE_ENDS:
            said, end = said + words[:1] * bool(said), 1
        else:
            said += words[:end]
        words = words[end:]
    return replace(reply, rest=_text(said) if _bare(said) else "", denied=tuple(map(_text, filter(None, denied))))


def _exception_start(words: Words) -> int:
    """Where the excepted thing starts in "any colour but red" and "it can be anything but red", or 0."""
    end = next((n for n, word in enumerate(words) if word in CLAUSE_ENDS), len(words))
    if words[end : end + 1] != ["but"] or set(words[:end]).isdisjoint(SWEEPING):
        return 0
    if any(token.kind in (*DESCRIBING, "not") for token in tag(_text(words[:end]))):
        return 0
    return end + 1 if _starts_description(words[end + 1 :]) else 0


def _starts_description(words: Words) -> bool:
    """Unlike a new clause: "but it must be red"."""
    return any(token.kind in (*DESCRIBING, "determiner", "number", "ordinal") for token in tag(_text(words))[:1])


def _spans(words: Words, phrases: Iterable[str]) -> list[tuple[int, int]]:
    likely = [p for p in map(_words, phrases) if p[0] in words]
    return sorted((n, n + len(p)) for p in likely for n in range(len(words)) if words[n : n + len(p)] == p)


@cache
def _words(phrase: str) -> Words:
    return words_of(phrase)


def _bare(words: Words) -> Words:
    return [word for word in words if word not in CLAUSE_ENDS]


def _text(words: Words) -> str:
    return " ".join(words).replace(" '", "'").replace(" n't", "n't")
