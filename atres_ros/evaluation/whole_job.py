"""The whole job: a perceived scene, a bare class name, and a simulated operator who knows only the true room."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from atres_ros import api
from atres_ros.config import Config
from atres_ros.dialogue.questions import MAX_NUMBERED
from atres_ros.dialogue.result import Result
from atres_ros.evaluation.operator import Operator
from atres_ros.evaluation.transcript import Exchange
from atres_ros.scene.geometry import box_iou
from atres_ros.scene.scene import Scene, SceneObject

RIGHT_IOU = 0.25
# A person also accepts a poorer box, if it fits no other thing better. Such an answer is scored as wrong.
ACCEPTED_IOU = 0.1
# Structure, things with no name, and books, which are labelled one by one on some shelves.
NOT_ASKED_FOR = ("wall", "floor", "ceiling", "object", "book", "books")
NOTHING = -1  # in place of an id, for a box that is not on the operator's target


@dataclass(frozen=True)
class Job:
    target: SceneObject  # of the true room
    exchanges: tuple[Exchange, ...]
    status: str
    iou: float  # of the selected box with the target's
    is_mapped: bool  # some object of the scene has the right box
    is_candidate: bool  # one of the first candidates has it

    @property
    def outcome(self) -> str:
        return self.status if self.status != "found" else "right" if self.iou >= RIGHT_IOU else "wrong"

    @property
    def cause(self) -> str:
        """The first stage that lost the target."""
        return "dialogue" if self.is_candidate else "naming" if self.is_mapped else "mapping"

    def __str__(self) -> str:
        lines = [f"the {self.target.label} (id {self.target.id})"]
        lines += [f"  {e.question} > {e.reply}{'' if e.understood else ' (not understood)'}" for e in self.exchanges]
        cause = "" if self.outcome == "right" else f", lost in {self.cause}"
        return "\n".join([*lines, f"  {self.outcome}, IoU {self.iou:.2f}{cause}"])


def play_room(scene: Scene, truth: Scene, config: Config, noise: float = 0.0, seed: int = 0) -> Iterator[Job]:
    """One dialogue for each thing in `truth`, which is in the frame of `scene`.

    The operator reads each question, and sees where the robot stands. With `dialogue.screen` it also sees the numbered
    boxes.
    """
    truth = replace(truth, viewpoint=scene.viewpoint)
    for target in truth.objects:
        if target.label in NOT_ASKED_FOR:
            continue
        operator = Operator(truth, target.id, noise, f"{seed} {target.id}")
        dialogue, exchanges = api.start(scene, f"the {target.label}", config), []
        first = _shown(dialogue.result, None)
        while question := dialogue.result.question:
            marks = _as_seen(_shown(dialogue.result), target, truth) if config.dialogue.screen else ()
            reply = operator.reply(question, marks)
            is_understood = not dialogue.reply(reply).message.startswith("I did not understand the reply")
            exchanges.append(Exchange(question, reply, is_understood))
        selected = [c.object for c in dialogue.result.candidates if c.object.id in dialogue.result.selected]
        yield Job(
            target,
            tuple(exchanges),
            dialogue.result.status,
            float(_ious(selected, target).max(initial=0)),
            bool((_ious(scene.latest.objects, target) >= RIGHT_IOU).any()),
            bool((_ious(first, target) >= RIGHT_IOU).any()),
        )


def job_scores(jobs: Sequence[Job]) -> dict[str, float]:
    """Shares of the jobs, but for `rounds` and `unsure`, which is the share of the replies that were "I don't know".

    `loose` are those of the wrong ones that are on the right thing, with a poor box.
    """
    outcomes = Counter(job.outcome for job in jobs)
    causes = Counter(job.cause for job in jobs if job.outcome != "right")
    replies = [exchange.is_unsure for job in jobs for exchange in job.exchanges]
    return {
        **{name: outcomes[name] / len(jobs) for name in ("right", "wrong", "ambiguous", "not_found")},
        "loose": fmean(job.outcome == "wrong" and job.iou >= ACCEPTED_IOU for job in jobs),
        "rounds": len(replies) / len(jobs),
        "unsure": fmean(replies or [0]),
        **{name: causes[name] / len(jobs) for name in ("mapping", "naming", "dialogue")},
    }


def _shown(result: Result, most: int | None = MAX_NUMBERED) -> list[SceneObject]:
    return [candidate.object for candidate in result.candidates[:most]]


def _as_seen(marked: Sequence[SceneObject], target: SceneObject, truth: Scene) -> list[int]:
    """The target's id for the marked box that a person would take for it, and `NOTHING` for each of the others."""
    ious = _ious(marked, target)
    best_fits = np.array([_ious(truth.objects, item).max() for item in marked])
    accepted = ious * ((ious >= RIGHT_IOU) | ((ious >= ACCEPTED_IOU) & (ious >= best_fits - 1e-9)))
    return [target.id if iou > 0 and n == accepted.argmax() else NOTHING for n, iou in enumerate(accepted)]


def _ious(items: Sequence[SceneObject], other: SceneObject) -> np.ndarray:
    """(items,): of the axis-aligned boxes."""
    centers, sizes = (np.reshape([getattr(item, name) for item in items], (-1, 3)) for name in ("center", "size"))
    return box_iou(
        centers - sizes / 2, centers + sizes / 2, other.center - other.size / 2, other.center + other.size / 2
    )
