"""One reason not to act on a candidate without asking."""

from dataclasses import dataclass
from typing import Literal

from atres_ros.language.triples import Constraint


@dataclass(frozen=True)
class Doubt:
    kind: Literal["unread", "unchecked", "unseen", "misnamed", "untrue"]
    words: str
    constraint: Constraint | None = None
    is_detail: bool = False  # of how the object or a landmark looks, and not of what or where the object is
    is_binding: bool = True  # it must be asked about
