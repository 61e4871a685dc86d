"""What a sentence, and the replies so far, come to."""

from dataclasses import asdict, dataclass, field
from typing import Any

from atres_ros.floorplan.plan import Plan
from atres_ros.floorplan.unseen import UnseenArea
from atres_ros.grounding.reasons import Reason
from atres_ros.language.triples import Triple
from atres_ros.scene.annotations import Lesson
from atres_ros.scene.scene import SceneObject


@dataclass(frozen=True)
class Candidate:
    object: SceneObject
    probability: float


@dataclass(frozen=True)
class Destination:
    """Where a command says that the target should go."""

    relation: str
    name: str
    object_id: int | None  # None unless one object is surely meant


@dataclass(frozen=True)
class Step:
    """One step of a command that has several."""

    text: str
    verb: str
    name: str  # of its object, or of the room that it goes to
    status: str  # of its object, as in `Result`
    object_ids: tuple[int, ...]  # empty unless found
    destination: Destination | None


@dataclass(frozen=True)
class Result:
    status: str  # "found", "ambiguous" or "not_found"
    message: str
    selected: tuple[int, ...] = ()  # the best answer now; act on it only when found
    candidates: tuple[Candidate, ...] = ()  # best first
    question: str | None = None
    rounds: int = 0
    understood: bool = True
    cancelled: bool = False
    triples: tuple[Triple, ...] = ()
    viewpoint: str | None = None
    reasons: tuple[Reason, ...] = ()
    verb: str | None = None
    destination: Destination | None = None
    steps: tuple[Step, ...] = ()  # in order; empty when the sentence has only one
    destination_candidates: tuple[Candidate, ...] = ()  # while the question is about the destination
    landmarks: tuple[int, ...] = ()  # the ids of the objects that the question names
    asks_color: bool = False  # the question is about colour, so a display must not paint over the candidates
    lesson: Lesson | None = None  # what the sentence taught
    plan: Plan | None = field(default=None, compare=False, repr=False)  # when one object is found
    # For `not_found`: where it may still be. Empty if all of that has been seen, and None if the scene does not show.
    unseen: tuple[UnseenArea, ...] | None = field(default=None, compare=False, repr=False)

    @property
    def choices(self) -> tuple[Candidate, ...]:
        """What the question is about: a reply of "2" picks the second."""
        return self.destination_candidates or self.candidates

    @property
    def referents(self) -> list[int]:
        """The objects that the selected ones were described by."""
        return list(dict.fromkeys(n for r in self.reasons if r.object_id in self.selected for n in r.referent_ids))

    def to_json(self, explain: bool = False) -> dict[str, Any]:
        data: dict[str, Any] = {
            "status": self.status,
            "selected": list(self.selected),
            "candidates": [c.object.summary() | {"probability": round(c.probability, 4)} for c in self.candidates],
            "question": self.question,
            "rounds": self.rounds,
            "message": self.message,
            "verb": self.verb,
            "destination": self.destination and asdict(self.destination),
            "steps": [asdict(step) | {"object_ids": list(step.object_ids)} for step in self.steps],
        }
        data |= {"plan": self.plan and self.plan.to_json(), "lesson": self.lesson and asdict(self.lesson)}
        data["destination_candidates"] = [c.object.summary() for c in self.destination_candidates]
        data["landmarks"] = list(self.landmarks)
        data["unseen"] = None if self.unseen is None else [area.to_json() for area in self.unseen]
        if explain:
            data |= {"triples": [asdict(t) for t in self.triples], "viewpoint": self.viewpoint}
            data |= {"referents": self.referents, "reasons": [asdict(reason) for reason in self.reasons]}
        return data
