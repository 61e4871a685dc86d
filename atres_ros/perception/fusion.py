"""Lift each view's masks onto the surface, and merge those on which the views agree."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from atres_ros.perception.surface import Surface
from atres_ros.scene.frame import Frame

MIN_VOXELS, MIN_ISLAND_VOXELS = 12, 150
ISLAND_QUALITY = 0.5
SAME_IOU = 0.5  # of two masks, over the voxels that both of their views see


@dataclass(frozen=True, eq=False)
class View:
    """A frame and its masks."""

    frame: Frame
    packed_masks: np.ndarray  # (K, H, W / 8), by `np.packbits`
    quality: np.ndarray  # (K,)
    embeddings: dict[int, np.ndarray] = field(default_factory=dict)  # by a mask's checksum, as they are worked out

    def mask(self, number: int) -> np.ndarray:
        return np.unpackbits(self.packed_masks[number], -1, self.frame.camera.width).view(bool)


@dataclass(frozen=True, eq=False)
class Segment:
    """What one view sees of an object."""

    view: int
    number: int | None  # of the view's mask; None when geometry alone found it
    voxels: np.ndarray


@dataclass(frozen=True, eq=False)
class Instance:
    """One object."""

    voxels: np.ndarray
    segments: list[Segment]
    score: float


def fuse(views: list[View], surface: Surface, limit: int) -> list[Instance]:
    """At most `limit` objects, the best supported first. One may be a part of another."""
    visible = np.zeros((len(views), len(surface.points)), bool)
    segments = []
    for n, view in enumerate(views):
        voxels, rows, columns = view.frame.sees(surface.points, 1.5 * surface.step_m)
        visible[n, voxels] = True
        lifted = (surface.solid(voxels[view.mask(k)[rows, columns]]) for k in range(len(view.quality)))
        segments += [Segment(n, k, inside) for k, inside in enumerate(lifted) if len(inside) >= MIN_VOXELS]
    quality = np.array([views[segment.view].quality[segment.number] for segment in segments])
    instances = _merge(segments, quality, visible) if segments else []
    # SAM sees only the parts of an intricate thing, such as a bicycle; geometry finds it whole if it stands free.
    for island in surface.islands(MIN_ISLAND_VOXELS):
        seen = [Segment(n, None, island[sees[island]]) for n, sees in enumerate(visible) if sees[island].mean() > 0.2]
        if seen:
            instances.append(Instance(island, seen, _score(ISLAND_QUALITY * len(seen), len(seen), island)))
    return _unlike(instances, len(surface.points))[:limit] if instances else []


def _merge(segments: list[Segment], quality: np.ndarray, visible: np.ndarray) -> list[Instance]:
    """Grow an object from each unclaimed segment, largest first, taking one matching segment from each view."""
    matrix = _rows([segment.voxels for segment in segments], visible.shape[1]).tocsc()
    view_of = np.array([segment.view for segment in segments])
    free, instances = np.ones(len(segments), bool), []
    for seed in np.argsort([-len(segment.voxels) for segment in segments], kind="stable"):
        if not free[seed]:
            continue
        members, voxels = [seed], segments[seed].voxels
        for _ in range(3):
            in_view = visible[:, voxels].sum(1)
            common = matrix[:, voxels].sum(1)
            known = matrix @ visible[view_of[members]].any(0)  # how much of each segment the members' views see
            iou = common / np.maximum(in_view[view_of] + known - common, 1)
            matches = np.flatnonzero(free & (iou > SAME_IOU) & (common > 0.15 * len(voxels)))
            best = {view_of[n]: n for n in matches[np.argsort(iou[matches])]} | {view_of[seed]: seed}
            if set(best.values()) == set(members):
                break
            members = list(best.values())
            voted, votes = np.unique(np.concatenate([segments[n].voxels for n in members]), return_counts=True)
            voxels = voted[2 * votes >= visible[:, voted][view_of[members]].sum(0)]
        free[members] = False
        chances = max(len(members), int((visible[:, voxels].sum(1) > 0.5 * len(voxels)).sum()))
        score = _score(quality[members].sum(), chances, voxels)
        if len(voxels) >= MIN_VOXELS:
            instances.append(Instance(voxels, [segments[n] for n in members], score))
    return instances


def _score(votes: float, chances: int, voxels: np.ndarray) -> float:
    """High when most of the views that could have found it did, and a little higher for large things."""
    return float(votes / (chances + 1) * len(voxels) ** 0.15)


def _unlike(instances: list[Instance], voxel_count: int) -> list[Instance]:
    """Best first, without near copies."""
    instances = sorted(instances, key=lambda instance: -instance.score)
    matrix = _rows([instance.voxels for instance in instances], voxel_count)
    common, sizes = (matrix @ matrix.T).toarray(), matrix.sum(1)
    kept: list[int] = []
    for n in range(len(instances)):
        if not (common[n, kept] > 0.5 * (sizes[n] + sizes[kept] - common[n, kept])).any():
            kept.append(n)
    return [instances[n] for n in kept]


def _rows(sets: list[np.ndarray], width: int) -> sparse.csr_array:
    starts = np.cumsum([0, *map(len, sets)])
    return sparse.csr_array((np.ones(starts[-1], np.float32), np.concatenate(sets), starts), (len(sets), width))
