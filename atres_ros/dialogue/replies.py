"""What an operator's reply says, apart from any description in it."""

from dataclasses import dataclass
from typing import Literal

from atres_ros.language.tagger import words_of

Answer = Literal["yes", "no", "unsure", "neither", "cancel"]
# A reply that starts with one of these. The longest wins.
OPENINGS: dict[Answer, tuple[str, ...]] = {
    "yes": ("yes", "yeah", "yep", "yup", "y", "correct", "sure", "exactly", "ok", "okay", "that 's it", "that 's right",
            "that is right", "that 's the one", "that is the one", "i think so", "affirmative"),
    "no": ("no", "nope", "nah", "n", "wrong", "negative", "not that one", "not that", "the other one", "other one",
           "it is not that one", "i do n't think so"),
    "unsure": ("i do n't know", "i do not know", "i dont know", "do n't know", "dont know", "dunno", "idk", "no idea",
               "not sure", "i 'm not sure", "i am not sure", "maybe", "i ca n't tell", "skip"),
    "neither": ("neither", "none", "neither of them", "none of them", "none of those", "none of these"),
    "cancel": ("cancel", "stop", "never mind", "nevermind", "forget it", "quit", "abort"),
}  # fmt: skip
# Only as the whole reply: "it is on the left" is a description.
WHOLE: dict[str, Answer] = {"it is": "yes", "that one": "yes", "it is not": "no", "it is n't": "no", "it 's not": "no"}
CARDINALS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")
NUMBERS = {word: n for words in (CARDINALS, ORDINALS) for n, word in enumerate(words, 1)}
AROUND_A_NUMBER = {"the", "number", "it", "is", "'s", "please", "candidate", "option", "i", "mean", "want"}


@dataclass(frozen=True)
class Reply:
    answer: Answer | None
    number: int | None
    rest: str  # may describe the object


def read_reply(text: str) -> Reply:
    words = words_of(text)
    if whole := WHOLE.get(" ".join(word for word in words if word not in ".,!?")):
        return Reply(whole, None, "")
    openings = [
        (len(o.split()), answer)
        for answer, all_ in OPENINGS.items()
        for o in all_
        if words[: len(o.split())] == o.split()
    ]
    length, answer = max(openings, default=(0, None))
    rest = words[length:]
    core = [word for word in rest if word not in AROUND_A_NUMBER and word not in ".,!?:"]
    if len(core) == 2 and core[0] in ORDINALS and core[1] == "one":
        core = core[:1]
    if len(core) == 1 and (core[0] in NUMBERS or (core[0].isdecimal() and len(core[0]) < 6)):
        return Reply(answer, NUMBERS.get(core[0]) or int(core[0]), "")
    return Reply(answer, None, " ".join(rest).replace(" '", "'") if core else "")
