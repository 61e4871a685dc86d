"""Tells the robot's own voice from the operator's, by when it spoke and by what it said."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from rapidfuzz.fuzz import partial_ratio, ratio

S_PER_LETTER = 0.065  # of a usual voice
TAIL_S = 0.3  # the room's reverberation, and the sound card's buffers
REMEMBERED_S = 10  # a synthesiser or a recogniser may be this late
LONGEST_SOUND_S = 60  # for a synthesiser that never reports its end
ALIKE, CONTAINED = 75, 90  # fuzzy ratios, of 100: for whole clauses of the robot's, and for a fragment of one
WORD = re.compile(r"[\w']+")
NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


@dataclass
class _Span:
    began_s: float
    ended_s: float
    text: str = ""

    def overlaps(self, began_s: float, ended_s: float, tail_s: float = 0) -> bool:
        return began_s < self.ended_s + tail_s and ended_s > self.began_s


class Echo:
    """One thread may tell it what the robot says while another asks about what was heard."""

    def __init__(self) -> None:
        self._said: deque[_Span] = deque(maxlen=8)  # with guessed times
        self._sounds: deque[_Span] = deque(maxlen=8)  # with known ones

    def said(self, text: str, now_s: float) -> None:
        start_s = max(now_s, self._said[-1].ended_s) if self._said else now_s
        # Repeats share a span, so that they do not push out a question that may yet be heard.
        is_repeat = start_s > now_s and self._said[-1].text == text
        began_s = self._said.pop().began_s if is_repeat else now_s
        self._said.append(_Span(began_s, start_s + S_PER_LETTER * len(text) + TAIL_S, text))

    def sounding(self, is_on: bool, now_s: float) -> None:
        """The loudspeaker has started or stopped. Either may be told more than once."""
        was_on = bool(self._sounds) and self._sounds[-1].ended_s > now_s
        if is_on and not was_on:
            self._sounds.append(_Span(now_s, now_s + LONGEST_SOUND_S))
        elif was_on and not is_on:
            self._sounds[-1].ended_s = now_s
            for span in list(self._said):
                if span.ended_s > self._sounds[-1].began_s:
                    span.ended_s = now_s

    def was_speaking_at(self, ended_s: float) -> bool:
        """Whether the loudspeaker was on when an utterance ended, so that it need not be listened to."""
        return any(span.overlaps(ended_s, ended_s, TAIL_S) for span in list(self._sounds))

    def touches(self, began_s: float, ended_s: float) -> bool:
        """Whether the robot spoke, or is guessed to have, during an utterance."""
        return any(span.overlaps(began_s, ended_s) for span in [*self._said, *self._sounds])

    def without(self, text: str, began_s: float, ended_s: float) -> str | None:
        """What is left of an utterance once the robot's own words are taken from its start.

        None if it began under the loudspeaker with other words, which may be the robot's, misheard.
        """
        own = " ".join(span.text for span in list(self._said) if span.overlaps(began_s, ended_s, REMEMBERED_S))
        words, touched = _words(text), self.touches(began_s, ended_s)
        matches = [
            (score * len(" ".join(run)), length)
            for run, opens in _runs(own)
            for length in range(1, len(words) + 1)
            # An operator repeats a question's options, but neither its opening nor its "or".
            if touched or (opens and run[:2] == words[:2]) or ("or" in run and "or" in words[:length])
            if (score := ratio(" ".join(run), " ".join(words[:length])) - ALIKE) >= 0
        ]
        if matches:
            rest = text[list(WORD.finditer(text))[max(matches)[1] - 1].end() :]
            return rest.lstrip(" .,?!")
        if any(span.overlaps(began_s, ended_s) for span in list(self._sounds)):
            return None
        is_fragment = partial_ratio(f" {' '.join(words)} ", f" {' '.join(_words(own))} ") >= CONTAINED
        return "" if touched and is_fragment else text


def _runs(text: str) -> Iterator[tuple[list[str], bool]]:
    """Each run of whole clauses, and whether it opens a sentence."""
    clauses = re.findall(r"[^.,?!]+[.,?!]*", text)
    for first in range(len(clauses)):
        for last in range(first, len(clauses)):
            yield _words(" ".join(clauses[first : last + 1])), not first or not clauses[first - 1].endswith(",")


def _words(text: str) -> list[str]:
    return [str(NUMBERS.index(word) + 1) if word in NUMBERS else word for word in map(str.lower, WORD.findall(text))]
