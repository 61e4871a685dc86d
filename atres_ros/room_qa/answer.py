"""What a question about the room gets back."""

from dataclasses import dataclass
from typing import Any

NOT_LOCAL = (
    "I cannot answer that. Ask how many, is there, where, what colour, how big, or what is on or next to something."
)


@dataclass(frozen=True)
class Answer:
    text: str  # the sentence for the operator
    short: str = ""  # the bare answer, such as "4" or "brown"; empty when there is none
    answered: bool = False
    object_ids: tuple[int, ...] = ()  # the objects that it rests on, or those that the question may have meant
    needs_whole_map: bool = False  # it counts, lists or denies, so one more object could change it

    def to_json(self) -> dict[str, Any]:
        return {"text": self.text, "short": self.short, "answered": self.answered, "object_ids": list(self.object_ids)}


class NoAnswerError(Exception):
    """The scene does not hold what a question is about. The message says so to the operator."""

    def __init__(self, text: str, object_ids: tuple[int, ...] = ()) -> None:
        super().__init__(text)
        self.answer = Answer(text, object_ids=object_ids, needs_whole_map=not object_ids and text != NOT_LOCAL)


class BeyondBoxesError(NoAnswerError):
    """Names, boxes and colours do not settle the question by themselves, so an LLM may try."""
