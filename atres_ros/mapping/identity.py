"""Which object of a new scene is which of the map's."""

import secrets
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from atres_ros.scene.geometry import box_iou, transform
from atres_ros.scene.scene import SceneObject

SAME_IOU, SURELY_SAME_IOU = 0.3, 0.6  # of two boxes; at the second, the name no longer matters
SAME_COSINE = 0.85  # the least between the embeddings of one object under two names
SAME_COLOR, SAME_SIZE = 60, 1.5  # the most that a moved object's channels differ by; the factor on its diagonal
MARGIN_M = 0.02  # a voxel around each box, so that a flat one has a volume
RENAMED = 0.9  # the factor on the IoU of boxes with different names, so that the same name wins a tie
CARRIED_M = 3.0  # a like object that turns up farther off than this is another object
MAX_REMEMBERED = 1000  # objects that have gone, and as many that were overlooked, which may turn up again
RIVAL_MARGIN = 0.05  # of `_likeness`: within it, two objects cannot be told apart
RUN_IDS = range(100_000_000, 1_000_000_000, 1000)  # nine digits: far above a file's ids, and within an int32


def random_first_id() -> int:
    """For a live map, so that an id from an earlier run names nothing in this one.

    It is random because neither a robot's clock nor its disk is sure to outlast a restart.
    """
    return secrets.choice(RUN_IDS)


class Identities:
    """Hands out ids. One is never given to a second object."""

    def __init__(self, first_id: int = 0) -> None:
        self._next = first_id
        self._reserved: set[int] = set()
        self.missing: deque[SceneObject] = deque(maxlen=MAX_REMEMBERED)  # gone from their places
        self.overlooked: deque[SceneObject] = deque(maxlen=MAX_REMEMBERED)  # dropped, though not seen to have gone

    def reserve(self, objects: Iterable[SceneObject]) -> None:
        """Skip these ids. Counting on from the highest would repeat those given out after the map was saved."""
        self._reserved |= {item.id for item in objects}

    def new(self) -> int:
        while self._next in self._reserved:
            self._next += 1
        self._next += 1
        return self._next - 1

    def lose(self, item: SceneObject, gone: bool = True) -> None:
        (self.missing if gone else self.overlooked).append(replace(item, indices=None, box=None))

    def clear(self) -> None:
        self.missing.clear()
        self.overlooked.clear()

    def move(self, shift: np.ndarray) -> None:
        for lost in (self.missing, self.overlooked):
            for _ in range(len(lost)):
                lost.append(replace(item := lost.popleft(), center=transform(shift, item.center)))

    def rediscover(self, arrivals: Sequence[SceneObject]) -> dict[int, int]:
        """For those that are where an overlooked object was, by their place in `arrivals`: its id."""
        return self._claim(self.overlooked, in_place(arrivals, list(self.overlooked)))

    def recover(self, arrivals: Sequence[SceneObject]) -> dict[int, int]:
        """For those that resemble one missing object and no other, by their place in `arrivals`: its id."""
        return self._claim(self.missing, moved_pairs(arrivals, list(self.missing)))

    def supersede(self, objects: Iterable[SceneObject]) -> None:
        """A new map takes the place of these objects. Each may turn up in it, in place or moved."""
        self.overlooked.clear()
        for item in objects:
            if item.is_whole:
                self.lose(item)
                self.lose(item, gone=False)

    def _claim(self, lost: deque[SceneObject], pairs: dict[int, int]) -> dict[int, int]:
        """Take the paired ones off both lists. Returns the pairs, with their ids in place of their places in `lost`."""
        ids = {new: lost[old].id for new, old in pairs.items()}
        for waiting in (self.missing, self.overlooked):
            for item in [item for item in waiting if item.id in ids.values()]:
                waiting.remove(item)
        return ids


def in_place(new: Sequence[SceneObject], old: Sequence[SceneObject], renamed: bool = True) -> dict[int, int]:
    """Pair objects by their boxes. With `renamed`, a close fit in box and colour outweighs another name."""
    if not new or not old:
        return {}
    low, high = boxes(new, MARGIN_M)
    iou = box_iou(low[:, None], high[:, None], *boxes(old, MARGIN_M))
    for a, b in zip(*np.nonzero(iou > SAME_IOU), strict=True):
        if not alike(new[a], old[b]):
            iou[a, b] *= RENAMED * (renamed and iou[a, b] > SURELY_SAME_IOU and _same_color(new[a], old[b]))
    return paired(np.where(iou > SAME_IOU, iou, 0))


def moved_pairs(new: Sequence[SceneObject], old: Sequence[SceneObject]) -> dict[int, int]:
    """Pair objects by their appearance. A pair is left out when an object elsewhere would do as well for either."""
    scores = np.array([[_likeness(a, b) for b in old] for a in new])

    def has_rival(objects: Sequence[SceneObject], likeness: np.ndarray, chosen: int) -> bool:
        rivals = np.flatnonzero((likeness > 0) & (likeness > likeness[chosen] - RIVAL_MARGIN))
        low, high = boxes(objects, MARGIN_M)
        return bool((box_iou(low[rivals], high[rivals], low[chosen], high[chosen]) == 0).any())

    pairs = paired(scores).items()
    return {a: b for a, b in pairs if not (has_rival(old, scores[a], b) or has_rival(new, scores[:, b], a))}


def paired(scores: np.ndarray) -> dict[int, int]:
    """The best one-to-one pairing of rows with columns. A score of 0 rules a pair out."""
    pairs = zip(*linear_sum_assignment(scores, maximize=True), strict=True) if scores.size else ()
    return {int(row): int(column) for row, column in pairs if scores[row, column] > 0}


def alike(a: SceneObject, b: SceneObject) -> bool:
    return a.label == b.label or _cosine(a, b) > SAME_COSINE


def boxes(objects: Sequence[SceneObject], margin_m: float) -> tuple[np.ndarray, np.ndarray]:
    """The (N, 3) low and high corners."""
    center, size = np.reshape([o.center for o in objects], (-1, 3)), np.reshape([o.size for o in objects], (-1, 3))
    return center - size / 2 - margin_m, center + size / 2 + margin_m


def _likeness(new: SceneObject, old: SceneObject) -> float:
    """How well `new` would do as `old` in another place; 0 when it would not."""
    distance_m = np.linalg.norm(new.center - old.center)
    growth = abs(np.log((np.linalg.norm(new.size) + MARGIN_M) / (np.linalg.norm(old.size) + MARGIN_M)))
    if distance_m > CARRIED_M or growth > np.log(SAME_SIZE) or not (alike(new, old) and _same_color(new, old)):
        return 0.0
    return float(2 + _cosine(new, old) - growth)  # the 2 keeps it positive


def _cosine(a: SceneObject, b: SceneObject) -> float:
    return 0.0 if a.embedding is None or b.embedding is None else float(a.embedding @ b.embedding)


def _same_color(a: SceneObject, b: SceneObject) -> bool:
    return a.color is None or b.color is None or np.abs(np.subtract(a.color, b.color)).max() < SAME_COLOR
