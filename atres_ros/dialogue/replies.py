"""What an operator's reply says, apart from any description in it."""

from dataclasses import dataclass
from typing import Literal

from atres_ros.language.tagger import words_of

Answer = Literal["yes", "no", "other", "unsure", "neither", "any", "all", "cancel"]
# A reply that starts with one of these. The longest wins.
OPENINGS: dict[Answer, tuple[str, ...]] = {
    "yes": ("yes", "yeah", "yep", "yup", "y", "correct", "sure", "exactly", "that 's it", "that 's right",
            "that is right", "that 's correct", "that 's the one", "that is the one", "i think so", "affirmative",
            "of course", "indeed", "definitely", "absolutely", "uh huh"),
    "no": ("no", "nope", "nah", "n", "wrong", "negative", "not that one", "not that", "not this one", "not really",
           "it is not that one", "it 's not that one", "that 's not it", "that 's wrong", "i do n't think so",
           "definitely not", "absolutely not", "of course not", "not at all"),
    "other": ("the other one", "other one", "the other", "another one", "a different one"),
    "unsure": ("i do n't know", "i do not know", "i dont know", "do n't know", "dont know", "dunno", "idk", "no idea",
               "i have no idea", "no clue", "not sure", "i 'm not sure", "i am not sure", "im not sure", "unsure",
               "maybe", "i ca n't tell", "i cannot tell", "ca n't tell", "i ca n't see", "hard to say", "skip",
               "i do n't remember", "both"),
    "neither": ("neither", "none", "neither one", "neither of them", "neither of those", "none of them",
                "none of those", "none of these"),
    "any": ("either", "either one", "either of them", "any", "any one", "any of them", "whichever", "does n't matter",
            "it does n't matter", "it does not matter", "i do n't care", "you choose"),
    "all": ("all of them", "both of them", "every one of them", "i want both", "i want them all"),
    "cancel": ("cancel", "stop", "never mind", "nevermind", "forget it", "forget about it", "quit", "abort"),
}  # fmt: skip
# Only as the whole reply: "it is on the left" is a description.
WHOLE: dict[str, Answer] = {
    "it is": "yes", "they are": "yes", "that one": "yes", "this one": "yes", "ok": "yes", "okay": "yes",
    "it is not": "no", "it is n't": "no", "it 's not": "no", "they are not": "no", "they are n't": "no",
}  # fmt: skip
HESITATIONS = ("um", "uh", "er", "hmm", "oh", "well", "sorry", "please", "ok", "okay", ",", ".", "!")
# These take back the last reply, or else a part of the sentence.
CORRECTIONS = ("i meant", "i was wrong", "i made a mistake", "my mistake", "correction", "scratch that", "undo",
               "go back", "take that back", "wait", "i changed my mind")  # fmt: skip
# After these, another thing's name is a new target and no landmark, and earlier replies that disagree are dropped.
RESTATEMENTS = ("actually", "instead", "i mean", "i want", "i need", "find", "looking for", "sorry")
CARDINALS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
ORDINALS = {"former": 1, "latter": -1, "last": -1}
ORDINALS |= {word: n for n, word in enumerate(("first", "second", "third", "fourth", "fifth", "sixth"), 1)}
ORDINALS |= {word: n for n, word in enumerate(("1st", "2nd", "3rd", "4th", "5th", "6th"), 1)}
AROUND_A_NUMBER = {"the", "number", "it", "is", "'s", "please", "candidate", "option", "i", "mean", "want", "actually"}


@dataclass(frozen=True)
class Reply:
    answer: Answer | None = None
    number: int | None = None  # of a candidate
    ordinal: int | None = None  # of an either/or's option, or else of a candidate; -1 is the last
    rest: str = ""  # may describe the object
    corrects: bool = False
    restates: bool = False


def read_reply(text: str, takes_yes: bool) -> Reply:
    """`takes_yes` says that a bare "right" is a yes, and no side."""
    words, corrects = words_of(text), False
    if takes_yes and [word for word in words if word not in HESITATIONS] == ["right"]:
        return Reply("yes")
    restates = any(_find(words, phrase) is not None for phrase in RESTATEMENTS)
    for phrase in CORRECTIONS:
        if (at := _find(words, phrase)) is not None and at < 6:
            words, corrects = words[at + len(phrase.split()) :], True
    if whole := WHOLE.get(" ".join(word for word in words if word not in ".,!?")):
        return Reply(whole, corrects=corrects)
    answer = None
    while True:  # "no, the other one"
        openings = [(len(o.split()), a) for a, all_ in OPENINGS.items() for o in all_ if _find(words, o) == 0]
        if openings:
            length, answer = max(openings)
            words = words[length:]
        elif words and (words[0] in HESITATIONS or words[0] == "actually"):
            words = words[1:]
        else:
            break
    core = [word for word in words if word not in AROUND_A_NUMBER and word not in ".,!?:"]
    if core and core[0] in ORDINALS and core[1:] in ([], ["one"]):
        return Reply(answer, ordinal=ORDINALS[core[0]], corrects=corrects)
    if len(core) == 1 and core[0].isdecimal() and len(core[0]) < 6:
        return Reply(answer, int(core[0]), corrects=corrects)
    if len(core) == 1 and core[0] in CARDINALS and "the" not in words:
        return Reply(answer, CARDINALS.index(core[0]) + 1, corrects=corrects)
    rest = " ".join(words).replace(" '", "'").replace(" n't", "n't") if core else ""
    return Reply(answer, rest=rest, corrects=corrects, restates=restates or corrects)


def _find(words: list[str], phrase: str) -> int | None:
    sought = phrase.split()
    return next((n for n in range(len(words)) if words[n : n + len(sought)] == sought), None)
