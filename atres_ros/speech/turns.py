"""What to do about each thing that is heard: pass it on, ask again, or ignore it."""

import math
import re
from dataclasses import dataclass

from rapidfuzz.distance import Levenshtein

from atres_ros.speech.echo import S_PER_LETTER, WORD, Echo
from atres_ros.speech.recognizer import Heard

AWAKE_S = 12  # how long a request needs no wake phrase, once the robot has asked for one
WAKE_SIMILARITY = 0.8  # one letter in five may be misheard
TRANSCRIPT_LAG_S = 0.5  # the least that a recogniser takes to notice an utterance's end
SOUNDS = re.compile(r"\[.*?\]|\(.*?\)|\*.*?\*|<.*?>")  # recognisers write noise as [BLANK_AUDIO], (music) or <unk>
AGAIN, LISTENING = "I did not catch that.", "I am listening."


@dataclass(frozen=True)
class Turn:
    words: str = ""  # the operator's request or reply
    prompt: str = ""  # for the robot to say


class Turns:
    def __init__(self, wake_phrase: str = "") -> None:
        self.echo = Echo()
        self._wake = WORD.findall(wake_phrase.lower())
        self._awake_until_s = -math.inf
        self._has_asked_again = False  # since the operator was last understood

    def take(self, heard: Heard, began_s: float, ended_s: float, question: str = "") -> Turn:
        """`question` is the open one. A reply to it needs no wake phrase."""
        whole = SOUNDS.sub("", heard.text).strip()
        own_removed = self.echo.without(whole, began_s, ended_s)
        text, is_sure = (whole, False) if own_removed is None else (own_removed, heard.is_sure)
        if self.echo.was_speaking_at(ended_s) or (
            not is_sure and self._has_asked_again and self.echo.touches(began_s, ended_s)
        ):
            return Turn()  # it may be the robot's own voice, and asking again would loop
        rest = self._after_wake(text)
        is_addressed = not self._wake or rest is not None or question or began_s < self._awake_until_s
        if not (is_addressed and WORD.search(text)):
            return Turn()
        if is_sure and rest != "":
            self._awake_until_s, self._has_asked_again = -math.inf, False
            return Turn(words=rest or text)
        self._awake_until_s, self._has_asked_again = ended_s + AWAKE_S, rest != ""
        return Turn(prompt=LISTENING if rest == "" else f"{AGAIN} {question or 'Please say it again.'}")

    def take_transcript(self, text: str, now_s: float, question: str = "") -> Turn:
        """Another recogniser tells neither how sure it is, nor when the words were spoken."""
        ended_s = now_s - TRANSCRIPT_LAG_S
        return self.take(Heard(text), ended_s - S_PER_LETTER * len(text), now_s, question)

    def _after_wake(self, text: str) -> str | None:
        """None without the phrase. One word may come before it."""
        words = list(WORD.finditer(text))[: len(self._wake) + 2]
        fits = [
            (Levenshtein.normalized_similarity("".join(self._wake), heard), -words[last].end())
            for first in (0, 1)
            for last in range(first, len(words))
            if (heard := "".join(word[0].lower() for word in words[first : last + 1]))
        ]
        fit, end = max(fits, default=(0, 0))
        return text[-end:].lstrip(" .,:?!") if fit >= WAKE_SIMILARITY else None
